"""Window arithmetic."""

import math
from typing import NamedTuple

import numpy as np

type Places = float | list[float] | np.ndarray


class Window(NamedTuple):
    """Rows `top` to `bottom` and columns `left` to `right`, ends excluded. It may reach outside an image."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def whole(cls, shape: tuple[int, ...]) -> Window:
        """All of an array whose last two axes are rows and columns."""
        return cls(0, 0, shape[-2], shape[-1])

    @classmethod
    def around(cls, rows: Places, cols: Places, margin: float = 0) -> Window:
        """The smallest window that holds every pixel centre within `margin` of the points' bounds."""
        return cls(
            math.floor(np.min(rows) - margin),
            math.floor(np.min(cols) - margin),
            math.ceil(np.max(rows) + margin) + 1,
            math.ceil(np.max(cols) + margin) + 1,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return max(self.bottom - self.top, 0), max(self.right - self.left, 0)

    @property
    def middle(self) -> tuple[float, float]:
        return (self.top + self.bottom - 1) / 2, (self.left + self.right - 1) / 2

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    def grown(self, margin: int) -> Window:
        return Window(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def clipped(self, bounds: Window) -> Window:
        top, left = max(self.top, bounds.top), max(self.left, bounds.left)
        return Window(
            top, left, max(min(self.bottom, bounds.bottom), top), max(min(self.right, bounds.right), left)
        )

    def slices(self, within: Window | None = None) -> tuple[slice, slice]:
        """Where this window lies in an array that holds `within`, by default the image itself."""
        top, left = (0, 0) if within is None else within[:2]
        return slice(self.top - top, self.bottom - top), slice(self.left - left, self.right - left)

    def holds(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        """Which sub-pixel positions fall on this window's pixels."""
        rows, cols = rows + 0.5, cols + 0.5
        return (rows >= self.top) & (rows < self.bottom) & (cols >= self.left) & (cols < self.right)

    def split(self, height: int, width: int) -> list[Window]:
        """The pieces cut by a grid anchored at pixel (0, 0), row by row."""
        return [
            Window(top, left, top + height, left + width).clipped(self)
            for top in range(self.top // height * height, self.bottom, height)
            for left in range(self.left // width * width, self.right, width)
        ]


def sample_windows(shape: tuple[int, ...], count: int, side: int) -> list[Window]:
    """Squares at the centres of a `count` by `count` grid over the image."""
    whole = Window.whole(shape)
    tops, lefts = (
        [(2 * i + 1) * size // (2 * count) - side // 2 for i in range(count)] for size in shape[-2:]
    )
    return [Window(top, left, top + side, left + side).clipped(whole) for top in tops for left in lefts]
