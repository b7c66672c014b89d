"""Teaching and searching in the background, as the review changes."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

import geopandas
import xarray as xr

from ...io.tables.columns import ACCEPTED, REJECTED
from ...searching.find import search
from ...searching.running import Search
from ...tiling.window import Window
from ..worker import Worker
from .outlines import Candidates, Outline
from .progress import Progress
from .review import Review
from .rounds import Change
from .training import Templates, TrainingSet
from .work import Findings

POLL = 0.05
# On a larger image, searching for a verdict that may never be given would waste too much.
_ANTICIPATED_PIXELS = 4096**2
BUSY = ("learning", "searching", "refining")


class Searcher:
    """Keeps the review's findings in step with its training set. Callers hold the review's lock.

    A first search shows its hits as they come, and verdicts do not interrupt it. A round of teaching replaces
    them only when it is complete, so that the user never has less to look at than before.

    `phase` is "idle", one of `BUSY`, "done", "resumed", "undone", "stopped" or "failed". `on_phase` hears it
    with the share that is done, and `on_hits` hears of new hits or a new template.
    """

    def __init__(
        self,
        image: xr.DataArray,
        review: Review,
        worker: Worker,
        visible: Callable[[], Window],
        on_hits: Callable[[], None],
        on_phase: Callable[[str, float], None],
    ) -> None:
        self._image, self._review, self._worker, self._visible = image, review, worker, visible
        self._on_hits, self._on_phase = on_hits, on_phase
        self.phase = "idle"
        self.change: Change | None = None
        self._filling: Findings | None = None  # by the search that runs, or that was stopped
        self._guesses: list[Findings] = []
        self._is_halted = False

    @property
    def is_busy(self) -> bool:
        return self.phase in BUSY

    def follow(self) -> None:
        """Start whatever search the review now calls for."""
        training, found = self._review.work.training, self._review.work.findings
        if (training and training.subject) != (found.training and found.training.subject):
            self.change, self._is_halted = None, False
            self._review.take(found := self._blank(training))
        if training is None:
            self._rest("idle")
        elif self._is_halted:
            return
        elif found.coverage < 1:
            self._fill(found)
        elif training != found.training:
            self._fill(self._findings_for(training))
        elif self.is_busy or self.phase == "undone":
            self._rest("done")

    def anticipate(self, outline: Outline) -> None:
        """Prepare the round for each verdict on a hit while the user looks at it, the likelier first."""
        review = self._review
        if self.is_busy or self._is_halted or math.prod(review.view.shape) > _ANTICIPATED_PIXELS:
            return
        verdicts = (ACCEPTED, REJECTED) if outline.score >= review.threshold else (REJECTED, ACCEPTED)
        trainings = [review.after_verdict(outline, status).training for status in verdicts]
        guesses = [self._findings_for(one) for one in trainings if one and one != review.work.training]
        if guesses != self._guesses:
            self._guesses = guesses
            self._worker.submit("guess", lambda: self._prepare(guesses))

    def search_again(self) -> None:
        """Go on from where a search stopped. If the marks have changed since, that is from the start."""
        work, self._is_halted = self._review.work, False
        if work.training is None:
            raise ValueError("There is nothing to search for yet. Mark an example first.")
        if work.findings.coverage < 1 and work.training == work.findings.training:
            self._fill(work.findings)
        elif not (self.is_busy and self._filling and self._filling.training == work.training):
            findings = self._findings_for(work.training)
            # A step of its own, so that Undo brings back the hits and takes back no verdict.
            self._review.change(findings=findings if work.findings.coverage < 1 else work.findings)
            self._fill(findings)

    def after_undo(self) -> None:
        """Keep the hits that came back, and start no search."""
        work, self.change = self._review.work, None
        if work.training is None:
            self._rest("idle")
        elif work.findings.coverage < 1:
            if not (self.is_busy and work.findings is self._filling):
                self._halt("stopped")
        else:
            self._is_halted = False
            is_whole = work.training == work.findings.training and not work.findings.floor
            self._rest("done" if is_whole else "undone")
        self._make_template()

    def after_resuming(self) -> None:
        """Make the template again for hits that are already there."""
        if self._review.work.training is not None:
            self._is_halted = self._review.work.findings.coverage < 1
            self._rest("resumed")
            self._make_template()

    def stop(self) -> None:
        """Keep the hits so far. Verdicts then start no search until `search_again`."""
        self._worker.cancel("guess")
        if self.is_busy:
            self._halt("stopped")

    def _blank(self, training: TrainingSet | None) -> Findings:
        return Findings(Candidates.none(self._review.view), training, coverage=0.0 if training else 1.0)

    def _findings_for(self, training: TrainingSet) -> Findings:
        """Those that have been begun, or else new ones."""
        begun = (one for one in (self._filling, *self._guesses) if one and one.coverage < 1)
        return next((one for one in begun if one.training == training), None) or self._blank(training)

    def _halt(self, phase: str) -> None:
        self._is_halted = True
        self._rest(phase)

    def _rest(self, phase: str) -> None:
        self._worker.cancel("search")
        self._worker.cancel("guess")
        self._guesses = []
        self._enter(phase, self._review.work.findings.coverage)

    def _enter(self, phase: str, share: float) -> None:
        self.phase = phase
        self._on_phase(phase, share)

    def _fill(self, findings: Findings) -> None:
        if self.is_busy and findings is self._filling:
            return
        self._filling = findings
        self._worker.cancel("guess")
        self._report(findings)
        self._worker.submit("search", lambda: self._search(findings))

    def _report(self, findings: Findings) -> None:
        first = "searching" if findings.template else "learning"
        self._enter(first if findings is self._review.work.findings else "refining", findings.coverage)

    def _make_template(self) -> None:
        findings = self._review.work.findings

        def make() -> None:
            self._template_of(findings)
            with self._review.lock:
                self._on_hits()

        if findings.training and findings.template is None and not self.is_busy:
            self._worker.submit("template", make)

    def _template_of(self, findings: Findings) -> Templates:
        assert findings.training is not None
        findings.template = findings.template or findings.training.template(self._image)
        return findings.template

    def _started(self, findings: Findings, template: Templates) -> Search:
        """A search that takes the tiles which an earlier one has done from its checkpoint."""
        training = findings.training
        assert training is not None
        findings.progress = findings.progress or Progress(self._visible())
        return search(
            self._image,
            training.named(template),
            threshold=training.settings.floor,
            area=training.area,
            first=findings.progress.first,
            checkpoint=findings.progress,
            **training.settings.options,
        )

    def _prepare(self, guesses: list[Findings]) -> None:
        for findings in guesses:
            # If the verdict is given, its own round meets the same error and reports it.
            with suppress(ValueError, OSError):
                template = self._template_of(findings)
                if self._worker.is_stale:
                    return
                running = self._started(findings, template)
                while not running.wait(POLL):
                    if self._worker.is_stale:
                        running.cancel()
                if self._worker.is_stale:
                    return

    def _search(self, findings: Findings) -> None:
        try:
            self._watch(findings, self._template_of(findings))
        except Exception:
            with self._review.lock:
                if self._worker.is_stale:
                    return
                self._halt("failed")
                self._on_hits()
            raise

    def _watch(self, findings: Findings, template: Templates) -> None:
        with self._review.lock:
            if self._worker.is_stale:
                return
            self._report(findings)
            is_live = findings is self._review.work.findings
        running = self._started(findings, template)
        next_showing = 0.0
        while not running.wait(POLL):
            if self._worker.is_stale:
                running.cancel()
                return
            started, share = time.monotonic(), running.progress
            if findings.coverage < share < 1 and started >= next_showing:
                self._keep(findings, running.partial_hits if is_live else None, share)
                # A long table takes a while to make and send, and must leave most of the time to the search.
                next_showing = started + max(0.2, 8 * (time.monotonic() - started))
        try:
            hits = running.result()
        except Exception:
            if is_live and findings.coverage < running.progress:
                self._keep(findings, running.partial_hits, min(running.progress, 0.99))
            raise
        self._keep(findings, hits, 1)

    def _keep(self, findings: Findings, table: geopandas.GeoDataFrame | None, share: float) -> None:
        assert findings.training is not None and findings.template is not None
        review = self._review
        hits = (
            findings.hits
            if table is None
            else findings.training.candidates(findings.template, table, review.view)
        )
        with review.lock:
            if self._worker.is_stale:
                return
            findings.hits, findings.coverage, findings.floor = hits, share, 0.0
            self._report(findings)
            if share == 1:
                findings.progress = None
                if findings is not review.work.findings:
                    earlier = review.work
                    review.take(findings)
                    self.change = Change.between(earlier, review.work, review.threshold)
            if table is not None:
                self._on_hits()
            if share == 1:
                self.follow()
