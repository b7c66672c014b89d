"""Fourier transforms of small tiles, a vector of columns at a time.

A library transform must be handed a finished product of spectra and returns a whole interleaved
tile. Here the product, both passes and the cropping happen on one strip of columns while it
is in the first-level cache, which is what makes a correlation cheap.

Spectra are held transposed and in strips: (row strip, column, real or imaginary, lane).
Every transform has a positive exponent, and sides are powers of two from 16 up.
"""

from functools import cache

import numpy as np

from .compiling import compiled, inlined
from .simd import LANES, Vector, load, load_columns, load_one, splat, store, total, where_greater

_ROW = 2 * LANES
type Plan = tuple[np.ndarray, np.ndarray]


@cache
def plan(length: int) -> Plan:
    """The bit-reversed order of a transform's input, and its roots of unity."""
    bits = length.bit_length() - 1
    order = sum((np.arange(length) >> bit & 1) << (bits - 1 - bit) for bit in range(bits))
    roots = np.exp(2j * np.pi * np.arange(length) / length).astype(np.complex64)
    return np.asarray(order) * _ROW, roots.view(np.float32)


@inlined
def _row(data: np.ndarray, at: int) -> Vector:
    return load(data, at), load(data, at + LANES)


@inlined
def _turned(data: np.ndarray, at: int, roots: np.ndarray, power: int) -> Vector:
    real, imaginary = _row(data, at)
    cos, sin = load_one(roots, 2 * power), load_one(roots, 2 * power + 1)
    return real * cos - imaginary * sin, real * sin + imaginary * cos


@inlined
def _pair(data: np.ndarray, at: int) -> Vector:
    """The sum and the difference of two rows."""
    first, second = _row(data, at), _row(data, at + _ROW)
    return (first[0] + second[0], first[1] + second[1]), (first[0] - second[0], first[1] - second[1])


@inlined
def _butterfly(data: np.ndarray, at: int, gap: int, a: Vector, b: Vector, c: Vector, d: Vector) -> None:
    real, imaginary = a
    even_sum, even_difference = (real + b[0], imaginary + b[1]), (real - b[0], imaginary - b[1])
    odd_sum, odd_difference = (c[0] + d[0], c[1] + d[1]), (c[0] - d[0], c[1] - d[1])
    store(data, at, even_sum[0] + odd_sum[0])
    store(data, at + LANES, even_sum[1] + odd_sum[1])
    store(data, at + gap, even_difference[0] - odd_difference[1])
    store(data, at + gap + LANES, even_difference[1] + odd_difference[0])
    store(data, at + 2 * gap, even_sum[0] - odd_sum[0])
    store(data, at + 2 * gap + LANES, even_sum[1] - odd_sum[1])
    store(data, at + 3 * gap, even_difference[0] + odd_difference[1])
    store(data, at + 3 * gap + LANES, even_difference[1] - odd_difference[0])


@compiled
def _transform_strip(data: np.ndarray, start: int, roots: np.ndarray) -> None:
    """Radix-4 decimation in time, in place, from bit-reversed rows to natural ones."""
    length = len(roots) // 2
    end = start + length * _ROW
    if length & 0x55555555:
        quarter = 4
        for at in range(start, end, 4 * _ROW):
            c, d = _row(data, at + 2 * _ROW), _row(data, at + 3 * _ROW)
            _butterfly(data, at, _ROW, _row(data, at), _row(data, at + _ROW), c, d)
    else:
        quarter = 8
        for at in range(start, end, 8 * _ROW):
            (a, e), (b, f) = _pair(data, at), _pair(data, at + 2 * _ROW)
            (c, g), (d, h) = _pair(data, at + 4 * _ROW), _pair(data, at + 6 * _ROW)
            _butterfly(data, at, 2 * _ROW, a, b, c, d)
            g = (g[0] - g[1]) * 0.5**0.5, (g[0] + g[1]) * 0.5**0.5
            h = (h[0] + h[1]) * -(0.5**0.5), (h[0] - h[1]) * 0.5**0.5
            _butterfly(data, at + _ROW, 2 * _ROW, e, (-f[1], f[0]), g, h)
    while quarter < length:
        gap, step = quarter * _ROW, length // (4 * quarter)
        group = start
        while group < end:
            for offset in range(quarter):
                at, power = group + offset * _ROW, offset * step
                b = _turned(data, at + gap, roots, 2 * power)
                c = _turned(data, at + 2 * gap, roots, power)
                d = _turned(data, at + 3 * gap, roots, 3 * power)
                _butterfly(data, at, gap, _row(data, at), b, c, d)
            group += 4 * gap
        quarter *= 4


