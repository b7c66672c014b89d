"""Fisher's discriminant: the linear filter that best tells the average object from the background."""

from typing import NamedTuple

import numpy as np
import scipy.linalg


class Discriminant(NamedTuple):
    """`weights @ features - zero` is the evidence: 0 for the mean of the background, and 1 for the objects'.

    A sample's own evidence flatters the filter that was fitted to it, so this also holds what undoes that
    for the first few objects (the examples) and the first few of the background (the negatives).
    """

    weights: np.ndarray
    mean: np.ndarray  # of the background
    own_weights: np.ndarray  # (example, feature): what each adds to `weights`
    own_shares: np.ndarray  # of each example in the average object
    leverages: np.ndarray  # of each negative in the covariance

    @classmethod
    def fit(
        cls,
        objects: np.ndarray,
        object_weights: np.ndarray,
        background: np.ndarray,
        background_weights: np.ndarray,
        *,
        ridge: float,
        examples: int = 0,
        negatives: int = 0,
    ) -> Discriminant:
        """From (sample, ...) features. The covariance is regularised by the share `ridge` of its trace."""
        objects, background = objects.reshape(len(objects), -1), background.reshape(len(background), -1)
        shares = (background_weights / background_weights.sum()).astype(np.float32)
        mean = shares @ background
        samples = background - mean
        samples *= np.sqrt(shares)[:, None]
        own_shares = (object_weights / object_weights.sum()).astype(np.float32)
        difference = own_shares @ objects - mean
        solved = _whitened(
            samples, np.vstack([difference, objects[:examples] - mean, samples[:negatives]]), ridge
        )
        direction, own, of_negatives = solved[0], solved[1 : 1 + examples], solved[1 + examples :]
        scale = 1 / max(direction @ difference, 1e-12)
        own_shares = own_shares[:examples]
        leverages = np.vecdot(of_negatives, samples[:negatives])
        return cls(direction * scale, mean, own * (scale * own_shares[:, None]), own_shares, leverages)

    @property
    def zero(self) -> float:
        return float(self.weights @ self.mean)

    def scaled_to(self, features: np.ndarray) -> Discriminant:
        """The same filter, with evidence 1 for these features."""
        level = np.float32(max(self.weights @ features - self.zero, 1e-6))
        return self._replace(weights=self.weights / level, own_weights=self.own_weights / level)

    def held_out_examples(self, features: np.ndarray) -> np.ndarray:
        """The evidence of (example, trial, feature) features under the filters that lack each example."""
        others = (self.weights - self.own_weights) / np.maximum(1 - self.own_shares[:, None], 1e-3)
        return np.vecdot(features - self.mean, others[:, None])

    def held_out_negatives(self, features: np.ndarray) -> np.ndarray:
        """The same for (negative, trial, feature) features, by the formula of Sherman and Morrison."""
        return (features - self.mean) @ self.weights / np.maximum(1 - self.leverages[:, None], 0.2)


def _whitened(samples: np.ndarray, vectors: np.ndarray, ridge: float) -> np.ndarray:
    """Vectors times the inverse of the samples' regularised covariance, by the smaller of its two forms."""
    is_wide = len(samples) < samples.shape[1]
    products = samples @ samples.T if is_wide else samples.T @ samples
    damping = ridge * np.trace(products) + 1e-6
    products[np.diag_indices_from(products)] += damping
    factor = scipy.linalg.cho_factor(products.T, lower=True, overwrite_a=True, check_finite=False)
    if not is_wide:
        return scipy.linalg.cho_solve(factor, vectors.T, check_finite=False).T
    return (
        vectors - scipy.linalg.cho_solve(factor, samples @ vectors.T, check_finite=False).T @ samples
    ) / damping
