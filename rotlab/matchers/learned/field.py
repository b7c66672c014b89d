"""The features of one piece of an image, read at poses given in view pixels."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...geometry.boxes import Footprint
from ...geometry.poses import Poses
from ...imaging.pyramid import Level, Pyramid
from ...kernels import descriptors
from ...kernels.features import CHANNELS, REACH, feature_cells
from ...kernels.resampling import warp
from ...tiling.window import Window
from ..query import Query
from .appearance import POOLING_TABLES, AppearanceFilter, Palette, appearance_cells, pooled_at

# Enlarging pixels further than this shows no more detail.
_FINEST_FACTOR = 0.5
LEVEL_RATIO = math.sqrt(2)


# For `Field.climb`: no rounds at all, which scores the poses where they stand.
STAY = range(0)


def level_steps(scales: ArrayLike) -> np.ndarray:
    """The number of the level that serves each size ratio. Level 0 serves ratio 1."""
    return np.round(np.log(scales) / math.log(LEVEL_RATIO)).astype(int)


def _by_level(poses: Poses) -> Iterator[tuple[np.ndarray, float]]:
    """The indices of the poses that each level serves, and its size ratio."""
    steps = level_steps(poses.scale)
    for step in np.unique(steps):
        yield np.flatnonzero(steps == step), LEVEL_RATIO**step


class Optics(NamedTuple):
    """How pixels become features."""

    cell: float  # the side of a cell at size ratio 1, in pixels
    mixing: np.ndarray  # (2, band): brightness and tint
    means: np.ndarray  # of each band

    def factor(self, scale: float) -> float:
        """The pyramid level whose features serve objects of a size ratio."""
        return max(self.cell / 2 * LEVEL_RATIO ** int(level_steps(scale)), _FINEST_FACTOR)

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
        self._appearances: dict[float, Level] = {}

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

    def appearance(self, scale: float, palette: Palette) -> Level:
        """The (y, x, channel) cells of appearance for a size ratio. A field serves one palette."""
        factor = max(2 * self.optics.factor(scale), 1)
        if factor not in self._appearances:
            self._appearances[factor] = appearance_cells(self.pyramid.level(factor), palette)
        return self._appearances[factor]

    def pooled(
        self, poses: Poses, palette: Palette, footprint: Footprint, tables: list[np.ndarray] = POOLING_TABLES
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (pose, channel, kernel) appearance under the rings and under the harmonics."""
        rings, shading = (
            np.empty((len(poses), palette.channels, table.shape[1]), np.float32) for table in tables
        )
        for chosen, scale in _by_level(poses):
            rings[chosen], shading[chosen] = pooled_at(
                self.appearance(scale, palette), footprint.at(poses[chosen]), palette.channels, tables
            )
        return rings, shading

    def appearance_evidence(self, poses: Poses, scorer: AppearanceFilter, footprint: Footprint) -> np.ndarray:
        """The (pose, 2) evidence of the rings and of the shading."""
        parts = self.pooled(poses, scorer.palette, footprint, scorer.tables)
        return np.hstack([part.sum(axis=1) for part in parts])

    def settle(self, low: float, high: float, palette: Palette) -> None:
        """Make the cells for a range of size ratios now, and let go of the reduced pixels."""
        first, last = level_steps([low, high]).tolist()
        for step in range(first, last + 1):
            self.cells(LEVEL_RATIO**step)
            self.appearance(LEVEL_RATIO**step, palette)
        self.pyramid = Pyramid(self.pyramid.pixels, self.pyramid.origin)

    def describe(self, poses: Poses, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Upright (pose, point, channel) descriptors, and the lengths that they were divided by."""
        out, lengths = np.empty((len(poses), len(points), CHANNELS), np.float32), np.empty(len(poses))
        for chosen, own_scale in _by_level(poses):
            level = self.cells(own_scale)
            states = self._states(level, poses[chosen])
            descriptors.describe(level.planes, states, points, _slack(points), chosen, out, lengths)
        return descriptors.steer(out, -np.radians(poses.angle)), lengths

    def climb(self, poses: Poses, scorer: Filter, query: Query, rounds: range, stretch: float = 1) -> Poses:
        """The poses after some rounds of climbing within what a query allows, and their scores there.

        A `stretch` above 1 lets each pose's own vary, up to that and down to its inverse.
        """
        points = scorer.points
        radius = 1.3 * math.sqrt(np.square(points[:, :2]).sum(axis=1).mean())
        pattern = points, descriptors.scoring_table(scorer.weights), _slack(points), radius
        angle, *angles = query.angles.nearest(poses.angle)
        scale, *scales = query.nearest_scales(poses.scale)
        poses = poses.replace(angle=angle, scale=scale)
        ends = [
            Poses.at(*end) for end in zip((-np.inf, np.inf), (-np.inf, np.inf), angles, scales, strict=True)
        ]
        stretches = (1 / stretch, stretch) if stretch > 1 else (poses.stretch, poses.stretch)
        ends = [end.replace(stretch=own) for end, own in zip(ends, stretches, strict=True)]
        for chosen, own_scale in _by_level(poses):
            level = self.cells(own_scale)
            states, scores = self._states(level, poses[chosen]), np.empty(len(chosen))
            limits = np.stack([self._states(level, end[chosen]) for end in ends], axis=-1)
            descriptors.climb(level.planes, states, limits, *pattern, rounds.start, rounds.stop, scores)
            row, col, angle, scale, stretched = (states / self._units(level)).T
            climbed = Poses.at(row, col, angle, scale, scores - scorer.zero, stretch=stretched)
            poses = poses.updated(chosen, level.to_image(climbed))
        return poses

    def visible(self, poses: Poses, offsets: np.ndarray) -> np.ndarray:
        """The share of (down, right) pixel offsets from each pose that falls on valid pixels."""
        level, shares = self.pyramid.level(1), np.ones(len(poses))
        poses, whole = level.from_image(poses), Window.whole(level.planes.shape)
        radius = math.ceil(
            np.hypot(*offsets.T).max()
            * np.max(poses.scale * np.maximum(poses.stretch, 1 / poses.stretch), initial=0)
        )
        # Integer pixels have no nodata, so only the border can hide anything.
        doubtful = ~whole.grown(-radius).holds(poses.row, poses.col) | (self.pyramid.pixels.dtype.kind == "f")
        # A box of two pixels a side has the pixel for its half-size.
        places = Footprint(2, 2).at(poses[doubtful]).points(*offsets.T)
        rows, cols = np.floor(np.add(places, 0.5)).astype(int)
        inside = whole.holds(rows, cols)
        valid = inside & np.isfinite(level.planes[:, rows * inside, cols * inside]).all(axis=0)
        shares[doubtful] = valid.mean(axis=1)
        return shares

    def _units(self, level: Level) -> np.ndarray:
        """The factors from a pose's row, column, angle, scale and stretch to those of the compiled loops."""
        return np.array([1, 1, np.pi / 180, self.optics.cell / level.factor, 1])

    def _states(self, level: Level, poses: Poses) -> np.ndarray:
        rows, cols = level.to_level(poses.row, poses.col)
        return np.column_stack([rows, cols, poses.angle, poses.scale, poses.stretch]) * self._units(level)
