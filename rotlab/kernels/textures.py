"""The per-pixel measures from which cells of appearance are made."""

import numpy as np

from .compiling import compiled

# Beside the colours: detail, the gradient's energy and its two doubled-angle parts, and likeness to a paint.
MEASURES = 5
# No colour counts as further than so many deviations from the scene's mean.
_MOST_DEVIATIONS = np.float32(4)


@compiled
def measure(
    colours: np.ndarray, smooth: np.ndarray, paints: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """Fill (colour + measure, y, x) `out`. The first colour is brightness, and `smooth` is it blurred.

    `work` is two rows. Nodata stays NaN. On the border the gradient has no part across it.
    """
    count, height, width = colours.shape
    zero, one = np.float32(0), np.float32(1)
    for row in range(height):
        light, right, distance = colours[0, row], work[0], work[1]
        right[0] = right[width - 1] = zero
        for col in range(width - 2):
            right[col + 1] = light[col + 2] - light[col]
        is_inside = 0 < row < height - 1
        above, below = colours[0, max(row - 1, 0)], colours[0, min(row + 1, height - 1)]
        detail, blurred = out[count, row], smooth[row]
        for col in range(width):
            detail[col] = (light[col] - blurred[col]) * (light[col] - blurred[col])
        energy, along, across = out[count + 1, row], out[count + 2, row], out[count + 3, row]
        for col in range(width):
            down = below[col] - above[col] if is_inside else zero
            energy[col] = down * down + right[col] * right[col]
            along[col] = down * down - right[col] * right[col]
            across[col] = (down + down) * right[col]

        nearest = out[count + 4, row]
        for paint in range(len(paints)):
            for colour in range(count):
                values, own = colours[colour, row], paints[paint, colour]
                for col in range(width):
                    distance[col] = (values[col] - own) * (values[col] - own) + (
                        distance[col] if colour else zero
                    )
            for col in range(width):
                nearest[col] = nearest[col] if paint and nearest[col] < distance[col] else distance[col]
        for col in range(width):
            nearest[col] = np.float32(3) / ((one + nearest[col]) * (one + nearest[col]))

        for colour in range(count):
            values, clipped = colours[colour, row], out[colour, row]
            for col in range(width):
                value = -_MOST_DEVIATIONS if values[col] < -_MOST_DEVIATIONS else values[col]
                clipped[col] = _MOST_DEVIATIONS if value > _MOST_DEVIATIONS else value


@compiled
def interleave(planes: np.ndarray, means: np.ndarray, out: np.ndarray) -> None:
    """Write (channel, y, x) planes less their means inside the rim of (y, x, channel) `out`. Skip nodata."""
    count, height, width = planes.shape
    for row in range(height):
        for col in range(width):
            check = np.float32(0)
            for channel in range(count):
                check += planes[channel, row, col]
            if abs(check) < np.inf:
                for channel in range(count):
                    out[row + 1, col + 1, channel] = planes[channel, row, col] - means[channel]
