"""Reduced copies of a tile, on grids anchored at the image's pixel (0, 0)."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..geometry.poses import Poses
from ..kernels.resampling import shrink
from ..tiling.window import Window
from .bands import luminance


class Level(NamedTuple):
    """Float32 (band, y, x) planes that start at pixel `origin` of the image reduced by `factor`."""

    planes: np.ndarray
    origin: tuple[float, float]
    factor: float

    def to_level(self, rows: Any, cols: Any) -> tuple[Any, Any]:
        """Positions in the image as positions in `planes`."""
        top, left = self.origin
        return (rows + 0.5) / self.factor - 0.5 - top, (cols + 0.5) / self.factor - 0.5 - left

    def from_image(self, poses: Poses) -> Poses:
        row, col = self.to_level(poses.row, poses.col)
        return poses.replace(row=row, col=col)

    def to_image(self, poses: Poses) -> Poses:
        top, left = self.origin
        row, col = (poses.row + top + 0.5) * self.factor - 0.5, (poses.col + left + 0.5) * self.factor - 0.5
        return poses.replace(row=row, col=col)

    def share(self, core: Window) -> Window:
        """The pixels of `planes` whose centres lie in a window of the image. Adjoining windows share none."""
        origin = (*self.origin, *self.origin)
        return Window(
            *(
                math.ceil(edge / self.factor - 0.5) - int(start)
                for edge, start in zip(core, origin, strict=True)
            )
        )


def parent_factor(factor: float) -> float:
    """The level that a level is made from: a power of two, at least 1.5 times finer if there is one."""
    return 2.0 ** max(math.floor(math.log2(factor / 1.5) + 1e-9), 0)


class Pyramid:
    """The levels of (band, y, x) pixels that start at `origin`, each made once, when first asked for.

    A level differs from the whole image's only within two of its own pixels of a cut edge.
    """

    def __init__(self, pixels: np.ndarray, origin: tuple[float, float] = (0, 0)) -> None:
        self.pixels, self.origin = pixels, origin
        self._levels: dict[float, Level] = {}

    def of_bands(self, bands: tuple[int, ...] | None) -> Pyramid:
        """The pyramid of the bands that `matched_bands` chose."""
        return self if bands is None else Pyramid(self.pixels[list(bands)], self.origin)

    @cached_property
    def grey(self) -> Pyramid:
        """The pyramid of the luminance of red, green and blue."""
        return self if len(self.pixels) == 1 else Pyramid(luminance(self.pixels), self.origin)

    def level(self, factor: float) -> Level:
        """The level reduced by any `factor` from 1 up."""
        if factor not in self._levels:
            if factor == 1:
                self._levels[1] = Level(single_precision(self.pixels), self.origin, 1)
            else:
                parent = self.level(parent_factor(factor))
                self._levels[factor] = Level(
                    *shrink(parent.planes, factor / parent.factor, parent.origin), factor
                )
        return self._levels[factor]


def single_precision(pixels: np.ndarray) -> np.ndarray:
    """Float32 pixels. An offset so large that it would swallow the contrast is taken off first."""
    if not np.can_cast(pixels.dtype, np.float32):
        # A sample clears most images at once, but it can miss sparse detail.
        for part in (pixels[:, ::4, ::4], pixels):
            values = part[np.isfinite(part)].astype(float)
            if not values.size or np.ptp(values) >= 1e-4 * abs(values[0]):
                break
        else:
            pixels = pixels - values[0]
    return np.require(pixels, np.float32, ["C", "W"])
