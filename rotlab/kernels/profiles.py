"""An image's gradient along the normals of an outline's points, and what that says about each point.

A profile is `SAMPLES` gradients, a step apart, centred on a point. They are those of the cubic B-spline on
the pixels: unlike an interpolating cubic's, they hardly depend on where the samples fall between pixels.
"""

import math

import numpy as np

from .compiling import compiled, inlined
from .directions import ANGLE, COL, ROW, SCALE, SWELLING
from .resampling import dot
from .simd import (
    LANES,
    Vector,
    floor,
    gather_runs,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where_greater,
)

# The rows of an outline's points, which are padded to whole vectors with weightless ones. Normals point from
# dark to bright, weights sum to 1, and the points of one short stretch are together and share its number.
# Sectors cut the outline into equal shares round its middle.
DOWN, RIGHT, NORMAL_DOWN, NORMAL_RIGHT, WEIGHT, STRENGTH, STRETCH, SECTOR, POINT_ROWS = range(9)
SECTORS = 6
REACH = 3
SAMPLES = 2 * REACH + 1
# The rows of what is measured at each point. The first two blocks are the gradient along the normal and
# across it.
ALONG, ACROSS = 0, SAMPLES
CREDIT, SIGN, GAIN, OFFSET, TRUST, MISFIT, SPARE, MEASURES = range(2 * SAMPLES, 2 * SAMPLES + 8)
# The rows of a look, which is how the template's own profiles appear at one blur: a window, and under it the
# profile and its change with a shift, as orthonormal vectors. Then the first's length, and the second's over
# that.
WINDOW, SHAPE, SLOPE = 0, SAMPLES, 2 * SAMPLES
LENGTH, SENSITIVITY, LOOK_ROWS = range(3 * SAMPLES, 3 * SAMPLES + 3)

# Each pair is where a point's credit starts, and where it is full. They were chosen on planted parts, for the
# widest gap between those under cover or blur and the best chance match in clutter.
_COSINES = math.cos(math.radians(30)), math.cos(math.radians(18))  # between the gradient and the normal
_STEPS_OFF = 1.5, 1.0  # from the point to the crest of a sharp edge
_HEIGHTS = 0.7, 0.85  # of the gradient at the point, over the crest of a soft edge


@inlined
def ramp(value: Vector, ends: tuple[float, float]) -> Vector:
    """0 at the first end, 1 at the second, and level beyond them. NaN gives 0."""
    return minimum(maximum((value - ends[0]) * (1 / (ends[1] - ends[0])), 0), 1)


@inlined
def _spline(t: Vector) -> Vector:
    """The weights of the pixels at -1, 0, 1 and 2, and those that give the slope."""
    u, square = 1 - t, t * t
    first, last = u * u * u * (1 / 6), square * t * (1 / 6)
    second, rise = last * 3 - square + 2 / 3, square * 1.5 - t * 2
    return (first, second, 1 - first - second - last, last), (
        u * u * -0.5,
        rise,
        0.5 - t - rise,
        square * 0.5,
    )


@inlined
def _gradient(plane: np.ndarray, y: Vector, x: Vector) -> Vector:
    """Beyond the border it is that of the nearest place inside, and on nodata it is 0."""
    height, width = plane.shape
    y, x = minimum(maximum(y, 1), height - 2.01), minimum(maximum(x, 1), width - 2.01)
    top, left = floor(y), floor(x)
    (down, down_slope), (across, across_slope) = _spline(y - top), _spline(x - left)
    top, left = top - 1, left - 1
    a, b = gather_runs(plane, 0, width, top, left), gather_runs(plane, width, width, top, left)
    c, d = gather_runs(plane, 2 * width, width, top, left), gather_runs(plane, 3 * width, width, top, left)
    by_row = dot((dot(a, across), dot(b, across), dot(c, across), dot(d, across)), down_slope)
    slopes = dot(a, across_slope), dot(b, across_slope), dot(c, across_slope), dot(d, across_slope)
    by_col = dot(slopes, down)
    # A flat patch leaves a few roundings of its brightness, which are no edge.
    length, rounding = abs(by_row) + abs(by_col), abs(b[1]) * 1e-6
    return where_greater(length, rounding, by_row, 0), where_greater(length, rounding, by_col, 0)


