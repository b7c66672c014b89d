"""The one way in for every kind of image."""

from __future__ import annotations

import os
from typing import Any

import xarray as xr

from ...geometry.georeference import GRID_MAPPING
from ...geometry.square_view import SquareView
from ...imaging.scene import Scene
from .arrays import from_labelled, from_unlabelled, is_ready, only_image


def as_image(image: Any) -> xr.DataArray:
    """A (band, y, x) DataArray from a path, a list or glob of tiles, or a NumPy, Dask or xarray array.

    Unlabelled colour arrays are (y, x, channel). Nodata and transparency become NaN, complex values their
    magnitude and booleans 0 and 1. Other NumPy data is not copied, and lazy data stays lazy.
    """
    if isinstance(image, xr.DataArray) and is_ready(image):
        return image
    if _is_path(image) or (isinstance(image, list | tuple) and image and all(map(_is_path, image))):
        from .opening import open_bands  # GDAL is slow to load, and arrays do not need it

        return open_bands(image)
    if isinstance(image, xr.Dataset):
        image = only_image(image)
    if isinstance(image, xr.DataArray):
        return from_labelled(image)
    return from_unlabelled(image)


def view_of(image: Any) -> SquareView:
    """The square view of anything that `as_image` takes. It reads no pixels."""
    return SquareView.of(as_image(image))


def scene_of(image: Any) -> Scene:
    image = as_image(image)
    return Scene(image.data, SquareView.of(image))


def image_coordinates(image: Any) -> dict[str, Any]:
    """The y, x and CRS coordinates that put a (…, y, x) result where the image is."""
    coordinates = as_image(image).coords
    return {name: coordinates[name].variable for name in ("y", "x", GRID_MAPPING) if name in coordinates}


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)
