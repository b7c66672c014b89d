"""Bringing other people's xarray labels to one form: dimensions y and x, and a `spatial_ref` coordinate."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from ...geometry.georeference import GRID_MAPPING, Georeference, parse_crs

RGB = ("red", "green", "blue")
_NAMES = {
    "y": {"y", "dy", "lat", "latitude", "row", "rows", "line", "northing", "height"},
    "x": {"x", "dx", "lon", "long", "longitude", "col", "cols", "column", "pixel", "easting", "width"},
}
_BAND_NAMES = {"band", "bands", "channel", "channels", "c", "rgb", "rgba", "variable", "wavelength"}


def spatial_dimensions(array: xr.DataArray | xr.Dataset) -> tuple[Hashable, Hashable] | None:
    """The row and column dimensions, if names or CF attributes tell them."""
    found = [
        [
            name
            for name in array.sizes
            if str(name).lower() in names
            or (name in array.coords and array.coords[name].attrs.get("axis") == axis.upper())
        ]
        for axis, names in _NAMES.items()
    ]
    if "y" in found[0] and "x" in found[1]:
        return "y", "x"
    if len(found[0]) == len(found[1]) == 1:
        return found[0][0], found[1][0]
    others = [name for name in array.sizes if str(name).lower() not in _BAND_NAMES]
    return (others[0], others[1]) if len(others) == 2 else None


def map_coordinates(array: xr.DataArray | xr.Dataset, rows: Hashable, cols: Hashable) -> dict[str, Any]:
    """The y, x and `spatial_ref` coordinates for an array whose spatial dimensions are `rows` and `cols`."""
    attrs = _grid_mapping(array, rows, cols)
    if "xc" in array.coords and "yc" in array.coords and array.coords["xc"].ndim == 2:
        # rioxarray's record of a rotated grid, which unlike the stored geotransform follows cropping.
        x, y = (array.coords[name].variable.transpose(rows, cols) for name in ("xc", "yc"))
        if min(x.shape) > 1:
            first, below, beside = (
                np.array([x[at].values, y[at].values]) for at in ((0, 0), (-1, 0), (0, -1))
            )
            terms = first, (below - first) / (x.shape[0] - 1), (beside - first) / (x.shape[1] - 1)
            placed = Georeference(tuple((float(a), float(b)) for a, b in terms), attrs.get("crs_wkt"))
            return placed.coordinates(x.shape)
    coordinates: dict[str, Any] = {
        new: xr.Variable(new, array.coords[old].values, array.coords[old].attrs)
        for new, old in (("y", rows), ("x", cols))
        if old in array.coords
    }
    if attrs:
        coordinates[GRID_MAPPING] = xr.Variable((), 0, attrs)
    return coordinates


def _grid_mapping(array: xr.DataArray | xr.Dataset, rows: Hashable, cols: Hashable) -> dict[str, Any]:
    named = array.encoding.get("grid_mapping") or array.attrs.get("grid_mapping")
    attrs: dict[str, Any] = {}
    for name in (named, GRID_MAPPING, "crs"):
        if name in array.coords:
            attrs = dict(array.coords[name].attrs)
            break
    crs = attrs.get("crs_wkt") or attrs.get("spatial_ref") or array.attrs.get("crs")
    if not crs and "grid_mapping_name" in attrs:
        import pyproj

        crs = pyproj.CRS.from_cf(attrs).to_wkt()
    if not crs and "epsg" in array.coords and array.coords["epsg"].ndim == 0:
        crs = f"EPSG:{int(array.coords['epsg'])}"
    if not crs and str(rows).lower().startswith("lat") and str(cols).lower().startswith("lon"):
        crs = "EPSG:4326"
    if crs and "crs_wkt" not in attrs:
        attrs["crs_wkt"] = attrs["spatial_ref"] = parse_crs(str(crs)).to_wkt()
    return attrs


def band_names(image: xr.DataArray) -> tuple[str, ...]:
    """A name for each band of a (band, y, x) image.

    It is "grey" for a lone one, else its own, else red, green and blue, or "band 1" and so on.
    """
    for name in ("band_name", "band") if image.shape[0] > 1 else ():
        if name in image.coords and image.coords[name].dtype.kind in "OUT":
            return tuple(map(str, image.coords[name].values))
    return default_band_names(image.shape[0])


def default_band_names(count: int) -> tuple[str, ...]:
    return {1: ("grey",), 3: RGB}.get(count) or tuple(f"band {number + 1}" for number in range(count))
