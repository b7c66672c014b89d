"""Sequences of frames, read one at a time."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import xarray as xr

from ..paths import PICTURE_SUFFIXES, without_secrets
from .labels import STACK_DIMENSIONS, stack_dimension
lazy from .locating import expanded, images_in, is_zarr
lazy from .opening import Opener

_VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm")


def each_frame(frames: Any) -> tuple[Iterator[Any], dict[str, Any]]:
    """The images of a sequence, and the coordinates along `frame` that it brings."""
    if isinstance(frames, str | os.PathLike):
        return _read(os.fspath(frames)), {}
    if getattr(frames, "ndim", 3) not in (3, 4):
        raise ValueError(
            f"An array of frames is (frame, y, x) or (frame, y, x, channel), but this one is {frames.shape}."
        )
    if isinstance(frames, xr.DataArray):
        along = stack_dimension(frames) or frames.dims[0]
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


def _read(path: str) -> Iterator[xr.DataArray]:
    """The frames of a folder of pictures, or of one file or store that holds several."""
    folder, opener = Path(path).expanduser(), Opener()
    is_folder = folder.is_dir() and not is_zarr(str(folder))
    if folder.suffix.lower() in _VIDEO_SUFFIXES:
        raise ValueError(f"{without_secrets(path)} is a video. Pass its decoded frames.")
    count = 0
    for name in _pictures_in(folder) if is_folder else [path]:
        for frame in opener.frames(expanded(name)):
            count += 1
            yield frame.drop_vars(STACK_DIMENSIONS, errors="ignore").compute(scheduler="synchronous")
    if count < 2 and not is_folder:
        raise ValueError(f"{without_secrets(path)} does not hold a frame on each of several pages.")


def _pictures_in(folder: Path) -> list[Path]:
    paths = [path for path in images_in(folder) if path.suffix.lower() in PICTURE_SUFFIXES and path.is_file()]
    if not paths:
        raise ValueError(f"{folder} holds no frames: no name in it ends in {', '.join(PICTURE_SUFFIXES)}.")
    return paths
