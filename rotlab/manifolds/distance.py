"""The distance between two manifolds: Figure 3 of Cai, Li and Zheng."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import linalg
from scipy.spatial.distance import cdist

from .fitting import check_manifold, weights_at
from .parameters import ParameterGrid


class Approach(NamedTuple):
    """Two manifolds in one orthonormal frame, and where they come closest."""

    members: list[np.ndarray]  # (member, direction), for each manifold
    closest: np.ndarray  # (2, direction)
    kernels: np.ndarray  # (direction, ..., dy, dx)

    @property
    def distance(self) -> float:
        return float(np.linalg.norm(self.closest[1] - self.closest[0]))


def manifold_distance(a: xr.Dataset, b: xr.Dataset) -> float:
    """The least L2 distance between the filters of two fitted manifolds.

    The search runs between the members too, wherever a bank's parameters form a grid.

    Parameters
    ----------
    a, b : Dataset
        Results of `fit_manifold`. Filters of different sizes are compared centre on centre.

    Returns
    -------
    float
        Unit-norm filters are 1.41 apart when they are uncorrelated.

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    Figure 3.

    Examples
    --------
    >>> even, odd = (rotlab.fit_manifold(rotlab.banks.gabor(part=part)) for part in ("even", "odd"))
    >>> round(rotlab.manifold_distance(even, odd), 1)
    1.4
    """
    return closest_approach(a, b).distance


def closest_approach(a: xr.Dataset, b: xr.Dataset) -> Approach:
    """Start from the closest few pairs of members, and close in between them."""
    for manifold in (a, b):
        check_manifold(manifold)
    kernels = _on_one_support(a.kernel.values, b.kernel.values)
    frame = linalg.orth(np.concatenate(kernels).reshape(-1, kernels[0][0].size).T)
    frames = [own.reshape(len(own), -1) @ frame for own in kernels]
    members = [a.weight.values @ frames[0], b.weight.values @ frames[1]]
    distances = cdist(*members)
    grids = ParameterGrid.of(a), ParameterGrid.of(b)
    pairs = []
    for start in np.argsort(distances.min(axis=1))[:4]:
        searches = [
            _Zoom(manifold, grid, member)
            for manifold, grid, member in zip((a, b), grids, (start, distances[start].argmin()), strict=True)
        ]
        for _ in range(20):
            points = [search.weights() @ own for search, own in zip(searches, frames, strict=True)]
            near = cdist(*points)
            nodes = np.unravel_index(near.argmin(), near.shape)
            pairs.append(np.array([points[0][nodes[0]], points[1][nodes[1]]]))
            for search, node in zip(searches, nodes, strict=True):
                search.close_in(node)
    closest = min(pairs, key=lambda pair: float(np.linalg.norm(pair[1] - pair[0])))
    return Approach(members, closest, frame.T.reshape(-1, *kernels[0].shape[1:]))


class _Zoom:
    """A small grid of parameter values that closes in on a point of a manifold."""

    def __init__(self, manifold: xr.Dataset, grid: ParameterGrid, member: int) -> None:
        self.manifold, self.grid, self.member = manifold, grid, member
        self.centre = [float(manifold[name][member]) for name in grid.names]
        self.reach = np.array([np.diff(axis).max() for axis in grid.axes])

    def axes(self) -> list[np.ndarray]:
        steps = np.linspace(-1, 1, 7 if len(self.centre) < 4 else 3)
        return [
            centre + reach * steps if period else np.clip(centre + reach * steps, known[0], known[-1])
            for centre, reach, known, period in zip(
                self.centre, self.reach, self.grid.axes, self.grid.periods, strict=True
            )
        ]

    def weights(self) -> np.ndarray:
        if not self.grid.names:
            return self.manifold["weight"].values[[self.member]]
        return weights_at(self.manifold, self.grid, self.axes())

    def close_in(self, node: np.integer) -> None:
        self.centre = [values.flat[node] for values in np.meshgrid(*self.axes(), indexing="ij")]
        self.reach = 0.6 * self.reach


def _on_one_support(*stacks: np.ndarray) -> list[np.ndarray]:
    first, second = (stack.shape[1:] for stack in stacks)
    if first[:-2] != second[:-2] or np.any(np.subtract(first, second) % 2):
        raise ValueError(
            f"Filters of shapes {first} and {second} cannot be laid centre on centre. "
            "Give them the same bands, and sizes that differ by an even number."
        )
    margins = [(np.maximum(first, second) - stack.shape[1:]) // 2 for stack in stacks]
    return [
        np.pad(stack, [(0, 0), *zip(margin, margin, strict=True)])
        for stack, margin in zip(stacks, margins, strict=True)
    ]
