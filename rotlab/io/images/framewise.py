"""Labelled maps of an image, or of each frame of a stack along the stack's own dimensions."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from ...geometry.georeference import GRID_MAPPING, georeference_of
from .image import as_image, image_coordinates, opened
from .labels import frame_dimensions


def described(name: str, units: str = "1") -> dict[str, str]:
    """The attributes by which xarray and other readers of the CF conventions label a variable."""
    return {"long_name": name, "units": units}


def units_of(image: xr.DataArray) -> str:
    """The units of the image's values."""
    return str(image.attrs.get("units") or "pixel value")


def framewise(image: Any, maps_of: Callable[[xr.DataArray], xr.Dataset]) -> xr.Dataset:
    """`maps_of` each (band, y, x) frame, with the image's coordinates and its further dimensions first."""
    image = opened(image)
    sizes = {name: image.sizes[name] for name in frame_dimensions(image)}
    if not math.prod(sizes.values()):
        raise ValueError(f"The stack has no frames: its sizes are {dict(image.sizes)}.")
    frames = [as_image(frame) for frame in frames_along(image, sizes)]
    maps = maps_of(frames[0])
    if taken := [name for name in sizes if name in maps.variables or name in maps.dims]:
        raise ValueError(
            f"The maps have a {taken[0]!r} of their own. Rename that dimension of the image, "
            f"as in image.rename({taken[0]}='frame')."
        )
    coordinates = _frame_coordinates(image, sizes) | _grid_coordinates(frames[0]) | {**maps.coords.variables}
    each = [maps, *map(maps_of, frames[1:])]
    variables = {name: joined([one[name].variable for one in each], sizes) for name in maps.data_vars}
    kept = {name: value for name, value in coordinates.items() if name not in variables}
    return xr.Dataset(variables, kept, maps.attrs)


def frames_along(stack: Any, sizes: Mapping[Hashable, int]) -> list[Any]:
    """A stack at each place along some of its dimensions, with the last of them running fastest."""
    if not sizes:
        return [stack]
    places = (dict(zip(sizes, place, strict=True)) for place in np.ndindex(*sizes.values()))
    return [stack.isel(place, drop=True) for place in places]


def joined(frames: Sequence[xr.Variable], sizes: Mapping[Hashable, int]) -> xr.Variable:
    """The reverse of `frames_along`, for lazy or loaded variables."""
    arrays = [frame.data for frame in frames]
    stack: Any = da.stack if frames[0].chunks else np.stack
    for size in reversed(list(sizes.values())):
        arrays = [stack(arrays[start : start + size]) for start in range(0, len(arrays), size)]
    return xr.Variable((*sizes, *frames[0].dims), arrays[0], frames[0].attrs)


def _grid_coordinates(image: xr.DataArray) -> dict[Any, Any]:
    """The image's y, x and CRS, or else its pixel numbers."""
    own: dict[Any, Any] = image_coordinates(image)
    if "y" in own and "x" in own:
        return own
    if placed := georeference_of(image):
        return placed.coordinates(image.shape)
    own.pop(GRID_MAPPING, None)  # Beside a CRS, pixel numbers would pass for places on the map.
    # xarray draws y upwards, as a GIS does, so it must fall from row to row for a map to be upright.
    return {
        "y": xr.Variable("y", -np.arange(image.sizes["y"]), described("minus the row", "pixel")),
        "x": xr.Variable("x", np.arange(image.sizes["x"]), described("column", "pixel")),
    } | own


def _frame_coordinates(image: Any, sizes: Mapping[Hashable, int]) -> dict[Hashable, Any]:
    """The labels of whole frames, such as their dates, apart from objects that no file could hold."""
    if not isinstance(image, xr.DataArray):
        return {}
    mapping = image.encoding.get("grid_mapping") or image.attrs.get("grid_mapping")
    return {
        name: label.to_base_variable()
        for name, label in image.coords.variables.items()
        if set(label.dims) <= set(sizes)
        and name not in ("band", "band_name", "crs", GRID_MAPPING, mapping)
        and (name in sizes or label.dtype != object or all(isinstance(one, str) for one in label.values.flat))
    }
