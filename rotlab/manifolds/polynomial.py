"""Polynomials from the unfolded coordinates to the filters: equation 2 of Cai, Li and Zheng."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import linalg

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

    The members do not lie on a lattice in these coordinates, so the differences (equation 3) are those of the
    polynomial through as many of the nearest members as there are terms.
    """
    nearest = np.argsort(np.linalg.norm(embedding, axis=1), kind="stable")[: len(powers)]
    extent = np.abs(embedding).max(axis=0)
    coefficients = np.zeros((len(powers), filters.shape[1]))
    coefficients[0] = filters[nearest[0]]
    stencil = monomials(embedding[nearest[1:]] / extent, powers[1:])
    coefficients[1:] = linalg.pinv(stencil, rtol=WEAKEST_DIRECTION) @ (filters[nearest[1:]] - coefficients[0])
    return coefficients / monomials(extent[None], powers).T
