"""`explore`: the viewer that joins the review, the search, the file and the page."""

import atexit
import math
import os
import threading
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import PIL.Image
import shapely

from ... import limits
from ...checks import check_number
from ...io.images.image import first_frame, view_of
from ...io.tables.columns import ACCEPTED, REJECTED, UNREVIEWED
from ...io.tables.pictures import orientation_attrs
from ...io.writing.results import write
from ...learning.settings import POOR_QUALITY
from ...templates.region import Region
from ...templates.template import Template
from ..panel import Panel
from .canvas import Canvas
from .controls import Controls
from .pictures import still
from .review import Candidates, Outline, Review
from .review_file import (
    RESUMING_COLUMNS,
    SHARE_SEARCHED,
    THRESHOLD,
    ReviewFile,
    restore,
    stated_in,
    unused_path,
)
from .searching import MODES, Searcher, TrainingSet

type Hits = str | os.PathLike[str] | geopandas.GeoDataFrame | None

# Seconds that the slider must rest before the file is rewritten for it.
_SLIDER_PAUSE = 1.0
_DOUBTFUL = "Do not trust this count yet: accept or reject the hits near the threshold"
_BUSY = ("learning", "searching", "refining")
# Running a cell again leaves its old viewer alive, and the two must not take turns at one file.
_savers: dict[Path, MosaicViewer] = {}


