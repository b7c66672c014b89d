"""Teaching and searching in the background, as the review changes."""

import time
from collections.abc import Callable
from typing import NamedTuple

import geopandas
import xarray as xr

from ...io.tables.columns import REJECTED
from ...learning.teaching import learn
from ...searching.find import search
from ...templates.region import Region
from ...templates.template import Template
from ...tiling.window import Window
from ..worker import Worker
from .review import Review

# Seconds without a verdict before the template is taught again, so that a run of them costs one search.
PAUSE = 1.5
POLL = 0.05
# The newest so many objects, and as many rejected places, teach the template.
TEACHING_MARKS = 50


class Mode(NamedTuple):
    """A way to match. The one search goes down to `floor`, so that the slider needs no other."""

    template_name: str
    threshold: float
    floor: float


MODES = {"similar": Mode("viewer-similar", 0.5, 0.2), "exact": Mode("viewer-exact", 0.8, 0.5)}


class TrainingSet(NamedTuple):
    """All that a template is made from."""

    mode: str
    examples: tuple[Region, ...]
    negatives: tuple[Region, ...] = ()

    @classmethod
    def of(cls, review: Review, mode: str) -> TrainingSet | None:
        if review.example is None:
            return None
        marks = [mark for mark in review.marks.values() if not mark.is_example and mode == "similar"]
        objects = [mark.outline for mark in marks if mark.status != REJECTED][-TEACHING_MARKS:]
        mistakes = [mark.outline for mark in marks if mark.status == REJECTED][-TEACHING_MARKS:]
        examples = tuple(outline.region(review.view) for outline in (review.example, *objects))
        return cls(mode, examples, tuple(outline.region(review.view) for outline in mistakes))

    @property
    def subject(self) -> tuple[str, Region]:
        """Hits stay meaningful for as long as this is unchanged."""
        return self.mode, self.examples[0]

    def template(self, image: xr.DataArray) -> Template:
        if self.mode == "exact":
            return Template.cut(image, self.examples[0])
        return learn(image, list(self.examples), negatives=list(self.negatives))


class Searcher:
    """Keeps the hits in step with the training set.

    A first search shows its hits as they come, and verdicts do not interrupt it. A search after teaching
    replaces them only when it is complete, so that the user never has less to look at than before.
    `on_phase` hears "idle", "learning", "searching", "refining", "done", "resumed", "stopped" or "failed",
    and the share that is done.
    """

    def __init__(
        self,
        image: xr.DataArray,
        worker: Worker,
        visible: Callable[[], Window | None],
        on_hits: Callable[[TrainingSet, Template, geopandas.GeoDataFrame | None], None],
        on_phase: Callable[[str, float], None],
    ) -> None:
        self._image, self._worker, self._visible = image, worker, visible
        self._on_hits, self._on_phase = on_hits, on_phase
        self._taught: TrainingSet | None = None
        self._is_halted = False
        self.coverage = 1.0  # the share of the image that the hits on show come from

    def start(self, training: TrainingSet | None) -> None:
        """Drop all work and search for something new, or for nothing."""
        self._cancel()
        self._taught, self.coverage = None, 0.0 if training else 1.0
        if training:
            self.repeat(training)
        else:
            self._on_phase("idle", 0)

    def repeat(self, training: TrainingSet) -> None:
        """Search now, from the beginning."""
        self._cancel()
        self._is_halted, is_live = False, self.coverage < 1
        self._on_phase("learning", 0)
        self._worker.submit("search", lambda: self._search(training, is_live=is_live))

    def resume(self, training: TrainingSet) -> None:
        """Make the template again for hits that are already there."""
        self._taught = training
        self._on_phase("resumed", self.coverage)
        self._worker.submit("search", lambda: self._on_hits(training, training.template(self._image), None))

    def teach(self, training: TrainingSet) -> None:
        """Search again after a pause, unless the user has stopped the search."""
        if not self._is_halted:
            self._worker.submit("teach", lambda: self._teach(training))

    def stop(self) -> None:
        self._cancel()
        self._is_halted = True
        self._on_phase("stopped", self.coverage)

    def _cancel(self) -> None:
        self._worker.cancel("search")
        self._worker.cancel("teach")

    def _report(self, phase: str, progress: float) -> None:
        if not self._worker.is_stale:
            self._on_phase(phase, progress)

    def _teach(self, training: TrainingSet) -> None:
        if self._is_halted:
            return
        if training == self._taught:
            self._report("done", 1)
            return
        self._report("refining", 0)
        if self._worker.pause(PAUSE):
            self._search(training, is_live=False)

    def _search(self, training: TrainingSet, *, is_live: bool) -> None:
        try:
            self._follow(training, training.template(self._image), is_live)
        except Exception:
            if not self._worker.is_stale:
                self._is_halted = True
                self._on_phase("failed", self.coverage)
                raise

    def _follow(self, training: TrainingSet, template: Template, is_live: bool) -> None:
        if self._worker.is_stale:
            return
        mode, phase = MODES[training.mode], "searching" if is_live else "refining"
        running = search(
            self._image, {mode.template_name: template}, threshold=mode.floor, first=self._visible()
        )
        self._report(phase, 0)
        progress, next_showing = 0.0, 0.0
        while not running.wait(POLL):
            if self._worker.is_stale:
                running.cancel()
                return
            started = time.monotonic()
            if running.progress > progress and started >= next_showing:
                progress = running.progress
                if is_live:
                    self._show(training, template, running.partial_hits, progress)
                self._report(phase, progress)
                # A long table takes a while to make and send, and must leave most of the time to the search.
                next_showing = started + max(0.2, 8 * (time.monotonic() - started))
        try:
            hits = running.result()
        except Exception:
            if is_live:
                self._show(training, template, running.partial_hits, running.progress)
            raise
        self._show(training, template, hits, 1)
        self._report("done", 1)

    def _show(
        self, training: TrainingSet, template: Template, hits: geopandas.GeoDataFrame, coverage: float
    ) -> None:
        if not self._worker.is_stale:
            self._taught, self.coverage = training, coverage
            self._on_hits(training, template, hits)
