"""Reading windows of the square, unmirrored view of the ground."""

from __future__ import annotations

import numpy as np

from ..kernels.resampling import warp
from ..raster.ground import Ground
from ..tiling.sources import Array, read_window
from ..tiling.window import Window


def source_window(ground: Ground, window: Window) -> Window:
    """The pixels of the image itself that a window of the view is made from."""
    if not ground.is_identity:
        top, left, bottom, right = window
        corners = ground.to_file([top, top, bottom - 1, bottom - 1], [left, right - 1, left, right - 1])
        window = Window.around(*corners, margin=2)
    return window.clipped(Window.whole(ground.file_shape))


def to_view(ground: Ground, pixels: np.ndarray, window: Window) -> np.ndarray:
    """A window inside the view, from the pixels of its `source_window`."""
    if ground.is_identity:
        return pixels
    offset = np.subtract(ground.to_file(window.top, window.left), source_window(ground, window)[:2])
    return warp(single_precision(pixels), ground.matrix, offset, window.shape)


def read_view(array: Array, ground: Ground, window: Window) -> tuple[np.ndarray, Window]:
    """The part of a window that is inside the view: its (band, y, x) pixels, and where they lie."""
    inside = window.clipped(Window.whole(ground.shape))
    if inside.is_empty:
        return np.empty((array.shape[0], 0, 0), np.float32), inside
    return to_view(ground, read_window(array, source_window(ground, inside)), inside), inside


def single_precision(pixels: np.ndarray) -> np.ndarray:
    """Float32 pixels. An offset so large that it would swallow the contrast is taken off first."""
    if not np.can_cast(pixels.dtype, np.float32):
        sample = pixels[:, ::4, ::4]
        sample = sample[np.isfinite(sample)].astype(float)
        if sample.size and np.ptp(sample) < 1e-4 * abs(sample[0]):
            pixels = pixels - sample[0]
    return np.require(pixels, np.float32, ["C", "W"])
