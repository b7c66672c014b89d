"""Banks of filters in the forms that people have them, brought to one."""

import math
import os
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import xarray as xr

from ..io.images.labels import is_band_dimension
from ..templates.rotations import rotations
from ..templates.template import Template
from .filters import centred_axis
from .limits import check_bank_size
from .parameters import angle_period, parameters_of
from .phases import at_phases

TEMPLATE_ANGLES = 72
# An unlabelled array of this many rows and columns, and then 3 or 4 values, is in colour.
LEAST_COLOUR_SIDE = 8


def as_bank(bank: Any) -> xr.DataArray:
    """A float64 (member, dy, dx) or (member, band, dy, dx) bank, whose looping parameters have a `period`."""
    bank = _members(_labelled(bank))
    check_bank_size(len(bank), bank.size // len(bank))
    bank = bank.compute()
    parameters = {name: value.values for name, value in parameters_of(bank).items()}
    for name, values in ({"filters": bank.values} | parameters).items():
        if not np.isfinite(values).all():
            raise ValueError(f"There is NaN or inf in the bank's {name}. Replace it, or drop those members.")
    for name, parameter in parameters_of(bank).items():
        period = parameter.attrs.pop("period", None)
        if name == "angle":
            parameter.attrs.setdefault("units", "degree")
            period = angle_period(parameter.values, bank.values.reshape(len(bank), -1) + 0.0)
        if period is not None and period > np.ptp(parameter.values):
            parameter.attrs["period"] = float(period)
    if bank.dtype.kind == "c" and bank.values.imag.any():
        bank = at_phases(bank)
    return bank.copy(data=np.ascontiguousarray(bank.values.real, dtype=float))


def _labelled(bank: Any) -> xr.DataArray:
    """The filters as one array, which may still have several leading dimensions."""
    if isinstance(bank, str | os.PathLike):
        suffix = Path(bank).suffix.lower()
        if suffix == ".npy":
            return _labelled(np.load(Path(bank).expanduser(), mmap_mode="r", allow_pickle=False))
        bank = Template.load(bank) if suffix == ".rotlab" else Template(bank)
    if isinstance(bank, Template | PIL.Image.Image):
        return rotations(bank, TEMPLATE_ANGLES)
    if isinstance(bank, Sequence) and bank and all(len(getattr(one, "shape", ())) >= 2 for one in bank):
        return _listed(bank)
    array = _numbers(bank)
    if not _is_picture(array):
        return array
    try:
        return rotations(bank, TEMPLATE_ANGLES)
    except ValueError as error:
        raise ValueError(
            f"An array of shape {array.shape} is one picture, whose rotations are the bank. {error}"
        ) from None


def _numbers(bank: Any) -> xr.DataArray:
    advice = "A bank is an array or a list of filters, a Template, or the path of one"
    if isinstance(bank, Mapping):
        raise TypeError(f"{advice}, not a {type(bank).__name__}. Pass the bank itself.")
    if not isinstance(bank, xr.DataArray):
        try:
            bank = xr.DataArray(bank if hasattr(bank, "shape") else np.asarray(bank))
        except ValueError:  # Nested lists of filters of unequal size.
            return _listed(bank)
    if bank.dtype.kind not in "biufc":
        raise TypeError(f"{advice}. Its values must be numbers, not {bank.dtype}.")
    return bank


def _has_channels(array: xr.DataArray) -> bool:
    is_unlabelled = array.ndim > 2 and array.dims[-1] == f"dim_{array.ndim - 1}"
    return is_unlabelled and array.shape[-1] in (3, 4) and min(array.shape[-3:-1]) >= LEAST_COLOUR_SIDE


def _is_picture(array: xr.DataArray) -> bool:
    # Among filters, a dimension named wavelength is a parameter.
    has_bands = any(is_band_dimension(name) and name != "wavelength" for name in array.dims)
    is_colour = array.ndim == 3 and (has_bands or _has_channels(array))
    return array.dtype.kind != "c" and (array.ndim == 2 or is_colour)


def _members(bank: xr.DataArray) -> xr.DataArray:
    """Filters along one `member` dimension. Each dimension of a grid of them becomes a parameter."""
    if bank.ndim < 2 or 0 in bank.shape:
        raise ValueError(f"A bank is a (member, dy, dx) stack of filters, but its shape is {bank.shape}.")
    if _has_channels(bank):
        bank = bank.rename({bank.dims[-1]: "band"})
    bands = ["band"] if "band" in bank.dims else []
    others = [name for name in bank.dims if name not in bands]
    pixels = next((list(pair) for pair in (("dy", "dx"), ("y", "x")) if {*pair} <= {*others}), others[-2:])
    grid = {name: bank.sizes[name] for name in others if name not in pixels}
    labels = {name: value for name, value in bank.coords.variables.items() if {*value.dims} <= {*grid}}
    if grid:
        labels = {name: value for name, value in labels.items() if value.ndim}
    if len(grid) > 1:
        numbered = {name: xr.Variable([name], np.arange(size)) for name, size in grid.items()}
        labelled = {value.dims[0] for value in labels.values() if value.ndim == 1}
        labels |= {name: value for name, value in numbered.items() if name not in labelled}
    coordinates: dict[Hashable, xr.Variable] = {
        name: xr.Variable("member", value.to_base_variable().set_dims(grid).values.ravel(), dict(value.attrs))
        for name, value in labels.items()
        if name not in ("band", "dy", "dx") and (name != "member" or len(grid) == 1)
    }
    filters = bank.variable.transpose(*grid, *bands, *pixels).data
    for name, size in zip(("dy", "dx"), filters.shape[-2:], strict=True):
        coordinates[name] = xr.Variable(name, centred_axis(size))
    if bands and "band" in bank.coords:
        coordinates["band"] = bank["band"].variable
    filters = filters.reshape(math.prod(grid.values()), *filters.shape[len(grid) :])
    return xr.DataArray(filters, coordinates, ("member", *bands, "dy", "dx"), attrs=bank.attrs)


def _listed(items: Sequence[Any]) -> xr.DataArray:
    """Filters, or banks of them, padded with zeros to one size. The parameters that all have are kept."""
    banks = [_members(_numbers(item)) for item in items]
    if len({bank.shape[1:-2] for bank in banks}) > 1:
        raise ValueError("The filters differ in their number of bands. Give all of them the same.")
    sides = {name: max(bank.sizes[name] for bank in banks) for name in ("dy", "dx")}
    check_bank_size(sum(map(len, banks)), math.prod((*banks[0].shape[1:-2], *sides.values())))

    def padded(bank: xr.DataArray) -> xr.Variable:
        # Index size // 2 lies on the pixel, so each filter responds just where it would alone.
        before = {name: side // 2 - bank.sizes[name] // 2 for name, side in sides.items()}
        margins = {
            name: (before[name], side - bank.sizes[name] - before[name]) for name, side in sides.items()
        }
        return bank.variable.pad(margins, constant_values=0)

    filters = xr.Variable.concat([padded(bank) for bank in banks], "member", combine_attrs="drop")
    shared = [name for name in parameters_of(banks[0]) if all(name in parameters_of(bank) for bank in banks)]
    coordinates = {
        name: xr.Variable.concat([bank[name].variable for bank in banks], "member") for name in shared
    }
    return xr.DataArray(filters, coordinates)
