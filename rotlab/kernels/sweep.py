"""Normalised scores at many angles from the responses of a turned template and its turned mask.

Evidence is a (plane, pixel) array: the template's kernels, the mask's kernels on each band and
then on the summed squares, and last the least variance that a window may claim.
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
    lane,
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


def scratch(tables: Tables, planes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows = tables.angles + 4
    return (
        aligned_empty(planes, STRIP),
        aligned_empty(rows, STRIP),
        aligned_empty(rows, STRIP),
        aligned_empty(rows, STRIP),
    )


@compiled
def _score_strip(evidence: np.ndarray, start: int, tables: Tables, work: tuple[np.ndarray, ...]) -> float:
    """Leave one strip's (angle, STRIP) scores in `work[1]`, and return the highest."""
    strip, scores, gains, spare = work
    take_strip(evidence, start, strip)
    first, masks = tables.even.shape[1] + tables.odd.shape[1], tables.sums.shape[1]
    combine_strip(tables.squares, strip, first + tables.bands * masks, gains, 0)
    for band in range(tables.bands):
        combine_strip(tables.sums, strip, first + band * masks, spare, 0)
        for at in range(0, tables.variances * STRIP, LANES):
            store(gains, at, load(gains, at) - load(spare, at) * load(spare, at))
    for part in range(0, STRIP, LANES):
        least = load(strip, (len(strip) - 1) * STRIP + part)
        least = where_greater(1e-37, least, np.inf, least)
        for at in range(part, tables.variances * STRIP, STRIP):
            store(gains, at, 1 / sqrt(maximum(load(gains, at), least)))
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
    top = lane(best, 0)
    for index in range(1, LANES):
        top = max(top, lane(best, index))
    return top


@compiled
def all_scores(evidence: np.ndarray, tables: Tables, work: tuple[np.ndarray, ...], out: np.ndarray) -> None:
    """Fill (angle, pixel) `out`, whose rows are whole strips long."""
    for start in range(0, evidence.shape[1], STRIP):
        _score_strip(evidence, start, tables, work)
        for angle in range(tables.angles):
            for part in range(0, STRIP, LANES):
                store(out, angle * out.shape[1] + start + part, load(work[1], angle * STRIP + part))


@inlined
def _two_peaks(scores: np.ndarray, part: int, neighbours: np.ndarray, floor: float) -> Vector:
    """Height and fractional place of the two highest peaks over angle, each fitted with a parabola."""
    first, second, first_at, second_at = splat(NO_PEAK), splat(NO_PEAK), splat(0), splat(0)
    for index in range(len(neighbours)):
        here = load(scores, neighbours[index, 1] * STRIP + part)
        if all_greater(floor, here):
            continue
        before, after = (
            load(scores, neighbours[index, 0] * STRIP + part),
            load(scores, neighbours[index, 2] * STRIP + part),
        )
        slope = (after - before) * 0.5
        shift = slope / maximum(here + here - before - after, 1e-12)
        if neighbours[index, 0] == neighbours[index, 1] or neighbours[index, 1] == neighbours[index, 2]:
            shift = splat(0)
        height = where_greater(maximum(before, after), here, NO_PEAK, here + shift * slope * 0.5)
        place = shift + neighbours[index, 1]
        second_at = where_greater(height, first, first_at, where_greater(height, second, place, second_at))
        second = maximum(minimum(first, height), second)
        first_at, first = where_greater(height, first, place, first_at), maximum(height, first)
    return first, second, first_at, second_at


