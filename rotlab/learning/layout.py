"""Where on an object its features are read."""

import math
from typing import NamedTuple

import numpy as np

from ..kernels.features import ORDERS
from ..kernels.resampling import turning

# Cells of surroundings, which tell a whole car from one end of a bus.
_MARGIN = 3.0
# Mirroring left to right takes a pair of order k to (-1)^k times its conjugate.
_MIRROR_SIGNS = (
    np.where(ORDERS[:, None] == 0, 1, (-1) ** ORDERS[:, None] * [1, -1]).astype(np.float32).ravel()
)


class Layout(NamedTuple):
    """(down, right, taper) points one cell apart, over an object and a margin of its surroundings.

    A symmetric layout lists its right half and then the same points mirrored. Folding a descriptor onto one
    half makes each object its own mirror image too, and halves the work of fitting.
    """

    points: np.ndarray
    is_symmetric: bool

    @classmethod
    def over(
        cls, sides: np.ndarray, is_round: bool, axis: float | None = None, margin: float = _MARGIN
    ) -> Layout:
        """For a mark of that many cells. With an `axis`, it is symmetric and turned by so many degrees."""
        half = sides / 2 + margin
        reach = math.ceil(math.hypot(*half))
        right_half = np.mgrid[-reach : reach + 1, 0.5:reach].reshape(2, -1).T
        offsets = np.stack([right_half, right_half * [1, -1]])
        # Boxes lose their corners, which seldom hold any of the object.
        distance = np.linalg.norm(offsets @ turning(axis or 0).T / half, 2 if is_round else 4, axis=-1)
        taper = np.clip((1 - distance) * half.min() / 2 + 0.25, 0, 1)
        if axis is not None:
            taper[:] = taper.mean(axis=0)
        points = np.dstack([offsets, taper])[:, taper.max(axis=0) > 0.1]
        return cls(points.reshape(-1, 3).astype(np.float32), axis is not None)

    def mirrored(self, descriptors: np.ndarray) -> np.ndarray:
        """(..., point, channel) descriptors, left for right."""
        return np.roll(descriptors, len(self.points) // 2, axis=-2) * _MIRROR_SIGNS

    def folded(self, descriptors: np.ndarray) -> np.ndarray:
        """What fitting sees of (pose, point, channel) descriptors."""
        if not self.is_symmetric:
            return descriptors
        half = len(self.points) // 2
        return descriptors[:, :half] + descriptors[:, half:] * _MIRROR_SIGNS

    def unfolded(self, weights: np.ndarray) -> np.ndarray:
        """Weights on folded descriptors as (point, channel) weights on whole ones."""
        return np.concatenate([weights, weights * _MIRROR_SIGNS]) if self.is_symmetric else weights
