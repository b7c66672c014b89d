"""Polynomials from the unfolded coordinates to the filters: equation 2 of Cai, Li and Zheng."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg

from .unfolding import TIE

# Monomials are dependent on a circle and nearly so near one. Fitting along directions weaker than this,
# relative to the strongest, buys little on the members and swings wildly between them.
WEAKEST_DIRECTION = 1e-4


def exponents(dimension: int, order: int) -> np.ndarray:
    """The (term, axis) powers of the C(dimension + order, order) monomials, lowest degree first."""
    factors = np.array(list(combinations_with_replacement(range(dimension + 1), order)))
    return np.stack([(factors == axis + 1).sum(axis=1) for axis in range(dimension)], axis=1)


def monomials(points: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """The (point, term) values of the monomials at (point, axis) coordinates."""
    values = np.ones((len(points), len(powers)))
    for coordinate, power in zip(points.T, powers.T, strict=True):
        values *= np.vander(coordinate, power.max() + 1, increasing=True)[:, power]
    return values


def least_squares(embedding: np.ndarray, powers: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """The (term, feature) coefficients that best fit all the (member, feature) filters."""
    # On the unit cube the cut-off treats wide and narrow axes alike.
    extent = np.abs(embedding).max(axis=0)
    inverse = linalg.pinv(monomials(embedding / extent, powers), rtol=WEAKEST_DIRECTION)
    return inverse @ filters / monomials(extent[None], powers).T


def taylor(embedding: np.ndarray, powers: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """The paper's expansion about the member at the origin, with derivatives by finite differences.

    The members do not lie on a lattice in these coordinates, so the differences (equation 3) are generalised:
    the derivatives best fit the nearest members, each weighted inversely to the remainder expected there.
    """
    centre = filters[np.linalg.norm(embedding, axis=1).argmin()]
    # Too few axes can lay distant members on top of each other, so nearness is that of the filters.
    distances = np.linalg.norm(filters - centre, axis=1)
    others = np.sort(distances[distances > 1e-6 * distances.max()])
    coefficients = np.zeros((len(powers), filters.shape[1]))
    coefficients[0] = centre
    if not len(others):
        return coefficients
    # Twice as many members as unknowns, and all that tie with the last, keep the differences central.
    reach = TIE * others[: 2 * (len(powers) - 1)][-1]
    is_near = (distances >= others[0]) & (distances <= reach)
    weights = (others[0] / distances[is_near, None]) ** (powers.sum(axis=1).max() + 1)
    # The weights span many powers of ten, so the weak directions are told before they are applied.
    values, strengths, directions = linalg.svd(monomials(embedding[is_near] / reach, powers[1:]), False)
    kept = strengths > WEAKEST_DIRECTION * strengths[0]
    amounts = linalg.lstsq(weights * values[:, kept], weights * (filters[is_near] - centre))[0]
    coefficients[1:] = directions[kept].T / strengths[kept] @ amounts
    return coefficients / reach ** powers.sum(axis=1, keepdims=True)
