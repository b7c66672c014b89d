"""A tile as an edge template reads it: cells of edge directions, and smoothed pixels."""

import math
from functools import cached_property

import numpy as np

from ...imaging.pyramid import Level, Pyramid
from ...kernels.detail import blur
from ...kernels.directions import gradient_cells, unit_directions

# The Gaussian that edges are measured through, in steps. Less leaves the stairs of a drawing's slanted lines,
# and more merges the edges of small parts.
SMOOTHING = 0.7
# How much gradients that cancel shorten a cell's direction. At 0, noise would look like edges; at 1, a faint
# edge in noise would hardly show.
_DISORDER = 0.5


def smoothed(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The Gaussian mean of the valid pixels round each valid pixel."""
    reach = math.ceil(2.8 * sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1, dtype=np.float32) / sigma) ** 2)
    taps /= taps.sum()
    means = blur(plane, taps)
    # Nodata spreads over the taps, so a sample of the result shows it.
    if not np.isfinite(means[::reach, ::reach]).all():
        valid = np.isfinite(plane)
        return blur(np.where(valid, plane, 0), taps) / np.where(valid, blur(valid, taps), np.nan)
    for lines in (means, means.T):
        inside = np.convolve(np.ones(len(lines), np.float32), taps)[reach:-reach]
        near_border = np.flatnonzero(inside < 1 - 1e-5)
        lines[near_border] /= inside[near_border, None]
    return means


class Field:
    """What a pyramid of one band shows at a `step`, which is the scale of a template's edges in pixels."""

    def __init__(self, pyramid: Pyramid, step: float) -> None:
        self.pyramid, self.step = pyramid, step
        self._directions: dict[float, Level] = {}

    @cached_property
    def _cells(self) -> Pyramid:
        level = self.pyramid.level(self.step)
        return Pyramid(*gradient_cells(level.planes[0], level.origin))

    def directions(self, cell: float) -> Level:
        """The (y, x, 2) doubled directions in cells of so many pixels, which is two steps or more."""
        if cell not in self._directions:
            pooled = self._cells.level(cell / (2 * self.step))
            self._directions[cell] = Level(unit_directions(pooled.planes, _DISORDER), pooled.origin, cell)
        return self._directions[cell]

    def smoothed(self, smoothing: float) -> Level:
        """(y, x) pixels at full size, through a Gaussian of so many steps."""
        level = self.pyramid.level(1)
        plane = level.planes[0]
        if min(plane.shape) < 4:
            plane = np.pad(plane, (0, 4), constant_values=np.nan)
        return level._replace(planes=smoothed(plane, smoothing * self.step))

    @cached_property
    def surface(self) -> Level:
        """The pixels on which edges are measured."""
        return self.smoothed(SMOOTHING)
