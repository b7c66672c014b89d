"""From a source of raw pixels to a lazy array whose nodata is NaN."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Protocol

import dask.array as da
import numpy as np

from ...tiling.sources import lazy_array
from ...tiling.window import Window
from ..paths import without_secrets
from ..xarray_internals import backing_paths
from .nodata import NodataRule, with_nan, working_dtype
from .scaling import Scaling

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

    @property
    def paths(self) -> list[str]:
        """The local files that it reads."""

    def is_blank(self, window: Window) -> bool:
        """Whether the layout alone shows that nothing is stored in the window."""

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """The pixels, and the (y, x) places that a mask hides."""


@dataclass(frozen=True, eq=False)
class ArraySource:
    """An xarray Variable that reads its store when it is sliced. `order` names its ([band,] y, x)."""

    variable: Any
    order: tuple[Hashable, ...]
    block_shape: tuple[int, int] = (1, 1)
    has_alpha: bool = False
    path: str | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        bands, rows, cols = (1, *(self.variable.sizes[name] for name in self.order))[-3:]
        return bands - self.has_alpha, rows, cols

    @property
    def dtype(self) -> np.dtype:
        return self.variable.dtype

    @property
    def has_mask(self) -> bool:
        return self.has_alpha

    @property
    def paths(self) -> list[str]:
        return backing_paths(self.variable)

    def is_blank(self, window: Window) -> bool:
        return False

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        try:
            # Transposed only once loaded: before that, xarray would index every pixel by itself.
            part = self.variable.isel(dict(zip(self.order[-2:], window.slices(), strict=True))).load()
            pixels = part.transpose(*self.order).values
        except (OSError, RuntimeError, ValueError) as error:  # each store and codec has its own
            raise unreadable(self.path or "the image", window, error) from None
        return split_alpha(pixels.reshape(-1, *window.shape), self.has_alpha)


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads windows of a source, with nodata as NaN."""

    source: Source
    rule: NodataRule
    scaling: Scaling | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.source.shape

    @property
    def dtype(self) -> np.dtype:
        if self.scaling:
            return self.scaling.dtype(self.source.dtype)
        return working_dtype(self.source.dtype, can_mask=self.source.has_mask or self.rule.can_mask)

    def is_blank(self, window: Window) -> bool:
        """Whether the window is known to be all nodata without decoding it."""
        return self.source.is_blank(window)

    def read(self, window: Window) -> np.ndarray:
        """The (band, y, x) pixels of a window inside the image. They are read-only if all are nodata."""
        if window.is_empty:
            return np.empty((self.shape[0], *window.shape), self.dtype)
        if self.is_blank(window):
            return self._all_nodata(window)
        context = window.grown(self.rule.reach).clipped(Window.whole(self.shape))
        pixels, masked = self.source.read(context)
        missing = self.rule.missing(pixels, masked)
        rows, cols = window.slices(context)
        missing = None if missing is None else missing[rows, cols]
        if missing is not None and missing.all():
            return self._all_nodata(window)
        return self.values(pixels[:, rows, cols], missing)

    def values(self, stored: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
        """What stored pixels stand for."""
        pixels = with_nan(stored, missing, self.dtype)
        return self.scaling.applied(pixels) if self.scaling else pixels

    def _all_nodata(self, window: Window) -> np.ndarray:
        """One row, repeated by a stride of zero: it costs no memory, and scans of it stay in the cache."""
        return np.broadcast_to(np.full(window.shape[1], np.nan, self.dtype), (self.shape[0], *window.shape))

    def lazy(self, name: str) -> da.Array:
        """The Dask array, in chunks of whole blocks where blocks are small enough."""
        sides = [
            CHUNK_SIDE if block > 2 * CHUNK_SIDE else block * max(round(CHUNK_SIDE / block), 1)
            for block in self.source.block_shape
        ]
        return lazy_array(self, (sides[0], sides[1]), name)


def unreadable(path: str, window: Window, error: BaseException) -> OSError:
    return OSError(
        without_secrets(
            f"Cannot read rows {window.top} to {window.bottom - 1}, columns {window.left} to "
            f"{window.right - 1} of {path}: it is truncated, damaged or out of reach. "
            f"{error.__cause__ or error}"
        )
    )


def split_alpha(pixels: np.ndarray, has_alpha: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """The data bands, and where the last band, if it is alpha, is clear."""
    return (pixels[:-1], ~(pixels[-1] > 0)) if has_alpha else (pixels, None)
