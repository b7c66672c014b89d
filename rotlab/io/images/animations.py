"""Animated pictures, of which GDAL shows only the first frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xarray as xr
from PIL import GifImagePlugin, ImageSequence, PngImagePlugin, WebPImagePlugin

from .arrays import from_labelled, from_pillow

# Unlike `Image.open`, these look at a picture of any size.
_READERS: dict[str, Any] = {
    ".gif": GifImagePlugin.GifImageFile,
    ".png": PngImagePlugin.PngImageFile,
    ".apng": PngImagePlugin.PngImageFile,
    ".webp": WebPImagePlugin.WebPImageFile,
}


def is_animated(path: str) -> bool:
    try:
        with _READERS[Path(path).suffix.lower()](path) as picture:
            return bool(picture.is_animated)
    except KeyError, OSError, SyntaxError:  # another format, or damage that GDAL will report
        return False


def animation_frames(path: str) -> Iterator[xr.DataArray]:
    """Each frame as it is shown. One is drawn over the last, so they are read in order, and at once."""
    with _READERS[Path(path).suffix.lower()](path) as picture:
        yield from (from_labelled(from_pillow(frame)) for frame in ImageSequence.Iterator(picture))
