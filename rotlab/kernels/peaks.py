"""A family's best member at each pixel when its signs are symmetric, and the peak between the members."""

import numpy as np

from .compiling import compiled, inlined
from .family import STRIP, combine_strip, take_strip
from .simd import (
    LANES,
    Vector,
    lane,
    lane_numbers,
    load,
    load_columns,
    load_one,
    maximum,
    minimum,
    splat,
    store,
    where_greater,
)


@compiled
def folded_winners(
    responses: np.ndarray,
    even: np.ndarray,
    odd: np.ndarray,
    orbits: np.ndarray,
    strip: np.ndarray,
    values: np.ndarray,
    winners: np.ndarray,
) -> None:
    """The best member for (kernel, pixel) responses when members come in fours, ±even ± odd.

    The best of four is |even| + |odd|. `even` and `odd` are padded weights on the first and the remaining
    kernels, and `orbits[orbit, even < 0, odd < 0]` is the member. `strip` and `values` are workspace.
    """
    size, rows = responses.shape[1], len(even)
    for start in range(0, size, STRIP):
        take_strip(responses, start, strip)
        combine_strip(even, strip, 0, values, 0)
        combine_strip(odd, strip, even.shape[1], values, rows)
        number = splat(0)
        best = winner = (number, number, number)
        for orbit in range(len(orbits)):
            at, other = orbit * STRIP, (rows + orbit) * STRIP
            a = abs(load(values, at)) + abs(load(values, other))
            b = abs(load(values, at + LANES)) + abs(load(values, other + LANES))
            c = abs(load(values, at + 2 * LANES)) + abs(load(values, other + 2 * LANES))
            winner = (
                where_greater(a, best[0], number, winner[0]),
                where_greater(b, best[1], number, winner[1]),
                where_greater(c, best[2], number, winner[2]),
            )
            best = (maximum(a, best[0]), maximum(b, best[1]), maximum(c, best[2]))
            number += 1
        store(strip, 0, winner[0])
        store(strip, LANES, winner[1])
        store(strip, 2 * LANES, winner[2])
        for pixel in range(min(STRIP, size - start)):
            chosen = np.uint32(strip[0, pixel])
            winners[start + pixel] = orbits[
                chosen, np.uint8(values[chosen, pixel] < 0), np.uint8(values[rows + chosen, pixel] < 0)
            ]


@compiled
def refine_peaks(
    responses: np.ndarray, winners: np.ndarray, table: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """Write the winner's score to `out[0]` and a parameter to each further row, at every pixel.

    `responses` is (kernel, pixel) and `table` is (member, kernel + 4, 8). A kernel's row weighs its response
    into the member's score, in lane 0, and into the score times each parameter's step, in the next lanes.
    The last four rows hold each parameter's value, least step, greatest step and period (zero if open).
    `winners` and `out` are padded to whole vectors, and `sums` is (8, 8) workspace.
    """
    kernels, size = responses.shape
    length, last = (kernels + 4) * LANES, size - 1
    for start in range(0, size, LANES):
        for group in range(0, LANES, 4):
            # Four pixels at once hide the latency of each one's chain of sums.
            pixel = start + group
            pixels = min(pixel, last), min(pixel + 1, last), min(pixel + 2, last), min(pixel + 3, last)
            first, second = winners[pixel] * length, winners[pixel + 1] * length
            third, fourth = winners[pixel + 2] * length, winners[pixel + 3] * length
            a = b = c = d = splat(0)
            for kernel in range(kernels):
                row, plane = kernel * LANES, kernel * size
                a += load(table, first + row) * load_one(responses, plane + pixels[0])
                b += load(table, second + row) * load_one(responses, plane + pixels[1])
                c += load(table, third + row) * load_one(responses, plane + pixels[2])
                d += load(table, fourth + row) * load_one(responses, plane + pixels[3])
            store(sums, group * LANES, _stepped(a, table, first + kernels * LANES))
            store(sums, (group + 1) * LANES, _stepped(b, table, second + kernels * LANES))
            store(sums, (group + 2) * LANES, _stepped(c, table, third + kernels * LANES))
            store(sums, (group + 3) * LANES, _stepped(d, table, fourth + kernels * LANES))
        for row in range(0, len(out), 4):
            columns = load_columns(sums, row, LANES)
            for index in range(min(4, len(out) - row)):
                store(out, (row + index) * out.shape[1] + start, columns[index])


@inlined
def _stepped(sums: Vector, table: np.ndarray, at: int) -> Vector:
    score = splat(lane(sums, 0))
    step = minimum(maximum(sums / score, load(table, at + LANES)), load(table, at + 2 * LANES))
    value, period = load(table, at) + where_greater(score, 0, step, 0), load(table, at + 3 * LANES)
    value = where_greater(0, value, value + period, value)
    value = where_greater(period, value, value, value - period)
    return where_greater(lane_numbers(), 0, value, score)
