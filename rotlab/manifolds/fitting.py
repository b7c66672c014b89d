"""Fitting an elementary manifold to a bank of filters: section 2.2 of Cai, Li and Zheng."""

import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import xarray as xr
from scipy import linalg
from scipy.spatial.distance import cdist

from ..checks import check_count
from . import polynomial
from .filters import FORMULAS
from .limits import MAX_MEMBERS, MAX_NEIGHBOURS, MAX_ORDER, MAX_TERMS
from .parameters import ParameterGrid, parameters_of
from .stack import Span, as_bank, span_of

METHODS = {"least_squares": polynomial.least_squares, "taylor": polynomial.taylor}
# Kernels weaker than this share of the strongest are the unfolding's rounding, not the model's rank.
WEAKEST_KERNEL = 1e-4


def fit_manifold(
    bank: Any,
    dimension: int = 3,
    order: int = 3,
    *,
    method: Literal["least_squares", "taylor"] = "least_squares",
    n_neighbours: int = 6,
) -> xr.Dataset:
    """Model a bank of filters as a polynomial of degree `order` in `dimension` learned coordinates.

    The coordinates come from maximum variance unfolding, which is remembered, so another `dimension` or
    `order` is quick.

    Parameters
    ----------
    bank : array
        (member, dy, dx) filters, such as those of `rotlab.banks` or `rotlab.rotations`. Numeric
        coordinates on the first dimension are its parameters.
    dimension, order : int
        D, the number of coordinates, and O, the polynomial's degree.
    method : {"least_squares", "taylor"}
        "taylor" is the paper's expansion about one member, which holds only near it.
    n_neighbours : int
        How many nearest filters keep their distances in the unfolding.

    Returns
    -------
    xarray.Dataset
        - `kernel(basis, dy, dx)`, orthonormal, and `weight(member, basis)`: their product is the model.
        - `projection(member, basis)`: the kernels' responses to the bank's own filters.
        - `embedding(member, axis)`, `exponent(term, axis)` and `coefficient(term, basis)`: the polynomial.
        - `error`, the relative L2 error over the bank; `error_between`, the same halfway between the
          members, or for a bank of unknown formula on members left out of the fit; and `error_optimum`,
          the least error that any model with as many kernels can have.
        - Attributes `n_terms`, which is C(dimension + order, order); `rank`, the number of kernels; and
          `dimension_used`, which is less than `dimension` when the unfolded bank has fewer axes.

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    section 2.2.

    Examples
    --------
    >>> rotlab.fit_manifold(rotlab.banks.step_edges(), dimension=3, order=3).n_terms
    20
    """
    check_count("dimension", dimension, 1, MAX_MEMBERS)
    check_count("order", order, 1, MAX_ORDER)
    check_count("n_neighbours", n_neighbours, 1, MAX_NEIGHBOURS)
    if method not in METHODS:
        raise ValueError(f"method must be one of {list(METHODS)}, not {method!r}.")
    n_terms = math.comb(dimension + order, order)
    if n_terms > MAX_TERMS:
        raise ValueError(
            f"dimension={dimension} and order={order} make {n_terms:,} terms, past the limit of "
            f"{MAX_TERMS:,}. Lower either."
        )
    bank = as_bank(bank)
    span = span_of(bank.values)
    embedding = span.embedding(n_neighbours)[:, :dimension].copy()
    if method == "taylor":
        embedding -= embedding[np.linalg.norm(embedding, axis=1).argmin()]
    powers = polynomial.exponents(embedding.shape[1], order)
    coefficients = METHODS[method](embedding, powers, span.points)
    fitted = polynomial.monomials(embedding, powers) @ coefficients
    directions = _principal_directions(fitted, span)
    weights, coefficients, kernels = (
        fitted @ directions.T,
        coefficients @ directions.T,
        directions @ span.kernels,
    )

    total = np.linalg.norm(span.points)
    manifold = xr.Dataset(
        {
            "kernel": (("basis", *bank.dims[1:]), kernels.reshape(-1, *bank.shape[1:])),
            "weight": (("member", "basis"), weights),
            "projection": (("member", "basis"), span.points @ directions.T),
            "embedding": (("member", "axis"), embedding),
            "exponent": (("term", "axis"), powers),
            "coefficient": (("term", "basis"), coefficients),
            "error": np.linalg.norm(weights @ directions - span.points) / total,
            "error_optimum": np.linalg.norm(span.singular_values[len(kernels) :]) / total,
        },
        coords=bank.coords,
        attrs={
            "n_terms": n_terms,
            "rank": len(kernels),
            "dimension": dimension,
            "dimension_used": embedding.shape[1],
            "order": order,
            "method": method,
        },
    )
    error = _error_halfway(bank, manifold)
    if error is None:
        error = _error_left_out(METHODS[method], embedding, powers, span.points)
    return manifold.assign(error_between=error)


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
    for manifold in (a, b):
        check_manifold(manifold)
    kernels = _on_one_support(a.kernel.values, b.kernel.values)
    frame = linalg.orth(np.concatenate(kernels).T)
    frames = [own @ frame for own in kernels]
    distances = cdist(a.weight.values @ frames[0], b.weight.values @ frames[1])
    grids = ParameterGrid.of(a), ParameterGrid.of(b)
    least = distances.min()
    for start in np.argsort(distances.min(axis=1))[:4]:
        searches = [
            _Zoom(manifold, grid, member)
            for manifold, grid, member in zip((a, b), grids, (start, distances[start].argmin()), strict=True)
        ]
        for _ in range(20):
            near = cdist(searches[0].weights() @ frames[0], searches[1].weights() @ frames[1])
            for search, node in zip(searches, np.unravel_index(near.argmin(), near.shape), strict=True):
                search.close_in(node)
            least = min(least, near.min())
    return float(least)