@compiled
def peaks_over_angle(
    evidence: np.ndarray,
    tables: Tables,
    neighbours: np.ndarray,
    floors: np.ndarray,
    work: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> int:
    """Write (pixel, place, height) of each pixel's two highest peaks that reach its floor; return the count.

    `neighbours` lists the angles that count, as (previous, own, next); an end is its own neighbour.
    """
    size, count = evidence.shape[1], 0
    for start in range(0, size, STRIP):
        lowest = floors[start]
        for pixel in range(start, min(start + STRIP, size)):
            lowest = min(lowest, floors[pixel])
        # A parabola's top can stand a little above its samples.
        lowest -= 0.05
        if _score_strip(evidence, start, tables, work) < lowest:
            continue
        for part in range(0, STRIP, LANES):
            peaks = _two_peaks(work[1], part, neighbours, lowest)
            for index in range(min(LANES, size - start - part)):
                for rank in range(2):
                    pixel, height = start + part + index, lane(peaks[rank], index)
                    if height >= floors[pixel] and height != 0:
                        out[count, 0], out[count, 1], out[count, 2] = (
                            pixel,
                            lane(peaks[2 + rank], index),
                            height,
                        )
                        count += 1
    return count


@inlined
def _steer(fine: np.ndarray, row: int, kernels: int, start: int, strip: np.ndarray, at: int) -> Vector:
    """One pixel's responses combined at eight consecutive angles."""
    width = fine.shape[1]
    even, odd = splat(0), splat(0)
    for kernel in range(0, kernels - 1, 2):
        even += load(fine, (row + kernel) * width + start) * load_one(strip, at + kernel * STRIP)
        odd += load(fine, (row + kernel + 1) * width + start) * load_one(strip, at + (kernel + 1) * STRIP)
    if kernels % 2:
        even += load(fine, (row + kernels - 1) * width + start) * load_one(strip, at + (kernels - 1) * STRIP)
    return even + odd


@compiled
def best_over_angle(
    evidence: np.ndarray,
    tables: Tables,
    neighbours: np.ndarray,
    fine: np.ndarray,
    work: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """Fill `out` with each pixel's best score and the index of its angle among the `fine` ones.

    `fine` holds the weights, sums and squares as (kernel, angle), run on cyclically by a vector.
    The sweep finds the peak, and the eight fine angles round it are then scored exactly.
    """
    strip, size, angles = work[0], evidence.shape[1], fine.shape[1] - LANES
    kernels, masks = tables.even.shape[1] + tables.odd.shape[1], tables.sums.shape[1]
    for start in range(0, size, STRIP):
        _score_strip(evidence, start, tables, work)
        for part in range(0, STRIP, LANES):
            places = _two_peaks(work[1], part, neighbours, NO_PEAK)[2] * (angles / tables.angles)
            for index in range(min(LANES, size - start - part)):
                at, first = part + index, int(lane(places, index) + (4 * angles - 3)) % angles
                scores = _steer(fine, 0, kernels, first, strip, at)
                if tables.variances == 1:
                    scores *= load_one(work[2], at)
                else:
                    squares_at = at + (kernels + tables.bands * masks) * STRIP
                    variance = _steer(fine, kernels + masks, masks, first, strip, squares_at)
                    for band in range(tables.bands):
                        sums = _steer(
                            fine, kernels, masks, first, strip, at + (kernels + band * masks) * STRIP
                        )
                        variance -= sums * sums
                    scores /= sqrt(maximum(variance, load_one(strip, at + (len(strip) - 1) * STRIP)))
                best, winner = lane(scores, 0), 0
                for step in range(1, LANES):
                    winner = step if lane(scores, step) > best else winner
                    best = max(best, lane(scores, step))
                out[0, start + at], out[1, start + at] = best, (first + winner) % angles if best else 0


@compiled
def bound_variances(
    evidence: np.ndarray, first: int, masks: int, area: float, leak: float, noise: float
) -> float:
    """Fill the last plane from the variance under the mask's first kernel, and return the least of those.

    A window whose variance is only `noise` is flat, and claims infinity so that it scores 0.
    """
    variance, squares = evidence[-1], evidence[len(evidence) - 1 - masks]
    for pixel in range(len(variance)):
        variance[pixel] = squares[pixel]
    for plane in range(first, len(evidence) - 1 - masks, masks):
        sums = evidence[plane]
        for pixel in range(len(variance)):
            variance[pixel] -= sums[pixel] * sums[pixel] * np.float32(1 / area)
    lowest, least, share = np.float32(np.inf), np.float32(noise), np.float32(leak)
    for pixel in range(len(variance)):
        value = variance[pixel]
        lowest = value if value < lowest else lowest
        variance[pixel] = max(value * share, least) if value > least else np.float32(np.inf)
    return float(lowest)
