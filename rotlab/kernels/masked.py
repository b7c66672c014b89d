"""Zero-mean normalised correlation of kernels that each have a mask of their own.

Nothing is shared between the kernels, so no pixel outside a mask can reach its score.
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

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
            variances, least = (
                _variances(sums, squares, self._areas),
                (tolerance * typical).astype(np.float32),
            )
            scores, is_faint = self._template.respond(spectra[:-1], output), variances <= least
            scores /= np.sqrt(np.maximum(variances, least + np.float32(1e-37), out=variances), out=variances)
            if is_faint.any():
                self._mend(pixels, scores, is_faint, DOUBLE_NOISE * typical)
            yield rows, cols, np.clip(scores, -1, 1, out=scores)

    def _mend(self, pixels: np.ndarray, scores: np.ndarray, is_faint: np.ndarray, noise: np.ndarray) -> None:
        """Redo each cluster of faint windows in float64. One whose variance is only `noise` scores 0."""
        height, width = self._mask.kernel_shape
        # Clusters whose pixels would mostly overlap are joined.
        clusters = ndimage.label(
            ndimage.maximum_filter(is_faint.any(axis=0), (height // 2 + 1, width // 2 + 1))
        )[0]
        for rows, cols in ndimage.find_objects(clusters):
            own = is_faint[:, rows, cols].any(axis=(1, 2))
            under = pixels[:, rows.start : rows.stop + height - 1, cols.start : cols.stop + width - 1]
            planes, areas = centred_precisely(under), self._areas[own]
            template, mask = (Correlator(family.kernels[own]) for family in (self._template, self._mask))
            *sums, squares = (mask.respond_precisely(plane[None]) for plane in planes)
            responses = template.respond_precisely(planes[:-1])
            # Rounding leaves the kernels a little mean, which would answer to each window's brightness.
            for rounding, band in zip(template.kernels.sum(axis=(2, 3), dtype=float).T, sums, strict=True):
                responses -= rounding[:, None, None] / areas * band
            variances = _variances(sums, squares, areas)
            is_flat = variances <= np.maximum(noise[own], DOUBLE_NOISE * planes[-1].mean() * areas)
            scores[own, rows, cols] = responses / np.sqrt(np.where(is_flat, np.inf, variances))


def _variances(sums: list[np.ndarray], squares: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """In place of the `squares`."""
    for band in sums:
        squares -= band * band * (1 / areas).astype(band.dtype)
    return squares
