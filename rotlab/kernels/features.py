"""Steerable features: edge orientation and colour, pooled into cells and set against their surroundings.

A cell is one vector of eight channels in four pairs. The first pair is edge strength and tint. Each other
pair is the complex number `strength * exp(i k a)` for a gradient at angle a, so turning the image multiplies
it by one phase and nothing is binned. Order k = 1 tells light from dark, 2 is an edge's direction whatever
its sign, and 4 lets edges that cross in one cell add up where order 2 would cancel them.
"""

import numpy as np

from .compiling import compiled, inlined
from .simd import (
    LANES,
    RECORD,
    Vector,
    aligned_empty,
    load,
    load_alternate,
    load_one,
    load_record,
    load_record_columns,
    splat,
    sqrt,
    store,
    where_greater,
)

CHANNELS = RECORD
ORDERS = np.array([0, 1, 2, 4])
DOUBLED = slice(4, 6)
# Before they are normalised, cells also hold their squared gradient and their share of valid pixels.
_TINT, _ENERGY, _VALID, _PLANES = 1, 8, 9, 10

# Each cell is judged against a Gaussian neighbourhood of this radius, in cells.
_SURROUND = 6
# How many cells away a pixel can still change a cell.
REACH = _SURROUND + 2
# The edge strength of ordinary texture, taken off so that smooth ground counts as evidence too.
_USUAL_STRENGTH = 0.7
# Brightness varies by about this many times its squared gradient, and tints are measured against that.
_VARIANCE_PER_ENERGY = 4.0
# Gradients under this stay faint, so that noise on blank ground is not stretched into edges.
_FAINT = 0.3
# What depends on an object's paint counts for less than its outline.
_GAINS = np.array([1, 0.6, 0.6, 0.6, 1, 1, 0.7, 0.7], np.float32)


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
            for col in range(len(line)):
                line[col] = np.nan
            if 0 <= top + row < height and first < last:
                target = line[first:last]
                for band in range(bands):
                    source, weight, mean = (
                        planes[band, top + row, left + first :],
                        mixing[colour, band],
                        means[band],
                    )
                    for col in range(len(target)):
                        target[col] = weight * (source[col] - mean) + (target[col] if band else np.float32(0))


@inlined
def _times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


@inlined
def _put_pair(lines: np.ndarray, channel: int, col: int, pair: Vector) -> None:
    store(lines, channel * lines.shape[1] + col, pair[0])
    store(lines, (channel + 1) * lines.shape[1] + col, pair[1])


@inlined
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
        tint = load(colours, at + plane)
        check = right * right + up * up + tint * tint
        first = where_greater(1e30, check, right, 0), where_greater(1e30, check, up, 0)
        energy = first[0] * first[0] + first[1] * first[1]
        strength = sqrt(energy)
        inverse = 1 / (strength + 1e-12)
        unit = first[0] * inverse, first[1] * inverse
        second = _times(first, unit)
        _put_pair(lines, 0, col, (strength, where_greater(1e30, check, tint, 0)))
        _put_pair(lines, 2, col, first)
        _put_pair(lines, 4, col, second)
        _put_pair(lines, 6, col, _times(second, _times(unit, unit)))
        _put_pair(lines, _ENERGY, col, (energy, where_greater(1e30, check, 1, 0)))


