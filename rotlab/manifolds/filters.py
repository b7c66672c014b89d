"""The formulas of the built-in filters, at any value of their parameters.

Each takes the filters' width and one array per parameter, and returns a (member, dy, dx) stack in which
every filter has zero mean and unit norm.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft


def step_edge(size: int, *, angle: np.ndarray, offset: np.ndarray, taper: float = np.inf) -> np.ndarray:
    """Straight steps. A pixel holds the exact share of its area that lies on the bright side."""
    radians = np.deg2rad(angle)[:, None, None]
    distance = _along_normal(size, angle) - offset[:, None, None]
    wide = np.maximum(np.abs(np.cos(radians)), np.abs(np.sin(radians)))
    narrow = np.maximum(np.minimum(np.abs(np.cos(radians)), np.abs(np.sin(radians))), 1e-12)
    # Seen along the normal a pixel is a trapezium: the share grows linearly, except in the two corners.
    depth = np.maximum((wide + narrow) / 2 - np.abs(distance), 0)
    smaller_share = np.where(depth < narrow, depth**2 / (2 * narrow), depth - narrow / 2) / wide
    window = np.exp(-0.5 * (_radius(size) / taper) ** 2)
    if np.isfinite(taper):
        window = window * _disc(size)
    return _standardised(np.sign(distance) * (0.5 - smaller_share), window)


def gabor(size: int, *, angle: np.ndarray, wavelength: np.ndarray, part: str, bandwidth: float) -> np.ndarray:
    """Plane waves under a round Gaussian whose spectrum is `bandwidth` octaves wide at half height."""
    wavelength = wavelength[:, None, None]
    sigma = wavelength / np.pi * np.sqrt(np.log(2) / 2) / np.tanh(bandwidth * np.log(2) / 2)
    phase = 2 * np.pi * _along_normal(size, angle) / wavelength
    wave = np.cos(phase) if part == "even" else np.sin(phase)
    return _standardised(wave, np.exp(-0.5 * (_radius(size) / sigma) ** 2) * _disc(size))


def log_gabor(
    size: int, *, angle: np.ndarray, wavelength: np.ndarray, part: str, bandwidth: float, spread: float
) -> np.ndarray:
    """Filters whose spectrum is Gaussian in log frequency and in direction, with widths at half height."""
    # An odd grid has no unpaired Nyquist frequency, and a wide one keeps the tails from wrapping round.
    frequencies = fft.fftfreq(4 * size + 1)
    frequency = frequencies[None, :] - 1j * frequencies[:, None]
    frequency[0, 0] = 1e-12
    filters = np.empty((len(angle), size, size))
    for index, (direction, length) in enumerate(zip(np.deg2rad(angle), wavelength, strict=True)):
        octaves = np.log2(np.abs(frequency) * length)
        turn = np.angle(frequency * np.exp(-1j * direction), deg=True)
        spectrum = 0.5 ** ((2 * octaves / bandwidth) ** 2 + (2 * turn / spread) ** 2)
        both_parts = np.roll(fft.ifft2(spectrum), size // 2, axis=(0, 1))[:size, :size]
        filters[index] = both_parts.real if part == "even" else both_parts.imag
    return _standardised(filters, _disc(size))


FORMULAS: dict[str, Callable[..., np.ndarray]] = {
    "step_edges": step_edge,
    "gabor": gabor,
    "log_gabor": log_gabor,
}


def centred_axis(size: int) -> np.ndarray:
    """Pixel positions measured from the middle of `size` pixels."""
    return np.arange(size) - (size - 1) / 2


def _along_normal(size: int, angle: np.ndarray) -> np.ndarray:
    radians = np.deg2rad(angle)[:, None, None]
    return np.cos(radians) * centred_axis(size) - np.sin(radians) * centred_axis(size)[:, None]


def _radius(size: int) -> np.ndarray:
    return np.hypot(centred_axis(size), centred_axis(size)[:, None])


def _disc(size: int) -> np.ndarray:
    """One support for every angle, with a rim one pixel soft."""
    return np.clip((size + 1) / 2 - _radius(size), 0, 1)


def _standardised(patterns: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The mean is removed under the window, so that the support stays the window's."""
    mean = (patterns * window).sum((-2, -1), keepdims=True) / window.sum((-2, -1), keepdims=True)
    filters = (patterns - mean) * window
    norms = np.linalg.norm(filters, axis=(-2, -1), keepdims=True)
    if norms.min() < 1e-9:
        raise ValueError(
            f"Filter {norms.argmin()} is flat on {patterns.shape[-1]} pixels. "
            "Give a larger size, or a smaller offset or another wavelength."
        )
    return filters / norms
