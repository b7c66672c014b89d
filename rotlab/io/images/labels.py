"""Bringing other people's xarray labels to one form: dimensions y and x, and a `spatial_ref` coordinate."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr
lazy import pyproj

from ...geometry.georeference import GRID_MAPPING, RULERS, Georeference, parse_crs
from ...imaging.bands import with_default_names

STACK_DIMENSIONS = ("time", "frame")
_NAMES = {
    "y": {"y", "dy", "lat", "latitude", "row", "rows", "line", "northing", "height"},
    "x": {"x", "dx", "lon", "long", "longitude", "col", "cols", "column", "pixel", "easting", "width"},
}
_BAND_NAMES = {
    *("band", "bands", "channel", "channels", "c", "variable", "wavelength"),
    *("rgb", "rgba", "colour", "color"),
}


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
    others = [name for name in array.sizes if not is_band_dimension(name)]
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
    coordinates |= {
        name: xr.Variable(along, array.coords[name].values, array.coords[name].attrs)
        for (name, along), old in zip(RULERS.items(), (rows, cols), strict=True)
        if name in array.coords and array.coords[name].dims == (old,) and "transform" not in array.attrs
    }
    if (stated := _stated_transform(array, attrs.get("crs_wkt"))) is not None:
        shape = array.sizes[rows], array.sizes[cols]
        if len(coordinates) == 2 and stated.is_upright:
            coordinates = _centred(coordinates, stated)
            attrs["GeoTransform"] = " ".join(map(repr, stated.geotransform))
        elif not coordinates and "GeoTransform" not in attrs:
            if tuple(getattr(array.attrs.get("spec"), "shape", shape)) != shape:
                raise ValueError(
                    "The image was cropped and has no x and y coordinates, so its attribute 'transform' no "
                    "longer says where it lies. Make it with coordinates, and crop it then."
                )
            return stated.coordinates(shape)
    if attrs:
        coordinates[GRID_MAPPING] = xr.Variable((), 0, attrs)
    return coordinates


def _stated_transform(array: xr.DataArray | xr.Dataset, crs_text: str | None) -> Georeference | None:
    """The attribute that stackstac leaves: an `Affine`, or its six or nine numbers."""
    stated = array.attrs.get("transform", ())
    numbers = np.ravel(tuple(stated) if hasattr(stated, "to_gdal") else stated)
    if len(numbers) not in (6, 9) or numbers.dtype.kind not in "iuf":
        return None
    return Georeference.from_geotransform(numbers[[2, 0, 1, 5, 3, 4]], crs_text)


def _centred(coordinates: dict[str, Any], grid: Georeference) -> dict[str, Any]:
    """Coordinates that lie on the corners of the grid's pixels, moved to their centres."""
    left, x_step, _, top, _, y_step = grid.geotransform
    steps = {"y": (top, y_step), "x": (left, x_step)}
    places = [(coordinates[name].values - start) / step for name, (start, step) in steps.items()]
    on_corners = all(abs(place - place.round()).max() < 0.01 for place in places)
    # The centres of blocks of 2 x 2 pixels, as `coarsen` leaves them, lie on corners too.
    are_blocks = all(
        len(at) > 1 and round(at[1] - at[0]) % 2 == 0 and abs(at[0] / (at[1] - at[0]) % 1 - 0.5) < 0.01
        for at in places
    )
    if not on_corners or are_blocks:
        return coordinates
    return {
        name: coordinates[name].copy(data=coordinates[name].values + step / 2)
        for name, (_, step) in steps.items()
    }


def _grid_mapping(array: xr.DataArray | xr.Dataset, rows: Hashable, cols: Hashable) -> dict[str, Any]:
    named = array.encoding.get("grid_mapping") or array.attrs.get("grid_mapping")
    attrs: dict[str, Any] = {}
    for name in (named, GRID_MAPPING, "crs"):
        if name in array.coords:
            attrs = dict(array.coords[name].attrs)
            break
    crs = attrs.get("crs_wkt") or attrs.get("spatial_ref") or array.attrs.get("crs")
    if not crs and isinstance(gdals := array.attrs.get("_CRS"), dict):
        crs = gdals.get("wkt") or gdals.get("url")
    if not crs and "grid_mapping_name" in attrs:
        crs = pyproj.CRS.from_cf(attrs).to_wkt()
    if not crs and "epsg" in array.coords and array.coords["epsg"].ndim == 0:
        crs = f"EPSG:{int(array.coords['epsg'])}"
    if not crs and str(rows).lower().startswith("lat") and str(cols).lower().startswith("lon"):
        crs = "EPSG:4326"
    if crs and "crs_wkt" not in attrs:
        attrs["crs_wkt"] = attrs["spatial_ref"] = parse_crs(str(crs)).to_wkt()
    return attrs


def band_coordinates(array: xr.DataArray, bands: list[Hashable]) -> dict[str, xr.Variable]:
    """The `band` and `band_name` coordinates for an array whose bands run along one dimension, or none."""
    count = array.sizes[bands[0]] if bands else 1
    coordinates: dict[str, xr.Variable] = {
        new: xr.Variable("band", np.atleast_1d(array.coords[old].values))
        for new, old in (("band_name", "band_name"), ("band", bands[0] if bands else "band"))
        if old in array.coords and array.coords[old].size == count
    }
    # rioxarray lists the names of all of a file's bands here, and numbers the bands from 1.
    listed = np.atleast_1d(array.attrs.get("long_name", ()))
    numbers = coordinates["band"].values if "band" in coordinates else np.arange(1, count + 1)
    is_listed = numbers.dtype.kind in "iu" and (len(listed) == count or "band" in coordinates)
    if is_listed and "band_name" not in coordinates and 1 <= numbers.min() <= numbers.max() <= len(listed):
        coordinates["band_name"] = xr.Variable("band", [str(name or "") for name in listed[numbers - 1]])
    return coordinates


def band_labels(image: xr.DataArray) -> tuple[str, ...]:
    """What a (band, y, x) image itself calls each band; empty for a band that has no name."""
    for name in ("band_name", "band"):
        if name in image.coords and image.coords[name].dtype.kind in "OUT":
            return tuple(map(str, image.coords[name].values))
    return ("",) * image.sizes["band"]


def band_names(image: xr.DataArray) -> tuple[str, ...]:
    """A name to show for each band of a (band, y, x) image."""
    return with_default_names(band_labels(image))


def stack_dimension(image: Any) -> str | None:
    """The dimension along which a DataArray holds frames, if it has one."""
    return next((name for name in STACK_DIMENSIONS if name in getattr(image, "dims", ())), None)


def is_band_dimension(name: Hashable) -> bool:
    return str(name).lower() in _BAND_NAMES


def frame_dimensions(image: Any) -> list[Hashable]:
    """Every dimension of a DataArray but its rows, columns and bands, such as time, depth or site."""
    if not isinstance(image, xr.DataArray):
        return []
    if (spatial := spatial_dimensions(image)) is None:
        return [name for name in image.dims if name in STACK_DIMENSIONS]
    others = [name for name in image.dims if name not in spatial]
    # A picture's few channels come last, whatever they are called.
    last = [name for name in others if name == image.dims[-1] and image.sizes[name] <= 4]
    bands = [*filter(is_band_dimension, others), *(name for name in last if name not in STACK_DIMENSIONS)]
    return [name for name in others if name not in bands[:1]]
