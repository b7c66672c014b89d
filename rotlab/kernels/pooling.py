"""Cells of any number of channels, pooled under a few kernels at many poses."""

import math

import numpy as np

from .compiling import compiled
from .simd import RECORD, load_record, splat_record, store


@compiled
def pool(
    cells: np.ndarray, boxes: np.ndarray, points: np.ndarray, kernels: np.ndarray, out: np.ndarray
) -> None:
    """Add bilinear samples of (y, x, channel) cells to (box, kernel, channel) sums.

    `kernels` holds the weight of each (point, kernel, channel).
    A box is (row, col, radians, scale down, scale across), and `points` are (down, right) in its frame.
    The channels fill whole records, and count as zero off the cells.
    """
    height, width, channels = cells.shape
    count = kernels.shape[1]
    for index in range(len(boxes)):
        cos, sin = math.cos(boxes[index, 2]), math.sin(boxes[index, 2])
        for point in range(len(points)):
            down, right = points[point, 0] * boxes[index, 3], points[point, 1] * boxes[index, 4]
            row, col = boxes[index, 0] + down * cos - right * sin, boxes[index, 1] + down * sin + right * cos
            if not (0 <= row < height - 1 and 0 <= col < width - 1):
                continue
            top, left = int(row), int(col)
            across, below = splat_record(col - left), splat_record(row - top)
            for first in range(0, channels, RECORD):
                at = (top * width + left) * channels + first
                upper, lower = load_record(cells, at), load_record(cells, at + width * channels)
                upper += across * (load_record(cells, at + channels) - upper)
                lower += across * (load_record(cells, at + (width + 1) * channels) - lower)
                value = upper + (lower - upper) * below
                for kernel in range(count):
                    to = (index * count + kernel) * channels + first
                    weights = load_record(kernels, (point * count + kernel) * channels + first)
                    store(out, to, load_record(out, to) + value * weights)
