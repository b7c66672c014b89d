"""Kernels times weights: a family's members from its kernels' responses, a strip of pixels at a time.

The responses of one strip and all its members stay in the first-level cache, so the
(member, y, x) cube is never built.
"""

import numpy as np

from .compiling import compiled, inlined
from .simd import LANES, Vector, aligned_empty, load, load_one, splat, store, where_greater

# Four members by three vectors of sums, with their operands, fill the sixteen registers of AVX2.
STRIP = 3 * LANES
MEMBER_BLOCK = 4


def padded_weights(weights: np.ndarray) -> np.ndarray:
    """(member, kernel) weights as `combine_strip` needs them: float32, in whole blocks of members."""
    padded = np.zeros((-(-len(weights) // MEMBER_BLOCK) * MEMBER_BLOCK, weights.shape[1]), np.float32)
    padded[: len(weights)] = weights
    return padded


@inlined
def take_strip(planes: np.ndarray, start: int, strip: np.ndarray) -> None:
    """Copy pixels `start` onwards of (n, pixel) planes to the (n, STRIP) `strip`, with zeros past the end."""
    count, size = planes.shape
    if start + STRIP <= size:
        for plane in range(count):
            for part in range(0, STRIP, LANES):
                store(strip, plane * STRIP + part, load(planes, plane * size + start + part))
    else:
        for plane in range(count):
            for pixel in range(STRIP):
                strip[plane, pixel] = planes[plane, start + pixel] if start + pixel < size else 0


@inlined
def _add(sums: Vector, weight: Vector, values: Vector) -> Vector:
    return sums[0] + weight * values[0], sums[1] + weight * values[1], sums[2] + weight * values[2]


@inlined
def _put(out: np.ndarray, row: int, sums: Vector) -> None:
    store(out, row * STRIP, sums[0])
    store(out, row * STRIP + LANES, sums[1])
    store(out, row * STRIP + 2 * LANES, sums[2])


@compiled
def combine_strip(weights: np.ndarray, strip: np.ndarray, first: int, out: np.ndarray, row: int) -> None:
    """Write `weights @ strip[first:]` to `out[row:]`. Weights are padded; both arrays are (n, STRIP)."""
    members, kernels = weights.shape
    for member in range(0, members, MEMBER_BLOCK):
        a = b = c = d = (splat(0), splat(0), splat(0))
        for kernel in range(kernels):
            at, weight_at = (first + kernel) * STRIP, member * kernels + kernel
            values = load(strip, at), load(strip, at + LANES), load(strip, at + 2 * LANES)
            a = _add(a, load_one(weights, weight_at), values)
            b = _add(b, load_one(weights, weight_at + kernels), values)
            c = _add(c, load_one(weights, weight_at + 2 * kernels), values)
            d = _add(d, load_one(weights, weight_at + 3 * kernels), values)
        _put(out, row + member, a)
        _put(out, row + member + 1, b)
        _put(out, row + member + 2, c)
        _put(out, row + member + 3, d)


@compiled
def _maximise(
    responses: np.ndarray,
    weights: np.ndarray,
    members: int,
    strip: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    for start in range(0, responses.shape[1], STRIP):
        take_strip(responses, start, strip)
        combine_strip(weights, strip, 0, values, 0)
        for part in range(0, STRIP, LANES):
            best, winner = load(values, part), splat(0)
            for member in range(1, members):
                value = load(values, member * STRIP + part)
                winner = where_greater(value, best, member, winner)
                best = where_greater(value, best, value, best)
            store(out, start + part, best)
            store(out, out.shape[1] + start + part, winner)


def family_maximum(responses: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The largest of `weights @ responses` at each pixel, and the first member that gives it.

    `responses` is (kernel, ...) and `weights` is (member, kernel).
    """
    planes = np.ascontiguousarray(responses, np.float32).reshape(len(responses), -1)
    padded, size = padded_weights(weights), planes.shape[1]
    out = np.empty((2, size + STRIP), np.float32)
    _maximise(
        planes,
        padded,
        len(weights),
        aligned_empty(len(planes), STRIP),
        aligned_empty(len(padded), STRIP),
        out,
    )
    value, member = out[:, :size].reshape(2, *responses.shape[1:])
    return value, member.astype(np.int32)
