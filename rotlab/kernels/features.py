"""Steerable features: edge orientation and colour, pooled into cells and set against their surroundings.

A cell holds sixteen channels in eight pairs. A pair of order k is the complex number `strength * exp(i k a)`
for a gradient at angle a, so turning the image multiplies it by one phase and nothing is binned. Even orders
take no notice of whether an edge is light on dark or dark on light.
"""

import numpy as np

from .compiling import compiled, inlined
from .simd import (
    LANES,
    Vector,
    aligned_empty,
    lane,
    load,
    load_alternate,
    load_columns,
    load_one,
    splat,
    sqrt,
    store,
    where_greater,
)

CHANNELS = 2 * LANES
# Edge strength, three colours, five orders of orientation, a spare channel and the share of valid pixels.
ORDERS = np.array([0, 0, 1, 3, 2, 4, 6, 0])
COLOURS, DOUBLED, VALID = slice(1, 4), slice(8, 10), 15
_ENERGY = 14

# Each cell is judged against a Gaussian neighbourhood of this radius, in cells.
_SURROUND = 7
# How many cells away a pixel can still change a cell.
REACH = _SURROUND + 2
# The edge strength of ordinary texture, taken off so that smooth ground counts as evidence too.
_USUAL_STRENGTH = 0.7


@compiled
def _mix(
    planes: np.ndarray, mixing: np.ndarray, means: np.ndarray, top: int, left: int, out: np.ndarray
) -> None:
    """Write the mixed bands to `out`, whose corner is pixel (top, left) of `planes`, and NaN beyond them."""
    bands, height, width = planes.shape
    first, last = min(max(-left, 0), out.shape[2]), min(width - left, out.shape[2])
    for row in range(out.shape[1]):
        for colour in range(len(out)):
            line = out[colour, row]
            line[:] = np.nan
            if 0 <= top + row < height and first < last:
                target = line[first:last]
                target[:] = 0
                for band in range(bands):
                    source, weight, mean = (
                        planes[band, top + row, left + first :],
                        mixing[colour, band],
                        means[band],
                    )
                    for col in range(len(target)):
                        target[col] += weight * (source[col] - mean)


@inlined
def _times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inlined
def _put_pair(lines: np.ndarray, channel: int, col: int, pair: Vector) -> None:
    store(lines, channel * lines.shape[1] + col, pair[0])
    store(lines, (channel + 1) * lines.shape[1] + col, pair[1])


@compiled
def _pixel_channels(colours: np.ndarray, row: int, lines: np.ndarray) -> None:
    """The channels of one row of pixels from its second on, zero where any pixel they need is nodata."""
    width, plane = colours.shape[2], colours.shape[1] * colours.shape[2]
    for col in range(0, lines.shape[1], LANES):
        at = row * width + col + 1
        above, below = at - width, at + width
        # Scharr's weights, whose direction is nearly the same at every angle.
        rising = (load(colours, above + 1) - load(colours, below - 1)) * (3 / 32)
        falling = (load(colours, below + 1) - load(colours, above - 1)) * (3 / 32)
        right = (load(colours, at + 1) - load(colours, at - 1)) * (10 / 32) + rising + falling
        up = (load(colours, above) - load(colours, below)) * (10 / 32) + rising - falling
        light = load(colours, at)
        check = abs(right) + abs(up) + abs(light)
        first = where_greater(np.inf, check, right, 0), where_greater(np.inf, check, up, 0)
        energy = first[0] * first[0] + first[1] * first[1]
        strength = sqrt(energy)
        inverse = 1 / (strength + 1e-12)
        unit = first[0] * inverse, first[1] * inverse
        double = _times(unit, unit)
        second = _times(first, unit)
        fourth = _times(second, double)
        tint = where_greater(np.inf, check, load(colours, at + plane), 0)
        other_tint = where_greater(np.inf, check, load(colours, at + 2 * plane), 0)
        _put_pair(lines, 0, col, (strength, where_greater(np.inf, check, light, 0)))
        _put_pair(lines, 2, col, (tint, other_tint))
        _put_pair(lines, 4, col, first)
        _put_pair(lines, 6, col, _times(second, unit))
        _put_pair(lines, 8, col, second)
        _put_pair(lines, 10, col, fourth)
        _put_pair(lines, 12, col, _times(fourth, double))
        _put_pair(lines, 14, col, (energy, where_greater(np.inf, check, 1, 0)))


