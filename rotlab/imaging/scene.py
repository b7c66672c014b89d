"""Reading an image in its square view: windows of it, and upright chips round a pose."""

import math

import numpy as np

from ..geometry.poses import Pose
from ..geometry.square_view import SquareView
from ..kernels.resampling import turning, warp, warp_about
from ..tiling.sources import Array, read_window
from ..tiling.window import Window
from .bands import picked_bands
from .fill import without_fill
from .pyramid import Pyramid, single_precision


def source_window(view: SquareView, window: Window) -> Window:
    """The pixels of the image itself that a window of the view is made from."""
    if not view.is_identity:
        top, left, bottom, right = window
        corners = view.to_file([top, top, bottom - 1, bottom - 1], [left, right - 1, left, right - 1])
        window = Window.around(*corners, margin=2)
    return window.clipped(Window.whole(view.file_shape))


def to_view(view: SquareView, pixels: np.ndarray, window: Window) -> np.ndarray:
    """A window inside the view, from the pixels of its `source_window`. Undeclared fill becomes NaN."""
    pixels = without_fill(pixels)
    if view.is_identity:
        return pixels
    offset = np.subtract(view.to_file(window.top, window.left), source_window(view, window)[:2])
    return warp(single_precision(pixels), view.matrix, offset, window.shape)


class Scene:
    """A (band, y, x) array in its square view. Only the parts that are looked at are read."""

    def __init__(self, array: Array, view: SquareView, band_labels: tuple[str, ...] = ()) -> None:
        self.array, self.view, self.bounds = array, view, Window.whole(view.shape)
        self.band_labels = band_labels or ("",) * len(array)
        self._last = Window(0, 0, 0, 0), Pyramid(np.empty((array.shape[0], 0, 0), np.float32))

    def with_bands(self, bands: tuple[int, ...] | None) -> Scene:
        """The bands that `matched_bands` chose."""
        return self if bands is None else Scene(picked_bands(self.array, bands), self.view)

    def squared_at(self, row: float, col: float) -> Scene:
        """In the view that is square at one pixel of the array, on a map whose pixels change shape."""
        widening = float(self.view.pixels_at(*self.view.to_view(row, col))[1])
        return Scene(self.array, self.view.widened(widening), self.band_labels)

    def pyramid(self, window: Window) -> Pyramid:
        """A pyramid that covers the part of a window inside the view. The last one serves again if it can."""
        window, (held, pyramid) = window.clipped(self.bounds), self._last
        if window.clipped(held) != window:
            pyramid = Pyramid(self.read(window), window[:2])
            self._last = window, pyramid
        return pyramid

    def read(self, window: Window) -> np.ndarray:
        """The (band, y, x) pixels of the part of a window inside the view."""
        inside = window.clipped(self.bounds)
        if inside.is_empty:
            return np.empty((self.array.shape[0], 0, 0), np.float32)
        return to_view(self.view, read_window(self.array, source_window(self.view, inside)), inside)

    def chip(self, pose: Pose, shape: tuple[int, int], step: float = 1) -> np.ndarray:
        """Upright (band, *shape) samples about a pose, `step` pixels apart at size ratio 1. Nodata is NaN."""
        spacing = step * pose.scale
        widening = float(self.view.pixels_at(*pose.place)[1])
        window = Window.around(*pose.place, (math.hypot(*shape) / 2 + 2) * spacing / min(widening, 1) + 3)
        if window.clipped(self.bounds).is_empty:
            return np.full((self.array.shape[0], *shape), np.nan, np.float32)
        # Levels half an octave apart are shared by the chips of one place, and leave little to alias.
        level = self.pyramid(window).level(2 ** (max(math.floor(2 * math.log2(spacing) - 0.2), 0) / 2))
        matrix = turning(pose.angle) * (spacing / level.factor) / [[1], [widening]]
        return warp_about(level.planes, matrix, level.to_level(*pose.place), shape)
