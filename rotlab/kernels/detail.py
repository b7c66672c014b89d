"""Local means and local contrast, which make a comparison blind to uneven light."""

import numpy as np

from .compiling import compiled
from .resampling import writable_float32
from .simd import LANES, load, splat, store


def tent(reach: int) -> np.ndarray:
    """Triangular taps that sum to 1 and reach so many pixels each way."""
    return ((reach + 1 - abs(np.arange(-reach, reach + 1))) / (reach + 1) ** 2).astype(np.float32)


@compiled
def _blur(planes: np.ndarray, taps: np.ndarray, line: np.ndarray, out: np.ndarray) -> None:
    bands, height, width = planes.shape
    reach, whole = len(taps) // 2, width // LANES * LANES
    for band in range(bands):
        for row in range(height):
            first, last = max(reach - row, 0), min(height + reach - row, len(taps))
            at = (band * height + row) * width
            for col in range(0, whole, LANES):
                value = splat(0)
                for tap in range(first, last):
                    value += load(planes, at + (tap - reach) * width + col) * taps[tap]
                store(line, reach + col, value)
            for col in range(whole, width):
                total = np.float32(0)
                for tap in range(first, last):
                    total += planes[band, row + tap - reach, col] * taps[tap]
                line[reach + col] = total
            for col in range(0, width, LANES):
                value = splat(0)
                for tap in range(len(taps)):
                    value += load(line, col + tap) * taps[tap]
                # A row's last vector spills into the next row, which is written after it.
                store(out, at + col, value)


def blur(planes: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Finite (..., y, x) planes filtered along both axes, with zeros beyond their border."""
    height, width = planes.shape[-2:]
    out, line = np.empty(planes.size + LANES, np.float32), np.zeros(width + len(taps) + LANES, np.float32)
    _blur(writable_float32(planes).reshape(-1, height, width), taps, line, out)
    return out[:-LANES].reshape(planes.shape)


def local_mean(planes: np.ndarray, weights: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """The mean round each pixel under (y, x) weights, and 0 where there are none."""
    return blur(planes * weights, taps) / (blur(weights, taps) + np.float32(1e-12))


def known_pixels(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(band, y, x) planes less their means and 0 at nodata, and float32 weights that are 1 elsewhere."""
    known = np.isfinite(planes.sum(axis=0))
    if known.all():
        return planes - planes.mean(axis=(1, 2), keepdims=True), known.astype(np.float32)
    planes = np.where(known, planes, 0)
    means = planes.sum(axis=(1, 2), keepdims=True) / max(int(known.sum()), 1)
    return (planes - means) * known, known.astype(np.float32)


def evened(planes: np.ndarray, weights: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Detail over local contrast, so that no bright edge nearby can outvote a faint object."""
    detail = planes - local_mean(planes, weights, taps)
    energy = local_mean(np.square(detail).sum(axis=0), weights, taps)
    return detail * (weights > 0) / np.sqrt(energy + (0.1 * energy.mean() + np.float32(1e-30)))
