"""Cells that hold which way an image's edges run, and how well an outline agrees with them.

A gradient is the complex number `down + i * right`. Its angle is doubled, so that an edge is the same from
dark to bright as from bright to dark, and the two sides of a thin line add up instead of cancelling.
"""

import math

import numpy as np

from .compiling import compiled, inlined
from .simd import (
    LANES,
    Vector,
    floor,
    gather_runs,
    load,
    load_alternate,
    minimum,
    splat,
    sqrt,
    store,
    total,
    where_greater,
)

# The columns of a table of poses. The angle is in radians, and a swelling moves each point along its normal.
ROW, COL, ANGLE, SCALE, SCORE, SWELLING = range(6)
# A climb tries steps of this many cells, and takes up to so many along one axis at a time.
_STEP, _MOST_STEPS = 0.5, 4


@inlined
def _four_columns(plane: np.ndarray, at: int) -> Vector:
    """For each cell of a vector, one row of its two pixels and those beside them."""
    return load_alternate(plane, at) + load_alternate(plane, at + 2)


@inlined
def _add_gradient(sums: Vector, above: Vector, level: Vector, below: Vector, first: int) -> Vector:
    """Add Scharr's gradient of the three columns from `first`, with its angle doubled, and its length."""
    falling, rising = below[first + 2] - above[first], below[first] - above[first + 2]
    down = (falling + rising) * 3 + (below[first + 1] - above[first + 1]) * 10
    right = (falling - rising) * 3 + (level[first + 2] - level[first]) * 10
    length = sqrt(down * down + right * right)
    inverse = 1 / (length + 1e-30)
    return (
        sums[0] + (down - right) * inverse * (down + right),
        sums[1] + down * inverse * right * 2,
        sums[2] + length,
    )


@compiled
def _pool(plane: np.ndarray, top: int, left: int, out: np.ndarray) -> None:
    (_, height, width), stride = out.shape, plane.shape[1]
    for row in range(height):
        for start in range(0, width, LANES):
            col = min(start, width - LANES)
            at = (top + 2 * row) * stride + left + 2 * col
            a, b = _four_columns(plane, at), _four_columns(plane, at + stride)
            c, d = _four_columns(plane, at + 2 * stride), _four_columns(plane, at + 3 * stride)
            sums = _add_gradient((splat(0), splat(0), splat(0)), a, b, c, 0)
            sums = _add_gradient(_add_gradient(_add_gradient(sums, a, b, c, 1), b, c, d, 0), b, c, d, 1)
            for channel in range(3):
                value = where_greater(np.inf, sums[2], sums[channel], 0)
                store(out, (channel * height + row) * width + col, value)


