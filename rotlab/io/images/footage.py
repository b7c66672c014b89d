"""Frames that are read in order and never held: a video, a folder of pictures, or an iterator."""

import os
from collections.abc import Callable, Iterator
from itertools import chain
from operator import length_hint
from pathlib import Path
from typing import Any, NamedTuple

from ..paths import PICTURE_SUFFIXES, VIDEO_SUFFIXES, without_secrets
from .locating import images_in, is_folder


class Frame(NamedTuple):
    """An image, and what a table says of it beside its number, by the name of the column."""

    image: Any
    labels: dict[str, Any]


class Footage:
    """At least one frame. `count` is an estimate, or None, and `attrs["source"]` names their files."""

    def __init__(self, read: Callable[[], Iterator[Frame]], count: int | None, source: Any = None) -> None:
        self.frames, self.count = read, count
        self.attrs = {} if source is None else {"source": source}

    @classmethod
    def of_iterator(cls, images: Iterator[Any]) -> Footage:
        """It can be read once, and takes the first image at once."""
        count = length_hint(images) or None
        if (first := next(images, None)) is None:
            raise ValueError("There are no frames.")
        return cls(lambda: (Frame(image, {}) for image in chain([first], images)), count)

    def __iter__(self) -> Iterator[Any]:
        return (frame.image for frame in self.frames())


def is_footage(path: Any) -> bool:
    """Whether something is the path of a video, or of a folder with pictures in it."""
    return isinstance(path, str | os.PathLike) and (is_video(path) or bool(pictures_in(path)))


def is_video(path: str | os.PathLike[str]) -> bool:
    return without_secrets(os.fspath(path)).lower().endswith(VIDEO_SUFFIXES)


def pictures_in(path: str | os.PathLike[str]) -> list[Path]:
    """In natural order. What is not a folder has none."""
    files = images_in(Path(path).expanduser()) if is_folder(path) else []
    return [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES and file.is_file()]
