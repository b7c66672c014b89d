"""The cascade's first stage: every pixel and angle of one level, by the rotation basis."""

from __future__ import annotations

import math

import numpy as np

from ..kernels.harmonics import harmonics
from ..kernels.nodata import by_count, continued, missing
from ..kernels.normalised import Family, SteeredScore, cyclic_neighbours
from ..kernels.poses import COL, ROW, SCORE, no_poses
from ..kernels.suppression import distinct
from ..tiling.sources import padded
from ..tiling.window import Window
from .pyramid import Level
from .query import Angles
from .reduction import Reduced

# The share of the turning template's energy that the screen's basis holds.
_ENERGY = 0.9
# A peak whose neighbour is higher by this much lies on a flank; by less, perhaps on a level ridge.
_FLANK = 0.02
# The share of its true height that a peak shows when that is estimated from the pixels round it.
_SUMMIT = 0.94


def mask_family(masks: np.ndarray, angles: np.ndarray, lost: float) -> Family:
    """Masks over a whole turn as kernels that lose at most the share `lost`, with weights at `angles`."""
    if len(masks) == 1:
        return Family(masks[:, None], np.ones((len(angles), 1), np.float32), np.zeros(1, bool))
    # Masks are not negative, so their mean is always the strongest kernel and comes first.
    found = harmonics(masks[:, None], energy=1 - max(lost, 1e-8))
    return Family(found.kernels, found.weights(angles), found.frequencies % 2 == 1)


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

    def candidates(self, level: Level, core: Window, threshold: float, dtype: np.dtype) -> np.ndarray:
        """Poses in a level of `dtype` pixels, best first. Scores allow for what nodata may hide."""
        whole = Window.whole(level.planes.shape)
        own = level.share(core).clipped(whole)
        if own.is_empty:
            return no_poses()
        # One more pixel all round tells whether a pixel on the core's edge is a peak.
        scanned = own.grown(1).clipped(whole)
        window = scanned.grown(self.radius)
        inside = window.clipped(whole)
        block, floor = level.planes[:, *inside.slices()], self.floor(threshold)
        gaps = missing(block) if dtype.kind == "f" else None
        if gaps is not None and gaps.all():
            return no_poses()
        floors, span = np.full(scanned.shape, floor, np.float32), max(abs(floor), 1e-3)
        if gaps is not None or inside != window:
            hidden = np.ones(window.shape, bool)
            hidden[inside.slices(window)] = False if gaps is None else gaps
            block = padded(
                block if gaps is None else continued(block, ~gaps, self.radius + 1), inside, window, "edge"
            )
            floors = by_count(hidden, 2 * self.radius + 1, floor - span * self._allowances)
        # Eight bits cannot hold contrast too faint for float32.
        tolerance = 0 if dtype.itemsize == 1 else 1e-5
        rows, cols, places, heights, rises = self.score.peaks(
            block, self.tables, self.neighbours, floors, _FLANK, tolerance
        ).T
        # The floor allows for a peak midway between pixels. One that is seen not to lie so loses that.
        hopes = np.minimum(heights, (heights + rises) * (max(self.reduced.off_grid, 0.1) / _SUMMIT))
        own_floors = floors[rows.astype(int), cols.astype(int)]
        angles, ones = self._angles_at(places), np.ones(len(rows))
        raised = hopes / (1 - (floor - own_floors) / span)
        poses = np.column_stack(
            [rows + scanned.top, cols + scanned.left, angles, ones, heights, ones, raised]
        )
        poses = distinct(poses.compress(hopes >= own_floors, axis=0), 1.5, 1.5 * self.step, slope=_FLANK)
        poses[:, SCORE] = poses[:, -1]
        poses = poses[own.holds(poses[:, ROW], poses[:, COL]), :-1]
        return poses[np.argsort(-poses[:, SCORE])]

    def _angles_at(self, places: np.ndarray) -> np.ndarray:
        if self.tables.half:
            return places * self.step
        return np.interp(places, np.arange(len(self.angles)), self.angles)
