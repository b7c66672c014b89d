"""What is remembered about a stack of filters from one fit to the next."""

from dataclasses import dataclass, field

import numpy as np
from scipy import linalg

from .phases import without_phases
from .remembering import remembered
from .unfolding import unfold

# Singular values below this share of the largest are the rounding of float32 filters.
ROUNDING = 1e-7


@dataclass(frozen=True)
class Span:
    """A bank in an orthonormal frame whose kernels are each even or odd under a half turn."""

    kernels: np.ndarray  # (direction, pixel)
    is_even: np.ndarray  # (direction,)
    points: np.ndarray  # (member, direction)
    singular_values: np.ndarray
    _embeddings: dict[tuple[int, int], np.ndarray] = field(default_factory=dict)

    def embedding(self, n_neighbours: int, n_phases: int) -> np.ndarray:
        """The (filter, axis) unfolding, solved once for each neighbour count."""
        key = n_neighbours, n_phases
        if key not in self._embeddings:
            self._embeddings[key] = unfold(without_phases(self.points, n_phases), n_neighbours)
        return self._embeddings[key]


@remembered
def span_of(filters: np.ndarray) -> Span:
    """The span of a stack of filters, made once."""
    flat = filters.reshape(len(filters), -1)
    turned = filters[..., ::-1, ::-1].reshape(flat.shape)
    if not flat.any():
        raise ValueError("All the bank's filters are zero, so they span no manifold.")
    parts = [linalg.svd(flat + sign * turned, full_matrices=False)[1:] for sign in (1, -1)]
    largest = max(strengths[0] for strengths, _ in parts)
    even, odd = (kernels[strengths > ROUNDING * largest] for strengths, kernels in parts)
    kernels = np.concatenate([even, odd])
    points = flat @ kernels.T
    return Span(kernels, np.arange(len(kernels)) < len(even), points, linalg.svdvals(points))