@compiled
def sample_profiles(
    plane: np.ndarray, points: np.ndarray, pose: np.ndarray, step: float, seen: np.ndarray
) -> None:
    """Fill the `ALONG` and `ACROSS` blocks of `seen`, from a plane of at least 4 x 4 pixels."""
    size, cos, sin = points.shape[1], math.cos(pose[ANGLE]), math.sin(pose[ANGLE])
    height, width = plane.shape
    for at in range(0, size, LANES):
        down, right = load(points, DOWN * size + at), load(points, RIGHT * size + at)
        y, x = (down * cos - right * sin) * pose[SCALE], (down * sin + right * cos) * pose[SCALE]
        down, right = load(points, NORMAL_DOWN * size + at), load(points, NORMAL_RIGHT * size + at)
        down, right = down * cos - right * sin, down * sin + right * cos
        y, x = y + pose[ROW], x + pose[COL]
        inset = minimum(minimum(y, (height - 1) - y), minimum(x, (width - 1) - x))
        is_inside = where_greater(inset, -0.5, 1, 0)
        for sample in range(SAMPLES):
            far = (sample - REACH) * step * pose[SCALE] + pose[SWELLING]
            by_row, by_col = _gradient(plane, y + down * far, x + right * far)
            by_row, by_col = by_row * is_inside, by_col * is_inside
            store(seen, (ALONG + sample) * size + at, by_row * down + by_col * right)
            store(seen, (ACROSS + sample) * size + at, by_col * down - by_row * right)


@inlined
def _facing(seen: np.ndarray, sample: int, at: int, polarity: bool) -> Vector:
    """The sign that makes a sample an edge, its height with that sign, and the credit for its direction."""
    size = seen.shape[1]
    along, across = load(seen, (ALONG + sample) * size + at), load(seen, (ACROSS + sample) * size + at)
    sign = splat(1) if polarity else where_greater(0, along, -1, 1)
    return sign, along * sign, ramp(along * sign / sqrt(along * along + across * across), _COSINES)


@compiled
def find_crests(points: np.ndarray, step: float, polarity: bool, seen: np.ndarray) -> None:
    """From its profile, find the edge that each point stands for: a near and high crest that runs its way.

    `OFFSET` is the distance to that in pixels, `TRUST` the credit for its direction, `GAIN` its height over
    the template's, and `CREDIT` from 0 to 1 says whether it is near enough to be the point's own.
    """
    size = points.shape[1]
    for at in range(0, size, LANES):
        best = height = offset = trust = side = splat(0)
        for sample in range(1, SAMPLES - 1):
            sign, here, facing = _facing(seen, sample, at, polarity)
            before = load(seen, (ALONG + sample - 1) * size + at) * sign
            after = load(seen, (ALONG + sample + 1) * size + at) * sign
            place = (after - before) / (here * 4 - (before + after) * 2 + 1e-30) + (sample - REACH)
            merit = where_greater(maximum(before, after), here, 0, here * facing / (place * place + 1))
            height, trust = (
                where_greater(merit, best, here, height),
                where_greater(merit, best, facing, trust),
            )
            side = where_greater(merit, best, sign, side)
            offset, best = where_greater(merit, best, place, offset), maximum(merit, best)
        # Noise moves the crest of a soft edge far, but leaves the point high on it.
        sign, here, facing = _facing(seen, REACH, at, polarity)
        highest = here
        for sample in range(SAMPLES):
            highest = maximum(load(seen, (ALONG + sample) * size + at) * sign, highest)
        sharp, soft = trust * ramp(abs(offset), _STEPS_OFF), facing * ramp(here / highest, _HEIGHTS)
        store(seen, CREDIT * size + at, maximum(sharp, soft))
        store(seen, SIGN * size + at, where_greater(sharp, soft, side, sign))
        store(seen, GAIN * size + at, maximum(height, here) / load(points, STRENGTH * size + at))
        store(seen, OFFSET * size + at, offset * step)
        store(seen, TRUST * size + at, trust)


@inlined
def projections(look: np.ndarray, seen: np.ndarray, at: int) -> Vector:
    """A vector of profiles' products with a look's shape and slope, and their energy under its window."""
    size = seen.shape[1]
    shape = slope = energy = splat(0)
    for sample in range(SAMPLES):
        value = load(seen, (ALONG + sample) * size + at) * load(look, (WINDOW + sample) * size + at)
        shape += value * load(look, (SHAPE + sample) * size + at)
        slope += value * load(look, (SLOPE + sample) * size + at)
        energy += value * value
    return shape, slope, energy
