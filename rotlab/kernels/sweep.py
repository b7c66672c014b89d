"""Normalised scores at many angles from the responses of a turned template and its turned mask.

Moments are a (plane, pixel) array of correlations: the image with the template's kernels, each band and then
the summed squares with the mask's kernels, and last the least variance that a window may claim.

A score is `response * _gain(squares - sum of each band's sum squared)`. It is steered in three shapes, each
with its own loop for speed: all angles of a strip, one angle of one pixel, and its own angle in each lane.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .compiling import compiled, inlined
from .family import STRIP, combine_strip, take_strip
from .simd import (
    LANES,
    Vector,
    aligned_empty,
    all_greater,
    floor,
    gather_runs,
    lane,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where_greater,
)

NO_PEAK = -9.0


class Tables(NamedTuple):
    """Padded (angle, kernel) weights.

    A half turn keeps the even harmonics and negates the odd ones, so when there are `half` angles
    in each half turn, only the first half is tabulated. With `half` zero, all kernels count as even.
    """

    even: np.ndarray
    odd: np.ndarray
    sums: np.ndarray  # the mask's weights over the root of its area
    squares: np.ndarray
    bands: int
    half: int
    angles: int
    variances: int  # angles after which the mask repeats


def scratch(tables: Tables, planes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows = tables.angles + 4
    return (
        aligned_empty(planes, STRIP),
        aligned_empty(rows, STRIP),
        aligned_empty(rows, STRIP),
        aligned_empty(rows, STRIP),
    )


@inlined
def _gain(variance: Vector, least: Vector) -> Vector:
    """What turns a window's response into its score. `least` is the last plane of the moments."""
    return 1 / sqrt(maximum(variance, where_greater(1e-37, least, np.inf, least)))


@inlined
def _vertex(before: Vector, here: Vector, after: Vector) -> Vector:
    """The shift to the top of the parabola through three scores, and its height.

    On a flank the shift stops at a half, which leaves the height under the next sample's.
    """
    slope = (after - before) * 0.5
    shift = slope / maximum(here + here - before - after, abs(after - before) + 1e-12)
    return shift, here + shift * slope * 0.5


@compiled
def _score_strip(
    moments: np.ndarray, start: int, tables: Tables, work: tuple[np.ndarray, ...], wanted: float
) -> bool:
    """Leave one strip's (angle, STRIP) scores in `work[1]`, and say whether any reaches `wanted`."""
    strip, scores, gains, spare = work
    take_strip(moments, start, strip)
    first, masks = tables.even.shape[1] + tables.odd.shape[1], tables.sums.shape[1]
    combine_strip(tables.squares, strip, first + tables.bands * masks, gains, 0)
    for band in range(tables.bands):
        combine_strip(tables.sums, strip, first + band * masks, spare, 0)
        for at in range(0, tables.variances * STRIP, LANES):
            store(gains, at, load(gains, at) - load(spare, at) * load(spare, at))
    for part in range(0, STRIP, LANES):
        least = load(strip, (len(strip) - 1) * STRIP + part)
        for at in range(part, tables.variances * STRIP, STRIP):
            store(gains, at, _gain(load(gains, at), least))
    combine_strip(tables.even, strip, 0, scores, 0)
    combine_strip(tables.odd, strip, tables.even.shape[1], spare, 0)
    step, opposite = STRIP * (tables.variances > 1), tables.half * STRIP
    other_gain = opposite * (tables.variances == tables.angles)
    best = splat(NO_PEAK)
    for angle in range(tables.half or tables.angles):
        highest = splat(NO_PEAK)
        for part in range(0, STRIP, LANES):
            at, gain_at = angle * STRIP + part, angle * step + part
            even, odd = load(scores, at), load(spare, at)
            back, front = (
                (even - odd) * load(gains, gain_at + other_gain),
                (even + odd) * load(gains, gain_at),
            )
            store(scores, opposite + at, back)
            store(scores, at, front)
            highest = maximum(maximum(back, front), highest)
        best = maximum(highest, best)
    return not all_greater(wanted, best)


@compiled
def all_scores(moments: np.ndarray, tables: Tables, work: tuple[np.ndarray, ...], out: np.ndarray) -> None:
    """Fill (angle, pixel) `out`, whose rows are whole strips long."""
    for start in range(0, moments.shape[1], STRIP):
        _score_strip(moments, start, tables, work, NO_PEAK)
        for angle in range(tables.angles):
            for part in range(0, STRIP, LANES):
                store(out, angle * out.shape[1] + start + part, load(work[1], angle * STRIP + part))


