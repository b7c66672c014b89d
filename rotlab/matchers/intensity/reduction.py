"""A template at the levels of a pyramid, and how far each level's score can be trusted."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ...geometry.poses import Poses
from ...imaging.pyramid import Pyramid, parent_factor
from ...kernels.refinement import Pattern
from ...kernels.resampling import shrink
from ..stencil import Stencil
from .climbing import exact_scores

FACTORS = (1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)

# A level may screen only if it has this area and mean width in its own pixels, and this share of the energy.
_LEAST_AREA, _LEAST_THICKNESS, _LEAST_KEPT = 40, 3, 0.25
# It must also keep nearly as much as a match at the threshold may lack, or all of its part could be lacking;
# and its floor must stand this many times above what white noise scores by chance.
_KEPT_PER_MISMATCH, _LEAST_SIGNIFICANCE = 0.9, 3.2
# Fine stripes alias, so that what a level shows of them depends on where its pixels fall.
_LEAST_STEADINESS = 0.92
# A level's climb is rehearsed on a sample of its points when it has this many.
_MANY_POINTS, _SAMPLE_POINTS = 40_000, 4_000


class Reduced:
    """A stencil reduced by `factor`. `kept` is the share of the full stencil's energy that it holds."""

    def __init__(self, stencil: Stencil, factor: float, kept: float) -> None:
        self.stencil, self.factor, self.kept = stencil, factor, min(kept, 1)
        self.area = float(stencil.weights.sum())

    def self_scores(self, shifts: np.typing.ArrayLike, angles: np.typing.ArrayLike) -> np.ndarray:
        """The stencil's score on itself when moved diagonally by `shifts` pixels a side, and turned."""
        shifts, angles = np.broadcast_arrays(np.atleast_1d(shifts), angles)
        row, col = (np.array(self.stencil.weights.shape) + 3) / 2
        # Every second pose takes the other diagonal.
        poses = Poses.at(row + shifts, col + shifts * (-1) ** np.arange(len(shifts)), angles)
        return exact_scores(self._padded, self.stencil.pattern, poses)

    @cached_property
    def _padded(self) -> np.ndarray:
        return np.pad(self.stencil.planes, ((0, 0), (2, 2), (2, 2)), "edge")

    @cached_property
    def off_grid(self) -> float:
        """What a perfect match scores when it lies midway between four pixels."""
        return float(self.self_scores([0.5, 0.5], 0).min())

    @cached_property
    def thickness(self) -> float:
        """The mean width across the stencil's length."""
        return self.area / (2 * self.stencil.radius + 1)

    @cached_property
    def sample(self) -> Pattern | None:
        """A few of the points of a large level, which lead to nearly the same peak."""
        if self.area < _MANY_POINTS:
            return None
        return self.stencil.pattern.thinned(max(_SAMPLE_POINTS, int(self.area) // 32))

    def floor(self, threshold: float) -> float:
        """The least that a peak of the exact score at `threshold` is expected to reach at this level."""
        if self.factor == 1:
            return threshold
        if threshold <= 0:
            return -1.0
        # At worst, all that spoils the match survives the reduction while the template fades.
        faded = (1 + (threshold**-2 - 1) / max(self.kept, 1e-3)) ** -0.5
        # Even an exact copy loses to aliasing, and a thin one to the background along its sides.
        return min(faded - 0.01, 0.7 + 0.25 * self.kept) - 0.25 / self.thickness**2

    def can_screen(self, threshold: float) -> bool:
        """Whether peaks of `threshold` still stand out at this level."""
        return (
            self.kept >= max(_LEAST_KEPT, _KEPT_PER_MISMATCH * (1 - threshold**2))
            and self.thickness >= _LEAST_THICKNESS
            and self.off_grid * self.floor(threshold) * math.sqrt(self.area) >= _LEAST_SIGNIFICANCE
        )


class Reductions:
    """The levels of one stencil, each made when first asked for."""

    def __init__(self, stencil: Stencil) -> None:
        self.stencil = stencil
        self._levels = {1.0: Reduced(stencil, 1, 1)}
        self._steadiness: dict[float, float] = {}
        self._most_factor = math.sqrt(self._levels[1].area / _LEAST_AREA)
        # The middle sits on a pixel corner of every level, so that symmetric masks stay symmetric.
        margin, (bands, height, width) = math.ceil(self._most_factor), stencil.planes.shape
        stack = np.zeros((bands + 1, height + 2 * margin, width + 2 * margin), np.float32)
        inner = stack[:, margin:-margin, margin:-margin]
        inner[:-1], inner[-1] = stencil.planes * stencil.weights, stencil.weights
        self._pyramid = Pyramid(stack, (-stack.shape[1] / 2, -stack.shape[2] / 2))

    def level(self, factor: float) -> Reduced:
        if factor not in self._levels:
            stencil = self._unmasked(self._pyramid.level(factor).planes)
            self._levels[factor] = Reduced(stencil, factor, stencil.energy * factor**2 / self.stencil.energy)
        return self._levels[factor]

    def coarsest(self, threshold: float) -> Reduced:
        """The level at which to screen for peaks of `threshold` or more."""
        for factor in FACTORS[:0:-1]:
            if factor <= self._most_factor and self.level(factor).can_screen(threshold):
                if factor not in self._steadiness:
                    self._steadiness[factor] = self._score_out_of_phase(self.level(factor))
                if self._steadiness[factor] >= _LEAST_STEADINESS:
                    return self.level(factor)
        return self.level(1)

    def _unmasked(self, stack: np.ndarray) -> Stencil:
        *planes, coverage = stack
        # Pixels that straddle the mask's edge would bring the unknown background into the score.
        weights = np.maximum(2 * coverage - 1, 0) ** 2
        values = np.array(planes) / np.maximum(coverage, 1e-3)
        return Stencil.continuing(values, weights, self.stencil.is_disc, coverage > 0.2)

    def _score_out_of_phase(self, reduced: Reduced) -> float:
        """A level's score on an exact copy that lies half of its pixel away. Aliasing lowers it."""
        parent = self._pyramid.level(parent_factor(reduced.factor))
        ratio = reduced.factor / parent.factor
        top, left = (start + ratio / 2 for start in parent.origin)
        stack, origin = shrink(parent.planes, ratio, (top, left))
        middle = Poses.at(-origin[0], -origin[1])
        return exact_scores(self._unmasked(stack).planes, reduced.stencil.pattern, middle)[0]
