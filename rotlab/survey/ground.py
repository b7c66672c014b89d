"""The ground that a search covered, and a grid over it. Shapes have x = view column and y = view row."""

import math
from typing import NamedTuple

import numpy as np
import rasterio.features
import shapely
import xarray as xr
from rasterio import Affine

from ..display import reduced
from ..geometry.square_view import SquareView

# Nodata is outlined in at most so many blocks a side.
_BLOCKS = 1024


def valid_ground(image: xr.DataArray, view: SquareView) -> shapely.Geometry:
    """The blocks of an image that hold any valid pixel."""
    rows, cols = view.file_shape
    ground = shapely.box(0, 0, cols, rows)
    if image.dtype.kind == "f":  # integer pixels have no nodata
        step = math.ceil(max(rows, cols) / _BLOCKS)
        is_valid = np.isfinite(reduced(image, step)[0])
        outlines = rasterio.features.shapes(is_valid.view(np.uint8), is_valid, transform=Affine.scale(step))
        ground &= shapely.MultiPolygon([shapely.geometry.shape(outline) for outline, _ in outlines])
    return shapely.transform(ground, lambda xy: np.column_stack(view.to_view(*xy.T[::-1] - 0.5)[::-1]))


class Grid(NamedTuple):
    """Equal cells that fill a box exactly."""

    bounds: tuple[float, float, float, float]
    shape: tuple[int, int]

    @classmethod
    def over(cls, ground: shapely.Geometry, side: float) -> Grid:
        """With cells that are nearly square, and whose area is just under that of a square of this side."""
        left, top, right, bottom = ground.bounds
        short, long = sorted([bottom - top, right - left])
        fitting = max(short / side, 1)
        cells = fitting**2 * long / short
        options = [
            (across, math.ceil(cells / across - 1e-9)) for across in (int(fitting), math.ceil(fitting))
        ]
        counts = min(options, key=lambda counts: abs(math.log(short / counts[0] * counts[1] / long)))
        return cls(ground.bounds, counts if bottom - top <= right - left else counts[::-1])

    @property
    def to_view(self) -> Affine:
        left, top, right, bottom = self.bounds
        return Affine((right - left) / self.shape[1], 0, left, 0, (bottom - top) / self.shape[0], top)

    def sums(self, rows: np.ndarray, cols: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The number of points in each cell, or the sum of their weights."""
        return np.histogram2d(rows, cols, self.shape, [self.bounds[1::2], self.bounds[::2]], weights=weights)[
            0
        ]

    def touching(self, ground: shapely.Geometry) -> np.ndarray:
        """Which cells hold some of the ground. Those that it only borders do not."""
        inner = ground.buffer(-1e-3, join_style="mitre")
        return rasterio.features.rasterize([inner], self.shape, transform=self.to_view, all_touched=True) > 0

    def squares(self, cells: np.ndarray) -> np.ndarray:
        rows, cols = np.unravel_index(cells, self.shape)
        width, _, left, _, height, top = self.to_view[:6]
        left, top = left + width * cols, top + height * rows
        return shapely.box(left, top, left + width, top + height)
