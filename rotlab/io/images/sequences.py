"""Sequences of frames, read one at a time."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import xarray as xr

from ..paths import without_secrets
from .footage import is_footage
from .labels import stack_dimension
lazy from .opening import open_frames


def each_frame(frames: Any) -> tuple[Iterator[Any], dict[str, Any]]:
    """The images of a sequence, and the coordinates along `frame` that it brings."""
    if isinstance(frames, str | os.PathLike):
        return _read(frames), {}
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
            "frames must be an array, a DataArray, an iterable of images, or the path of a video, "
            f"a folder or a multi-page TIFF, not {type(frames).__name__}."
        )
    return iter(frames), {}


def _read(path: str | os.PathLike[str]) -> Iterator[xr.DataArray]:
    """The frames of a video, of a folder of pictures, or of one file or store that holds several."""
    count = 0
    for frame in open_frames(path):
        count += 1
        yield frame.compute(scheduler="synchronous")
    if count < 2 and not is_footage(path):
        raise ValueError(f"{without_secrets(os.fspath(path))} has no frames on several pages.")
