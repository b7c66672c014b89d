"""Sampling between pixels, and reducing. Pixel centres are integers, and NaN is nodata."""

import math
from functools import lru_cache

import numpy as np

from .compiling import compiled, inlined
from .simd import (
    LANES,
    Vector,
    all_greater,
    floor,
    gather_runs,
    lane,
    lane_numbers,
    load,
    load_alternate,
    maximum,
    minimum,
    splat,
    store,
    where_greater,
)

type Taps = tuple[np.ndarray, np.ndarray]


@inlined
def _cubic_weights(t: Vector) -> Vector:
    """Keys' cubic convolution, for the pixels at -1, 0, 1 and 2."""
    square = t * t
    return (
        t * (t * (1 - t * 0.5) - 0.5),
        square * (t * 1.5 - 2.5) + 1,
        t * (t * (2 - t * 1.5) + 0.5),
        square * (t * 0.5 - 0.5),
    )


@inlined
def _cubic_slopes(t: Vector) -> Vector:
    return t * (2 - t * 1.5) - 0.5, t * (t * 4.5 - 5), t * (4 - t * 4.5) + 0.5, t * (t * 1.5 - 1)


@inlined
def dot(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@compiled
def _sample_at_edge(planes: np.ndarray, band: int, row: float, col: float) -> float:
    """Bilinear over the valid neighbours. A point is nodata only if its nearest pixel is."""
    _, height, width = planes.shape
    if not (-0.5 <= row < height - 0.5 and -0.5 <= col < width - 0.5):
        return np.nan
    if not abs(planes[band, int(row + 0.5), int(col + 0.5)]) < np.inf:
        return np.nan
    top, left, total, share = math.floor(row), math.floor(col), 0.0, 0.0
    for y in range(max(top, 0), min(top + 2, height)):
        for x in range(max(left, 0), min(left + 2, width)):
            if abs(planes[band, y, x]) < np.inf:
                weight = (1 - abs(row - y)) * (1 - abs(col - x))
                total += weight * planes[band, y, x]
                share += weight
    return total / share


@inlined
def sample(planes: np.ndarray, band: int, top: int, left: int, down: Vector, right: Vector) -> Vector:
    """Cubic value and its slopes down and to the right, at a vector of points given from pixel (top, left).

    Float32 offsets from a nearby pixel keep their precision anywhere in a large block.
    Beside nodata and the border the value is bilinear and the slopes are zero.
    """
    _, height, width = planes.shape
    rows, cols = floor(down), floor(right)
    y, x = rows + (top - 1), cols + (left - 1)
    inside = minimum(minimum(y + 1, (height - 3) - y), minimum(x + 1, (width - 3) - x))
    value, slope_down, slope_right = splat(np.nan), splat(0), splat(0)
    if height > 3 and width > 3 and not all_greater(1, inside):
        y, x = where_greater(inside, 0, y, 0), where_greater(inside, 0, x, 0)
        across, across_slope = _cubic_weights(right - cols), _cubic_slopes(right - cols)
        at = band * height * width
        a = gather_runs(planes, at, width, y, x)
        first, first_slope = dot(a, across), dot(a, across_slope)
        a = gather_runs(planes, at + width, width, y, x)
        second, second_slope = dot(a, across), dot(a, across_slope)
        a = gather_runs(planes, at + 2 * width, width, y, x)
        third, third_slope = dot(a, across), dot(a, across_slope)
        a = gather_runs(planes, at + 3 * width, width, y, x)
        values = first, second, third, dot(a, across)
        weights = _cubic_weights(down - rows)
        value = where_greater(inside, 0, dot(values, weights), np.nan)
        slope_down = dot(values, _cubic_slopes(down - rows))
        slope_right = dot((first_slope, second_slope, third_slope, dot(a, across_slope)), weights)
    if not all_greater(np.inf, abs(value)):
        slope_down = where_greater(np.inf, abs(value), slope_down, 0)
        slope_right = where_greater(np.inf, abs(value), slope_right, 0)
        for index in range(LANES):
            if lane(inside, index) > -2 and not abs(lane(value, index)) < np.inf:
                mended = _sample_at_edge(
                    planes, band, top + float(lane(down, index)), left + float(lane(right, index))
                )
                value = where_greater(0.5, abs(lane_numbers() - index), mended, value)
    return value, slope_down, slope_right


@inlined
def _blend_rows(planes: np.ndarray, band: int, row: float, line: np.ndarray) -> None:
    """Write every column's cubic sample at a fractional row to `line[1:]`, or NaN near the border."""
    _, height, width = planes.shape
    top = math.floor(row)
    if not 1 <= top < height - 2:
        for col in range(width):
            line[col + 1] = np.nan
        return
    weights, at = _cubic_weights(splat(row - top)), (band * height + top - 1) * width
    for first in range(0, width, LANES):
        col = at + min(first, width - LANES)
        rows = load(planes, col), load(planes, col + width), load(planes, col + 2 * width)
        store(line, col - at + 1, dot((*rows, load(planes, col + 3 * width)), weights))


@compiled
def _warp(
    planes: np.ndarray,
    matrices: np.ndarray,
    offsets: np.ndarray,
    height: int,
    width: int,
    outside: float,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    """`line` is NaN, and has room for a row of `planes` and five more."""
    at, columns = 0, planes.shape[2]
    for index in range(len(matrices)):
        matrix = matrices[index]
        down, right = lane_numbers() * matrix[0, 1], lane_numbers() * matrix[1, 1]
        # Without a turn, all samples of a row blend the same four rows, which pays if they use most of those.
        is_upright = matrix[0, 1] == 0 and matrix[1, 0] == 0 and LANES <= columns <= 4 * width
        for band in range(len(planes)):
            for row in range(height):
                if is_upright:
                    _blend_rows(planes, band, matrix[0, 0] * row + offsets[index, 0], line)
                for col in range(0, width, LANES):
                    y = matrix[0, 0] * row + matrix[0, 1] * col + offsets[index, 0]
                    x = matrix[1, 0] * row + matrix[1, 1] * col + offsets[index, 1]
                    top, left = math.floor(y), math.floor(x)
                    value, across = splat(np.nan), right + (x - left)
                    if is_upright:
                        starts = minimum(maximum(floor(across) + left, 0), columns)
                        value = dot(
                            gather_runs(line, 0, 0, 0, starts), _cubic_weights(across - floor(across))
                        )
                    if not all_greater(np.inf, abs(value)):
                        value = sample(planes, band, top, left, down + (y - top), across)[0]
                    # A row's last vector spills into the next row, which is written after it.
                    store(out, at + col, where_greater(np.inf, abs(value), value, outside))
                at += width


def warp(
    planes: np.ndarray,
    matrix: np.ndarray,
    offset: np.ndarray,
    shape: tuple[int, int],
    outside: float = np.nan,
) -> np.ndarray:
    """Cubic samples of (band, y, x) planes at `matrix @ (row, col) + offset`, `outside` where there are none.

    (..., 2, 2) matrices and (..., 2) offsets give a float32 (..., band, *shape) result.
    """
    matrices = np.array(matrix, float).reshape(-1, 2, 2)
    offsets = np.array(offset, float).reshape(-1, 2)
    if len(offsets) != len(matrices):
        raise ValueError(f"{len(matrices)} matrices need as many offsets, not {len(offsets)}")
    out = np.empty(len(matrices) * len(planes) * shape[0] * shape[1] + LANES, np.float32)
    line = np.full(planes.shape[2] + 5, np.nan, np.float32)
    _warp(
        writable_float32(planes), matrices, offsets, int(shape[0]), int(shape[1]), float(outside), line, out
    )
    return out[:-LANES].reshape(*np.shape(matrix)[:-2], len(planes), *shape)


def writable_float32(planes: np.ndarray) -> np.ndarray:
    """The one kind of array that the loops are compiled for."""
    return np.require(planes, np.float32, ["C", "W"])


def turning(angles: np.typing.ArrayLike) -> np.ndarray:
    """(..., 2, 2) matrices that turn (row, col) offsets counter-clockwise on screen, by degrees."""
    radians = np.radians(angles)
    # Rounding makes quarter turns exact, so that they move pixels without resampling them.
    cos, sin = np.round(np.cos(radians), 15), np.round(np.sin(radians), 15)
    return np.stack([cos, -sin, sin, cos], axis=-1).reshape(*np.shape(radians), 2, 2)


def warp_about(
    planes: np.ndarray,
    matrix: np.ndarray,
    centre: np.typing.ArrayLike,
    shape: tuple[int, int],
    outside: float = np.nan,
) -> np.ndarray:
    """`warp`, with the middle of the result taken from the (..., 2) `centre`."""
    return warp(planes, matrix, np.asarray(centre) - matrix @ ((np.array(shape) - 1) / 2), shape, outside)


@lru_cache(maxsize=64)
def _tent_taps(first: int, count: int, factor: float, origin: float) -> tuple[np.ndarray, np.ndarray]:
    """The first source pixel of each reduced pixel, and the (tap, pixel) weights from there on."""
    centres = (np.arange(first, first + count) + 0.5) * factor - 0.5 - origin
    starts = np.floor(centres - factor + 1e-9) + 1
    weights = np.maximum(factor - abs(starts - centres + np.arange(math.ceil(2 * factor))[:, None]), 0)
    return starts.astype(np.float32), (weights / weights.sum(axis=0)).astype(np.float32)


@compiled
def _mean_of_valid(planes: np.ndarray, band: int, row: int, col: int, down: Taps, across: Taps) -> float:
    total, share, (_, height, width) = 0.0, 0.0, planes.shape
    for y in range(len(down[1])):
        source = min(max(int(down[0][row]) + y, 0), height - 1)
        for x in range(len(across[1])):
            value = planes[band, source, min(max(int(across[0][col]) + x, 0), width - 1)]
            if abs(value) < np.inf:
                total += down[1][y, row] * across[1][x, col] * value
                share += down[1][y, row] * across[1][x, col]
    return total / share if share > 0.4 else np.nan


@inlined
def _shrink_down(planes: np.ndarray, band: int, row: int, down: Taps, line: np.ndarray, margin: int) -> None:
    """Write one reduced row, still at full width, inside the margins of `line`, which repeat its ends."""
    (_, height, width), (starts, weights) = planes.shape, down
    taps, whole = len(weights), width // LANES * LANES
    for tap in range(0, taps, 2):
        first, second = weights[tap, row], weights[min(tap + 1, taps - 1), row] * np.float32(tap + 1 < taps)
        upper = min(max(int(starts[row]) + tap, 0), height - 1)
        lower = min(max(int(starts[row]) + min(tap + 1, taps - 1), 0), height - 1)
        a, b = (band * height + upper) * width, (band * height + lower) * width
        for col in range(0, whole, LANES):
            value = load(planes, a + col) * first + load(planes, b + col) * second
            store(line, margin + col, value + load(line, margin + col) if tap else value)
        for col in range(whole, width):
            rest = planes[band, upper, col] * first + planes[band, lower, col] * second
            line[margin + col] = rest + line[margin + col] if tap else rest
    for col in range(margin):
        line[col], line[margin + width + col] = line[margin], line[margin + width - 1]


@compiled
def _shrink(
    planes: np.ndarray,
    down: Taps,
    across: Taps,
    is_halving: bool,
    line: np.ndarray,
    width: int,
    out: np.ndarray,
) -> None:
    """`across` is padded to whole vectors, and `out` is flat with one vector to spare."""
    (starts, weights), at = across, 0
    margin, stride = len(weights) + 4, weights.shape[1]
    for band in range(len(planes)):
        for row in range(len(down[0])):
            _shrink_down(planes, band, row, down, line, margin)
            check = splat(0)
            for col in range(0, width, LANES):
                if is_halving:
                    start = margin + int(starts[col])
                    outer, inner = load_alternate(line, start), load_alternate(line, start + 2)
                    value = (outer[0] + inner[1]) * 0.125 + (outer[1] + inner[0]) * 0.375
                else:
                    value, places = splat(0), load(starts, col) + margin
                    for tap in range(0, len(weights), 4):
                        run = gather_runs(line, tap, 0, 0, places)
                        for step in range(min(4, len(weights) - tap)):
                            value += run[step] * load(weights, (tap + step) * stride + col)
                # A row's last vector spills into the next row, which is written after it.
                store(out, at + col, value)
                check += value * 0
            if not all_greater(1, check):
                for col in range(width):
                    if not abs(out[at + col]) < np.inf:
                        out[at + col] = _mean_of_valid(planes, band, row, col, down, across)
            at += width


def shrink(
    planes: np.ndarray, factor: float, origin: tuple[float, float] = (0, 0)
) -> tuple[np.ndarray, tuple[int, int]]:
    """Reduce (band, y, x) planes by any factor from 1 up, under a tent, skipping nodata.

    The planes start at pixel `origin` of an image, and the reduced grid is anchored to that image:
    its pixel i is centred on `(i + 0.5) * factor - 0.5`. Past the border the last pixel repeats.
    Returns the result and its own origin.
    """
    top, left = (math.ceil(start / factor - 0.5) for start in origin)
    ends = [math.floor((start + n) / factor + 0.5) for start, n in zip(origin, planes.shape[1:], strict=True)]
    height, width = max(ends[0] - top, 1), max(ends[1] - left, 1)
    down = _tent_taps(top, height, factor, origin[0])
    across = _tent_taps(left, width + -width % LANES, factor, origin[1])
    line = np.zeros(planes.shape[2] + math.ceil((LANES + 8) * (factor + 1)), np.float32)
    out = np.empty(len(planes) * height * width + LANES, np.float32)
    _shrink(writable_float32(planes), down, across, factor == 2 and origin[1] % 1 == 0, line, width, out)
    return out[:-LANES].reshape(len(planes), height, width), (top, left)
