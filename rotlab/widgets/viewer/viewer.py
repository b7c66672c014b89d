"""`explore`, and the viewer as Python sees it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas
import ipywidgets
import numpy as np
import pandas as pd
import PIL.Image

from ...checks import check_number
from ...io.images.image import view_of
from ...io.tables.columns import ACCEPTED, REJECTED
from ...learning.marks import read_complete
from ...survey.counting import count
from ...templates.region import Region
from ..panel import Panel
from . import outputs
from .cells import CellWatch, drop_from_outputs
from .choosing import Chooser
from .classes import add_class, load_template
from .outlines import Candidates, Outline
from .pictures import invitation, outlines_in_file, still
from .requests import Request, Requests
from .review import Review
from .session import Hits, Session
from .tables import ROW_COLUMNS, counted_table, table_of
from .training import Templates


class MosaicViewer(Panel):
    """Mark one object, see every other, and review them. Make one with `explore`.

    A review can be made from Python too. Searches run in the background: `wait` for them
    before reading `hits` in the same cell.

    Parameters
    ----------
    image, hits
        As for `explore`.

    Examples
    --------
    >>> chip = rotlab.samples.chip()
    >>> image = np.pad(np.rot90(chip), 40, "edge")
    >>> viewer = rotlab.explore(image)
    >>> viewer.mode = "exact"
    >>> viewer.mark(rotlab.Region.circle(72, 72, 30))
    >>> viewer.wait(), viewer.count
    (True, 1)
    """

    def __init__(self, image: Any = None, *, hits: Hits = None) -> None:
        self._session: Session | None = None
        self._is_set_aside = False
        super().__init__()
        self._cells = CellWatch(self._set_aside)
        try:
            if image is None:
                self.arrange([Chooser(self, hits, self._open)])
            else:
                self._open(image, hits)
        except BaseException:
            self.close()
            raise
        self._cells.note_cell()

    @property
    def hits(self) -> geopandas.GeoDataFrame:
        """The hits that reach the threshold and all that were reviewed or added, each with its `status`."""
        review = self._review
        with review.lock:
            return table_of(review).drop(columns=ROW_COLUMNS)

    @property
    def count(self) -> int:
        """The number of `hits` that are not rejected."""
        return int((self.hits["status"] != REJECTED).sum())

    @property
    def counts(self) -> pd.DataFrame:
        """What `rotlab.count` gives: a row for each class, with its interval once the audit is complete."""
        review = self._review
        with review.lock:
            return count(counted_table(review), **self.audit or {})

    @property
    def audit(self) -> dict[str, geopandas.GeoDataFrame] | None:
        """The `quadrats` and `truth` of a complete audit, as `rotlab.count` takes them, or else None."""
        work = self._review.work
        audit = work.fitting_audit
        return audit.tables(work.view, work.titles) if audit and audit.is_complete else None

    @property
    def template(self) -> Templates | None:
        """What the hits were found with, or None. Several classes of plain templates give a dict."""
        return self._review.work.findings.template

    @property
    def threshold(self) -> float:
        """The least score of an unreviewed hit. Setting it never searches."""
        return self._review.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._opened.set_threshold(check_number("threshold", value, self._review.lowest, 1))

    @property
    def mode(self) -> str:
        """Either "similar", which learns; "exact" or "edges", which cut a template; or "loaded"."""
        return self._review.work.settings.mode

    @mode.setter
    def mode(self, value: str) -> None:
        self.configure(mode=value)

    def configure(self, **options: Any) -> None:
        """Set `max_overlap`, `min_visible`, a slice of `angles` or `scales`, or the `polarity` of edges."""
        with self._opened.editing() as review:
            review.configure(**options)

    def show_bands(self, bands: Sequence[int | str] | None = None, contrast: str = "automatic") -> None:
        """Show one band or three. The contrast is "automatic", "full", "strong" or "local"."""
        self._opened.restretch(bands, contrast)

    def mark(self, region: Region, name: str | None = None) -> None:
        """Add an object to the class of this name, or to the first. A class's first is its example."""
        if not isinstance(region, Region):
            raise TypeError(f"An object is marked by a rotlab.Region, not by {region!r}.")
        with self._opened.editing() as review:
            label = next(iter(review.work.classes)) if name is None else add_class(review, name)
            self._opened.mark(Outline.of(region, review.view, label))

    def accept(self, hits: geopandas.GeoDataFrame, name: str | None = None) -> None:
        """Accept some rows of `hits`. With a name, also move them to that class."""
        with self._opened.editing() as review:
            outlines = self._outlines_of(hits)
            if name is None:
                review.judge(outlines, ACCEPTED)
            else:
                review.classify(outlines, add_class(review, name))

    def reject(self, hits: geopandas.GeoDataFrame) -> None:
        """Reject some rows of `hits`. Added objects among them are removed."""
        with self._opened.editing() as review:
            review.judge(self._outlines_of(hits), REJECTED)

    def add_area(self, area: Any) -> None:
        """Search and count only here and in earlier areas: a `Region`, or what `find` takes as `area`."""
        with self._opened.editing() as review:
            review.add_area(read_complete(area, review.view))

    def mark_complete(self, patch: Any) -> None:
        """Say that the objects in a patch are just those that are counted there now."""
        with self._opened.editing() as review:
            review.add_patch(read_complete(patch, review.view))

    def load_template(self, path: str | os.PathLike[str]) -> None:
        """Search with a `.rotlab` file, or with a picture of the object."""
        with self._opened.editing() as review:
            load_template(review, Path(path).expanduser())

    def start_afresh(self) -> None:
        """Clear the review. If it has a file, a copy of that is kept."""
        self._opened.start_afresh()

    def undo(self) -> None:
        """Take back the last step, and bring back the hits from before it."""
        self._opened.undo()

    def cancel(self) -> None:
        """Stop the search and keep the hits so far. Verdicts then start no other until `search`."""
        self._opened.stop()

    def search(self) -> None:
        """Go on with a search that was stopped, or search again with all that the review has taught."""
        self.clear_error()
        self._opened.search_again()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the search and the file, at most `timeout` seconds each, and say if both are done."""
        if self._session is None:
            return True
        if self._is_set_aside:
            self._session.go_on()
        return self._session.wait(timeout)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the hits that are not rejected, as `rotlab.write` does."""
        return outputs.export(self._opened, path)

    def report(
        self, path: str | os.PathLike[str], *, title: str | None = None, notes: str | None = None
    ) -> Path:
        """Write the counted hits and the audit, as `rotlab.report` does."""
        return outputs.write_report(self._opened, path, title=title, notes=notes)

    def picture(self) -> PIL.Image.Image:
        if (session := self._session) is None:
            return invitation()
        work = session.review.work
        outlines = outlines_in_file(work.counted(session.review.threshold), work.view, list(work.classes))
        return still(session.image.data, session.canvas.stretch, outlines)

    def close(self) -> None:
        """Save the review, stop all work and remove the viewer from the page."""
        if self._session is not None and (self.comm is not None or self._is_set_aside):
            self._session.suspend()
        if self._session is not None and self._session.saver:
            self._session.saver.release()
        self._is_set_aside = False
        super().close()

    def _ipython_display_(self) -> None:
        if self._is_set_aside:
            self._bring_back()
        self._cells.note_cell()
        super()._ipython_display_()

    @property
    def _opened(self) -> Session:
        if self._session is None:
            raise ValueError("No image is open yet. Choose one in the viewer, or give one to explore.")
        return self._session

    @property
    def _review(self) -> Review:
        """Until an image is chosen, a blank one."""
        return self._session.review if self._session else Review(view_of(np.zeros((1, 1))))

    def _open(self, image: Any, hits: Hits) -> None:
        session = Session(self, image)
        try:
            session.begin(hits)
        except BaseException:
            if session.saver:
                session.saver.release()
            session.canvas.close()
            raise
        requests = Requests(session)

        def receive(_canvas: Any, request: Request, _buffers: Any) -> None:
            with self.showing_errors():
                # An error is about the user's last action, so the next one clears it.
                if "number" in request and request["kind"] != "hello":
                    self.clear_error()
                requests.answer(request)

        session.canvas.on_msg(receive)
        self._session = session
        self.arrange([session.canvas])
        self.renew_picture()

    def _set_aside(self) -> None:
        """Stop work that nobody can see, and leave the widgets' registry, which keeps the viewer alive."""
        if self.comm is None:
            drop_from_outputs(self)
            return
        self._is_set_aside = True
        if self._session:
            self._session.suspend()
        for widget in (self, *self.children):
            ipywidgets.Widget.close(widget)
        # `Out[n]` may be the only way back to a review that has no file.
        if (self._session and self._session.saver) or not self._review.work.marks:
            drop_from_outputs(self)

    def _bring_back(self) -> None:
        self._is_set_aside = False
        for widget in (*self.children, self):
            del widget._repr_mimebundle_  # which closing has switched off
            widget.open()
        if self._session:
            self._session.go_on()

    def _outlines_of(self, hits: geopandas.GeoDataFrame) -> list[Outline]:
        if not isinstance(hits, geopandas.GeoDataFrame):
            raise TypeError(
                f"Give rows of viewer.hits, such as viewer.hits.tail(1), not {type(hits).__name__}."
            )
        work = self._review.work
        labels = {name: label for label, name in work.classes.items()}
        label = hits["template"].map(labels).fillna(next(iter(work.classes))).to_numpy(int)
        return Candidates(hits, work.view, getattr(self.template, "has_front", True), label).outlines.each()


def explore(image: Any = None, hits: Hits = None) -> MosaicViewer:
    """Open an image of any size in the mosaic viewer.

    Parameters
    ----------
    image : path or array, optional
        A path, or a NumPy, Dask or xarray array. Without one, the viewer offers your files and the samples.
    hits : path or GeoDataFrame, optional
        A `.gpkg`, `.geojson` or `.csv` file: the review resumes from it if it exists, and is saved to it
        after every change. Or a table from `find`, which is shown for review and not saved.

    Returns
    -------
    MosaicViewer

    Examples
    --------
    >>> chip = rotlab.samples.chip()
    >>> image = np.pad(np.rot90(chip), 40, "edge")
    >>> rotlab.explore(image, rotlab.find(image, chip)).count
    1
    """
    return MosaicViewer(image, hits=hits)
