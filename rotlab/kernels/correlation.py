"""The correlation engine: many kernels over one block of pixels, a cache-sized tile at a time."""

import math
import threading
import weakref
from collections import Counter, deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import numpy as np
lazy import scipy.fft

from . import fourier
from .simd import LANES, aligned_empty

type Shape = tuple[int, int]
type Cuts = list[tuple[int, int, int]]  # start and stop in the output, and the length of the transform

# Rounding in a window's variance, as a share of its tile's.
SINGLE_NOISE, DOUBLE_NOISE = 2e-6, 1e-13
# Beyond this the spectra of all kernels are not kept, but made again for each tile, a batch at a time.
_SPECTRA_BYTES = 128 << 20
# All correlators together keep this much of their spectra, those that were made last.
_KEPT_BYTES = 256 << 20
# The interpreter's work on a tile, as transformed pixels.
_TILE_COST = 200_000
_kept = threading.local()


class _SpectraBudget:
    """Makes the correlators forget their oldest spectra. Hundreds of templates would else keep gigabytes."""

    def __init__(self) -> None:
        self._lock, self._bytes = threading.Lock(), 0
        self._queue: deque[tuple[weakref.ref[Correlator], Shape, int]] = deque()

    def charge(self, owner: Correlator, shape: Shape, size: int) -> None:
        with self._lock:
            self._queue.append((weakref.ref(owner), shape, size))
            self._bytes += size
            while self._bytes > _KEPT_BYTES:
                reference, shape, size = self._queue.popleft()
                self._bytes -= size
                if (oldest := reference()) is not None:
                    oldest.spectra.pop(shape, None)


_budget = _SpectraBudget()


def _cuts(length: int, kernel: int, output: int, unit: int) -> Cuts:
    """Cover `output` by transforms of `length`, in whole units, and the rest by the shortest that fits."""
    whole, step, cuts, start = length - kernel + 1, (length - kernel + 1) // unit * unit, [], 0
    while output - start > whole:
        cuts.append((start, start + step, length))
        start += step
    return [*cuts, (start, output, max(1 << (output - start + kernel - 2).bit_length(), 16))]


