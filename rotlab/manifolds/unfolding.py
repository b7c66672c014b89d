"""Maximum variance unfolding (Weinberger and Saul): spread points out, keeping neighbours' distances."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import pdist, squareform

from .semidefinite import ACCEPTABLE, widest_gram

MAX_LANDMARKS = 512
MAX_LINKS = 5000
# Distances this close count as equal, so that rounding does not break a bank's symmetries.
TIE = 1 + 1e-4
# Added to squared lengths, relative to their mean. It gives flat neighbourhoods a strictly feasible solution.
# A very finely sampled bank needs the larger ones.
PLAYS = (1e-6, 1e-4, 1e-2)
# Axes with less than this share of the first one's variance are the solver's residue.
NULL_VARIANCE = 1e-5


def unfold(points: np.ndarray, n_neighbours: int) -> np.ndarray:
    """The (point, axis) coordinates of the unfolded (point, feature) array, widest axis first.

    Equal points share one place. Of more than `MAX_LANDMARKS` points, that many are unfolded and the others
    are interpolated between them.
    """
    distances = squareform(pdist(points))
    landmarks = _spread_out(distances)
    if len(landmarks) < 2:
        raise ValueError("All the bank's filters are the same, so they span no manifold.")
    between_landmarks = distances[np.ix_(landmarks, landmarks)]
    pairs = neighbour_pairs(between_landmarks, n_neighbours)
    if pairs.shape[1] > MAX_LINKS:
        raise ValueError(
            f"n_neighbours={n_neighbours} links {pairs.shape[1]} pairs of filters, past the limit of "
            f"{MAX_LINKS}. Use fewer neighbours, or fewer filters if many are equally far apart."
        )
    variances, axes = linalg.eigh(_solve(len(landmarks), pairs, between_landmarks[*pairs] ** 2))
    kept = np.flatnonzero(variances > NULL_VARIANCE * variances[-1])[::-1]
    embedding = axes[:, kept] * np.sqrt(variances[kept])
    if len(landmarks) == len(points):
        return embedding
    # Distance is a radial basis function whose matrix is invertible for any distinct points.
    return distances[:, landmarks] @ linalg.solve(between_landmarks, embedding, assume_a="sym")


def neighbour_pairs(distances: np.ndarray, n_neighbours: int) -> np.ndarray:
    """The (2, link) indices of a connected graph that joins each point to its nearest ones."""
    reach = np.sort(distances, axis=1)[:, min(n_neighbours, len(distances) - 1), None]
    linked = distances <= reach * TIE
    while True:
        n_pieces, piece = connected_components(linked, directed=False)
        if n_pieces == 1:
            return np.array(np.nonzero(np.triu(linked | linked.T, 1)))
        for index in range(n_pieces):
            inside = piece == index
            gaps = np.where(inside, np.inf, distances[inside].min(axis=0))
            for nearest in np.unique(piece[gaps <= gaps.min() * TIE]):
                # A single link would be a hinge, and swinging on it would take all the variance.
                block = np.ix_(inside, piece == nearest)
                across = distances[block]
                shortest = np.minimum(across.min(axis=0), across.min(axis=1, keepdims=True))
                linked[block] |= across <= shortest * TIE


def distances_along(points: np.ndarray, start: int, n_neighbours: int) -> np.ndarray:
    """How far each point is from one of them along the manifold: the shortest way over the links."""
    distances = squareform(pdist(points))
    pairs = neighbour_pairs(distances, n_neighbours).astype(np.int32)
    links = sparse.csr_array((distances[*pairs], tuple(pairs)), distances.shape)
    return dijkstra(links, directed=False, indices=start)


def _solve(n_points: int, pairs: np.ndarray, squared_lengths: np.ndarray) -> np.ndarray:
    for play in PLAYS:
        gram, fault = widest_gram(n_points, pairs, squared_lengths + play * squared_lengths.mean())
        if fault < ACCEPTABLE:
            return gram
    raise ValueError(
        f"The unfolding did not converge (relative error {fault:.1g}). Try another n_neighbours."
    )


def _spread_out(distances: np.ndarray) -> np.ndarray:
    """Up to `MAX_LANDMARKS` distinct points, each as far as can be from those chosen before it."""
    chosen, gaps, negligible = [0], distances[0], 1e-6 * distances.max()
    while len(chosen) < MAX_LANDMARKS and gaps.max() > negligible:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, distances[chosen[-1]])
    return np.sort(chosen)