def gradient_cells(plane: np.ndarray, origin: tuple[float, float]) -> tuple[np.ndarray, tuple[int, int]]:
    """Sums over cells of 2 x 2 pixels: the doubled gradient's two parts, and its length. Nodata gives 0.

    The (y, x) plane starts at pixel `origin` of an image, on which the cells are anchored. Returns the
    (3, y, x) cells and their own origin.
    """
    least = 2 * LANES + 3
    if min(plane.shape) < least:
        plane = np.pad(plane, [(0, max(least - side, 0)) for side in plane.shape], constant_values=np.nan)
    top, left = (int(start + 1) % 2 for start in origin)
    out = np.empty((3, (plane.shape[0] - top - 2) // 2, (plane.shape[1] - left - 2) // 2), np.float32)
    _pool(np.require(plane, np.float32, ["C", "W"]), top, left, out)
    return out, (int(origin[0] + top + 1) // 2, int(origin[1] + left + 1) // 2)


@compiled
def _normalise(cells: np.ndarray, disorder: float, out: np.ndarray) -> None:
    real, imaginary, lengths, share = cells[0], cells[1], cells[2], np.float32(disorder)
    for cell in range(len(lengths)):
        aligned = np.sqrt(real[cell] * real[cell] + imaginary[cell] * imaginary[cell])
        gain = np.float32(1) / (aligned + share * (lengths[cell] - aligned) + np.float32(1e-30))
        out[2 * cell], out[2 * cell + 1] = real[cell] * gain, imaginary[cell] * gain


def unit_directions(cells: np.ndarray, disorder: float) -> np.ndarray:
    """(y, x, 2) doubled directions from `gradient_cells`, of length 1 where a cell's gradients all agree.

    Those that cancel each other shorten it, by the share `disorder` of their length.
    """
    out = np.empty((*cells.shape[1:], 2), np.float32)
    _normalise(cells.reshape(3, -1), float(disorder), out.reshape(-1))
    return out


@compiled
def _agreement(
    field: np.ndarray, points: np.ndarray, row: float, col: float, angle: float, scale: float
) -> float:
    """All points share a phase, so the sums are steered, not the points."""
    (height, width, _), size = field.shape, points.shape[1]
    cos, sin = math.cos(angle), math.sin(angle)
    dot = cross = splat(0)
    for at in range(0, size if min(height, width) > 1 else 0, LANES):
        down, right = load(points, at) * scale, load(points, size + at) * scale
        y, x = down * cos - right * sin + row, down * sin + right * cos + col
        top, left = floor(y), floor(x)
        inside = minimum(minimum(top + 1, (height - 1) - top), minimum(left + 1, (width - 1) - left))
        rows, cols = where_greater(inside, 0, top, 0), where_greater(inside, 0, left * 2, 0)
        upper = gather_runs(field, 0, 2 * width, rows, cols)
        lower = gather_runs(field, 2 * width, 2 * width, rows, cols)
        below, beside = where_greater(inside, 0, y - top, 0), x - left
        above = where_greater(inside, 0, 1 - below, 0)
        real, imaginary = upper[0] * above + lower[0] * below, upper[1] * above + lower[1] * below
        real += (upper[2] * above + lower[2] * below - real) * beside
        imaginary += (upper[3] * above + lower[3] * below - imaginary) * beside
        own_real, own_imaginary = load(points, 2 * size + at), load(points, 3 * size + at)
        dot += real * own_real + imaginary * own_imaginary
        cross += imaginary * own_real - real * own_imaginary
    return total(dot) * (cos * cos - sin * sin) + total(cross) * 2 * sin * cos


@inlined
def _agreement_along(field: np.ndarray, points: np.ndarray, pose: np.ndarray, way: Vector, t: float) -> float:
    row, col, angle = pose[ROW] + t * way[0], pose[COL] + t * way[1], pose[ANGLE] + t * way[2]
    return _agreement(field, points, row, col, angle, pose[SCALE] + t * way[3])


@compiled
def _climb_along(
    field: np.ndarray, points: np.ndarray, pose: np.ndarray, way: Vector, low: float, high: float
) -> None:
    """Move a pose to the nearest top along a `way`, by from `low` to `high` times that."""
    t, here = 0.0, pose[SCORE]
    before = _agreement_along(field, points, pose, way, -1.0)
    after = _agreement_along(field, points, pose, way, 1.0)
    for _ in range(_MOST_STEPS):
        if after > max(here, before) and t + 1 <= high:
            t, before, here = t + 1, here, after
            after = _agreement_along(field, points, pose, way, t + 1)
        elif before > here and t - 1 >= low:
            t, after, here = t - 1, here, before
            before = _agreement_along(field, points, pose, way, t - 1)
    bend = max(2 * here - before - after, abs(after - before)) + 1e-9
    shift = min(max((after - before) / (2 * bend), low - t), high - t)
    for axis in range(4):
        pose[axis] += (t + shift) * way[axis]
    pose[SCORE] = here + shift * (after - before - shift * bend) / 2


@compiled
def climb_directions(
    field: np.ndarray, points: np.ndarray, lever: float, poses: np.ndarray, limits: np.ndarray, rounds: int
) -> None:
    """Score a table of poses in place, after so many `rounds` of climbing along each axis.

    `field` is from `unit_directions`. `points` has rows of down and right, in cells, and of the two parts of
    their weighted directions; it is padded to whole vectors. `lever` is their RMS radius. `limits` has each
    pose's least and greatest angle, and least and greatest scale.
    """
    step = _STEP / lever
    for index in range(len(poses)):
        pose, limit = poses[index], limits[index]
        pose[SCORE] = _agreement(field, points, pose[ROW], pose[COL], pose[ANGLE], pose[SCALE])
        for _ in range(rounds):
            start = pose[SCORE]
            # A part's long sides mostly follow its own axes, and so do the ridges of its score.
            cos, sin = _STEP * math.cos(pose[ANGLE]), _STEP * math.sin(pose[ANGLE])
            _climb_along(field, points, pose, (cos, sin, 0.0, 0.0), -np.inf, np.inf)
            _climb_along(field, points, pose, (-sin, cos, 0.0, 0.0), -np.inf, np.inf)
            if limit[0] < limit[1]:
                low, high = (limit[0] - pose[ANGLE]) / step, (limit[1] - pose[ANGLE]) / step
                _climb_along(field, points, pose, (0.0, 0.0, step, 0.0), low, high)
            if limit[2] < limit[3]:
                low, high = (limit[2] - pose[SCALE]) / step, (limit[3] - pose[SCALE]) / step
                _climb_along(field, points, pose, (0.0, 0.0, 0.0, step), low, high)
            if pose[SCORE] < start + 0.02:
                break