@inlined
def _two_peaks(scores: np.ndarray, part: int, neighbours: np.ndarray, least: float) -> Vector:
    """Height and fractional place of the two highest peaks over angle, each fitted with a parabola."""
    first, second, first_at, second_at = splat(NO_PEAK), splat(NO_PEAK), splat(0), splat(0)
    for index in range(len(neighbours)):
        here = load(scores, neighbours[index, 1] * STRIP + part)
        if all_greater(least, here):
            continue
        before, after = (
            load(scores, neighbours[index, 0] * STRIP + part),
            load(scores, neighbours[index, 2] * STRIP + part),
        )
        shift, height = _vertex(before, here, after)
        if neighbours[index, 0] == neighbours[index, 1] or neighbours[index, 1] == neighbours[index, 2]:
            shift, height = splat(0), here
        height = where_greater(maximum(before, after), here, NO_PEAK, height)
        place = shift + neighbours[index, 1]
        second_at = where_greater(height, first, first_at, where_greater(height, second, place, second_at))
        second = maximum(minimum(first, height), second)
        first_at, first = where_greater(height, first, place, first_at), maximum(height, first)
    return first, second, first_at, second_at


@compiled
def _score_of(moments: np.ndarray, pixel: int, angle: int, tables: Tables) -> float:
    """One pixel's score at one angle, for a pixel outside the strip in hand."""
    row, sign = (angle - tables.half, -1) if 0 < tables.half <= angle else (angle, 1)
    evens, masks, own = tables.even.shape[1], tables.sums.shape[1], angle % tables.variances
    first, even, odd, variance = evens + tables.odd.shape[1], 0.0, 0.0, 0.0
    for kernel in range(evens):
        even += tables.even[row, kernel] * moments[kernel, pixel]
    for kernel in range(first - evens):
        odd += tables.odd[row, kernel] * moments[evens + kernel, pixel]
    for band in range(tables.bands + 1):
        weights, part = tables.sums if band < tables.bands else tables.squares, 0.0
        for kernel in range(masks):
            part += weights[own, kernel] * moments[first + band * masks + kernel, pixel]
        variance += -part * part if band < tables.bands else part
    return (even + sign * odd) * lane(_gain(splat(variance), splat(moments[-1, pixel])), 0)


@inlined
def _summit(
    moments: np.ndarray, pixel: int, width: int, angle: int, tables: Tables, here: float, bar: float
) -> float:
    """How much higher than `here` the score may rise between a pixel and the four beside it.

    That is infinite on the edge of the moments, and minus infinity if one of them passes `bar`.
    """
    rise, col = 0.0, np.uint32(pixel) % np.uint32(width)
    for step in (1, width):
        if 0 < col < width - 1 if step == 1 else width <= pixel < moments.shape[1] - width:
            before = _score_of(moments, pixel - step, angle, tables)
            after = _score_of(moments, pixel + step, angle, tables)
            if max(before, after) > bar:
                return -np.inf
            # A parabola's rise has a factor of an eighth, but falls short of a sharp peak.
            rise += 0.2 * (after - before) ** 2 / max(2 * here - before - after, abs(after - before), 1e-9)
        else:
            rise = np.inf
    return rise


