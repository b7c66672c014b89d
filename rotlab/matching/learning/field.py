"""The features of one piece of an image, read at poses given in view pixels."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...kernels import descriptors
from ...kernels.features import REACH, feature_cells
from ...kernels.poses import ANGLE, COL, ROW, SCALE, SCORE
from ...kernels.resampling import turning, warp
from ...tiling.window import Window
from ..pyramid import Level, Pyramid
from .knobs import K

# Enlarging pixels further than this shows no more detail.
FINEST_FACTOR = 0.5


class Optics(NamedTuple):
    """How pixels become features."""

    cell: float  # the side of a cell at size ratio 1, in pixels
    mixing: np.ndarray  # (2, band): brightness and tint
    means: np.ndarray  # of each band
    floor: float  # the gradient of brightness that counts as faint

    def factor(self, scale: float) -> float:
        """The pyramid level whose features serve objects of a size ratio."""
        step = round(math.log(scale) / math.log(K.level))
        return max(self.cell / 2 * K.level**step, FINEST_FACTOR)

    def reach(self, points: np.ndarray, scale: float) -> int:
        """How far from a candidate of up to this size ratio, in pixels, anything can change its score."""
        radius = np.hypot(points[:, 0], points[:, 1]).max() * self.cell * scale
        return math.ceil(radius + (REACH + descriptors.DRIFT + 3) * 2 * self.factor(scale))


class Filter(NamedTuple):
    """A linear score: (point, channel) weights on the descriptor at (down, right, taper) points, less `zero`."""

    points: np.ndarray
    weights: np.ndarray
    zero: float


def slack(points: np.ndarray) -> float:
    """The squared length of a descriptor that holds nothing but faint texture."""
    return K.n0 * float(np.square(points[:, 2]).sum())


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
                height, width = window.shape
                planes, corner = (
                    warp(level.planes, factor * np.eye(2), start, (2 * height + 4, 2 * width + 4)),
                    (2, 2),
                )
            else:
                planes, corner = level.planes, tuple((first - level.origin).astype(int))
            g = K.gain
            gains = np.array([g[0], g[1], *np.repeat(g[2:], 2)], np.float32)
            _, mixing, means, floor = self.optics
            cells = feature_cells(planes, corner, window.shape, mixing, means, floor, gains)
            self._levels[factor] = Level(cells, window[:2], 2 * factor)
        return self._levels[factor]

    def describe(self, poses: np.ndarray, points: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Write upright (pose, point, channel) descriptors to `out`; return the lengths that they were divided by."""
        lengths = np.empty(len(poses))
        for chosen, level, units in self._by_level(poses):
            local = level.from_image(poses[chosen, :4]) * units
            lengths[chosen] = descriptors.describe(level.planes, local, points, slack(points), chosen, out)
        descriptors.steer(out, -np.radians(poses[:, ANGLE]))
        return lengths

    def climb(self, poses: np.ndarray, scorer: Filter, rounds: range, limits: np.ndarray) -> np.ndarray:
        """The poses with their scores after some rounds of climbing, within (pose, 4, 2) limits."""
        points, poses = scorer.points, poses.copy()
        table = descriptors.scoring_table(scorer.weights)
        radius = 1.3 * math.sqrt(np.square(points[:, :2]).sum(axis=1).mean())
        for chosen, level, units in self._by_level(poses):
            local, scores = level.from_image(poses[chosen, :4]) * units, np.empty(len(chosen))
            bounds = limits[chosen] * units[:, None]
            descriptors.climb(
                level.planes,
                local,
                bounds,
                points,
                table,
                slack(points),
                radius,
                rounds.start,
                rounds.stop,
                scores,
            )
            poses[chosen, :4], poses[chosen, SCORE] = level.to_image(local / units), scores - scorer.zero
        return poses

    def respond(self, poses: np.ndarray, screen: Filter) -> np.ndarray:
        """What a screen's weights give at the poses. A screen does not scale descriptors to unit length."""
        out = np.empty((len(poses), *screen.weights.shape), np.float32)
        lengths = self.describe(poses, screen.points, out)
        return np.tensordot(out, screen.weights) * lengths

    def visible(self, poses: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """The share of (down, right) pixel offsets from each pose that falls on valid pixels."""
        level, shares = self.pyramid.level(1), np.ones(len(poses))
        centres, whole = level.from_image(poses)[:, ROW : COL + 1], Window.whole(level.planes.shape)
        doubtful = np.full(len(poses), self.pyramid.pixels.dtype.kind == "f")
        doubtful |= ~whole.grown(
            -math.ceil(np.hypot(*offsets.T).max() * poses[:, SCALE].max(initial=0))
        ).holds(*centres.T)
        turned = turning(poses[doubtful, ANGLE]) @ offsets.T * poses[doubtful, SCALE, None, None]
        rows, cols = np.floor(turned + centres[doubtful, :, None] + 0.5).astype(int).swapaxes(0, 1)
        inside = whole.holds(rows, cols)
        shares[doubtful] = (
            inside & np.isfinite(level.planes[:, rows * inside, cols * inside]).all(axis=0)
        ).mean(axis=1)
        return shares

    def _by_level(self, poses: np.ndarray) -> Iterator[tuple[np.ndarray, Level, np.ndarray]]:
        """The poses that each level serves, and the factors that take degrees and size ratios to its units."""
        steps = np.round(np.log(poses[:, SCALE]) / math.log(K.level))
        for step in np.unique(steps):
            level = self.cells(K.level**step)
            yield (
                np.flatnonzero(steps == step),
                level,
                np.array([1, 1, np.pi / 180, self.optics.cell / level.factor]),
            )