@inlined
def _transpose_strip(
    strip: np.ndarray, number: int, out: np.ndarray, count: int, stride: int, order: np.ndarray
) -> None:
    """Spread strip `number` over the first `count` strips of `out`, ready for their own transform."""
    for half in range(0, LANES, 4):
        row = number * LANES + half
        first, second, third, fourth = order[row], order[row + 1], order[row + 2], order[row + 3]
        for block in range(count):
            for part in (0, LANES):
                columns = load_columns(strip, block * LANES * _ROW + part + half, _ROW)
                start = block * stride + part
                store(out, start + first, columns[0])
                store(out, start + second, columns[1])
                store(out, start + third, columns[2])
                store(out, start + fourth, columns[3])


@compiled
def transform(planes: np.ndarray, down: Plan, across: Plan, strip: np.ndarray, spectra: np.ndarray) -> None:
    """Spectra of (n, real or also imaginary, y, x) planes, padded with zeros. Widths are whole strips."""
    count, parts, height, width = planes.shape
    rows, cols = len(down[0]), len(across[0])
    for index in range(count):
        spectrum = spectra[index]
        if width < cols:
            for at in range(0, 2 * rows * cols, LANES):
                store(spectrum, at, 0)
        for number in range(width // LANES):
            for row in range(rows):
                for part in range(2):
                    at = ((index * parts + part) * height + row) * width + number * LANES
                    value = load(planes, at) if row < height and part < parts else splat(0)
                    store(strip, down[0][row] + part * LANES, value)
            _transform_strip(strip, 0, down[1])
            _transpose_strip(strip, number, spectrum, rows // LANES, cols * _ROW, across[0])
        for number in range(rows // LANES):
            _transform_strip(spectrum, number * cols * _ROW, across[1])


@compiled
def correlate_spectra(
    image: np.ndarray,
    kernels: np.ndarray,
    down: Plan,
    across: Plan,
    strip: np.ndarray,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill (kernel, y, x) `out` from (channel, ...) and (kernel pair, channel, ...) spectra.

    Two real kernels are one complex one. The width of `out` is at least one strip.
    """
    channels = len(image)
    count, height, width = out.shape
    rows, cols = len(down[0]), len(across[0])
    size, strips = 2 * rows * cols, (width + LANES - 1) // LANES
    # Strips a power of two apart would contend for the same few lines of the cache.
    order, stride = across[0], (rows + 1) * _ROW
    for first in range(0, count, 2):
        for number in range(rows // LANES):
            for channel in range(channels):
                at = channel * size + number * cols * _ROW
                kernel_at = at + first // 2 * channels * size
                for col in range(cols):
                    a, b = load(image, at + col * _ROW), load(image, at + col * _ROW + LANES)
                    c, d = (
                        load(kernels, kernel_at + col * _ROW),
                        load(kernels, kernel_at + col * _ROW + LANES),
                    )
                    real, imaginary, place = a * c + b * d, a * d - b * c, order[col]
                    if channel:
                        real, imaginary = real + load(strip, place), imaginary + load(strip, place + LANES)
                    store(strip, place, real)
                    store(strip, place + LANES, imaginary)
            _transform_strip(strip, 0, across[1])
            _transpose_strip(strip, number, work, strips, stride, down[0])
        # A ragged last strip goes first and ends on the row's end; the one before overwrites its head.
        for number in range(strips - 1, -1, -1):
            _transform_strip(work, number * stride, down[1])
            left = min(number * LANES, width - LANES)
            for part in range(min(2, count - first)):
                at, source = (first + part) * height * width + left, number * (stride - LANES) + left
                for row in range(height):
                    store(out, at + row * width, load(work, source + row * _ROW + part * LANES))


@compiled
def centre_planes(planes: np.ndarray, count: int, means: np.ndarray) -> None:
    """Take the mean off each of `count` planes in place, and put zero for nodata. Sizes are whole vectors.

    If there is one more plane, it receives the sum of their squares, and its mean is given too.
    """
    size, has_squares = planes.size // len(means), len(means) > count
    for index in range(count):
        sums = counts = energy = splat(0)
        for at in range(index * size, (index + 1) * size, LANES):
            value = load(planes, at)
            sums += where_greater(np.inf, abs(value), value, 0)
            counts += where_greater(np.inf, abs(value), 1, 0)
        means[index] = total(sums) / max(total(counts), 1)
        mean = load_one(means, index)
        for at in range(0, size, LANES):
            value = load(planes, index * size + at)
            value = where_greater(np.inf, abs(value), value - mean, 0)
            store(planes, index * size + at, value)
            if has_squares:
                squares = value * value + load(planes, count * size + at) if index else value * value
                store(planes, count * size + at, squares)
                energy += squares
        if has_squares:
            means[count] = total(energy) / size
