"""From a source of raw pixels to a lazy array whose nodata is NaN."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from ..tiling.window import Window
from .nodata import NodataRule, with_nan, working_dtype

if TYPE_CHECKING:
    import dask.array

CHUNK_SIDE = 2048


class Source(Protocol):
    """Picklable (band, y, x) pixels as they are stored."""

    @property
    def shape(self) -> tuple[int, int, int]: ...
    @property
    def dtype(self) -> np.dtype: ...
    @property
    def block_shape(self) -> tuple[int, int]: ...
    @property
    def has_mask(self) -> bool: ...

    def is_blank(self, window: Window) -> bool:
        """Whether the layout alone shows that nothing is stored in the window."""

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """The pixels, and the (y, x) places that a mask hides."""


@dataclass(frozen=True, eq=False)
class ArraySource:
    """An xarray Variable, (band, y, x) or (y, x), that reads its store when it is sliced."""

    variable: Any
    block_shape: tuple[int, int] = (1, 1)
    has_alpha: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        bands, rows, cols = (1, *self.variable.shape)[-3:]
        return bands - self.has_alpha, rows, cols

    @property
    def dtype(self) -> np.dtype:
        return self.variable.dtype

    @property
    def has_mask(self) -> bool:
        return self.has_alpha

    def is_blank(self, window: Window) -> bool:
        return False

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        pixels = self.variable[(..., *window.slices())].values
        return split_alpha(pixels.reshape(-1, *window.shape), self.has_alpha)


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads windows of a source, with nodata as NaN."""

    source: Source
    rule: NodataRule

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.source.shape

    @property
    def dtype(self) -> np.dtype:
        return working_dtype(self.source.dtype, can_mask=self.source.has_mask or self.rule.can_mask)

    def is_blank(self, window: Window) -> bool:
        """Whether the window is known to be all nodata without decoding it."""
        return self.source.is_blank(window)

    def read(self, window: Window) -> np.ndarray:
        if window.is_empty:
            return np.empty((self.shape[0], *window.shape), self.dtype)
        if self.is_blank(window):
            return np.full((self.shape[0], *window.shape), np.nan, self.dtype)
        context = window.grown(self.rule.reach).clipped(Window.whole(self.shape))
        pixels, masked = self.source.read(context)
        missing = self.rule.missing(pixels, masked)
        rows, cols = window.slices(context)
        return with_nan(pixels[:, rows, cols], None if missing is None else missing[rows, cols], self.dtype)

    def lazy(self, name: str) -> dask.array.Array:
        """The Dask array, in chunks of whole blocks where blocks are small enough."""
        from ..tiling.sources import lazy_array

        sides = [
            CHUNK_SIDE if block > 2 * CHUNK_SIDE else block * max(round(CHUNK_SIDE / block), 1)
            for block in self.source.block_shape
        ]
        return lazy_array(self, (sides[0], sides[1]), name)


def without_band_axis(array: dask.array.Array) -> dask.array.Array:
    """A one-band array as (y, x), still read straight from its reader if it has one."""
    from ..tiling.sources import follows_chunks, lazy_array

    if follows_chunks(array):
        return array[0]
    layer: Any = array.dask.layers[array.name]
    return lazy_array(layer.reader, array.chunks, layer.name, squeeze=True)


def split_alpha(pixels: np.ndarray, has_alpha: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """The data bands, and where the last band, if it is alpha, is clear."""
    return (pixels[:-1], ~(pixels[-1] > 0)) if has_alpha else (pixels, None)


def sample_windows(shape: tuple[int, ...], count: int, side: int) -> list[Window]:
    """Squares at the centres of a `count` by `count` grid over the image."""
    whole = Window.whole(shape)
    tops, lefts = (
        [(2 * i + 1) * size // (2 * count) - side // 2 for i in range(count)] for size in shape[-2:]
    )
    return [Window(top, left, top + side, left + side).clipped(whole) for top in tops for left in lefts]
