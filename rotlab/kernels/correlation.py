"""The correlation engine: many kernels over one block of pixels, a cache-sized tile at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import scipy.fft

from . import fourier
from .simd import LANES, aligned_empty

Shape = tuple[int, int]

# Beyond this the spectra of all kernels are not kept, but made again for each tile, a batch at a time.
_SPECTRA_BYTES = 128 << 20


@lru_cache(maxsize=1024)
def _transform_shape(kernel: Shape, output: Shape, planes: int) -> Shape:
    """The transform size that covers `output` with the least work, the kernels' own spectra included."""

    def sides(axis: int) -> list[tuple[int, int]]:
        least = (kernel[axis] + LANES - 2).bit_length()
        lengths = [1 << bits for bits in range(max(least, 4), max(least + 3, 9))]
        return [(n, math.ceil(output[axis] / _step(n, kernel[axis]))) for n in lengths]

    def cost(rows: int, cols: int, tiles: int) -> float:
        area = rows * cols
        cache_misses = 1 + 0.25 * max(math.log2(area) - 14, 0) + 0.3 * (area * planes > 1 << 21)
        return (tiles + 0.7) * (planes + 2) * area * cache_misses + 60_000 * tiles

    choices = [(rows, cols, down * across) for rows, down in sides(0) for cols, across in sides(1)]
    return min(choices, key=lambda choice: cost(*choice))[:2]


def _step(length: int, kernel: int) -> int:
    return length - kernel + 1


