"""Normalised scores at many angles from the responses of a turned template and its turned mask.

Moments are a (plane, pixel) array of correlations: the image with the template's kernels, each band and then
the summed squares with the mask's kernels, and last the least variance that a window may claim.

A score is `response * _gain(squares - sum of each band's sum squared)`. It is steered in three shapes, each
with its own loop for speed: all angles of a strip, one angle of a vector, and its own angle in each lane.
"""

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
    lane_numbers,
    load,
    load_one,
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


def empty_moments(planes: int, height: int, width: int) -> np.ndarray:
    """(plane, y, x) room, beyond whose ends a vector of the next row may be loaded and then ignored."""
    size, margin = planes * height * width, -(-width // STRIP) * STRIP + STRIP
    return aligned_empty(size + 2 * margin)[margin:-margin].reshape(planes, height, width)


def scratch(tables: Tables, planes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows = tables.angles + 4
    room = aligned_empty(planes + 3 * rows, STRIP)
    return room[3 * rows :], room[:rows], room[rows : 2 * rows], room[2 * rows : 3 * rows]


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


@inlined
def _score_strip(moments: np.ndarray, start: int, tables: Tables, work: tuple[np.ndarray, ...]) -> None:
    """Leave one strip's (angle, STRIP) scores in `work[1]`, and in one more row the highest of them."""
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
    for part in range(0, STRIP, LANES):
        highest = splat(NO_PEAK)
        for angle in range(tables.half or tables.angles):
            at, gain_at = angle * STRIP + part, angle * step + part
            even, odd = load(scores, at), load(spare, at)
            back, front = (
                (even - odd) * load(gains, gain_at + other_gain),
                (even + odd) * load(gains, gain_at),
            )
            store(scores, opposite + at, back)
            store(scores, at, front)
            highest = maximum(maximum(back, front), highest)
        store(scores, tables.angles * STRIP + part, highest)


@compiled
def all_scores(moments: np.ndarray, tables: Tables, work: tuple[np.ndarray, ...], out: np.ndarray) -> None:
    """Fill (angle, pixel) `out`, whose rows are whole strips long."""
    for start in range(0, moments.shape[1], STRIP):
        _score_strip(moments, start, tables, work)
        for angle in range(tables.angles):
            for part in range(0, STRIP, LANES):
                store(out, angle * out.shape[1] + start + part, load(work[1], angle * STRIP + part))


@inlined
def _peak_at(scores: np.ndarray, part: int, neighbours: np.ndarray, index: int) -> Vector:
    """Height and fractional place of a parabola through three angles, if the middle one is the highest."""
    previous, own, following = neighbours[index, 0], neighbours[index, 1], neighbours[index, 2]
    before, after = load(scores, previous * STRIP + part), load(scores, following * STRIP + part)
    here = load(scores, own * STRIP + part)
    shift, height = _vertex(before, here, after)
    if own in (previous, following):
        shift, height = splat(0), here
    return where_greater(maximum(before, after), here, NO_PEAK, height), shift + own


@inlined
def _combined(weights: np.ndarray, row: int, moments: np.ndarray, first: int, pixel: int) -> Vector:
    value, count = splat(0), weights.shape[1]
    for kernel in range(count):
        value += load_one(weights, row * count + kernel) * load(
            moments, (first + kernel) * moments.shape[1] + pixel
        )
    return value


@inlined
def _scores_at(moments: np.ndarray, pixel: int, angle: int, tables: Tables) -> Vector:
    """One angle's scores for the vector of pixels from `pixel` on, which need not be in the strip in hand."""
    row, sign = (angle - tables.half, -1) if 0 < tables.half <= angle else (angle, 1)
    evens, masks, own = tables.even.shape[1], tables.sums.shape[1], angle % tables.variances
    first = evens + tables.odd.shape[1]
    response = _combined(tables.even, row, moments, 0, pixel)
    response += _combined(tables.odd, row, moments, evens, pixel) * sign
    variance = _combined(tables.squares, own, moments, first + tables.bands * masks, pixel)
    for band in range(tables.bands):
        sums = _combined(tables.sums, own, moments, first + band * masks, pixel)
        variance -= sums * sums
    return response * _gain(variance, load(moments, (len(moments) - 1) * moments.shape[1] + pixel))


@compiled
def _summits(
    moments: np.ndarray, pixel: int, width: int, angle: int, tables: Tables, flank: float, lanes: np.ndarray
) -> None:
    """From a vector's scores and heights in the first two rows of `lanes`, put its summits in the third.

    A summit is how high the score may rise between a pixel and the four beside it. That is infinite on the
    edge of the moments, and minus infinity if one of the four is higher by `flank`.
    """
    here, heights = load(lanes, 0), load(lanes, STRIP)
    rows = floor((lane_numbers() + (pixel + 0.5)) * (1 / width))
    cols = lane_numbers() + pixel - rows * width
    summits = heights
    for step, places, length in ((width, rows, moments.shape[1] // width), (1, cols, width)):
        before = _scores_at(moments, pixel - step, angle, tables)
        after = _scores_at(moments, pixel + step, angle, tables)
        slope = abs(after - before)
        # A parabola's rise has a factor of an eighth, but falls short of a sharp peak.
        rise = slope * slope * 0.2 / maximum(here + here - before - after, slope + 1e-9)
        rise = where_greater(maximum(before, after) - flank, heights, -np.inf, rise)
        summits += where_greater(minimum(places, (length - 1) - places), 0, rise, 1e9)
        if all_greater(NO_PEAK, summits):
            break
    store(lanes, 2 * STRIP, summits)


@compiled
def peaks_over_angle(
    moments: np.ndarray,
    width: int,
    tables: Tables,
    neighbours: np.ndarray,
    floors: np.ndarray,
    summit_share: float,
    flank: float,
    work: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> int:
    """Write (row, col, place, height, summit) of each pixel's peaks over angle, and count them.

    A peak's height and the `summit_share` of its summit must reach its pixel's floor. `floors` are whole
    strips long, and `moments` come from `empty_moments`. `neighbours` lists the angles that count, as
    (previous, own, next); an end is its own neighbour. Peaks that do not fit in `out` are only counted.
    """
    count, (_, scores, _, lanes) = 0, work
    for start in range(0, moments.shape[1], STRIP):
        _score_strip(moments, start, tables, work)
        for part in range(0, STRIP, LANES):
            wanted = load(floors, start + part)
            # A parabola's top can stand a little above its samples.
            lowest = wanted - 0.05
            if all_greater(lowest, load(scores, tables.angles * STRIP + part)):
                continue
            for index in range(len(neighbours)):
                angle = neighbours[index, 1]
                if all_greater(lowest, load(scores, angle * STRIP + part)):
                    continue
                heights, places = _peak_at(scores, part, neighbours, index)
                # A flat window scores exactly 0 at every angle.
                heights = where_greater(
                    wanted, heights, -np.inf, where_greater(abs(heights), 0, heights, -np.inf)
                )
                if all_greater(wanted, heights):
                    continue
                store(lanes, 0, load(scores, angle * STRIP + part))
                store(lanes, STRIP, heights)
                _summits(moments, start + part, width, angle, tables, flank, lanes)
                margins = load(lanes, 2 * STRIP) * summit_share - wanted
                for at in range(0 if all_greater(0, margins) else LANES):
                    if lane(margins, at) >= 0:
                        if count < len(out):
                            out[count, 0], out[count, 1] = divmod(start + part + at, width)
                            out[count, 2] = lane(places, at)
                            out[count, 3], out[count, 4] = lanes[1, at], lanes[2, at]
                        count += 1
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
        _score_strip(moments, start, tables, work)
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