def check_manifold(manifold: Any) -> None:
    """Refuse anything that `fit_manifold` did not return."""
    needed = {"kernel", "weight", "projection", "embedding", "exponent", "coefficient"}
    if not isinstance(manifold, xr.Dataset) or not needed <= set(manifold.data_vars):
        raise TypeError(
            f"Expected the result of rotlab.fit_manifold(bank), not this {type(manifold).__name__}."
        )


def weights_at(manifold: xr.Dataset, grid: ParameterGrid, axes: list[np.ndarray]) -> np.ndarray:
    """The (node, basis) weights of the model's filters on a grid of parameter values."""
    points = grid.interpolate(manifold["embedding"].values, axes)
    return polynomial.monomials(points, manifold["exponent"].values) @ manifold["coefficient"].values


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
        np.pad(stack, [(0, 0), *zip(margin, margin, strict=True)]).reshape(len(stack), -1)
        for stack, margin in zip(stacks, margins, strict=True)
    ]


def _principal_directions(fitted: np.ndarray, span: Span) -> np.ndarray:
    """The fewest orthonormal rows that span the fitted filters, each even or odd if that takes no more."""
    _, strengths, directions = linalg.svd(fitted, full_matrices=False)
    cutoff = WEAKEST_KERNEL * min(strengths[0], span.singular_values[0])
    if strengths[0] < 1e-9 * span.singular_values[0]:
        raise ValueError("The polynomial fits nothing of this bank. Raise the dimension or the order.")
    halves = [linalg.svd(fitted * half, full_matrices=False) for half in (span.is_even, ~span.is_even)]
    split_strengths = np.concatenate([half[1] for half in halves])
    rank = np.count_nonzero(strengths > cutoff)
    if np.count_nonzero(split_strengths > cutoff) > rank:
        return directions[:rank]
    return np.concatenate([half[2] for half in halves])[np.argsort(-split_strengths)[:rank]]


def _error_halfway(bank: xr.DataArray, manifold: xr.Dataset) -> float | None:
    """The error against the true filters between the members, if the bank still follows its formula."""
    settings = dict(bank.attrs)
    formula, grid = FORMULAS.get(settings.pop("formula", "")), ParameterGrid.of(bank)
    if formula is None or not grid.names:
        return None
    parameters = {name: values.values for name, values in parameters_of(bank).items()}
    try:
        ends = formula(
            bank.shape[-1], **{name: values[[0, -1]] for name, values in parameters.items()}, **settings
        )
    except (TypeError, ValueError):  # The user has changed its coordinates, attributes or size.
        return None
    if ends.shape[1:] != bank.shape[1:] or not np.allclose(ends, bank.values[[0, -1]], atol=1e-6):
        return None
    axes = grid.halfway()
    nodes = [values.ravel() for values in np.meshgrid(*axes, indexing="ij")]
    fixed = {name: np.full(len(nodes[0]), values[0]) for name, values in parameters.items()}
    truth = formula(bank.shape[-1], **fixed | dict(zip(grid.names, nodes, strict=True)), **settings)
    model = np.tensordot(weights_at(manifold, grid, axes), manifold["kernel"].values, 1)
    return float(np.linalg.norm(model - truth) / np.linalg.norm(truth))


def _error_left_out(
    fit: Callable[..., np.ndarray], embedding: np.ndarray, powers: np.ndarray, points: np.ndarray
) -> float:
    """The error on a scattered eighth of the members when the polynomial is fitted to the others."""
    # The member nearest the origin stays in, since a Taylor expansion starts from it.
    candidates = np.argsort(np.linalg.norm(embedding, axis=1))[1:]
    is_out = np.zeros(len(points), bool)
    is_out[np.random.default_rng(0).permutation(candidates)[::8]] = True
    coefficients = fit(embedding[~is_out], powers, points[~is_out])
    residual = polynomial.monomials(embedding[is_out], powers) @ coefficients - points[is_out]
    return float(np.linalg.norm(residual) / np.linalg.norm(points) / np.sqrt(is_out.mean()))
