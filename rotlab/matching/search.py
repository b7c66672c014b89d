"""`find` and `search`: a running job over the tiles of an image, or of each frame of a stack."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from typing import Any

import geopandas
import numpy as np
import shapely
import xarray as xr

from ..kernels.poses import SCORE
from ..raster.ground import Ground
from ..raster.image import as_image
from ..tiling.waves import WindowRunner
from ..tiling.window import Window
from . import limits
from .cascade import floor_for_top
from .job import TEMPLATE, Job
from .view import source_window

STACK_DIMENSIONS = ("time", "frame")
# Up to this many pixels, reading an image again costs less than screening it finely once.
_QUICK_LOOK_PIXELS = 1 << 26
_QUICK_LOOKS = (0.8, 0.55)


class Search:
    """A search that is running. Make one with `search`.

    `progress` runs from 0 to 1, and `partial_hits` holds what has been found so far, also after
    `cancel()` or a failure. `result()` waits for the hits.
    """

    def __init__(self, image: Any, template: Any, *, first: Window | None = None, **options: Any) -> None:
        self._stack = next((name for name in STACK_DIMENSIONS if name in getattr(image, "dims", ())), None)
        self._frames = image if self._stack else None
        if self._stack and not image.sizes[self._stack]:
            raise ValueError(f"The stack has no frames along {self._stack!r}.")
        self._image = as_image(self._frame(0) if self._stack else image)
        self._job = Job.of(Ground.of(self._image), len(self._image), template, **options)
        self._first = first
        self._found: list[list[np.ndarray]] = [
            [] for _ in range(image.sizes[self._stack] if self._stack else 1)
        ]
        self._runner = WindowRunner(Job.search_tile, self._job)
        self._finished = threading.Event()
        self._error: BaseException | None = None
        self._hits: geopandas.GeoDataFrame | None = None
        self.progress = 0.0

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

    def _frame(self, number: int) -> xr.DataArray:
        return self._frames.isel({self._stack: number}, drop=True)  # type: ignore[union-attr]

    def _run(self) -> None:
        try:
            for number in range(len(self._found)):
                self._runner.read_from((as_image(self._frame(number)) if number else self._image).data)
                self._search_frame(number)
                self.progress = (number + 1) / len(self._found)
        except BaseException as error:
            self._error = error
        finally:
            self._finished.set()

    def _search_frame(self, number: int) -> None:
        job = self._job
        if job.has_threshold:
            self._scan(number, tuple(target.threshold for target in job.targets), 1)
            return
        for floor, share in self._floors_for_top(number):
            self._found[number] = []
            self._scan(number, (floor,) * len(job.targets), share)
            if len(self._survivors(number)) >= (job.top or 0):
                return

    def _floors_for_top(self, number: int) -> Iterator[tuple[float, float]]:
        """Falling floors to try until one gives enough hits, each with its share of the progress.

        A plain template's search costs far less the higher its floor is.
        """
        job = self._job
        if not any(target.is_learned for target in job.targets):
            area = math.prod(job.ground.shape)
            if area <= _QUICK_LOOK_PIXELS:
                yield from ((floor, 0) for floor in _QUICK_LOOKS)
                if len(self._survivors(number)) > (job.top or 0) / 3:
                    yield _QUICK_LOOKS[-1] - 0.1, 0
            patches, found = job.patches(), [np.empty((0, TEMPLATE + 1))]
            self._search_wave(patches, (-1.0,) * len(job.targets), found)
            scores = job.survivors(np.concatenate(found))[:, SCORE]
            # What a few of the patches' peaks reach, enough of the whole image's very likely reach too.
            rank = int(2 + 2 * (job.top or 0) * sum(math.prod(patch.shape) for patch in patches) / area)
            if rank < len(scores):
                floor = min(float(scores[rank]), _QUICK_LOOKS[-1] - 0.05)
                yield from ((floor, 1), (floor - 0.1, 1))
        yield -1.0, 1

    def _scan(self, number: int, floors: tuple[float, ...], share: float) -> None:
        """Search every tile of a frame, which advances the progress by `share` of a frame."""
        job, found, workers = self._job, self._found[number], self._runner.workers
        tiles = job.tiles(job.halo(floors), self._first)
        # Floors rise only at fixed checkpoints, so that the number of workers cannot change a result.
        searched, checkpoint = 0, len(tiles) if job.top is None else 4
        smallest_wave = workers if self._first else 8 * workers
        while searched < len(tiles):
            # Workers idle at the end of each wave, so they start small only for the sake of `first`.
            size = min(max(searched, smallest_wave), 16 * workers)
            wave = tiles[searched : min(searched + size, checkpoint)]
            self._search_wave(wave, floors, found)
            searched += len(wave)
            self.progress = max(self.progress, (number + share * searched / len(tiles)) / len(self._found))
            if job.top is not None and searched == checkpoint < len(tiles):
                floor = floor_for_top(self._survivors(number), job.top)
                floors = tuple(max(own, floor) for own in floors)
                found[:] = [poses[poses[:, SCORE] >= floor] for poses in found]
                checkpoint += min(checkpoint, 256)
            if sum(map(len, found)) > limits.HITS:
                raise ValueError(
                    f"The search passed the limit of {limits.HITS:,} hits. "
                    "Raise threshold, or give top or area."
                )

    def _search_wave(self, cores: list[Window], floors: tuple[float, ...], found: list[np.ndarray]) -> None:
        """Add the poses of some tiles to `found`, even if another of them fails."""
        ground, halo = self._job.ground, self._job.halo(floors)
        windows = {core: core.grown(halo).clipped(Window.whole(ground.shape)) for core in cores}
        outcomes = self._runner.run(
            [(source_window(ground, window), (window, core, floors)) for core, window in windows.items()]
        )
        found += [outcome for outcome in outcomes if isinstance(outcome, np.ndarray)]
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome

    def _survivors(self, number: int) -> np.ndarray:
        return self._job.survivors(np.concatenate([np.empty((0, TEMPLATE + 1)), *self._found[number]]))

    def _table(self) -> geopandas.GeoDataFrame:
        job = self._job
        frames = [self._survivors(number)[: job.top] for number in range(len(self._found))]
        poses = np.concatenate(frames)
        order = np.argsort(-poses[:, SCORE], kind="stable")
        hits = job.table(poses[order])
        if self._stack:
            labels = self._frames[self._stack].to_numpy()  # type: ignore[index]
            hits.insert(0, self._stack, np.repeat(labels, list(map(len, frames)))[order])
        hits.attrs = self._provenance()
        return hits

    def _provenance(self) -> dict[str, Any]:
        job, (rows, cols) = self._job, self._job.ground.shape
        area = shapely.box(-0.5, -0.5, cols - 0.5, rows - 0.5)
        area = area if job.area is None else area.intersection(job.area)
        thresholds = {
            target.name: round(target.threshold, 3) if target.threshold > 0.999 else target.threshold
            for target in job.targets
        }

        def on_map(points: np.ndarray) -> np.ndarray:
            return np.column_stack(job.ground.file_to_map(*job.ground.to_file(points[:, 1], points[:, 0])))

        return {
            "source": self._image.attrs.get("source"),
            "template": {target.name: target.description for target in job.targets},
            "threshold": (thresholds if len(set(thresholds.values())) > 1 else max(thresholds.values()))
            if job.has_threshold
            else None,
            "area": shapely.transform(area, on_map).wkt,
        }


def search(image: Any, template: Any, *, first: Window | None = None, **options: Any) -> Search:
    """Start `find` in the background, with the same options, and return the running `Search`.

    Tiles nearest the window `first`, in view pixels, are searched first.
    """
    job = Search(image, template, first=first, **options)
    threading.Thread(target=job._run, name="rotlab-search", daemon=True).start()
    return job


def find(
    image: Any,
    template: Any,
    *,
    threshold: float | None = None,
    top: int | None = None,
    angles: Any = None,
    scales: Any = None,
    area: Any = None,
    max_overlap: float = 0.3,
    min_visible: float = 0.7,
) -> geopandas.GeoDataFrame:
    """Every copy of a template in an image, at any angle, best first.

    Parameters
    ----------
    image
        A path, or a NumPy, Dask or xarray array. A DataArray with a `time` or `frame` dimension
        is a stack, and gives one table with that column.
    template
        A `Template`, or a dict of names and templates whose overlapping hits compete.
    threshold
        The least score. By default the template's own: 0.8 if plain, 0.5 if learned.
    top
        Keep the best so many (in each frame); without a threshold, whatever their score.
    angles
        `slice(low, high)` in degrees counter-clockwise, which may cross 0, or a list. By default all.
    scales
        Size ratios, as `slice(low, high)` or a list. By default the template's own.
    area
        Keep centres within this Shapely geometry (in map coordinates), GeoDataFrame or vector file.
    max_overlap
        The largest intersection over union that two footprints may have.
    min_visible
        The least share of the template that must lie on valid pixels.

    Returns
    -------
    A GeoDataFrame with `row` and `col` of the centre, `angle`, `size_ratio`, `score`, `visible`,
    `template` and the footprint; on a georeferenced image also `x`, `y`, `lon`, `lat`, `heading`,
    `length_m` and `width_m`.
    """
    job = Search(
        image,
        template,
        threshold=threshold,
        top=top,
        angles=angles,
        scales=scales,
        area=area,
        max_overlap=max_overlap,
        min_visible=min_visible,
    )
    # The caller waits anyway, so its own thread does the work.
    job._run()
    return job.result()
