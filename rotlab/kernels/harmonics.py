"""A stack of uniformly turned pictures as a few kernels times weights (Uenohara and Kanade).

Such a stack's inner-product matrix is circulant, so its eigenvectors are sinusoids in angle
(equations 9 to 15) and its optimal basis is a Fourier transform along the stack.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft


class Harmonics(NamedTuple):
    """Kernels of a turned stack, strongest first, with each cosine just before its sine."""

    kernels: np.ndarray  # (kernel, ...), each of unit norm
    frequencies: np.ndarray  # cycles per turn
    is_sine: np.ndarray
    amplitudes: np.ndarray  # of each kernel's weight
    errors: np.ndarray  # relative L2 error of the stack when the kernels up to this one are kept
    eigenvalues: np.ndarray  # of the inner-product matrix, for every frequency from 0 (equation 12)

    def weights(self, angles: np.typing.ArrayLike) -> np.ndarray:
        """(angle, kernel) weights at any angles, in degrees."""
        phases = np.multiply.outer(np.radians(angles), self.frequencies) - self.is_sine * (np.pi / 2)
        return (self.amplitudes * np.cos(phases)).astype(np.float32)


def harmonics(stack: np.ndarray, *, count: int | None = None, energy: float = 1.0) -> Harmonics:
    """The `count` strongest kernels of an (angle, ...) stack over a full turn.

    Without a count, the fewest whole pairs that hold the share `energy`; 1 keeps every kernel.
    """
    n_angles = len(stack)
    # The transform's real and imaginary parts are equation 13's cosine sums and their sine twins.
    spectrum = scipy.fft.rfft(stack.reshape(n_angles, -1), axis=0)
    parts = spectrum.view(spectrum.real.dtype).reshape(len(spectrum), -1, 2)
    power = np.vecdot(spectrum, spectrum).real.astype(float)
    is_pair = (2 * np.arange(len(spectrum))) % n_angles != 0
    strongest = np.argsort(-power, kind="stable")
    frequencies = np.repeat(strongest, 1 + is_pair[strongest])
    is_sine = np.append(False, frequencies[1:] == frequencies[:-1])
    # Summed from the weak end, so that a small remainder is not lost to rounding.
    remainder = np.append(np.cumsum(power[frequencies][::-1])[::-1], 0)
    whole = max(remainder[0], np.finfo(float).tiny)
    if count is None:
        enough = (remainder[1:] <= (1 - energy) * whole) & ~np.append(is_sine[1:], False)
        count = int(np.argmax(enough)) + 1 if energy < 1 else n_angles
    frequencies, is_sine = frequencies[:count], is_sine[:count]
    kernels = parts[frequencies, :, is_sine.astype(int)]
    squares = np.vecdot(kernels, kernels).astype(float)
    norms = np.sqrt(squares)
    kernels *= (np.where(is_sine, -1, 1) / np.where(norms > 0, norms, 1)).astype(kernels.dtype)[:, None]
    # A cosine without its sine leaves what the sine really holds, not half of the pair.
    lone = is_pair[frequencies] & ~is_sine
    left = remainder[1 : count + 1] + np.where(lone, 2 * (power[frequencies] / 2 - squares), 0)
    return Harmonics(
        kernels.reshape(count, *stack.shape[1:]),
        frequencies,
        is_sine,
        norms * (1 + is_pair[frequencies]) / n_angles,
        np.sqrt(np.maximum(left, 0) / whole),
        power / n_angles,
    )
