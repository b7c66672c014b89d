"""Keeping a review's file up to date in the background."""

import atexit
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import geopandas

from ..panel import Panel
from ..worker import Worker
from .records import record_of, resume
from .review import Review
from .review_file import ReviewFile

# Two viewers must not take turns at one file.
_savers: weakref.WeakValueDictionary[Path, Saver] = weakref.WeakValueDictionary()


class Saver:
    """`on_news` hears how the file stands. The `panel` is closed if a newer viewer wants the file."""

    def __init__(
        self,
        file: ReviewFile,
        review: Review,
        panel: Panel,
        worker: Worker,
        on_news: Callable[[str], None],
    ) -> None:
        self.file, self._review, self._worker = file, review, worker
        self._panel, self._on_news = panel, on_news
        self._saved: tuple[Any, ...] | None = None
        self._writing = threading.Lock()
        if earlier := _savers.get(file.path):
            earlier._panel.close()
        _savers[file.path] = self

    def resume(self) -> str | None:
        """Fill the review from the file, if there is one. If a part of it is lost, say which."""
        loss = None
        if (table := self.file.read()) is not None:
            loss = resume(self._review, table, self.file.path.parent, is_same_image=True)
        if loss:
            self.file.spare(loss)
        self._saved = self._state()
        moved = ", where this review moved" if self.file.has_moved else ""
        self._on_news(f"Changes are saved to {self.file.path.name}{moved}")
        return loss and f"{self.file.path.name} {loss}. Its hits are resumed."

    def save_soon(self, delay: float = 0) -> None:
        with self._review.lock:
            if self._state() != self._saved:
                self._on_news("Saving…")
            elif not self._writing.locked():
                return
            self._worker.submit("save", self.save, delay=delay)

    def save(self) -> None:
        """Write the file now, unless it is up to date."""
        with self._writing:
            with self._review.lock:
                state = self._state()
                table = None if state == self._saved else self._record()
            try:
                move = None if table is None else self.file.save(table)
            except Exception:
                self._on_news("Not saved")
                raise
            with self._review.lock:
                self._saved = state
                # A search may have added hits meanwhile. They are saved when it ends, and are no user's work.
                if state[:2] == self._state()[:2]:
                    self._on_news(f"Saved to {self.file.path.name}")
        if move:
            _savers[self.file.path] = self
            self._panel.show_error(OSError(move))

    def save_copy(self) -> Path:
        return self.file.save_copy(self._record())

    def release(self) -> None:
        for path in [path for path, saver in _savers.items() if saver is self]:
            del _savers[path]

    def _record(self) -> geopandas.GeoDataFrame:
        return record_of(self._review, self.file.path.parent)

    def _state(self) -> tuple[Any, ...]:
        work = self._review.work
        return work, self._review.threshold, work.findings.hits, work.findings.coverage


@atexit.register
def _save_all() -> None:
    for saver in set(_savers.values()):
        saver.save()
