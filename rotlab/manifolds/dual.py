"""The dual frame, applied by conjugate gradients: equations 5 and 7 of Cai, Li and Zheng.

With T the filters that were applied, r their responses and M the projection on block means, the image
solves (T'T + n M) I = T'r + n M I0, where n is the filters' width.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, cg

from ..kernels.blocks import block_means
from ..kernels.correlation import Correlator, SingleCorrelator
from .decomposition import BLOCK

ITERATIONS = 120
# Pushed to the rounding of float32, the iteration would diverge on the pixels that nodata leaves free.
# So each round stops well short of it, and the next corrects what is left.
TOLERANCE = 2e-5
EXACT_ROUNDS = 3
# A frequency with less of the greatest gain than this is lost in the rounding of float32 responses.
LEAST_GAIN = 1e-7


class AnalysisOperator:
    """(kernel, dy, dx) kernels at every pixel of an image that is reflected at its border."""

    def __init__(self, kernels: np.ndarray) -> None:
        self.kernels = kernels
        self.margins = [(size // 2, (size - 1) // 2) for size in kernels.shape[1:]]
        self._forward = Correlator(kernels[:, None])
        self._backward = SingleCorrelator(kernels[None, :, ::-1, ::-1])

    def analyse(self, image: np.ndarray) -> np.ndarray:
        """(kernel, y, x) responses."""
        return self._forward(np.pad(image, self.margins, "symmetric")[None])

    def synthesise(self, responses: np.ndarray) -> np.ndarray:
        """The adjoint of `analyse`."""
        full = [(0, 0), *((size - 1, size - 1) for size in self.kernels.shape[1:])]
        image = self._backward(np.pad(responses, full))[0]
        for size, (before, after) in zip(responses.shape[1:], self.margins, strict=True):
            sources = np.pad(np.arange(size), (before, after), "symmetric")
            outside = np.r_[:before, before + size : len(image)]
            np.add.at(image, before + sources[outside], image[outside])
            image = image[before : before + size].T
        return image

    def power(self, moments: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The gain of T'T at each cosine frequency, for atoms whose weights have these second moments."""
        strengths, mixtures = np.linalg.eigh(moments)
        kernels = np.tensordot((mixtures * np.sqrt(strengths.clip(0))).T, self.kernels, 1)
        down, across = (
            np.exp(1j * np.pi / size * np.outer(np.arange(size), np.arange(length)))
            for size, length in zip(shape, kernels.shape[1:], strict=True)
        )
        gain = np.zeros(shape)
        for kernel, waves in product(kernels, (across, across.conj())):
            gain += np.abs(down @ kernel @ waves.T) ** 2 / 2
        return gain


class Measurements:
    """What is known of an image through one operator.

    With (kernel, y, x) `atoms`, `values` is the response to each pixel's own mixture of the kernels. Without,
    it is the response to every kernel. NaN marks an unknown value.
    """

    def __init__(
        self, operator: AnalysisOperator, values: np.ndarray, atoms: np.ndarray | None = None
    ) -> None:
        self.operator = operator
        self.known = np.isfinite(values).reshape(-1, *values.shape[-2:]).all(axis=0)
        self.values = np.where(self.known, values, 0).astype(np.float32)
        self.atoms = None if atoms is None else np.ascontiguousarray(atoms * self.known, np.float32)

    def of(self, image: np.ndarray) -> np.ndarray:
        """The values that an image would give."""
        responses = self.operator.analyse(image)
        return (
            responses * self.known if self.atoms is None else np.einsum("kyx,kyx->yx", self.atoms, responses)
        )

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The adjoint of `of`."""
        return self.operator.synthesise(values if self.atoms is None else self.atoms * values)

    def power(self) -> np.ndarray:
        """The average gain of `spread` after `of` at each cosine frequency."""
        if self.atoms is None:
            return self.operator.power(np.eye(len(self.values)), self.known.shape)
        atoms = self.atoms.reshape(len(self.atoms), -1)
        return self.operator.power(atoms @ atoms.T / max(float(self.known.sum()), 1), self.known.shape)


def solve(measured: Sequence[Measurements], means: np.ndarray) -> np.ndarray:
    """The (y, x) image that best explains the measurements and the block `means`."""
    is_complete = all(one.atoms is None for one in measured)
    shape = measured[0].known.shape
    width = max(max(one.operator.kernels.shape[1:]) for one in measured)
    has_mean = np.isfinite(means)

    def enlarged(blocks: np.ndarray) -> np.ndarray:
        return np.where(has_mean, blocks, 0).repeat(BLOCK, 0).repeat(BLOCK, 1)[: shape[0], : shape[1]]

    def normal(flat: np.ndarray) -> np.ndarray:
        image = flat.reshape(shape)
        through_means = width * enlarged(block_means(image, BLOCK))
        return (through_means + sum(one.spread(one.of(image)) for one in measured)).ravel()

    through_means = np.outer(*(np.sinc(np.arange(size) / size * BLOCK / 2) ** 2 for size in shape))
    gain = sum(one.power() for one in measured) + width * through_means
    if not is_complete:
        # One atom a pixel barely fixes the image, so the iteration's path matters. Inverting all of the gain
        # would fill the gaps with noise; this tempers it and favours low frequencies, as photographs do.
        frequency = np.hypot(*np.ix_(*(np.arange(size) / size for size in shape)))
        gain = (gain + 0.1 * gain.max()) * (0.1 + frequency)
    elif gain.min() < LEAST_GAIN * gain.max():
        raise ValueError(
            f"The kernels pass only {np.sqrt(gain.min() / gain.max()):.0e} of some frequencies, so their "
            "responses do not fix the image. Fit with a higher dimension and order, add a manifold, "
            "or use exact=False."
        )
    gain = gain.astype(np.float32)

    def precondition(flat: np.ndarray) -> np.ndarray:
        return fft.idctn(fft.dctn(flat.reshape(shape).astype(np.float32)) / gain).ravel()

    system, inverse = (LinearOperator((gain.size,) * 2, f, dtype=float) for f in (normal, precondition))
    image = _first_guess(means, shape)
    for _ in range(EXACT_ROUNDS if is_complete else 1):
        unexplained = width * enlarged(means - block_means(image, BLOCK))
        unexplained += sum(one.spread(one.values - one.of(image)) for one in measured)
        image += cg(system, unexplained.ravel(), rtol=TOLERANCE, maxiter=ITERATIONS, M=inverse)[0].reshape(
            shape
        )
    return image


def _first_guess(means: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A smooth image near the block means. A block without one takes that of the nearest."""
    lacking = ~np.isfinite(means)
    if lacking.all():
        return np.zeros(shape)
    nearest = ndimage.distance_transform_edt(lacking, return_distances=False, return_indices=True)
    return ndimage.zoom(means[*nearest], BLOCK, mode="reflect", grid_mode=True)[: shape[0], : shape[1]]