class MosaicViewer(Panel):
    """Mark one object, see every other, and review them. Make one with `explore`.

    All that the mouse does can be done from Python too. Searches run in the background: `wait` for them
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

    def __init__(self, image: Any, *, hits: Hits = None) -> None:
        super().__init__()
        self._lock = threading.RLock()
        self._file: ReviewFile | None = None
        self._is_unsaved = False
        self._image = first_frame(image, "The viewer shows and searches")
        self._view = view_of(self._image)
        self._review = Review(self._view)
        self._training: TrainingSet | None = None
        self._template: Template | None = None
        self._exported: set[Path] = set()
        self._canvas = Canvas(self._image, self._view, self.new_worker)
        self._search_worker, self._save_worker = self.new_worker(), self.new_worker()
        self._searcher = Searcher(
            self._image, self._search_worker, lambda: self._canvas.visible, self._take_hits, self._take_phase
        )
        self._controls = Controls(self._canvas, unused_path(Path("hits.gpkg")).name)
        self._reset_threshold()
        if isinstance(hits, geopandas.GeoDataFrame):
            self._resume(hits)
        elif isinstance(hits, str | os.PathLike):
            self._keep_in(ReviewFile(hits, self._image))
        elif hits is not None:
            raise TypeError(f"hits must be a file's path or a table from find, not {type(hits).__name__}.")
        self._connect()
        self.arrange([self._controls])

    @property
    def hits(self) -> geopandas.GeoDataFrame:
        """The hits that reach the threshold and all that were reviewed or added, each with its `status`."""
        with self._lock:
            return self._table().drop(columns=RESUMING_COLUMNS)

    @property
    def count(self) -> int:
        """The number of `hits` that are not rejected."""
        return int((self.hits["status"] != REJECTED).sum())

    @property
    def template(self) -> Template | None:
        """What the hits were found with, or None before there are any."""
        return self._template

    @property
    def threshold(self) -> float:
        """The least score of an unreviewed hit. Setting it never searches."""
        return self._controls.threshold.value

    @threshold.setter
    def threshold(self, value: float) -> None:
        self._controls.threshold.value = check_number("threshold", value, self._controls.threshold.min, 1)

    @property
    def mode(self) -> str:
        """Either "similar", which uses `learn`, or "exact", which uses `Template.cut`."""
        return self._controls.mode.value

    @mode.setter
    def mode(self, value: str) -> None:
        if value not in MODES:
            raise ValueError(f"mode must be 'similar' or 'exact', not {value!r}.")
        self._controls.mode.value = value

    def mark(self, region: Region) -> None:
        """Add an object. The first is the example, and starts the search."""
        if not isinstance(region, Region):
            raise TypeError(f"An object is marked by a rotlab.Region, not by {region!r}.")
        self._add(Outline.of(region, self._view), can_be_example=True)

    def accept(self, hits: geopandas.GeoDataFrame) -> None:
        """Accept some rows of `hits`."""
        self._judge(self._outlines_of(hits), ACCEPTED)

    def reject(self, hits: geopandas.GeoDataFrame) -> None:
        """Reject some rows of `hits`. Added objects among them are removed."""
        self._judge(self._outlines_of(hits), REJECTED)

    def undo(self) -> None:
        """Take back the last verdict, or the last object that was added or reshaped."""
        with self._lock:
            self._review_changed(focus=self._review.undo())

    def cancel(self) -> None:
        """Stop the search and keep the hits so far. Verdicts then start no other until `search`."""
        if self._canvas.search["phase"] in _BUSY:
            self._searcher.stop()

    def search(self) -> None:
        """Search again, with all that the review has taught."""
        self.clear_error()
        if self._training is None:
            raise ValueError("There is nothing to search for yet. Mark an example first.")
        self._searcher.repeat(self._training)

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the search and the file, at most `timeout` seconds each, and say if both are done."""
        return self._search_worker.wait(timeout) and self._save_worker.wait(timeout)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the hits that are not rejected, as `rotlab.write` does."""
        if self._file is not None and Path(path).expanduser().resolve() == self._file.path:
            raise ValueError(f"{path} holds the review, with its rejected hits. Export to another name.")
        hits, coverage = self.hits, self._searcher.coverage
        hits = hits[hits["status"] != REJECTED].reset_index(drop=True)
        written = write(hits, path)
        self._exported.add(written.resolve())
        partly = f", from {math.floor(100 * coverage)}% of the image" if coverage < 1 else ""
        self._canvas.notice = f"Exported {len(hits):,} to {path}{partly}"
        return written

    def picture(self) -> PIL.Image.Image:
        hits = self.hits
        footprints = hits.geometry[hits["status"] != REJECTED].to_numpy()
        points = np.column_stack(self._view.map_to_file(*shapely.get_coordinates(footprints).T))
        outlines = np.split(points, np.cumsum(shapely.get_num_coordinates(footprints)))[:-1]
        return still(self._image.data, self._canvas.stretch, outlines)

    def close(self) -> None:
        """Save the review, stop all work and remove the viewer from the page."""
        if self._file is not None and self.comm is not None:
            self._save_worker.wait()
            self._save()
            for path in [path for path, viewer in _savers.items() if viewer is self]:
                del _savers[path]
        super().close()

    def _connect(self) -> None:
        def guarded(action: Any) -> Any:
            def handle(*_: Any) -> None:
                with self.showing_errors():
                    action()

            return handle

        controls = self._controls
        controls.undo.on_click(guarded(self.undo))
        controls.export.on_click(guarded(self._export_by_button))
        controls.search.on_click(guarded(self._stop_or_search))
        controls.mode.observe(guarded(self._change_mode), "value")
        controls.threshold.observe(guarded(lambda: self._save_soon(delay=_SLIDER_PAUSE)), "value")
        self._canvas.on_msg(self._receive)

    def _receive(self, _canvas: Canvas, request: dict[str, Any], _buffers: Any) -> None:
        with self.showing_errors():
            match request["kind"]:
                case "hello":
                    with self._lock:
                        self._canvas.show(self._review, with_candidates=True)
                case "add":
                    replacing = request.get("replacing") and Outline(*request["replacing"])
                    self._add(Outline(*request["pose"]), request["canBeExample"], replacing)
                case "judge":
                    self._judge([Outline(*request["pose"])], request["status"])
                case "undo":
                    self.undo()
                case _:
                    self._canvas.answer(request)

    def _keep_in(self, file: ReviewFile) -> None:
        if file.path in _savers:
            _savers[file.path].close()
        if (table := file.read()) is not None:
            self._resume(table)
        self._file, _savers[file.path] = file, self
        moved = ", where this review moved" if file.has_moved else ""
        self._canvas.notice = f"Changes are saved to {file.path.name}{moved}"

    def _resume(self, table: geopandas.GeoDataFrame) -> None:
        table = restore(self._review, table, [mode.template_name for mode in MODES.values()])
        waiting = table[table["status"] == UNREVIEWED]
        names = set((waiting if len(waiting) else table)["template"])
        self.mode = "exact" if MODES["exact"].template_name in names else "similar"
        self._reset_threshold()
        slider, saved = self._controls.threshold, stated_in(table, THRESHOLD)
        if saved is not None or len(waiting):
            slider.value = math.floor(100 * waiting["score"].min()) / 100 if saved is None else float(saved)
        self._training = TrainingSet.of(self._review, self.mode)
        if self._training is not None:
            # The file holds none of the viewer's own hits below its threshold.
            slider.min = slider.min if len(self._review.given.outlines) else min(slider.value, 0.99)
            share = stated_in(table, SHARE_SEARCHED)
            self._searcher.coverage = 1.0 if share is None else float(share)
            self._searcher.resume(self._training)

    def _outlines_of(self, hits: geopandas.GeoDataFrame) -> list[Outline]:
        if not isinstance(hits, geopandas.GeoDataFrame):
            raise TypeError(
                f"Give rows of viewer.hits, such as viewer.hits.tail(1), not {type(hits).__name__}."
            )
        has_front = self._template is None or self._template.has_front
        return Candidates(hits, self._view, has_front).outlines.each()

    def _add(self, outline: Outline, can_be_example: bool, replacing: Outline | None = None) -> None:
        with self._lock:
            try:
                region = outline.region(self._view)
                region.check_inside(self._view, "The object")
                if max(region.shape) > limits.TEMPLATE_SIDE:
                    raise ValueError(f"An object can be at most {limits.TEMPLATE_SIDE} pixels long. Zoom in.")
            except ValueError:
                self._canvas.show(self._review)  # the page has drawn it already
                raise
            is_example = can_be_example and self._review.example is None
            self._review.add(
                outline, MODES[self.mode].template_name, is_example=is_example, replacing=replacing
            )
            self._review_changed()

    def _judge(self, outlines: list[Outline], status: str) -> None:
        with self._lock:
            self._review.judge(outlines, status, MODES[self.mode].template_name)
            self._review_changed()

    def _change_mode(self) -> None:
        with self._lock:
            self._reset_threshold()
            self._review_changed()

    def _review_changed(self, focus: Outline | None = None) -> None:
        before, after = self._training, TrainingSet.of(self._review, self.mode)
        self._training = after
        is_new_subject = (before and before.subject) != (after and after.subject)
        if is_new_subject:
            self._review.found, self._template = self._review.nothing, None
            self.clear_error()
            self._searcher.start(after)
        elif after is not None and after != before:
            self._searcher.teach(after)
        self._controls.undo.disabled = not self._review.can_undo
        self._canvas.show(self._review, with_candidates=is_new_subject, focus=focus)
        self._save_soon()

    def _take_hits(
        self, training: TrainingSet, template: Template, hits: geopandas.GeoDataFrame | None
    ) -> None:
        found = None if hits is None else Candidates(hits, self._view, template.has_front)
        with self._lock:
            if self._training is None or training.subject != self._training.subject:
                return
            self._template = template
            if template.quality is not None and template.quality < POOR_QUALITY:
                self._canvas.notice = _DOUBTFUL
            elif self._canvas.notice == _DOUBTFUL:
                self._canvas.notice = ""
            if found is not None:
                self._review.found = found
                self._controls.threshold.min = self._lowest_score()
                self._canvas.show(self._review, with_candidates=True)
                self._is_unsaved = True

    def _take_phase(self, phase: str, progress: float) -> None:
        self._canvas.search = {"phase": phase, "progress": progress}
        self._controls.search.description = "Stop" if phase in _BUSY else "Search again"
        self._controls.search.layout.visibility = "hidden" if phase in ("idle", "done") else "visible"
        if phase not in _BUSY and self._is_unsaved:
            self._save_soon()

    def _stop_or_search(self) -> None:
        if self._canvas.search["phase"] in _BUSY:
            self.cancel()
        else:
            self.search()

    def _lowest_score(self) -> float:
        return math.floor(100 * self._review.given.outlines.score.min(initial=MODES[self.mode].floor)) / 100

    def _reset_threshold(self) -> None:
        self._controls.threshold.min = self._lowest_score()
        self._controls.threshold.value = MODES[self.mode].threshold

    def _table(self, *, keeps_given: bool = False) -> geopandas.GeoDataFrame:
        table = self._review.table(self.threshold, keeps_given=keeps_given)
        table.attrs = (
            table.attrs
            | orientation_attrs(self._view)
            | {
                "source": self._image.attrs.get("source"),
                THRESHOLD if keeps_given else "threshold": self.threshold,
                SHARE_SEARCHED: self._searcher.coverage,
            }
        )
        return table

    def _export_by_button(self) -> None:
        self.clear_error()
        path = Path(self._controls.export_name.value.strip() or "hits.gpkg")
        if path.expanduser().exists() and path.expanduser().resolve() not in self._exported:
            raise FileExistsError(f"{path} exists already. Choose another name.")
        self.export(path)

    def _save_soon(self, delay: float = 0) -> None:
        if self._file is not None:
            self._is_unsaved = True
            self._save_worker.submit("save", self._save, delay=delay)

    def _save(self) -> None:
        with self._lock:
            if self._file is None or not self._is_unsaved:
                return
            table, self._is_unsaved = self._table(keeps_given=True), False
        try:
            move = self._file.save(table, table.attrs[THRESHOLD], table.attrs[SHARE_SEARCHED])
        except Exception:
            self._is_unsaved, self._canvas.notice = True, "Not saved"
            raise
        self._canvas.notice = f"Saved to {self._file.path.name}"
        if move:
            _savers[self._file.path] = self
            self.show_error(OSError(move))


@atexit.register
def _save_all() -> None:
    for viewer in set(_savers.values()):
        viewer._save_worker.wait()
        viewer._save()


def explore(image: Any, hits: Hits = None) -> MosaicViewer:
    """Open an image of any size in the mosaic viewer.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array.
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
