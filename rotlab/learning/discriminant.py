"""The linear filter that best tells an average object from the background."""

from __future__ import annotations

import numpy as np
import scipy.linalg


def fisher_discriminant(
    target: np.ndarray, background: np.ndarray, weights: np.ndarray, ridge: float
) -> tuple[np.ndarray, float]:
    """Fisher's discriminant of a `target` against weighted (sample, feature) `background`.

    `weights @ features - zero` is 0 for the mean of the background and 1 for the target. The covariance is
    regularised by the share `ridge` of its trace. There are fewer samples than features, so it is inverted
    through the samples' inner products.
    """
    shares = (weights / weights.sum()).astype(np.float32)
    mean = shares @ background
    samples, difference = background - mean, (target - mean).astype(np.float32)
    samples *= np.sqrt(shares)[:, None]
    products = samples @ samples.T
    products[np.diag_indices_from(products)] += ridge * np.trace(products) + 1e-6
    factor = scipy.linalg.cho_factor(products.T, lower=True, overwrite_a=True, check_finite=False)
    direction = (
        difference - scipy.linalg.cho_solve(factor, samples @ difference, check_finite=False) @ samples
    )
    direction /= max(direction @ difference, 1e-12)
    return direction, float(direction @ mean)
