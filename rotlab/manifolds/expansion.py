"""Where a Taylor expansion holds: Figure 2 of Cai, Li and Zheng, in numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr

from .bank import as_bank
from .fitting import fit_manifold


def expansion_errors(
    bank: Any, dimension: int, orders: Sequence[int], centre: int | Mapping[str, float] | None
) -> xr.Dataset:
    """The (order, member) errors of `taylor` and `least_squares`, sorted by `distance` from the centre."""
    if not len(orders):
        raise ValueError("orders is empty. Give at least one, as in orders=[1, 2].")
    bank = as_bank(bank)
    expansions = [fit_manifold(bank, dimension, order, method="taylor", centre=centre) for order in orders]
    fits = {"taylor": expansions, "least_squares": [fit_manifold(bank, dimension, order) for order in orders]}
    errors = {
        method: (("order", "member"), [model["member_error"].values for model in models])
        for method, models in fits.items()
    }
    coordinates = {"order": list(orders), "distance": expansions[0]["distance"].variable}
    return xr.Dataset(errors, coordinates, {"centre": expansions[0].attrs["centre"]}).sortby("distance")