def _whole_strips(width: int) -> int:
    return -(-width // LANES) * LANES


class Correlator:
    """Correlates blocks with a fixed stack of (kernel, channel, dy, dx) kernels, summing over channels.

    Only windows that lie inside the block are returned. Work is in float32 after each tile's mean
    is taken off, so rounding is about 1e-7 of the tile's contrast. Nodata counts as that mean:
    `nodata.touched` tells which results it reached. Safe to share between threads.
    """

    def __init__(self, kernels: np.ndarray) -> None:
        self.kernels = np.asarray(kernels, np.float32)
        sums = self.kernels.sum(axis=(2, 3), dtype=np.float64)
        # A zero-mean kernel's rounding must not let the image's brightness back in.
        sums[abs(sums) < 1e-5 * abs(self.kernels).sum(axis=(2, 3))] = 0
        self._sums = sums if sums.any() else None
        self._spectra: dict[Shape, np.ndarray] = {}

    def __reduce__(self) -> tuple[type[Correlator], tuple[np.ndarray]]:
        return Correlator, (self.kernels,)

    @property
    def kernel_shape(self) -> Shape:
        return self.kernels.shape[2], self.kernels.shape[3]

    def output_shape(self, block: np.ndarray) -> Shape:
        return block.shape[-2] - self.kernel_shape[0] + 1, block.shape[-1] - self.kernel_shape[1] + 1

    def __call__(self, block: np.ndarray) -> np.ndarray:
        """(kernel, y, x) responses to a (channel, y, x) block."""
        out = np.empty((len(self.kernels), *self.output_shape(block)), np.float32)
        for rows, cols, responses in self.tiles(block):
            out[:, rows, cols] = responses
        return out

    def tiles(self, block: np.ndarray) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Rows and columns of the output, with their C-contiguous (kernel, y, x) responses."""
        for rows, cols, pixels, shape in self.pieces(block):
            planes, means = centred(pixels)
            responses = self.respond(self.spectrum(planes, shape), self.output_shape(pixels))
            if self._sums is not None:
                responses += (self._sums @ means).astype(np.float32)[:, None, None]
            yield rows, cols, responses

    def pieces(self, block: np.ndarray) -> Iterator[tuple[slice, slice, np.ndarray, Shape]]:
        """Rows and columns of the output, the pixels that they need, and the transform size to use."""
        (height, width), (dy, dx) = self.output_shape(block), self.kernel_shape
        shape = _transform_shape((dy, dx), (height, width), len(self.kernels))
        down, across = _step(shape[0], dy), _step(shape[1], dx)
        for top in range(0, height, down):
            for left in range(0, width, across):
                rows, cols = slice(top, min(top + down, height)), slice(left, min(left + across, width))
                yield rows, cols, block[:, top : top + shape[0], left : left + shape[1]], shape

    @staticmethod
    def spectrum(planes: np.ndarray, shape: Shape) -> np.ndarray:
        """The spectra of `centred` planes, which several correlators may share."""
        return _transform(planes[:, None], shape)

    def respond(self, spectrum: np.ndarray, output: Shape, out: np.ndarray | None = None) -> np.ndarray:
        """(kernel, y, x) responses to a `spectrum`, written to the C-contiguous `out` if given."""
        shape = spectrum.shape[1] * LANES, spectrum.shape[2]
        if out is None:
            out = np.empty((len(self.kernels), *output), np.float32)
        wide = out if output[1] >= LANES else np.empty((len(out), output[0], LANES), np.float32)
        down, across = map(fourier.plan, shape)
        strip, work = aligned_empty(2 * LANES * max(shape)), aligned_empty(2 * shape[0] * shape[1])
        batch = 2 * max(_SPECTRA_BYTES // spectrum.nbytes, 1)
        for first in range(0, len(out), batch):
            spectra = self._spectra.get(shape)
            if spectra is None:
                spectra = self._kernel_spectra(self.kernels[first : first + batch], shape)
                if len(out) <= batch:
                    self._spectra = dict([*self._spectra.items(), (shape, spectra)][-3:])
            fourier.correlate_spectra(
                spectrum, spectra, down, across, strip, work, wide[first : first + batch]
            )
        if wide is not out:
            out[:] = wide[:, :, : output[1]]
        return out

    def respond_precisely(self, pixels: np.ndarray) -> np.ndarray:
        """Responses to finite pixels in float64, for tiles whose contrast float32 cannot span."""
        shape, (height, width) = pixels.shape[1:], self.output_shape(pixels)
        spectrum = scipy.fft.rfft2(pixels.astype(np.float64))
        out = np.empty((len(self.kernels), height, width))
        for response, kernel in zip(out, self.kernels, strict=True):
            product = (spectrum * scipy.fft.rfft2(kernel.astype(np.float64), shape).conj()).sum(axis=0)
            response[:] = scipy.fft.irfft2(product, shape)[:height, :width]
        return out

    @staticmethod
    def _kernel_spectra(kernels: np.ndarray, shape: Shape) -> np.ndarray:
        count, channels, height, width = kernels.shape
        pairs = np.zeros(((count + 1) // 2, channels, 2, height, _whole_strips(width)), np.float32)
        for part in range(2):
            pairs[: (count + 1 - part) // 2, :, part, :, :width] = kernels[part::2] / (shape[0] * shape[1])
        return _transform(pairs.reshape(-1, *pairs.shape[2:]), shape)


def centred(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each (y, x) plane less its mean, with zero for nodata and as padding to whole strips; and the means."""
    channels, height, width = pixels.shape
    planes = np.empty((channels, height, _whole_strips(width)), np.float32)
    offsets = np.zeros(channels)
    if not np.can_cast(pixels.dtype, np.float32):
        finite = np.isfinite(pixels)
        offsets = pixels.sum(axis=(1, 2), where=finite, dtype=float) / np.maximum(finite.sum(axis=(1, 2)), 1)
        pixels = pixels - offsets[:, None, None]
    planes[:, :, :width], planes[:, :, width:] = pixels, np.nan
    means = np.empty(channels, np.float32)
    fourier.centre_planes(planes, means)
    return planes, offsets + means


def _transform(planes: np.ndarray, shape: Shape) -> np.ndarray:
    spectra = aligned_empty(len(planes), shape[0] // LANES, shape[1], 2 * LANES)
    strip = aligned_empty(2 * LANES * max(shape))
    fourier.transform(np.ascontiguousarray(planes), *map(fourier.plan, shape), strip, spectra)
    return spectra
