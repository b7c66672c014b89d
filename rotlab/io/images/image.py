"""The one way in for every kind of image."""

import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from PIL import Image

from ...geometry.georeference import GRID_MAPPING
from ...geometry.square_view import SquareView
from ...imaging.bands import picked_bands
from ...imaging.scene import Scene
from ...tiling.sources import reader_of
from .arrays import from_labelled, from_pillow, from_unlabelled, is_ready, only_image
from .footage import Footage, is_footage
from .labels import band_labels, stack_dimension
lazy from .opening import open_bands, open_frames


def as_image(image: Any, *, keep_alpha: bool = False) -> xr.DataArray:
    """A (band, y, x) DataArray from a path, a list or glob of tiles, a Pillow image or any array.

    Nodata and transparency become NaN, complex values their magnitude and booleans 0 and 1. Other NumPy data
    is not copied, and lazy data stays lazy. With `keep_alpha`, an array's alpha stays as its last band.
    """
    image = opened(image)
    if not isinstance(image, xr.DataArray):
        return from_unlabelled(image, keep_alpha=keep_alpha)
    if along := stack_dimension(image):
        if image.sizes[along] > 1:
            raise ValueError(
                f"{image.attrs.get('source', 'The array')} is a stack of {image.sizes[along]} frames, but "
                f"one image is needed here. Choose a frame of the array, as in image.isel({along}=0)."
            )
        image = image.squeeze(along, drop=True)
    return image if is_ready(image) else from_labelled(image, keep_alpha=keep_alpha)


def opened(image: Any, *, takes_footage: bool = False) -> Any:
    """An array, which may be a stack of frames, for anything that stands for one; or else `Footage`."""
    if isinstance(image, Footage | Iterator):
        if not takes_footage:
            raise TypeError("One image or array is needed here, not a sequence of frames. Choose a frame.")
        return image if isinstance(image, Footage) else Footage.of_iterator(image)
    if takes_footage and is_footage(image):
        return open_frames(image)
    if _is_path(image) or (isinstance(image, list | tuple) and image and all(map(_is_path, image))):
        return open_bands(image)
    if isinstance(image, Image.Image):
        # Pillow means one frame by it. A photograph's further frames are only previews.
        if getattr(image, "is_animated", False) and not image.tell() and image.format != "MPO":
            warnings.warn(
                "Only the current frame of a Pillow image is used. For all, give its path.", stacklevel=3
            )
        return from_pillow(image)
    return only_image(image) if isinstance(image, xr.Dataset) else image


def first_frame(image: Any, purpose: str | None = None) -> xr.DataArray:
    """`as_image` that takes the first frame of a stack, and says so if it is given a `purpose` for it."""
    image, count = opened(image, takes_footage=not isinstance(image, Iterator)), 1
    if isinstance(image, Footage):
        image, count = next(iter(image)), image.count or 1
    elif along := stack_dimension(image):
        image, count = image.isel({along: 0}, drop=True), image.sizes[along]
    if purpose and count > 1:
        warnings.warn(f"The image has {count} frames. {purpose} the first.", stacklevel=3)
    return as_image(image)


def opacity_of(picture: Any, image: xr.DataArray) -> np.ndarray | None:
    """The (y, x) alpha of a small `picture`, whose `as_image` is `image`. None if it has none."""
    source = getattr(reader_of(image.data), "source", None)
    if source is not None and hasattr(source, "opacity"):
        return source.opacity()
    whole = as_image(picture, keep_alpha=True)
    return whole[-1].to_numpy() if len(whole) > len(image) else None


def with_bands(image: xr.DataArray, bands: tuple[int, ...] | None) -> xr.DataArray:
    """The bands of a (band, y, x) image that `matched_bands` chose, in its order."""
    if bands is None:
        return image
    coordinates = {
        name: label[list(bands)] if label.dims == ("band",) else label
        for name, label in image.coords.variables.items()
    }
    return xr.DataArray(picked_bands(image.data, bands), coordinates, image.dims, attrs=image.attrs).rename(
        image.name
    )


def view_of(image: Any) -> SquareView:
    """The square view of an image, or of each frame of a stack. It reads no pixels."""
    return SquareView.of(first_frame(image))


def scene_of(image: Any) -> Scene:
    image = as_image(image)
    return Scene(image.data, SquareView.of(image), band_labels(image))


def image_coordinates(image: Any) -> dict[str, Any]:
    """The y, x and CRS coordinates that put a (…, y, x) result where the image is."""
    coordinates = as_image(image).coords
    return {name: coordinates[name].variable for name in ("y", "x", GRID_MAPPING) if name in coordinates}


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)
