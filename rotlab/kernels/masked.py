"""Zero-mean normalised correlation of kernels that each have a mask of their own.

Nothing is shared between the kernels, so no pixel outside a mask can reach its score.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .correlation import DOUBLE_NOISE, Correlator, centred, centred_precisely


class MaskedScore:
    """Scores of weighted, zero-mean (kernel, band, dy, dx) `kernels` under their (kernel, dy, dx) `masks`."""

    def __init__(self, kernels: np.ndarray, masks: np.ndarray) -> None:
        self._template, self._mask = Correlator(kernels), Correlator(masks[:, None])
        self._areas = masks.sum(axis=(1, 2), dtype=float, keepdims=True)

    def tiles(self, block: np.ndarray, tolerance: float) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Each tile's rows and columns of the output, with its (kernel, y, x) scores.

        Where a window holds less than `tolerance` of its tile's variance, float64 takes over.
        """
        for rows, cols, pixels, shape in self._template.pieces(block):
            output = self._template.output_shape(pixels)
            planes, means = centred(pixels, with_squares=True)
            spectra, typical = Correlator.spectrum(planes, shape), means[-1] * self._areas
            *sums, squares = (self._mask.respond(spectrum[None], output) for spectrum in spectra)
            variances = self._variances(sums, squares)
            if (variances.min(axis=(1, 2), keepdims=True) > tolerance * typical).all():
                scores = self._template.respond(spectra[:-1], output)
                scores /= np.sqrt(variances, out=variances)
            else:
                scores = self._precise_scores(pixels, DOUBLE_NOISE * typical)
            yield rows, cols, np.clip(scores, -1, 1, out=scores)

    def _variances(self, sums: list[np.ndarray], squares: np.ndarray) -> np.ndarray:
        for band in sums:
            squares -= band * band * (1 / self._areas).astype(band.dtype)
        return squares

    def _precise_scores(self, pixels: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """A window whose variance is only `noise` is flat, and scores 0."""
        planes = centred_precisely(pixels)
        *sums, squares = (self._mask.respond_precisely(plane[None]) for plane in planes)
        responses = self._template.respond_precisely(planes[:-1])
        # Rounding leaves the kernels a little mean, which would answer to each window's brightness.
        for rounding, band in zip(self._template.kernels.sum(axis=(2, 3), dtype=float).T, sums, strict=True):
            responses -= rounding[:, None, None] / self._areas * band
        variances = self._variances(sums, squares)
        return (responses / np.sqrt(np.where(variances > noise, variances, np.inf))).astype(np.float32)
