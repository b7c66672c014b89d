"""A running search: its tiles go to Dask's workers in waves, for an image or for each of several frames."""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import geopandas
import numpy as np

from .. import limits
from ..imaging.scene import source_window
from ..io.images.idle import keeping_files_open
from ..io.images.image import scene_of
from ..tiling.waves import WindowRunner
from ..tiling.window import Window
from .checkpoint import Answer, Checkpoint, answer_tile
from .cores import cut_into_cores
from .frames import Frames
from .ledger import NO_DETECTIONS, Detections, Ledger
from .plan import Plan, named_templates
from .table import table_of
from .top import Demand, highest_floor, rounds
from .zones import squared


class Search:
    """A search that is running. Make one with `search`.

    Parameters
    ----------
    image, template, first, checkpoint, **options
        As for `search`.

    Attributes
    ----------
    progress : float
        The share that is done, from 0 to 1.
    resumed_tiles : int
        How many tiles so far came from the checkpoint.
    partial_hits : geopandas.GeoDataFrame
        What has been found so far, also after `cancel()` or a failure.

    Examples
    --------
    >>> chip = rotlab.samples.chip()
    >>> image = np.pad(np.rot90(chip), 40, "edge")
    >>> running = rotlab.search(image, rotlab.Template(chip))
    >>> running.wait(), running.progress, len(running.partial_hits)
    (True, 1.0, 1)
    """

    def __init__(
        self,
        image: Any,
        template: Any,
        *,
        first: Window | None = None,
        checkpoint: Any = None,
        **options: Any,
    ) -> None:
        self._frames, templates = Frames(image), named_templates(template)
        self._plan = plan = Plan.of(scene_of(self._frames.first), templates, **options)
        self._checkpoint = (
            None
            if checkpoint is None
            else Checkpoint(checkpoint, self._frames.whole, plan, templates.values())
        )
        self._cores = cut_into_cores(plan, plan.halo(highest_floor(plan)), first)
        self._ledgers: list[Ledger] = []
        self._runner = WindowRunner(answer_tile, plan)
        # Workers idle at the end of each wave, so waves start small only when first hits are wanted soon.
        self._smallest_wave = self._runner.workers * (1 if first else 8)
        self._finished = threading.Event()
        self._error: BaseException | None = None
        self._hits: geopandas.GeoDataFrame | None = None
        self.progress = 0.0
        self.resumed_tiles = 0

    @property
    def done(self) -> bool:
        """Whether the search has finished, failed or stopped after `cancel`."""
        return self._finished.is_set()

    @property
    def partial_hits(self) -> geopandas.GeoDataFrame:
        """The hits in the tiles searched so far."""
        return self._table()

    def cancel(self) -> None:
        """Stop after the tiles in hand. `result` then raises `concurrent.futures.CancelledError`."""
        self._runner.cancel()

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until the search is done or `timeout` seconds pass, and say whether it is done."""
        try:
            return self._finished.wait(timeout)
        except KeyboardInterrupt:
            self.cancel()
            raise

    def result(self, timeout: float | None = None) -> geopandas.GeoDataFrame:
        """All the hits. An error of the search is raised here, and carries its `partial_hits`."""
        if not self.wait(timeout):
            raise TimeoutError(f"The search is {self.progress:.0%} done after waiting {timeout} s.")
        if self._error is not None:
            self._error.partial_hits = self.partial_hits  # type: ignore[attr-defined]
            raise self._error
        if self._hits is None:
            self._hits = self._table()
        return self._hits

    def __repr__(self) -> str:
        state = "running" if not self.done else "done" if self._error is None else "stopped"
        return f"<Search: {state}, {self.progress:.0%}>"

    def run(self) -> None:
        """Do the search on this thread. `find` and `search` call this."""
        try:
            for number, image in enumerate(self._frames):
                self._runner.read_from(image.data)
                if self._checkpoint:
                    self._checkpoint.turn_to(number, image.data)
                self._search_frame(number)
            self.progress = 1.0
        except BaseException as error:
            self._error = error
        finally:
            self._finished.set()

    @keeping_files_open()
    def _search_frame(self, number: int) -> None:
        self._ledgers.append(Ledger(self._cores, self._plan.rivalry))
        searched, frames = 0, self._frames.count or math.inf

        def count_tile() -> None:
            nonlocal searched
            searched += 1
            self.progress = min((number + min(searched / len(self._cores), 1)) / frames, 1)

        for ledger, cores, demand, is_look in rounds(self._plan, self._ledgers[number]):
            while cores:
                size = min(max(searched, self._smallest_wave), 16 * self._runner.workers)
                wave, cores = cores[:size], cores[size:]
                self._search_wave(ledger, wave, demand, None if is_look else count_tile)

    def _search_wave(
        self, ledger: Ledger, cores: list[Window], demand: Demand, on_tile: Callable[[], None] | None
    ) -> None:
        """Record what some tiles give, even if another of them fails."""
        checkpoint = self._checkpoint
        kept = {core: answer for core in cores if checkpoint and (answer := checkpoint.get(core, demand))}
        checks_pixels = checkpoint is not None and not checkpoint.trusts_image
        answers = {} if checks_pixels else dict(kept)
        halo, calls = self._plan.halo(demand.floor), []
        for core in (core for core in cores if core not in answers):
            view, own_core = squared(self._plan.view, core)
            window = own_core.grown(halo).clipped(Window.whole(view.shape))
            digest = kept[core].digest if core in kept else "" if checks_pixels else None
            calls.append((source_window(view, window), (window, core, demand, digest)))
        outcomes = self._runner.run(calls, partial(checkpoint.put, demand=demand) if checkpoint else None)
        for answer in outcomes:
            if isinstance(answer, Answer):
                answers[answer.core] = kept[answer.core] if answer.entry is None else answer
        # In the order of the cores, so that it does not matter which of them were kept.
        for core in cores:
            if core in answers and (entry := answers[core].entry):
                ledger.record(entry)
                self.resumed_tiles += answers[core] is kept.get(core)
                if on_tile:
                    on_tile()
        for error in outcomes:
            if isinstance(error, BaseException):
                raise error
        if ledger.count() > limits.HITS:
            ledger.forget_beyond(limits.PARTIAL_HITS)
            raise ValueError(
                f"The search passed the limit of {limits.HITS:,} hits. Raise threshold, or give top or area."
            )

    def _table(self) -> geopandas.GeoDataFrame:
        frames = [ledger.survivors()[: self._plan.top] for ledger in self._ledgers]
        detections = Detections.joined([NO_DETECTIONS, *frames])
        order = np.argsort(-detections.merit, kind="stable")
        hits = table_of(self._plan, detections[order], self._frames.whole.attrs.get("source"))
        return self._frames.labelled(hits, np.repeat(np.arange(len(frames)), list(map(len, frames)))[order])