@lru_cache(maxsize=1024)
def _cheapest_cuts(kernel: Shape, output: Shape, planes: int) -> tuple[Cuts, Cuts]:
    """The cuts down and across that cover `output` with the least work, the kernels' spectra included."""

    def choices(axis: int, unit: int) -> list[Cuts]:
        least = (kernel[axis] + LANES - 2).bit_length()
        lengths = [1 << bits for bits in range(least, max(least + 3, 9))]
        return [_cuts(length, kernel[axis], output[axis], unit) for length in lengths]

    def cost(choice: tuple[Cuts, Cuts]) -> float:
        down, across = (Counter(cut[2] for cut in cuts) for cuts in choice)
        work = 0.0
        for (rows, high), (cols, wide) in product(down.items(), across.items()):
            cache_misses = 1 + 0.4 * min(max(math.log2(rows * cols * max(cols / rows, 1)) - 15, 0), 4)
            work += (high * wide + 0.5) * (planes + 2) * rows * cols * cache_misses + _TILE_COST * high * wide
        return work

    return min(product(choices(0, 1), choices(1, LANES)), key=cost)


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
        self.spectra: dict[Shape, np.ndarray] = {}

    def __reduce__(self) -> tuple[type[Correlator], tuple[np.ndarray]]:
        return type(self), (self.kernels,)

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
        dy, dx = self.kernel_shape
        cuts = _cheapest_cuts((dy, dx), self.output_shape(block), len(self.kernels))
        for (top, bottom, rows), (left, right, cols) in product(*cuts):
            pixels = block[:, top : bottom + dy - 1, left : right + dx - 1]
            yield slice(top, bottom), slice(left, right), pixels, (rows, cols)

    @staticmethod
    def spectrum(planes: np.ndarray, shape: Shape) -> np.ndarray:
        """The spectra of `centred` planes, which several correlators may share."""
        return _transform(planes[:, None], shape)

    def respond(self, spectrum: np.ndarray, output: Shape, out: np.ndarray | None = None) -> np.ndarray:
        """(kernel, y, x) responses to a `spectrum`, written to the C-contiguous `out` if given."""
        shape = spectrum.shape[1] * LANES, spectrum.shape[2]
        if out is None:
            out = aligned_empty(len(self.kernels), *output)
        wide = out if output[1] >= LANES else np.empty((len(out), output[0], LANES), np.float32)
        down, across = map(fourier.plan, shape)
        strip, work = _workspace(shape)
        batch = 2 * max(_SPECTRA_BYTES // spectrum.nbytes, 1)
        for first in range(0, len(out), batch):
            spectra = self.spectra.get(shape)
            if spectra is None:
                spectra = self._kernel_spectra(self.kernels[first : first + batch], shape)
                if len(out) <= batch:
                    self.spectra[shape] = spectra
                    _budget.charge(self, shape, spectra.nbytes)
            fourier.correlate_spectra(
                spectrum, spectra, down, across, strip, work, wide[first : first + batch]
            )
        if wide is not out:
            out[:] = wide[:, :, : output[1]]
        return out

    def respond_precisely(self, pixels: np.ndarray) -> np.ndarray:
        """Responses to finite pixels in float64, for tiles whose contrast float32 cannot span."""
        shape = [scipy.fft.next_fast_len(side, real=True) for side in pixels.shape[1:]]
        spectrum, (height, width) = (
            scipy.fft.rfft2(pixels.astype(np.float64), shape),
            self.output_shape(pixels),
        )
        out = np.empty((len(self.kernels), height, width))
        for response, kernel in zip(out, self.kernels, strict=True):
            both = (spectrum * scipy.fft.rfft2(kernel.astype(np.float64), shape).conj()).sum(axis=0)
            response[:] = scipy.fft.irfft2(both, shape)[:height, :width]
        return out

    @staticmethod
    def _kernel_spectra(kernels: np.ndarray, shape: Shape) -> np.ndarray:
        count, channels, height, width = kernels.shape
        pairs = np.zeros(((count + 1) // 2, channels, 2, height, _whole_strips(width)), np.float32)
        for part in range(2):
            pairs[: (count + 1 - part) // 2, :, part, :, :width] = kernels[part::2] / (shape[0] * shape[1])
        return _transform(pairs.reshape(-1, *pairs.shape[2:]), shape)


class SingleCorrelator(Correlator):
    """For one kernel of many channels. Those travel in pairs, as the kernels of a stack do."""

    @staticmethod
    def spectrum(planes: np.ndarray, shape: Shape) -> np.ndarray:
        if len(planes) % 2:
            planes = np.concatenate([planes, np.zeros_like(planes[:1])])
        return _transform(planes.reshape(-1, 2, *planes.shape[1:]), shape)

    @staticmethod
    def _kernel_spectra(kernels: np.ndarray, shape: Shape) -> np.ndarray:
        # The real part of the complex correlation is the sum over both channels of a pair.
        [kernel] = np.pad(kernels, ((0, 0), (0, kernels.shape[1] % 2), (0, 0), (0, 0)))
        return Correlator._kernel_spectra(np.stack([kernel[0::2], kernel[1::2]]), shape)


def centred(pixels: np.ndarray, *, with_squares: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Each (y, x) plane less its mean, and those means. `with_squares` adds a plane of their summed squares.

    Nodata is zero, and so is the padding to whole strips.
    """
    channels, height, width = pixels.shape
    count = channels + with_squares
    planes, offsets = aligned_empty(count, height, _whole_strips(width)), np.zeros(count)
    if not np.can_cast(pixels.dtype, np.float32):
        finite = np.isfinite(pixels)
        counts = np.maximum(finite.sum(axis=(1, 2)), 1)
        offsets[:channels] = pixels.sum(axis=(1, 2), where=finite, dtype=float) / counts
        pixels = pixels - offsets[:channels, None, None]
    planes[:channels, :, :width], planes[:channels, :, width:] = pixels, np.nan
    means = np.empty(count, np.float32)
    fourier.centre_planes(planes, channels, means)
    return planes, offsets + means


def centred_precisely(pixels: np.ndarray) -> np.ndarray:
    """The planes that `centred` gives with squares, in float64 and without padding."""
    finite = np.isfinite(pixels)
    means = pixels.sum(axis=(1, 2), where=finite, dtype=float) / np.maximum(finite.sum(axis=(1, 2)), 1)
    planes = np.where(finite, pixels - means[:, None, None], 0)
    return np.concatenate([planes, (planes**2).sum(axis=0, keepdims=True)])


def _workspace(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Room for a strip and a tile. Each thread keeps its last, unless that is large."""
    last, room = getattr(_kept, "workspace", (None, None))
    if last != shape or room is None:
        room = aligned_empty(2 * LANES * max(shape)), aligned_empty(2 * (shape[0] + 1) * shape[1])
        if shape[0] * shape[1] <= 512**2:
            _kept.workspace = shape, room
    return room


def _transform(planes: np.ndarray, shape: Shape) -> np.ndarray:
    spectra = aligned_empty(len(planes), shape[0] // LANES, shape[1], 2 * LANES)
    strip = _workspace(shape)[0]
    fourier.transform(np.ascontiguousarray(planes), *map(fourier.plan, shape), strip, spectra)
    return spectra
