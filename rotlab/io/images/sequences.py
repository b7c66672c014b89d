"""Sequences of frames, read one at a time."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import xarray as xr

from ...tiling.window import Window

TIFF_SUFFIXES = (".tif", ".tiff")
FRAME_SUFFIXES = (*TIFF_SUFFIXES, ".png", ".jpg", ".jpeg", ".jp2", ".bmp", ".pgm", ".ppm", ".webp")
_NOT_A_FRAME = 0b101  # the bits of NewSubfileType that mark an overview and a mask


def each_frame(frames: Any) -> tuple[Iterator[Any], dict[str, Any]]:
    """The images of a sequence, and the coordinates along `frame` that it brings."""
    if isinstance(frames, str | os.PathLike):
        path = Path(frames).expanduser()
        if not path.exists():
            raise FileNotFoundError(f"Cannot open {path}: there is no such file or folder.")
        return (_files(path) if path.is_dir() else _pages(path)), {}
    if getattr(frames, "ndim", 3) not in (3, 4):
        raise ValueError(
            f"An array of frames is (frame, y, x) or (frame, y, x, channel), but this one is {frames.shape}."
        )
    if isinstance(frames, xr.DataArray):
        along = next((name for name in ("frame", "time") if name in frames.dims), frames.dims[0])
        if along in ("band", "y", "x"):
            raise ValueError(f"Frames need a 'frame' or 'time' dimension, but these have {frames.dims}.")
        labels = {
            str(name): ("frame", label.to_numpy())
            for name, label in frames.coords.items()
            if label.dims == (along,)
        }
        return (frames.isel({along: number}, drop=True) for number in range(frames.sizes[along])), labels
    if hasattr(frames, "ndim"):
        return (frames[number] for number in range(frames.shape[0])), {}
    if not isinstance(frames, Iterable) or isinstance(frames, xr.Dataset):
        raise TypeError(
            "frames must be an array, a DataArray, an iterable of images, or the path of a folder or a "
            f"multi-page TIFF, not {type(frames).__name__}."
        )
    return iter(frames), {}


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", path.name.casefold())
    return [int(piece) if number % 2 else piece for number, piece in enumerate(pieces)], path.name


def _files(folder: Path) -> Iterator[xr.DataArray]:
    from .opening import open_bands  # GDAL is slow to load, and arrays do not need it

    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in FRAME_SUFFIXES and not path.name.startswith(".") and path.is_file()
    ]
    if not paths:
        raise ValueError(f"{folder} holds no frames: no name in it ends in {', '.join(FRAME_SUFFIXES)}.")
    for path in sorted(paths, key=_natural_order):
        yield open_bands(path).compute(scheduler="synchronous")


def _pages(path: Path) -> Iterator[xr.DataArray]:
    """GDAL decodes each page, as it does every other file."""
    from .files import FileSource
    from .nodata import NodataRule
    from .reader import Reader

    for offset in _page_offsets(path):
        source = FileSource(f"GTIFF_DIR:off:{offset}:{path}")
        pixels = Reader(source, NodataRule.declared(source.nodata, source.dtype)).read(
            Window.whole(source.shape)
        )
        coordinates = source.georeference.coordinates(source.shape) if source.georeference else None
        yield xr.DataArray(pixels, coordinates, ("band", "y", "x"))


def _page_offsets(path: Path) -> list[int]:
    """Where the pages of a TIFF begin, leaving out its overviews and masks."""
    import tifffile

    if path.suffix.lower() not in TIFF_SUFFIXES:
        raise ValueError(
            f"{path} is neither a folder nor a multi-page TIFF. For a video, pass its decoded frames."
        )
    try:
        with tifffile.TiffFile(path) as tiff:
            offsets = [page.offset for page in tiff.pages if not page.aspage().subfiletype & _NOT_A_FRAME]
            # The last page ends the chain with a zero, unless the rest of the file is missing.
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
                raise OSError(f"Cannot read {path}: it is cut short after page {len(offsets)}.")
            series = tiff.series[0]
            stacked = series.shape[: series.ndim - series.keyframe.ndim]
    except tifffile.TiffFileError as error:
        raise OSError(f"Cannot read {path}: {error}.") from error
    if len(offsets) < 2 or sum(size > 1 for size in stacked) > 1:
        raise ValueError(
            f"{path} does not hold one frame on each of several pages: it has {len(offsets)} for an array of "
            f"shape {series.shape}. Read it, and pass the frames as an array."
        )
    return offsets
