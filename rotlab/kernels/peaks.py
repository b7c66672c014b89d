"""A family's best member at each pixel when its signs are symmetric, and the peak between the members."""

import numpy as np

from .compiling import compiled, inlined
from .family import STRIP, combine_strip, take_strip
from .simd import (
    LANES,
    RECORD,
    Vector,
    lane,
    load,
    load_columns,
    load_one_record,
    load_record,
    maximum,
    minimum,
    record_numbers,
    splat,
    splat_record,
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
    `winners` and `out` are padded to whole vectors, and `sums` is (LANES, 8) workspace.
    """
    kernels, size = responses.shape
    length, last = (kernels + 4) * RECORD, size - 1
    for start in range(0, size, LANES):
        for group in range(0, LANES, 4):
            # Four pixels at once hide the latency of each one's chain of sums.
            pixel = start + group
            pixels = min(pixel, last), min(pixel + 1, last), min(pixel + 2, last), min(pixel + 3, last)
            first, second = winners[pixel] * length, winners[pixel + 1] * length
            third, fourth = winners[pixel + 2] * length, winners[pixel + 3] * length
            a = b = c = d = splat_record(0)
            for kernel in range(kernels):
                row, plane = kernel * RECORD, kernel * size
                a += load_record(table, first + row) * load_one_record(responses, plane + pixels[0])
                b += load_record(table, second + row) * load_one_record(responses, plane + pixels[1])
                c += load_record(table, third + row) * load_one_record(responses, plane + pixels[2])
                d += load_record(table, fourth + row) * load_one_record(responses, plane + pixels[3])
            store(sums, group * RECORD, _stepped(a, table, first + kernels * RECORD))
            store(sums, (group + 1) * RECORD, _stepped(b, table, second + kernels * RECORD))
            store(sums, (group + 2) * RECORD, _stepped(c, table, third + kernels * RECORD))
            store(sums, (group + 3) * RECORD, _stepped(d, table, fourth + kernels * RECORD))
        for row in range(0, len(out), 4):
            columns = load_columns(sums, row, RECORD)
            for index in range(min(4, len(out) - row)):
                store(out, (row + index) * out.shape[1] + start, columns[index])


@inlined
def _stepped(sums: Vector, table: np.ndarray, at: int) -> Vector:
    score = splat_record(lane(sums, 0))
    step = minimum(
        maximum(sums / score, load_record(table, at + RECORD)), load_record(table, at + 2 * RECORD)
    )
    value, period = (
        load_record(table, at) + where_greater(score, 0, step, 0),
        load_record(table, at + 3 * RECORD),
    )
    value = where_greater(0, value, value + period, value)
    value = where_greater(period, value, value, value - period)
    return where_greater(record_numbers(), 0, value, score)
