"""The features of one piece of an image, read at poses given in view pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...kernels import descriptors
from ...kernels.features import CHANNELS, REACH, feature_cells
from ...kernels.poses import ANGLE, COL, ROW, SCALE, SCORE
from ...kernels.resampling import turning, warp
from ...tiling.window import Window
from ..pyramid import Level, Pyramid

# Enlarging pixels further than this shows no more detail.
_FINEST_FACTOR = 0.5
_LEVEL_RATIO = math.sqrt(2)


class Optics(NamedTuple):
    """How pixels become features."""

    cell: float  # the side of a cell at size ratio 1, in pixels
    mixing: np.ndarray  # (2, band): brightness and tint
    means: np.ndarray  # of each band

    def factor(self, scale: float) -> float:
        """The pyramid level whose features serve objects of a size ratio."""
        step = round(math.log(scale) / math.log(_LEVEL_RATIO))
        return max(self.cell / 2 * _LEVEL_RATIO**step, _FINEST_FACTOR)

    def reach(self, points: np.ndarray, scale: float) -> int:
        """How far from a candidate of up to this size ratio, in pixels, anything can change its score."""
        radius = np.hypot(points[:, 0], points[:, 1]).max() * self.cell * scale
        return math.ceil(radius + (REACH + descriptors.DRIFT + 3) * 2 * self.factor(scale))


class Filter(NamedTuple):
    """(point, channel) weights on the descriptor at (down, right, taper) points. `zero` comes off the sum."""

    points: np.ndarray
    weights: np.ndarray
    zero: float


def _slack(points: np.ndarray) -> float:
    """The squared length of a descriptor that holds nothing but faint texture."""
    return 0.3 * float(np.square(points[:, 2]).sum())


class Field:
    """The feature cells round the `core` of a pyramid, at each level when it is first needed."""

    def __init__(self, pyramid: Pyramid, core: Window, reach: int, optics: Optics) -> None:
        self.pyramid, self.core, self.optics = pyramid, core, optics
        top, left = map(int, pyramid.origin)
        held = Window(top, left, top + pyramid.pixels.shape[1], left + pyramid.pixels.shape[2])
        self._window = core.grown(reach).clipped(held)
        self._levels: dict[float, Level] = {}

    def cells(self, scale: float) -> Level:
        """The (y, x, channel) cells for objects of a size ratio."""
        factor = self.optics.factor(scale)
        if factor not in self._levels:
            # A rim of empty cells lets features fade out at the image's border.
            window = Window(*(round(edge / (2 * factor)) for edge in self._window)).grown(2)
            first = 2 * np.array(window[:2])
            level = self.pyramid.level(max(factor, 1))
            if factor < 1:
                start = (first - 1.5) * factor - 0.5 - level.origin
                shape = 2 * window.shape[0] + 4, 2 * window.shape[1] + 4
                planes, corner = warp(level.planes, factor * np.eye(2), start, shape), (2, 2)
            else:
                planes, corner = level.planes, tuple((first - level.origin).astype(int))
            cells = feature_cells(planes, corner, window.shape, self.optics.mixing, self.optics.means)
            self._levels[factor] = Level(cells, window[:2], 2 * factor)
        return self._levels[factor]

    def settle(self, low: float, high: float) -> None:
        """Make the cells for a range of size ratios now, and let go of the reduced pixels."""
        first, last = (round(math.log(scale, _LEVEL_RATIO)) for scale in (low, high))
        for step in range(first, last + 1):
            self.cells(_LEVEL_RATIO**step)
        self.pyramid = Pyramid(self.pyramid.pixels, self.pyramid.origin)

    def describe(self, poses: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Upright (pose, point, channel) descriptors, and the lengths that they were divided by."""
        out, lengths = np.empty((len(poses), len(points), CHANNELS), np.float32), np.empty(len(poses))
        for chosen, level, units in self._by_level(poses):
            local = level.from_image(poses[chosen, :4]) * units
            descriptors.describe(level.planes, local, points, _slack(points), chosen, out, lengths)
        return descriptors.steer(out, -np.radians(poses[:, ANGLE])), lengths

    def climb(self, poses: np.ndarray, scorer: Filter, rounds: range, limits: np.ndarray) -> np.ndarray:
        """The poses with their scores after some rounds of climbing, within (pose, 4, 2) limits."""
        points, poses = scorer.points, poses.copy()
        radius = 1.3 * math.sqrt(np.square(points[:, :2]).sum(axis=1).mean())
        pattern = points, descriptors.scoring_table(scorer.weights), _slack(points), radius
        for chosen, level, units in self._by_level(poses):
            local, bounds = level.from_image(poses[chosen, :4]) * units, limits[chosen] * units[:, None]
            scores = np.empty(len(local))
            descriptors.climb(level.planes, local, bounds, *pattern, rounds.start, rounds.stop, scores)
            poses[chosen, :4], poses[chosen, SCORE] = level.to_image(local / units), scores - scorer.zero
        return poses

    def visible(self, poses: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The share of (down, right) pixel offsets from each pose that falls on valid pixels."""
        level, shares = self.pyramid.level(1), np.ones(len(poses))
        centres, whole = level.from_image(poses)[:, ROW : COL + 1], Window.whole(level.planes.shape)
        radius = math.ceil(np.hypot(*offsets.T).max() * poses[:, SCALE].max(initial=0))
        # Integer pixels have no nodata, so only the border can hide anything.
        doubtful = ~whole.grown(-radius).holds(*centres.T) | (self.pyramid.pixels.dtype.kind == "f")
        turned = turning(poses[doubtful, ANGLE]) @ offsets.T * poses[doubtful, SCALE, None, None]
        rows, cols = np.floor(turned + centres[doubtful, :, None] + 0.5).astype(int).swapaxes(0, 1)
        inside = whole.holds(rows, cols)
        valid = inside & np.isfinite(level.planes[:, rows * inside, cols * inside]).all(axis=0)
        shares[doubtful] = valid.mean(axis=1)
        return shares

    def _by_level(self, poses: np.ndarray) -> Iterator[tuple[np.ndarray, Level, np.ndarray]]:
        """The poses that each level serves, and the factors from degrees and size ratios to its units."""
        steps = np.round(np.log(poses[:, SCALE]) / math.log(_LEVEL_RATIO))
        for step in np.unique(steps):
            level = self.cells(_LEVEL_RATIO**step)
            units = np.array([1, 1, np.pi / 180, self.optics.cell / level.factor])
            yield np.flatnonzero(steps == step), level, units
