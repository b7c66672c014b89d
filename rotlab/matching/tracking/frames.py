"""Sequences of frames, read one at a time, and upright views of a pose in one frame."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ...kernels.poses import ANGLE, COL, ROW, SCALE
from ...kernels.resampling import turning, warp_about
from ...raster.ground import Ground
from ...tiling.sources import Array
from ...tiling.window import Window
from ..pyramid import Pyramid
from ..view import read_view

TIFF_SUFFIXES = (".tif", ".tiff")
FRAME_SUFFIXES = (*TIFF_SUFFIXES, ".png", ".jpg", ".jpeg", ".jp2", ".bmp", ".pgm", ".ppm", ".webp")
_NOT_A_FRAME = 0b101  # the bits of NewSubfileType that mark an overview and a mask


class Frame:
    """One (band, y, x) array, of which only the part that is looked at is read and reduced."""

    def __init__(self, array: Array, ground: Ground) -> None:
        self.array, self.ground, self.bounds = array, ground, Window.whole(ground.shape)
        self._window, self._pyramid = Window(0, 0, 0, 0), Pyramid(np.empty((0, 0, 0)))

    def pyramid(self, window: Window) -> Pyramid:
        """A pyramid that covers a window which meets the frame."""
        window = window.clipped(self.bounds)
        if window.clipped(self._window) != window:
            pixels, self._window = read_view(self.array, self.ground, window)
            self._pyramid = Pyramid(pixels, self._window[:2])
        return self._pyramid

    def view(self, pose: np.ndarray, step: float, shape: tuple[int, int]) -> np.ndarray:
        """The (band, *shape) samples about a pose, upright and `step` pixels apart at size ratio 1."""
        spacing = step * pose[SCALE]
        window = Window.around(pose[ROW], pose[COL], (math.hypot(*shape) / 2 + 2) * spacing + 3)
        if window.clipped(self.bounds).is_empty:
            return np.full((self.array.shape[0], *shape), np.nan, np.float32)
        # Levels half an octave apart are shared by the views of one frame, and leave little to alias.
        level = self.pyramid(window).level(2 ** (max(math.floor(2 * math.log2(spacing) - 0.2), 0) / 2))
        centre = level.from_image(pose[None])[0, ROW : COL + 1]
        return warp_about(level.planes, turning(pose[ANGLE]) * (spacing / level.factor), centre, shape)


def centred_pose(shape: tuple[int, ...]) -> np.ndarray:
    """The pose of a view's own middle."""
    return np.array([(shape[-2] - 1) / 2, (shape[-1] - 1) / 2, 0, 1, 0, 1])


def pose_in_frame(inner: np.ndarray, pose: np.ndarray, step: float, shape: tuple[int, ...]) -> np.ndarray:
    """A pose within `Frame.view(pose, step, shape)`, as a pose in the frame."""
    moved = inner - centred_pose(shape)
    offset = turning(pose[ANGLE]) @ moved[ROW : COL + 1] * (step * pose[SCALE])
    return np.array(
        [*(pose[ROW : COL + 1] + offset), pose[ANGLE] + inner[ANGLE], pose[SCALE] * inner[SCALE], *inner[4:]]
    )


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
    from ...raster.opening import open_bands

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
    from ...raster.files import FileSource
    from ...raster.nodata import NodataRule
    from ...raster.reader import Reader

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
