"""A template at the levels of a pyramid."""

import math
from functools import cached_property

import numpy as np
from scipy import ndimage

from ...imaging.pyramid import Pyramid
from ...kernels.refinement import Pattern
from ..stencil import Stencil, distances

FACTORS = (1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)

# No level has fewer pixels than this.
_LEAST_AREA = 64
# A level's climb starts on a sample of its points when it has this many.
_MANY_POINTS, _SAMPLE_POINTS = 40_000, 4_000


class Reduced:
    """A stencil reduced by `factor`, or a part of one. `kept` is its share of the full stencil's `energy`."""

    def __init__(self, stencil: Stencil, factor: float, energy: float) -> None:
        self.stencil, self.factor, self._energy = stencil, factor, energy
        self.area = float(stencil.weights.sum())
        self.kept = min(stencil.energy * factor**2 / energy, 1)

    @property
    def reach(self) -> int:
        """The pixels on each side of the middle one that the stencil covers as it turns."""
        return math.ceil(self.stencil.radius - 0.5 * self.stencil.is_disc)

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

    def inset(self, pixels: int) -> Reduced:
        """Without so many pixels along the mask's edge."""
        if not pixels:
            return self
        depths = ndimage.distance_transform_edt(np.pad(self.stencil.weights > 0.25, 1))[1:-1, 1:-1]
        return self._under(np.clip(depths - pixels, 0, 1), self.stencil.is_disc)

    def inner_disc(self) -> Reduced:
        """The largest disc about the middle that lies in the mask."""
        radii = distances(self.stencil.weights.shape)
        radius = radii.min(where=self.stencil.weights < 1, initial=(min(radii.shape) + 1) / 2)
        return self._under(radii < radius, is_disc=True)

    def _under(self, weights: np.ndarray, is_disc: bool) -> Reduced:
        stencil = Stencil(self.stencil.planes, weights.astype(np.float32), is_disc)
        return Reduced(stencil, self.factor, self._energy)


class Reductions:
    """The levels of one stencil, each made when first asked for.

    The `pyramid` holds each band times the mask, and then the mask.
    """

    def __init__(self, stencil: Stencil) -> None:
        self.stencil = stencil
        self._levels = {1.0: Reduced(stencil, 1, stencil.energy)}
        most = max(math.sqrt(self._levels[1].area / _LEAST_AREA), 1)
        self.factors = [factor for factor in FACTORS if factor <= most]
        # The middle sits on a pixel corner of every level, so that symmetric masks stay symmetric.
        margin, (bands, height, width) = math.ceil(most), stencil.planes.shape
        stack = np.zeros((bands + 1, height + 2 * margin, width + 2 * margin), np.float32)
        inner = stack[:, margin:-margin, margin:-margin]
        inner[:-1], inner[-1] = stencil.planes * stencil.weights, stencil.weights
        self.pyramid = Pyramid(stack, (-stack.shape[1] / 2, -stack.shape[2] / 2))

    def level(self, factor: float) -> Reduced:
        if factor not in self._levels:
            *planes, coverage = self.pyramid.level(factor).planes
            # Pixels that straddle the mask's edge would bring the unknown background into the score.
            weights = np.maximum(2 * coverage - 1, 0) ** 2
            values = np.array(planes) / np.maximum(coverage, 1e-3)
            stencil = Stencil.continuing(values, weights, self.stencil.is_disc, coverage > 0.2)
            self._levels[factor] = Reduced(stencil, factor, self.stencil.energy)
        return self._levels[factor]
