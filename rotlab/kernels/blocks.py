"""Sums and means over square blocks of the last two axes, in float64. Blocks at the end may be smaller."""

import numpy as np


def block_sums(values: np.ndarray, side: int, origin: tuple[int, int] = (0, 0)) -> np.ndarray:
    """The values start at pixel `origin` of the image whose blocks these are."""
    for axis in (-1, -2):
        starts = np.arange(-(origin[axis] % side), values.shape[axis], side).clip(0)
        values = np.add.reduceat(values, starts, axis, dtype=float)
    return values


def block_areas(shape: tuple[int, ...], side: int) -> np.ndarray:
    """The number of pixels in each block."""
    return np.outer(*(np.minimum(size - np.arange(0, size, side), side) for size in shape[-2:]))


def block_means(values: np.ndarray, side: int) -> np.ndarray:
    return block_sums(values, side) / block_areas(values.shape, side)
