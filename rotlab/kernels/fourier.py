"""Fourier transforms of small tiles, eight columns at a time.

A library transform must be handed a finished product of spectra and returns a whole interleaved
tile. Here the product, both passes and the cropping happen on one strip of eight columns while it
is in the first-level cache, which is what makes a correlation cheap.

Spectra are held transposed and in strips: (row strip, column, real or imaginary, lane).
Every transform has a positive exponent, and sides are powers of two from 8 up.
"""

from functools import cache

import numpy as np

from .compiling import compiled, inlined
from .simd import LANES, Vector, load, load_columns, load_one, splat, store, total, where_greater

_ROW = 2 * LANES
Plan = tuple[np.ndarray, np.ndarray]


@cache
def plan(length: int) -> Plan:
    """The bit-reversed order of a transform's input, and its roots of unity."""
    bits = length.bit_length() - 1
    order = sum((np.arange(length) >> bit & 1) << (bits - 1 - bit) for bit in range(bits))
    roots = np.exp(2j * np.pi * np.arange(length) / length).astype(np.complex64)
    return np.asarray(order) * _ROW, roots.view(np.float32)


@inlined
def _turned(data: np.ndarray, at: int, roots: np.ndarray, power: int) -> tuple[Vector, Vector]:
    real, imaginary = load(data, at), load(data, at + LANES)
    cos, sin = load_one(roots, 2 * power), load_one(roots, 2 * power + 1)
    return real * cos - imaginary * sin, real * sin + imaginary * cos


@inlined
def _butterfly(data: np.ndarray, at: int, gap: int, b: Vector, c: Vector, d: Vector) -> None:
    real, imaginary = load(data, at), load(data, at + LANES)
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
            b = load(data, at + _ROW), load(data, at + _ROW + LANES)
            c = load(data, at + 2 * _ROW), load(data, at + 2 * _ROW + LANES)
            d = load(data, at + 3 * _ROW), load(data, at + 3 * _ROW + LANES)
            _butterfly(data, at, _ROW, b, c, d)
    else:
        quarter = 2
        for at in range(start, end, 2 * _ROW):
            for part in (at, at + LANES):
                first, second = load(data, part), load(data, part + _ROW)
                store(data, part, first + second)
                store(data, part + _ROW, first - second)
    while quarter < length:
        gap, step = quarter * _ROW, length // (4 * quarter)
        group = start
        while group < end:
            for offset in range(quarter):
                at, power = group + offset * _ROW, offset * step
                b = _turned(data, at + gap, roots, 2 * power)
                c = _turned(data, at + 2 * gap, roots, power)
                d = _turned(data, at + 3 * gap, roots, 3 * power)
                _butterfly(data, at, gap, b, c, d)
            group += 4 * gap
        quarter *= 4


@inlined
def _transpose_strip(strip: np.ndarray, number: int, out: np.ndarray, count: int, order: np.ndarray) -> None:
    """Spread strip `number` over the first `count` strips of `out`, ready for their own transform."""
    for half in range(0, LANES, 4):
        row = number * LANES + half
        first, second, third, fourth = order[row], order[row + 1], order[row + 2], order[row + 3]
        for block in range(count):
            for part in (0, LANES):
                columns = load_columns(strip, block * LANES * _ROW + part + half, _ROW)
                start = block * len(order) * _ROW + part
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
            _transpose_strip(strip, number, spectrum, rows // LANES, across[0])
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
    order, spare = across[0], strips * LANES - width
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
            _transpose_strip(strip, number, work, strips, down[0])
        for number in range(strips):
            _transform_strip(work, number * rows * _ROW, down[1])
        for part in range(min(2, count - first)):
            for row in range(height):
                at, source = ((first + part) * height + row) * width, row * _ROW + part * LANES
                # A ragged last strip goes first and ends on the row's end; the rest overwrite its head.
                store(out, at + width - LANES, load(work, source + (strips - 1) * rows * _ROW - spare))
                for number in range(width // LANES):
                    store(out, at + number * LANES, load(work, source + number * rows * _ROW))


@compiled
def centre_planes(planes: np.ndarray, means: np.ndarray) -> None:
    """Take each plane's mean off it in place, and put zero for nodata. Sizes are whole vectors."""
    size = planes.size // len(means)
    for index in range(len(means)):
        sums, counts = splat(0), splat(0)
        for at in range(index * size, (index + 1) * size, LANES):
            value = load(planes, at)
            sums += where_greater(np.inf, abs(value), value, 0)
            counts += where_greater(np.inf, abs(value), 1, 0)
        means[index] = total(sums) / max(total(counts), 1)
        mean = load_one(means, index)
        for at in range(index * size, (index + 1) * size, LANES):
            value = load(planes, at)
            store(planes, at, where_greater(np.inf, abs(value), value - mean, 0))
