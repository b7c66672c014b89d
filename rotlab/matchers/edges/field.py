"""A tile as an edge template reads it: cells of edge directions, and smoothed pixels."""

import math
from functools import cached_property

import numpy as np

from ...geometry.poses import Poses
from ...imaging.pyramid import Level, Pyramid
from ...kernels.detail import blur
from ...kernels.directions import gradient_cells, unit_directions
from ...kernels.nodata import missing
from ...tiling.window import Window

# The Gaussian that edges are measured through, in steps. Less leaves the stairs of a drawing's slanted lines,
# and more merges the edges of small parts.
SMOOTHING = 0.7
# How much gradients that cancel shorten a cell's direction. At 0, noise would look like edges; at 1, a faint
# edge in noise would hardly show.
_DISORDER = 0.5
# The surface is made in blocks of this side. The interpreter's work on a window is that of so many pixels.
_BLOCK, _WINDOW_COST = 16, 30_000
# A spline needs so many pixels each way.
_LEAST_SIDE = 4


def smoothed(plane: np.ndarray, sigma: float) -> np.ndarray:
    """The Gaussian mean of the valid pixels round each pixel. Nodata stays, but for specks of it."""
    reach = math.ceil(2.8 * sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1, dtype=np.float32) / sigma) ** 2)
    taps /= taps.sum()
    means = blur(plane, taps)
    # Nodata spreads over the taps, so a sample of the result shows it.
    if not np.isfinite(means[::reach, ::reach]).all():
        valid = np.isfinite(plane)
        shares = blur(valid, taps)
        return blur(np.where(valid, plane, 0), taps) / np.where(valid | (shares > 0.5), shares, np.nan)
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
        shape = pyramid.pixels.shape[1:]
        self._surface = np.zeros(np.maximum(shape, _LEAST_SIDE), np.float32)
        self._is_made = np.zeros([math.ceil(side / _BLOCK) for side in shape], bool)

    @cached_property
    def _cells(self) -> Pyramid:
        level = self.pyramid.level(self.step)
        plane = level.planes[0]
        if self.pyramid.pixels.dtype.kind == "f" and (gaps := missing(level.planes)) is not None:
            plane = np.where(gaps, smoothed(plane, SMOOTHING), plane)
        return Pyramid(*gradient_cells(plane, level.origin))

    def directions(self, cell: float) -> Level:
        """The (y, x, 2) doubled directions in cells of so many pixels, which is two steps or more."""
        if cell not in self._directions:
            pooled = self._cells.level(cell / (2 * self.step))
            self._directions[cell] = Level(unit_directions(pooled.planes, _DISORDER), pooled.origin, cell)
        return self._directions[cell]

    def smoothed(self, smoothing: float) -> np.ndarray:
        """(y, x) pixels at full size, through a Gaussian of so many steps."""
        return smoothed(self.pyramid.level(1).planes[0], smoothing * self.step)

    def surface(self, poses: Poses, reach: float) -> Level:
        """The pixels on which edges are measured. Only those within `reach` of the poses are made."""
        level = self.pyramid.level(1)
        plane, whole = level.planes[0], Window.whole(level.planes.shape)
        if self._is_made.all():
            windows = []
        elif len(poses) * ((2 * reach) ** 2 + _WINDOW_COST) > plane.size:
            windows = [whole]
        else:
            corners = np.column_stack(level.to_level(poses.row, poses.col))[:, [0, 1, 0, 1]]
            windows = [
                Window(*edges) for edges in (corners + reach * np.array([-1, -1, 1, 1])).astype(int).tolist()
            ]
        for window in windows:
            blocks = Window(*(edge // _BLOCK for edge in window)).clipped(Window.whole(self._is_made.shape))
            blocks = blocks._replace(bottom=blocks.bottom + 1, right=blocks.right + 1)
            if not self._is_made[blocks.slices()].all():
                inside = Window(*(edge * _BLOCK for edge in blocks)).clipped(whole)
                read = inside.grown(math.ceil(3 * SMOOTHING * self.step)).clipped(whole)
                means = smoothed(plane[read.slices()], SMOOTHING * self.step)
                self._surface[inside.slices()] = means[inside.slices(read)]
                self._is_made[blocks.slices()] = True
        return level._replace(planes=self._surface)
