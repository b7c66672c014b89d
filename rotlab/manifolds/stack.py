"""Checking a stack of filters, and what is remembered about it from one fit to the next."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr
from scipy import linalg

from .filters import centred_axis
from .limits import check_bank_size
from .parameters import angle_period, parameters_of
from .remembering import remembered
from .unfolding import unfold

# Singular values below this share of the largest are the rounding of float32 filters.
ROUNDING = 1e-7


def as_bank(bank: Any) -> xr.DataArray:
    """A float64 (member, dy, dx) or (member, band, dy, dx) bank, whose looping parameters have a `period`."""
    if isinstance(bank, xr.Dataset):
        raise TypeError("A bank is one array of filters, not a Dataset. Pass the bank itself.")
    if not isinstance(bank, xr.DataArray):
        bank = xr.DataArray(bank if hasattr(bank, "shape") else np.asarray(bank))
    if bank.dtype.kind not in "biuf":
        raise TypeError(
            f"A bank must hold real numbers, not {bank.dtype}. "
            "Fit the real and imaginary parts of complex filters as two manifolds."
        )
    if {"dy", "dx"} <= set(bank.dims):
        bank = bank.transpose(..., *(name for name in ("band", "dy", "dx") if name in bank.dims))
    filter_dims = ("band", "dy", "dx") if bank.ndim > 3 and bank.dims[-3] == "band" else ("dy", "dx")
    if bank.ndim != len(filter_dims) + 1 or 0 in bank.shape:
        raise ValueError(f"A bank is a (member, dy, dx) stack of filters, but its shape is {bank.shape}.")
    check_bank_size(len(bank), bank.size // len(bank))
    filters = np.ascontiguousarray(bank.values, dtype=float)
    coordinates = {
        name: xr.Variable("member", coordinate.values, dict(coordinate.attrs))
        for name, coordinate in bank.coords.items()
        if coordinate.dims == bank.dims[:1]
    }
    coordinates |= {
        name: xr.Variable(name, centred_axis(n))
        for name, n in zip(("dy", "dx"), bank.shape[-2:], strict=True)
    }
    bank = xr.DataArray(filters, coordinates, ("member", *filter_dims), attrs=bank.attrs)
    parameters = parameters_of(bank)
    for name, values in [("filters", filters), *((name, value.values) for name, value in parameters.items())]:
        if not np.isfinite(values).all():
            raise ValueError(f"There is NaN or inf in the bank's {name}. Replace it, or drop those members.")
    for name, parameter in parameters.items():
        period = parameter.attrs.pop("period", None)
        if name == "angle":
            period = angle_period(parameter.values, filters.reshape(len(filters), -1))
        if period is not None and period > np.ptp(parameter.values):
            parameter.attrs["period"] = float(period)
    return bank


@dataclass(frozen=True)
class Span:
    """A bank in an orthonormal frame whose kernels are each even or odd under a half turn."""

    kernels: np.ndarray  # (direction, pixel)
    is_even: np.ndarray  # (direction,)
    points: np.ndarray  # (member, direction)
    singular_values: np.ndarray
    _embeddings: dict[int, np.ndarray] = field(default_factory=dict)

    def embedding(self, n_neighbours: int) -> np.ndarray:
        """The (member, axis) unfolding, solved once for each neighbour count."""
        if n_neighbours not in self._embeddings:
            self._embeddings[n_neighbours] = unfold(self.points, n_neighbours)
        return self._embeddings[n_neighbours]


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