@compiled
def _pool(colours: np.ndarray, lines: np.ndarray, pooled: np.ndarray) -> None:
    """Average the pixels' channels under a tent, two pixels to a cell, into (y, plane, x) `pooled`.

    Its first and last rows are spare.
    """
    width, length = pooled.shape[2], lines.shape[1]
    for row in range(2 * len(pooled) - 2):
        _pixel_channels(colours, row + 1, lines)
        # Each row of pixels ends one row of cells and begins the next.
        begun = splat(0.375 if row % 2 else 0.125)
        for plane in range(_PLANES):
            for col in range(0, width, LANES):
                at = plane * length + 2 * col
                near, far = load_alternate(lines, at), load_alternate(lines, at + 2)
                value = (near[0] + far[1]) * 0.125 + (near[1] + far[0]) * 0.375
                upper = (row // 2 * _PLANES + plane) * width + col
                lower = upper + _PLANES * width
                store(pooled, lower, value * begun + load(pooled, lower) if row % 2 else value * begun)
                if row > 1:
                    store(pooled, upper, load(pooled, upper) + value * (0.5 - begun))


@inlined
def _blur_down(
    pooled: np.ndarray, row: int, plane: int, taps: np.ndarray, sums: np.ndarray, line: int
) -> None:
    height, _, width = pooled.shape
    for col in range(0, width, LANES):
        value = splat(0)
        for other in range(max(row - _SURROUND, 0), min(row + _SURROUND + 1, height)):
            value += load_one(taps, other - row + _SURROUND) * load(
                pooled, (other * _PLANES + plane) * width + col
            )
        store(sums, line * sums.shape[1] + _SURROUND + col, value)


@compiled
def _normalise(
    pooled: np.ndarray,
    taps: np.ndarray,
    gains: np.ndarray,
    sums: np.ndarray,
    block: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Divide by the local RMS gradient, and take the local mean off the tint. `sums` is zeroed workspace."""
    height, _, width = pooled.shape
    for row in range(height):
        for line, plane in enumerate((_VALID, _ENERGY, _TINT)):
            _blur_down(pooled, row, plane, taps, sums, line)
        for col in range(0, width, LANES):
            share, energy, tint = splat(1e-12), splat(0), splat(0)
            for tap in range(len(taps)):
                weight = load_one(taps, tap)
                share += weight * load(sums, col + tap)
                energy += weight * load(sums, sums.shape[1] + col + tap)
                tint += weight * load(sums, 2 * sums.shape[1] + col + tap)
            at = row * _PLANES * width + col
            valid, energy = load(pooled, at + _VALID * width), energy / share + _FAINT**2
            tint = load(pooled, at + _TINT * width) - valid * tint / share
            factor = 1 / sqrt(energy)
            store(block, 0, load(pooled, at) * factor - valid * _USUAL_STRENGTH)
            store(block, LANES, tint / sqrt(tint * tint + energy * _VARIANCE_PER_ENERGY))
            for channel in range(2, CHANNELS):
                store(block, channel * LANES, load(pooled, at + channel * width) * factor)
            for half in range(0, LANES, 4):
                columns = load_record_columns(block, half, LANES)
                for index in range(4):
                    store(
                        cells,
                        (row * width + col + half + index) * CHANNELS,
                        columns[index] * load_record(gains, 0),
                    )


def feature_cells(
    planes: np.ndarray, corner: tuple[int, int], shape: tuple[int, int], mixing: np.ndarray, means: np.ndarray
) -> np.ndarray:
    """(y, x, channel) features of float32 (band, y, x) planes, at least `shape` cells large.

    Cell (i, j) is centred on pixel `corner + (2 i + 0.5, 2 j + 0.5)`. Cells off the planes or on nodata are
    zero. `mixing @ (bands - means)` gives brightness and tint, in units that make the gradient of an
    object about 1. Contrast is stretched to the same level everywhere, unless it is far below that.
    """
    height, width = shape[0], -(-shape[1] // LANES) * LANES
    colours = np.empty((2, 2 * height + 4, 2 * width + 2 * LANES), np.float32)
    _mix(planes, mixing.astype(np.float32), means.astype(np.float32), corner[0] - 2, corner[1] - 2, colours)
    pooled, cells = aligned_empty(height + 2, _PLANES, width), aligned_empty(height, width, CHANNELS)
    _pool(colours, aligned_empty(_PLANES, 2 * width + LANES), pooled)
    taps = np.exp(-2 * np.linspace(-1, 1, 2 * _SURROUND + 1, dtype=np.float32) ** 2)
    sums = np.zeros((3, width + len(taps)), np.float32)
    _normalise(pooled[1:-1], taps, _GAINS, sums, aligned_empty(CHANNELS, LANES), cells)
    return cells
