"""The linear filter that best tells an average object from the ground."""

from __future__ import annotations

import numpy as np
import scipy.linalg

from ...kernels.features import CHANNELS
from .field import Filter
from .layout import Layout

# The ridge is this share of the ground's whole variance, times the caller's factor.
_RIDGE = 1 / 300


def discriminant(
    layout: Layout,
    target: np.ndarray,
    ground: np.ndarray,
    shares: np.ndarray,
    channels: list[int],
    ridge: float,
) -> Filter:
    """Fisher's discriminant of a folded `target` descriptor against folded `ground` ones, on some channels.

    The target's response exceeds the mean of the ground's by 1. There are fewer samples than features,
    so the covariance is inverted through their inner products.
    """
    samples = ground.take(channels, axis=2).reshape(len(ground), -1)
    shares = (shares / shares.sum()).astype(np.float32)
    mean = shares @ samples
    samples -= mean
    samples *= np.sqrt(shares)[:, None]
    difference = target[:, channels].ravel() - mean
    products = samples @ samples.T
    products[np.diag_indices_from(products)] += ridge * _RIDGE * np.trace(products) + 1e-6
    factors = scipy.linalg.cho_factor(products.T, overwrite_a=True, check_finite=False)
    direction = (
        difference - scipy.linalg.cho_solve(factors, samples @ difference, check_finite=False) @ samples
    )
    weights = np.zeros((len(target), CHANNELS), np.float32)
    weights[:, channels] = direction.reshape(len(target), -1) / max(direction @ difference, 1e-12)
    return Filter(layout.points, layout.unfolded(weights))
