"""Which images a template's bands can be matched on."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..tiling.sources import Array, follows_chunks, lazy_array, read_window
from ..tiling.window import Window

RGB = ("red", "green", "blue")
_SHORT_NAMES = {"r": "red", "g": "green", "b": "blue"}
_STAND_IN = re.compile(r"gr[ae]y|band \d+")  # names that say nothing about a band
# ITU-R BT.601, as JPEG, Pillow and OpenCV use, so that a template which they made grey is an exact copy.
_LUMINANCE = (0.299, 0.587, 0.114)


def luminance(pixels: np.ndarray) -> np.ndarray:
    """The (1, y, x) luminance of (3, y, x) pixels."""
    dtype = np.result_type(pixels.dtype, np.float32)
    grey = np.multiply(pixels[0], _LUMINANCE[0], dtype=dtype)
    for band in (1, 2):
        grey += np.multiply(pixels[band], _LUMINANCE[band], dtype=dtype)
    return grey[None]


def with_default_names(labels: Sequence[str]) -> tuple[str, ...]:
    """A band with no name is "grey" if alone, red, green or blue among three such, or else "band 2" or so."""
    if not any(labels) and len(labels) in (1, 3):
        return RGB if len(labels) == 3 else ("grey",)
    return tuple(label or f"band {number}" for number, label in enumerate(labels, 1))


def matched_bands(
    wanted: Sequence[str], offered: Sequence[str], owners: tuple[str, str] = ("the template", "the image")
) -> tuple[int, ...] | None:
    """Which of the `offered` bands stand for those `wanted`. None if they are to be taken as they come.

    Names decide wherever the two share any. A grey template needs red, green and blue for its luminance.
    """
    ours, theirs = _comparable(wanted), _comparable(offered)
    if len(ours) == 1 and ours[0] not in filter(None, theirs) and sorted(theirs) == sorted(RGB):
        ours = list(RGB)
    shared = set(ours) & set(theirs) - {""}
    if not shared:
        return None
    spare = [index for index, name in enumerate(theirs) if name not in shared]
    unmatched = [name for name in ours if name not in shared]
    if unmatched and len(ours) != len(theirs):
        return None  # which `check_bands` judges
    if any(name and theirs[index] for name, index in zip(unmatched, spare, strict=False)):
        raise ValueError(
            f"The bands of {owners[0]} are {', '.join(with_default_names(wanted))}, but those of {owners[1]} "
            f"are {', '.join(with_default_names(offered))}. Choose the same ones with open_image(bands=)."
        )
    order = tuple(theirs.index(name) if name in shared else spare.pop(0) for name in ours)
    return None if order == tuple(range(len(theirs))) else order


def _comparable(labels: Sequence[str]) -> list[str]:
    """In one spelling, and empty where a name does not tell a band from the others."""
    names = [_SHORT_NAMES.get(name, name) for name in (label.strip().lower() for label in labels)]
    return ["" if _STAND_IN.fullmatch(name) or names.count(name) > 1 else name for name in names]


@dataclass(frozen=True, eq=False)
class _PickedBands:
    array: Array
    bands: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.bands), *self.array.shape[1:]

    @property
    def dtype(self) -> np.dtype:
        return self.array.dtype

    def read(self, window: Window) -> np.ndarray:
        return read_window(self.array, window)[list(self.bands)]


def picked_bands(array: Array, bands: tuple[int, ...]) -> Array:
    """Some bands of a (band, y, x) array. Nothing is copied, and a file is still read in any windows."""
    if follows_chunks(array):
        return array[list(bands)]
    chunks = getattr(array, "chunks", 2048)
    return lazy_array(_PickedBands(array, bands), chunks, f"bands-{uuid.uuid4().hex}")


def check_bands(template_bands: int, image_bands: int) -> None:
    if template_bands != image_bands and (template_bands, image_bands) != (1, 3):
        raise ValueError(
            f"The template has {template_bands} band{'s' * (template_bands > 1)} and the image has "
            f"{image_bands}. They must agree, unless a grey template is used on RGB: choose bands with "
            "open_image(bands=)."
        )
