"""The cascade's first stage: every pixel and angle of one level, by the rotation basis."""

from __future__ import annotations

import math

import numpy as np

from ...geometry.poses import NO_POSES, Poses
from ...geometry.suppression import distinct
from ...imaging.pyramid import Level
from ...kernels.harmonics import harmonics
from ...kernels.nodata import by_count, continued, missing
from ...kernels.normalised import Family, SteeredScore, cyclic_neighbours, mask_family
from ...tiling.sources import padded
from ...tiling.window import Window
from ..query import Angles
from .reduction import Reduced

# The share of the turning template's energy that the screen's basis holds.
_ENERGY = 0.9
# A peak whose neighbour is higher by this much lies on a flank; by less, perhaps on a level ridge.
_FLANK = 0.02
# The share of its true height that a peak shows when that is estimated from the pixels round it.
_SUMMIT = 0.94


class Screen:
    """Finds the rough poses at which a reduced template could be."""

    def __init__(self, reduced: Reduced, allowed: Angles) -> None:
        self.reduced, stencil = reduced, reduced.stencil
        self.radius = math.ceil(stencil.radius + (0 if stencil.is_disc else 0.5) - 0.5)
        shape = (2 * self.radius + 1,) * 2
        drawn = 4 * math.ceil(1.2 * stencil.radius + 2)
        kernels, masks = stencil.turned(np.arange(drawn) * (360 / drawn), shape)
        found = harmonics(kernels, energy=_ENERGY)
        lost = float(found.errors[-1]) ** 2
        count = 8 * math.ceil(max(3 * found.frequencies.max(), 8) / 8)
        self.step = 360 / count
        self.angles = np.arange(count) * self.step
        self.allowed = allowed.joined(2 * self.step)
        template = Family(found.kernels, found.weights(self.angles), found.frequencies % 2 == 1)
        mask = mask_family(masks, self.angles, lost / 4)
        self.fidelity = math.sqrt(1 - lost)
        runs = [
            np.linspace(low, high, 1 + math.ceil((high - low) / self.step))
            for low, high in self.allowed.intervals
        ]
        if runs and sum(map(len, runs)) < len(found.kernels):
            template, mask = self._each_angle(runs, shape)
            self.score = SteeredScore(template, mask, 1e-3)
            self.tables = self.score.tables()
        else:
            self.score = SteeredScore(template, mask, lost)
            self.tables = self.score.tables(whole_turn=True)
            counts = self.allowed.distance(self.angles) <= self.step / 2
            neighbours = cyclic_neighbours(count)
            self.neighbours = np.where(counts[neighbours], neighbours, neighbours[:, 1:2])[counts]
        # Made-up pixels stand in for hidden ones, and can only lower a true object's score. This is
        # the share of the floor that is waived for each number of them.
        shares = np.linspace(0, 1, shape[0] ** 2 + 1, dtype=np.float32)
        self._allowances = np.where(shares > 0.75, -np.inf, np.minimum(0.7 * shares, 0.2))

    def _each_angle(self, runs: list[np.ndarray], shape: tuple[int, int]) -> tuple[Family, Family]:
        """For so few angles that the turned templates themselves are the cheapest basis."""
        self.angles, self.fidelity = np.concatenate(runs), 1.0
        count, ends = len(self.angles), np.cumsum([0, *map(len, runs)])
        own = np.arange(count)
        self.neighbours = np.column_stack([own - ~np.isin(own, ends), own, own + ~np.isin(own + 1, ends)])
        kernels, masks = self.reduced.stencil.turned(self.angles, shape)
        weights = np.eye(count, dtype=np.float32)
        template = Family(kernels, weights, np.zeros(count, bool))
        if len(masks) == 1:
            return template, mask_family(masks, self.angles, 0)
        # The mean mask comes first, and the last mask follows from it and the others.
        mean = masks.mean(axis=0, keepdims=True)
        mask_weights = np.column_stack([np.ones(count, np.float32), weights[:, :-1]])
        mask_weights[-1, 1:] = -1
        return template, Family(
            np.concatenate([mean, masks[:-1] - mean])[:, None], mask_weights, np.zeros(count, bool)
        )

    def floor(self, threshold: float) -> float:
        """The least that a peak of the exact score at `threshold` is expected to show here."""
        return self.reduced.floor(threshold) * self.reduced.off_grid * self.fidelity - 0.01

    def candidates(self, level: Level, core: Window, threshold: float, dtype: np.dtype) -> Poses:
        """Poses in a level of `dtype` pixels, best first, each scored by the highest floor that it passes."""
        whole = Window.whole(level.planes.shape)
        own = level.share(core).clipped(whole)
        # One more pixel all round tells whether a pixel on the core's edge is a peak.
        scanned = own.grown(1).clipped(whole)
        block, hidden = (None, None) if own.is_empty else self._filled(level.planes, scanned, dtype)
        if block is None:
            return NO_POSES
        floor = self.floor(threshold)
        span = max(abs(floor), 1e-3)
        if hidden is None:
            floors = np.full(scanned.shape, floor, np.float32)
        else:
            floors = by_count(hidden, 2 * self.radius + 1, floor - span * self._allowances)
        peaks, hopes = self._peaks(block, floors, dtype)
        own_floors = floors[peaks.row.astype(int), peaks.col.astype(int)]
        kept = np.flatnonzero(hopes >= own_floors)
        kept = kept[distinct(peaks[kept], distance=1.5, turn=1.5 * self.step, slope=_FLANK)]
        # A pose whose floor was lowered for hidden pixels is raised by as much.
        raised = hopes / (1 - (floor - own_floors) / span)
        poses = peaks.replace(row=peaks.row + scanned.top, col=peaks.col + scanned.left, score=raised)[kept]
        return poses[own.holds(poses.row, poses.col)].best_first()

    def _filled(
        self, planes: np.ndarray, scanned: Window, dtype: np.dtype
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The pixels under the kernels, made up beyond the border and on nodata, and which those are.

        The first is None if none is real, and the second if all are.
        """
        window = scanned.grown(self.radius)
        inside = window.clipped(Window.whole(planes.shape))
        block = planes[:, *inside.slices()]
        gaps = missing(block) if dtype.kind == "f" else None
        if gaps is None and inside == window:
            return block, None
        hidden = np.ones(window.shape, bool)
        hidden[inside.slices(window)] = False if gaps is None else gaps
        if gaps is not None:
            if gaps.all():
                return None, hidden
            block = continued(block, ~gaps, self.radius + 1)
        return padded(block, inside, window, "edge"), hidden

    def _peaks(self, block: np.ndarray, floors: np.ndarray, dtype: np.dtype) -> tuple[Poses, np.ndarray]:
        """The peaks that reach their floors, and what each might show at the worst place between pixels."""
        # Eight bits cannot hold contrast too faint for float32.
        tolerance = 0 if dtype.itemsize == 1 else 1e-5
        rows, cols, places, heights, rises = self.score.peaks(
            block, self.tables, self.neighbours, floors, _FLANK, tolerance
        ).T
        # The floor allows for a peak midway between pixels. One that is seen not to lie so loses that.
        hopes = np.minimum(heights, (heights + rises) * (max(self.reduced.off_grid, 0.1) / _SUMMIT))
        return Poses.at(rows, cols, self._angles_at(places), score=heights), hopes

    def _angles_at(self, places: np.ndarray) -> np.ndarray:
        if self.tables.half:
            return places * self.step
        return np.interp(places, np.arange(len(self.angles)), self.angles)
