"""One open image: its review, and the search, file and page that follow every change to it."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import geopandas

from ...io.images.image import first_frame, view_of
from ...io.tables.columns import ACCEPTED, REJECTED, UNREVIEWED
from ..panel import Panel
from .audit import Audit, drawn_quadrats
from .belonging import fingerprint
from .canvas import Canvas
from .fitting import counted_at, fitted
from .outlines import Outline
from .records import IMAGE, resume, stated_in
from .review import Review
from .review_file import ReviewFile
from .saving import Saver
from .searching import Searcher
from .state import arrays_of, description_of
from .tables import counted_table
from .training import check_example

type Hits = str | os.PathLike[str] | geopandas.GeoDataFrame | None

# Seconds that the slider must rest before the file is rewritten for it, and before the page is answered.
_SAVING_PAUSE, _PUBLISHING_PAUSE = 1.0, 0.2


class Session:
    """Change `review` only within `editing`."""

    def __init__(self, panel: Panel, image: Any) -> None:
        self.image = first_frame(image, "The viewer shows and searches")
        self.review = Review(view_of(self.image), self.image.attrs.get("source"))
        self.canvas = Canvas(self.image, self.review.view, panel.new_worker)
        self.saver: Saver | None = None
        # For each view on the page, the number of its last request that was dealt with.
        self.answered: dict[str, int] = {}
        self._panel = panel
        self._search_worker, self._save_worker, self._page_worker = (panel.new_worker() for _ in range(3))
        self.searcher = Searcher(
            self.image,
            self.review,
            self._search_worker,
            lambda: self.canvas.visible,
            self._take_hits,
            self._take_phase,
        )
        self._sent: tuple[Any, ...] = ()
        self._is_suspended = False

    def begin(self, hits: Hits) -> None:
        """Start from the `hits` of `explore`."""
        loss = None
        if isinstance(hits, geopandas.GeoDataFrame):
            stated = stated_in(hits, IMAGE)
            is_same_image = stated is not None and stated == fingerprint(self.image.data)
            loss = resume(self.review, hits, Path.cwd(), is_same_image=is_same_image)
            loss = loss and f"The table {loss}."
        elif isinstance(hits, str | os.PathLike):
            self.saver = self._saver_for(hits)
            loss = self.saver.resume()
        elif hits is not None:
            raise TypeError(f"hits must be a file's path or a table from find, not {type(hits).__name__}.")
        if loss:
            self._panel.show_error(ValueError(loss))
        with self.review.lock:
            self.searcher.after_resuming()
            self.publish()

    def keep_in(self, path: Path) -> None:
        """From now on, save the review to a new file."""
        if path.exists():
            raise FileExistsError(f"{path} exists already. Choose another name.")
        saver = self._saver_for(path, resumes=False)
        saver.save()
        if self.saver:
            self.saver.release()
        self.saver = saver

    @contextlib.contextmanager
    def editing(self) -> Iterator[Review]:
        with self.review.lock:
            before = self.review.work
            try:
                yield self.review
            finally:
                if self.review.work is not before:
                    self.canvas.notice = ""
                    # An audit's answers must leave the hits as they are, even if those are out of date.
                    if self.review.work.training != before.training:
                        self.searcher.follow()
                    self._changed()

    def undo(self) -> Outline | None:
        """Take back the last step. If it was about one object, say which."""
        with self.review.lock:
            if not self.review.can_undo:
                return None
            undone, outline = self.review.work, self.review.undo()
            if (undone.training, undone.findings) != (self.review.work.training, self.review.work.findings):
                self.searcher.after_undo()
            self.canvas.notice = ""
            self._changed()
            return outline

    def restretch(self, bands: Sequence[int | str] | None, contrast: str) -> None:
        self.canvas.restretch(bands, contrast)
        self._panel.renew_picture()

    def search_again(self) -> None:
        with self.review.lock:
            self.searcher.search_again()
            self._changed()

    def stop(self) -> None:
        with self.review.lock:
            self.searcher.stop()

    def set_threshold(self, value: float) -> None:
        with self.review.lock:
            self.review.threshold = value
            self._page_worker.submit("publish", self.publish, delay=_PUBLISHING_PAUSE)
            self._save_soon(_SAVING_PAUSE)

    def mark(self, outline: Outline, replacing: Outline | None = None) -> None:
        """Add a drawn object. The first of its class is the example."""
        with self.editing() as review:
            work, key = review.work, review.key_of(outline, replacing)
            old = None if key is None else work.marks[key]
            # Reshaping an added object does not make it the example.
            is_first = work.example_of(outline.label) is None and replacing is None
            if is_first or (old is not None and old.is_example):
                region = outline.region(review.view)
                region.check_inside(review.view, "The object")
                check_example(self.image, region, work.settings)
            review.add(outline, is_example=is_first, replacing=replacing)

    def add_at(self, stamp: Outline) -> Outline:
        """Count the object under a click, once, and give its outline."""
        stamp.region(self.review.view).check_inside(self.review.view, "The object")
        work, threshold = self.review.work, self.review.threshold
        self.canvas.notice = "Measuring the object…"
        try:
            outline = stamp if counted_at(work, threshold, stamp) else fitted(self.image, work, stamp)
        finally:
            self.canvas.notice = ""
        with self.editing() as review:
            known = counted_at(review.work, threshold, stamp) or counted_at(review.work, threshold, outline)
            key = review.key_of(outline)
            if (
                known is None
                and key is not None
                and review.work.marks[key].status not in (REJECTED, UNREVIEWED)
            ):
                known = review.work.marks[key].outline
            if known is None:
                review.add(outline)
                return outline
            review.judge([known], ACCEPTED)
        self.canvas.notice = "That object was counted already"
        return known

    def start_afresh(self) -> None:
        """Undo brings the review back, and so does a copy of its file."""
        with self.review.lock:
            copy = self.saver.save_copy() if self.saver and not self.review.work.is_blank else None
            with self.editing() as review:
                review.start_afresh()
                self.searcher.change = None
            self.canvas.notice = f"The earlier review is kept in {copy.name}" if copy else ""

    def start_audit(self, n: int) -> None:
        with self.editing() as review:
            if self.searcher.is_busy:
                raise ValueError("The hits are still changing. Start the audit when the search has ended.")
            work = review.work
            # What was seen in earlier quadrats may have taught the template since, so they must not return.
            seed = work.audit.seed + 1 if work.audit else 0
            quadrats = drawn_quadrats(
                self.image, counted_table(review), work.counted(review.threshold), n, seed
            )
            review.change(audit=Audit(quadrats, work.areas, frozenset(work.classes), seed))

    def publish(self, *, is_whole: bool = False, **extras: Any) -> None:
        """Send the review to the page, with the far more numerous candidates only if they have changed."""
        with self.review.lock:
            review = self.review
            sources = review.work.given, review.work.findings.hits
            content = description_of(review, self.searcher.change) | extras
            arrays = arrays_of(review, with_candidates=is_whole or sources != self._sent)
            self.canvas.send(content | {"kind": "review", "answered": dict(self.answered)}, arrays)
            self._sent = sources

    def wait(self, timeout: float | None) -> bool:
        return self._search_worker.wait(timeout) and self._save_worker.wait(timeout)

    def suspend(self) -> None:
        """Stop searching, save, and free the pixels."""
        with self.review.lock:
            self._is_suspended |= self.searcher.is_busy
            self.searcher.stop()
        self.canvas.forget_pixels()
        if self.saver:
            self.saver.save()

    def go_on(self) -> None:
        """Continue a search that `suspend` stopped."""
        if self._is_suspended:
            self._is_suspended = False
            self.search_again()

    def _saver_for(self, path: str | os.PathLike[str], *, resumes: bool = True) -> Saver:
        def tell(news: str) -> None:
            self.canvas.saving = news

        file = ReviewFile(path, self.image, follows_moves=resumes)
        return Saver(file, self.review, self._panel, self._save_worker, tell)

    def _changed(self) -> None:
        self._save_soon()
        self.publish()

    def _save_soon(self, delay: float = 0) -> None:
        self._panel.renew_picture()
        if self.saver:
            self.saver.save_soon(delay)

    def _take_hits(self) -> None:
        self.publish()
        if self.review.work.findings.coverage == 1:
            self._save_soon()

    def _take_phase(self, phase: str, progress: float) -> None:
        self.canvas.search = {"phase": phase, "progress": progress}
        if not self.searcher.is_busy:
            self._save_soon()
