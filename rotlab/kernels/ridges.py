"""Edge strength and direction from steerable responses, and the crests of that strength.

Rows are padded to whole vectors throughout.
"""

import numpy as np

from .compiling import compiled, inlined
from .simd import LANES, Vector, load, maximum, minimum, splat, sqrt, store, where_greater

TINY = 1e-30
# Values this close count as equal, so that rounding never decides between two sides of a symmetric edge.
TIE = 1 + 1e-4
# Below this share of the image's contrast a crest is the correlation's rounding.
ROUNDING = 2e-6


@compiled
def steer(responses: np.ndarray, colour_gain: float, out: np.ndarray) -> None:
    """The best direction for (band, scale, rightwards and upwards, pixel) responses.

    A filter at angle a answers `right * cos(a) + up * sin(a)`, so the mean square over the bands is a
    quadratic form whose greatest eigenvalue is its maximum. Each band's departure from the mean of the bands
    counts `colour_gain` times. The rows of `out` are the product of the scales' strengths, the two parts of
    the unit normal, and, if there is room, the three entries of the first scale's form.
    """
    bands, scales, _, size = responses.shape
    share, boost = 1 / bands, colour_gain**2
    for start in range(0, size, LANES):
        product = splat(1)
        all_difference = all_cross = all_right = all_up = splat(0)
        for scale in range(scales):
            right = up = xx = yy = xy = splat(0)
            for band in range(bands):
                at = (band * scales + scale) * 2 * size + start
                right += load(responses, at) * share
                up += load(responses, at + size) * share
            for band in range(bands):
                at = (band * scales + scale) * 2 * size + start
                x, y = load(responses, at) - right, load(responses, at + size) - up
                xx, yy, xy = xx + x * x, yy + y * y, xy + x * y
            weight = boost * share
            xx, yy, xy = xx * weight + right * right, yy * weight + up * up, xy * weight + right * up
            product *= sqrt((xx + yy + _length(xx - yy, xy + xy)) * 0.5)
            all_difference, all_cross = all_difference + xx - yy, all_cross + xy + xy
            all_right, all_up = all_right + right, all_up + up
            if scale == 0 and len(out) > 3:
                store(out, 3 * size + start, xx)
                store(out, 4 * size + start, yy)
                store(out, 5 * size + start, xy)
        larger = _length(all_difference, all_cross) + abs(all_difference) + 1e-18
        x = where_greater(0, all_difference, all_cross, larger)
        y = where_greater(0, all_difference, larger, all_cross)
        factor = where_greater(0, x * all_right + y * all_up, -1, 1) / _length(x, y)
        store(out, start, product)
        store(out, size + start, x * factor)
        store(out, 2 * size + start, y * factor)


@compiled
def box_sums(planes: np.ndarray, side: int, line: np.ndarray, out: np.ndarray) -> None:
    """Sums of (plane, y, x) over squares from each pixel down and right. `line` is a row of workspace.

    They are direct, since a running sum would carry a strong edge's rounding into flat ground.
    """
    count, height, width = planes.shape
    for plane in range(count):
        for row in range(out.shape[1]):
            for col in range(0, width, LANES):
                total = splat(0)
                for step in range(side):
                    total += load(planes, (plane * height + row + step) * width + col)
                store(line, col, total)
            for col in range(0, out.shape[2], LANES):
                total = splat(0)
                for step in range(side):
                    total += load(line, col + step)
                store(out, (plane * out.shape[1] + row) * out.shape[2] + col, total)


@compiled
def crests(planes: np.ndarray, margin: int, texture: np.ndarray, damping: float, out: np.ndarray) -> None:
    """Strength, angle in degrees and offset from the strength and unit normal in `planes`, inside a margin.

    A pixel is a crest if it beats both neighbours on the axis nearer to the normal. A parabola through the
    three gives its offset along the normal, which is NaN elsewhere. With `damping`, strength falls where the
    smaller eigenvalue of the quadratic form in `texture` is large, which it is not along one straight edge.
    """
    stride, area = planes.shape[2], planes.shape[1] * planes.shape[2]
    height, width = out.shape[1:]
    for row in range(height):
        for col in range(0, width, LANES):
            at, to = (row + margin) * stride + col + margin, row * width + col
            strength, right, up = load(planes, at), load(planes, area + at), load(planes, 2 * area + at)
            across, down = abs(right) * TIE, abs(up)
            before = where_greater(across, down, load(planes, at - 1), load(planes, at - stride))
            after = where_greater(across, down, load(planes, at + 1), load(planes, at + stride))
            shift = (after - before) / maximum((strength + strength - before - after) * 2, TINY)
            offset = minimum(maximum(shift, -0.5), 0.5) * where_greater(across, down, right, -up)
            offset = where_greater(strength, maximum(before * TIE, ROUNDING), offset, np.nan)
            offset = where_greater(strength * TIE, after, offset, np.nan)
            if damping:
                xx, yy = load(texture, to), load(texture, height * width + to)
                xy = load(texture, 2 * height * width + to)
                clutter = maximum(xx + yy - _length(xx - yy, xy + xy), 0) * (0.5 * damping)
                strength *= strength / sqrt(strength * strength + clutter + TINY)
            store(out, to, strength)
            store(out, height * width + to, _degrees(right, up))
            store(out, 2 * height * width + to, offset)


@inlined
def _length(x: Vector, y: Vector) -> Vector:
    return sqrt(x * x + y * y)


@inlined
def _degrees(x: Vector, y: Vector) -> Vector:
    """The direction of unit vectors in [0, 360), to 1e-4 degrees. NumPy's would cost more than the rest."""
    # The tangent of half the angle to the nearer axis is at most 0.42, where the series is quick.
    half = minimum(abs(x), abs(y)) / (maximum(abs(x), abs(y)) + 1)
    square = half * half
    series = 1 - square * (1 / 3 - square * (1 / 5 - square * (1 / 7 - square * (1 / 9 - square / 12.6))))
    angle = half * series * (360 / np.pi)
    angle = where_greater(abs(y), abs(x), 90 - angle, angle)
    angle = where_greater(0, x, 180 - angle, angle)
    angle = where_greater(0, y, 360 - angle, angle)
    return where_greater(359.999, angle, angle, 0)
