"""Fitting an elementary manifold to a bank of filters: section 2.2 of Cai, Li and Zheng."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
import xarray as xr
from scipy import linalg

from ..checks import check_count, check_number
from ..io.images.framewise import described
from . import polynomial
from .bank import as_bank
from .filters import FORMULAS
from .limits import MAX_MEMBERS, MAX_NEIGHBOURS, MAX_ORDER, MAX_TERMS
from .parameters import ParameterGrid, parameters_of
from .phases import phase_count, with_phases, without_phases
from .stack import Span, span_of
from .unfolding import distances_along

METHODS = {"least_squares": polynomial.least_squares, "taylor": polynomial.taylor}
# Kernels weaker than this share of the strongest are the unfolding's rounding, not the model's rank.
WEAKEST_KERNEL = 1e-4


def fit_manifold(
    bank: Any,
    dimension: int = 3,
    order: int = 3,
    *,
    method: Literal["least_squares", "taylor"] = "least_squares",
    centre: int | Mapping[str, float] | None = None,
    n_neighbours: int = 6,
) -> xr.Dataset:
    """Model a bank of filters as a polynomial of degree `order` in `dimension` learned coordinates.

    The coordinates come from maximum variance unfolding, which is remembered, so another `dimension` or
    `order` is quick.

    Parameters
    ----------
    bank : array, list, Template or path
        (member, dy, dx) filters, such as those of `rotlab.banks`, or a grid such as (angle, sigma, dy, dx).
        Numeric coordinates on the leading dimensions are its parameters. A list may hold filters of unequal
        size. Complex filters gain the parameter `phase`. A template or a picture stands for its rotations.
    dimension, order : int
        D, the number of coordinates, and O, the polynomial's degree.
    method : {"least_squares", "taylor"}
        "taylor" is the paper's expansion about one member, which holds only near it.
    centre : int or dict, optional
        That member: its position in the bank, or parameters such as `{"angle": 40}`, for the nearest. By
        default it is the one nearest to the middle of the unfolded bank.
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
        - `member_error(member)`, each filter's own relative error, and for a Taylor expansion
          `distance(member)` along the manifold from the attribute `centre`.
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
    if centre is not None and method != "taylor":
        raise ValueError("Only a Taylor expansion has a centre. Pass method='taylor' with it.")
    n_terms = math.comb(dimension + order, order)
    if n_terms > MAX_TERMS:
        raise ValueError(
            f"dimension={dimension} and order={order} make {n_terms:,} terms, past the limit of "
            f"{MAX_TERMS:,}. Lower either."
        )
    bank = as_bank(bank)
    span = span_of(bank.values)
    n_phases = phase_count(bank)
    points = without_phases(span.points, n_phases)
    unfolded = span.embedding(n_neighbours, n_phases)[:, :dimension].copy()
    if method == "taylor":
        start = _chosen_centre(centre, bank[::n_phases], unfolded)
        unfolded -= unfolded[start]
    terms = polynomial.exponents(unfolded.shape[1], order)
    embedding, powers, coefficients = with_phases(
        unfolded, terms, METHODS[method](unfolded, terms, points), n_phases
    )
    fitted = polynomial.monomials(embedding, powers) @ coefficients
    directions = _principal_directions(fitted, span)
    weights, coefficients, kernels = (
        fitted @ directions.T,
        coefficients @ directions.T,
        directions @ span.kernels,
    )

    total, norms = np.linalg.norm(span.points), np.linalg.norm(span.points, axis=1)
    errors = np.linalg.norm(weights @ directions - span.points, axis=1)
    optimum = np.linalg.norm(span.singular_values[len(kernels) :]) / total
    manifold = xr.Dataset(
        {
            "kernel": (("basis", *bank.dims[1:]), kernels.reshape(-1, *bank.shape[1:]), described("kernel")),
            "weight": (("member", "basis"), weights, described("kernel's weight")),
            "projection": (("member", "basis"), span.points @ directions.T, described("filter's projection")),
            "embedding": (("member", "axis"), embedding, described("unfolded coordinate")),
            "exponent": (("term", "axis"), powers, described("exponent")),
            "coefficient": (("term", "basis"), coefficients, described("coefficient")),
            "member_error": ("member", errors / np.where(norms > 0, norms, 1), described("relative error")),
            "error": ((), np.linalg.norm(errors) / total, described("relative error on the members")),
            "error_optimum": ((), optimum, described("least relative error")),
        },
        coords=bank.coords,
        attrs={
            "n_terms": n_terms,
            "rank": len(kernels),
            "dimension": dimension,
            "dimension_used": unfolded.shape[1],
            "order": order,
            "method": method,
        },
    )
    if method == "taylor":
        distances = distances_along(points, start, n_neighbours).repeat(n_phases)
        manifold["distance"] = "member", distances, described("distance along the manifold from the centre")
        manifold.attrs["centre"] = start
    error = _error_halfway(bank, manifold)
    if error is None:
        error = _error_left_out(METHODS[method], unfolded, terms, points)
    return manifold.assign(error_between=((), error, described("relative error between the members")))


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


def _chosen_centre(centre: Any, bank: xr.DataArray, embedding: np.ndarray) -> int:
    if centre is None:
        # Rounding must not choose among the members of a ring, which are all equally far from its middle.
        distances = np.linalg.norm(embedding, axis=1)
        return int(np.argmax(distances <= distances.min() + 1e-3 * distances.max()))
    if not isinstance(centre, Mapping):
        return check_count("centre", centre, 0, len(bank) - 1)
    parameters = parameters_of(bank)
    if not centre or not set(centre) <= set(parameters):
        raise ValueError(f"centre must name some of the bank's parameters {list(parameters)}, not {centre}.")
    gaps = np.zeros(len(bank))
    for name, parameter in parameters.items():
        values, period = parameter.values, parameter.attrs.get("period")
        # A parameter that is not named takes the middle of its range, and only settles ties.
        wanted = check_number(f"centre's {name}", centre[name]) if name in centre else np.median(values)
        gap = (values - wanted + period / 2) % period - period / 2 if period else values - wanted
        gaps += (1 if name in centre else 1e-9) * (gap / (np.ptp(values) or 1)) ** 2
    return int(gaps.argmin())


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
    except TypeError, ValueError:  # The user has changed its coordinates, attributes or size.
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
