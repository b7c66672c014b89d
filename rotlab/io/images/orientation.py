"""Pictures that are stored turned or mirrored, read as a photo viewer shows them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin, TiffImagePlugin, WebPImagePlugin

from ...geometry.orientation import Orientation
from ...tiling.window import Window
from ..paths import is_remote
from .files import FileSource

# GDAL gives the EXIF of a JPEG only. Unlike `Image.open`, these take a picture of any size.
_HEADER_READERS: dict[str, Any] = {
    "PNG": PngImagePlugin.PngImageFile,
    "GTiff": TiffImagePlugin.TiffImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
}
_BOTTOM_UP = 4


def orientation_of(source: FileSource) -> Orientation | None:
    """None if the file is shown as it is stored, as any is that lies on a map."""
    if source.georeference is not None:
        return None
    with source.file.handle() as dataset:
        tags, files = dataset.tags(), dataset.files
    tag: Any = tags.get("EXIF_Orientation")
    if source.driver == "netCDF" and "NC_GLOBAL#GDAL" not in tags:
        tag = _BOTTOM_UP  # with no coordinates to go by, GDAL reverses the rows, which mirrors every object
    elif source.driver in _HEADER_READERS and files and not is_remote(files[0]):
        try:
            with _HEADER_READERS[source.driver](files[0]) as picture:
                # PNG's own method would decode every pixel, in case a tag follows them.
                tag = Image.Image.getexif(picture).get(ExifTags.Base.Orientation)
        except OSError, SyntaxError, ValueError:  # Pillow's errors for a layout that no camera writes
            return None
    return Orientation(int(tag), source.shape[1:]) if str(tag) in set("2345678") else None


@dataclass(frozen=True, eq=False)
class TurnedSource:
    """A file's pixels in the orientation in which it is shown."""

    stored: FileSource
    orientation: Orientation

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.stored.shape[0], *self.orientation.shape

    @property
    def dtype(self) -> np.dtype:
        return self.stored.dtype

    @property
    def block_shape(self) -> tuple[int, int]:
        height, width = self.stored.block_shape
        return (width, height) if self.orientation.is_transposed else (height, width)

    @property
    def has_mask(self) -> bool:
        return self.stored.has_mask

    @property
    def paths(self) -> list[str]:
        return self.stored.paths

    def is_blank(self, window: Window) -> bool:
        return self.stored.is_blank(self._stored_window(window))

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        pixels, masked = self.stored.read(self._stored_window(window))
        return self.orientation.shown(pixels), None if masked is None else self.orientation.shown(masked)

    def opacity(self) -> np.ndarray | None:
        opacity = self.stored.opacity()
        return None if opacity is None else self.orientation.shown(opacity)

    def _stored_window(self, window: Window) -> Window:
        top, left, bottom, right = window
        rows, cols = self.orientation.to_stored(np.array([top, bottom - 1]), np.array([left, right - 1]))
        return Window(int(rows.min()), int(cols.min()), int(rows.max()) + 1, int(cols.max()) + 1)