@compiled
def _pool(colours: np.ndarray, lines: np.ndarray, recent: np.ndarray, cells: np.ndarray) -> None:
    """Average the pixels' channels under a tent, two pixels to a cell. `recent` holds the last four rows."""
    width, length = recent.shape[2], lines.shape[1]
    size = CHANNELS * width
    for row in range(2 * len(cells) + 2):
        _pixel_channels(colours, row + 1, lines)
        for channel in range(CHANNELS):
            for col in range(0, width, LANES):
                at = channel * length + 2 * col
                near, far = load_alternate(lines, at), load_alternate(lines, at + 2)
                value = (near[0] + far[1]) * 0.125 + (near[1] + far[0]) * 0.375
                store(recent, row % 4 * size + channel * width + col, value)
        if row >= 3 and row % 2:
            a, b, c, d = (row + 1) % 4 * size, (row + 2) % 4 * size, (row + 3) % 4 * size, row % 4 * size
            for at in range(0, size, LANES):
                outer, inner = load(recent, a + at) + load(recent, d + at), load(recent, b + at)
                store(recent, a + at, outer * 0.125 + (inner + load(recent, c + at)) * 0.375)
            for col in range(0, width, 4):
                for half in range(2):
                    columns = load_columns(recent, a + half * LANES * width + col, width)
                    at = ((row - 3) // 2 * width + col) * CHANNELS + half * LANES
                    for index in range(4):
                        store(cells, at + index * CHANNELS, columns[index])


@compiled
def _normalise(
    cells: np.ndarray, taps: np.ndarray, floors: np.ndarray, gains: np.ndarray, work: np.ndarray
) -> None:
    """Divide edges by the local RMS gradient, and standardise colours by the local mean and spread.

    `work` is zeroed: a ring of as many rows as there are taps, then one row for sums.
    """
    height, width, _ = cells.shape
    count, stride = len(taps), work.shape[1] * LANES
    radius = count // 2
    for row in range(height + radius):
        line = work[row % count]
        for col in range(width):
            store(line, col * LANES, 0)
            if row < height and cells[row, col, VALID] > 0:
                valid, squares = cells[row, col, VALID], np.float32(0)
                for channel in range(1, 4):
                    line[col, channel] = cells[row, col, channel]
                    squares += cells[row, col, channel] ** 2
                line[col, 0], line[col, 4], line[col, 5] = valid, squares / valid, cells[row, col, _ENERGY]
        centre = row - radius
        if centre < 0:
            continue
        sums = work[count]
        for col in range(0, width * LANES, LANES):
            store(sums, col + radius * LANES, 0)
        for tap in range(count):
            weight, at = load_one(taps, tap), (row + 1 + tap) % count * stride
            for col in range(0, width * LANES, LANES):
                to = col + radius * LANES
                store(sums, to, load(sums, to) + weight * load(work, at + col))
        for col in range(width):
            mean = splat(0)
            for tap in range(count):
                mean += load_one(taps, tap) * load(sums, (col + tap) * LANES)
            mean /= lane(mean, 0) + np.float32(1e-12)
            variance = lane(mean, 4) - lane(mean, 1) ** 2 - lane(mean, 2) ** 2 - lane(mean, 3) ** 2
            edges = np.float32(1) / np.sqrt(lane(mean, 5) + floors[0])
            colours = np.float32(1) / np.sqrt(max(variance, np.float32(0)) + floors[1])
            at, valid = (centre * width + col) * CHANNELS, cells[centre, col, VALID]
            is_colour = load(gains, CHANNELS)
            usual = where_greater(is_colour, 0, mean * colours, load(gains, CHANNELS + LANES)) * valid
            low = load(cells, at) * where_greater(is_colour, 0, colours, edges) - usual
            store(cells, at, low * load(gains, 0))
            store(cells, at + LANES, load(cells, at + LANES) * edges * load(gains, LANES))
            cells[centre, col, VALID] = valid


def feature_cells(
    planes: np.ndarray,
    corner: tuple[int, int],
    shape: tuple[int, int],
    mixing: np.ndarray,
    means: np.ndarray,
    floors: np.ndarray,
    gains: np.ndarray,
) -> np.ndarray:
    """(y, x, channel) features of float32 (band, y, x) planes, at least `shape` cells large.

    Cell (i, j) is centred on pixel `corner + (2 i + 0.5, 2 j + 0.5)`. Cells off the planes or on nodata are
    zero. `mixing @ (bands - means)` gives brightness and two tints. `floors` are the gradient and the spread
    of colour below which contrast is no longer stretched, and `gains` weigh the sixteen channels.
    """
    height, width = shape[0], -(-shape[1] // LANES) * LANES
    colours = np.empty((3, 2 * height + 4, 2 * width + 2 * LANES), np.float32)
    _mix(planes, mixing.astype(np.float32), means.astype(np.float32), corner[0] - 2, corner[1] - 2, colours)
    cells = aligned_empty(height, width, CHANNELS)
    _pool(colours, aligned_empty(CHANNELS, 2 * width + LANES), aligned_empty(4, CHANNELS, width), cells)
    taps = np.exp(-2 * np.linspace(-1, 1, 2 * _SURROUND + 1, dtype=np.float32) ** 2)
    table = np.zeros((2, CHANNELS), np.float32)
    table[0, :_ENERGY], table[1, COLOURS], table[1, LANES] = gains[:_ENERGY], 1, _USUAL_STRENGTH
    work = np.zeros((len(taps) + 1, width + len(taps), LANES), np.float32)
    _normalise(cells, taps, np.square(floors, dtype=np.float32), table, work)
    return cells