@compiled
def peaks_over_angle(
    moments: np.ndarray,
    tables: Tables,
    neighbours: np.ndarray,
    floors: np.ndarray,
    flank: float,
    work: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> int:
    """Write (row, col, place, height, rise) of each pixel's two highest peaks over angle, and count them.

    They must reach the (y, x) `floors`, and no pixel beside them may be higher by `flank` at their angle.
    The rise is that of `_summit`. `neighbours` lists the angles that count, as (previous, own, next); an
    end is its own neighbour.
    """
    size, count, width, (_, scores, _, lanes) = moments.shape[1], 0, floors.shape[1], work
    for start in range(0, size, STRIP):
        # A parabola's top can stand a little above its samples.
        lowest, length = np.inf, min(STRIP, size - start)
        for pixel in range(start, start + length):
            lowest = min(lowest, floors.flat[pixel] - 0.05)
        if not _score_strip(moments, start, tables, work, lowest):
            continue
        for part in range(0, length, LANES):
            peaks = _two_peaks(scores, part, neighbours, lowest)
            for rank in range(2):
                if all_greater(lowest, peaks[rank]):
                    break
                store(lanes, part, peaks[rank])
                store(lanes, STRIP + part, peaks[2 + rank])
                for at in range(part, min(part + LANES, length)):
                    pixel, height, place = start + at, lanes[0, at], lanes[1, at]
                    if height < floors.flat[pixel] or height == 0:
                        continue
                    row, col = divmod(np.uint32(pixel), np.uint32(width))
                    angle = int(place + 0.5) % tables.angles
                    line = scores[angle]
                    bar = max(line[at], height) + flank
                    # Most flanks show in the strip's own scores, which cost nothing more.
                    if 0 < at < length - 1 and 0 < col < width - 1 and max(line[at - 1], line[at + 1]) > bar:
                        continue
                    out[count, 0], out[count, 1], out[count, 2], out[count, 3] = row, col, place, height
                    out[count, 4] = _summit(moments, pixel, width, angle, tables, line[at], bar)
                    count += out[count, 4] >= 0
    return count


@inlined
def _highest_peak(scores: np.ndarray, part: int, angles: int) -> Vector:
    """The fractional place of the highest peak over a whole turn, each fitted with a parabola."""
    best, place, number = splat(NO_PEAK), splat(0), splat(0)
    before, here = load(scores, (angles - 1) * STRIP + part), load(scores, part)
    for angle in range(1, angles + 1):
        after = load(scores, (angle if angle < angles else 0) * STRIP + part)
        shift, height = _vertex(before, here, after)
        place, best = where_greater(height, best, number + shift, place), maximum(height, best)
        before, here, number = here, after, number + 1
    return place


@inlined
def _steered(fine: np.ndarray, angles: Vector, count: int, strip: np.ndarray, at: int) -> Vector:
    """The response at its own angle in each lane, from those of `count` kernels."""
    value = splat(0)
    for kernel in range(0, count, 4):
        a, b, c, d = gather_runs(fine, kernel, fine.shape[1], angles, 0)
        here, left = at + kernel * STRIP, count - kernel
        four = a * load(strip, here)
        if left > 1:
            four += b * load(strip, here + STRIP)
        if left > 2:
            four += c * load(strip, here + 2 * STRIP)
        if left > 3:
            four += d * load(strip, here + 3 * STRIP)
        value += four
    return value


@compiled
def best_over_angle(
    moments: np.ndarray, tables: Tables, fine: np.ndarray, work: tuple[np.ndarray, ...], out: np.ndarray
) -> None:
    """Fill `out` with each pixel's best score under a disc, and the index of its angle among the `fine` ones.

    `fine` holds the (angle, kernel) weights, with three spare columns, and the rows of `out` are whole
    strips long. The sweep finds the peak, and the fine angles on either side of it are then scored exactly.
    """
    strip, scores, gains, _ = work
    kernels, angles = tables.even.shape[1] + tables.odd.shape[1], len(fine)
    for start in range(0, moments.shape[1], STRIP):
        _score_strip(moments, start, tables, work, NO_PEAK)
        for part in range(0, STRIP, LANES):
            place = floor(_highest_peak(scores, part, tables.angles) * (angles / tables.angles))
            best, winner = splat(NO_PEAK), splat(0)
            for trial in range(2):
                angle = place + trial
                angle -= floor((angle + 0.5) / angles) * angles
                score = _steered(fine, angle, kernels, strip, part) * load(gains, part)
                winner, best = where_greater(score, best, angle, winner), maximum(score, best)
            store(out, start + part, where_greater(best, NO_PEAK, best, 0))
            store(out, out.shape[1] + start + part, where_greater(abs(best), 0, winner, 0))


@compiled
def bound_variances(
    moments: np.ndarray, first: int, masks: int, area: float, leak: float, noise: float
) -> float:
    """Fill the last plane from the variance under the mask's first kernel, and return the least of those.

    A window whose variance is only `noise` is flat, and claims infinity so that it scores 0.
    """
    variance, squares = moments[-1], moments[len(moments) - 1 - masks]
    for pixel in range(len(variance)):
        variance[pixel] = squares[pixel]
    for plane in range(first, len(moments) - 1 - masks, masks):
        sums = moments[plane]
        for pixel in range(len(variance)):
            variance[pixel] -= sums[pixel] * sums[pixel] * np.float32(1 / area)
    lowest, least, share = np.float32(np.inf), np.float32(noise), np.float32(leak)
    for pixel in range(len(variance)):
        value = variance[pixel]
        lowest = value if value < lowest else lowest
        variance[pixel] = max(value * share, least) if value > least else np.float32(np.inf)
    return float(lowest)
