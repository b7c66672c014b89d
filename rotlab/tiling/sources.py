"""Where pixels come from: a reader, a NumPy array or any Dask array, always as (band, y, x)."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import product
from typing import Any, Protocol

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import DataNode, Task, TaskRef

from .blocks import Graph
from .window import Window

type Array = np.ndarray | da.Array
# How Dask names the operations whose results depend on nothing but their inputs and their names.
_ARRANGING = ("getitem", "concatenate", "stack", "transpose", "rechunk", "astype")


class WindowReader(Protocol):
    """Anything picklable that gives any window inside a (band, y, x) image."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype: ...
    def read(self, window: Window) -> np.ndarray: ...


class _ReaderLayer(MaterializedLayer):
    """The chunks of a reader. An array that still ends in this layer can be read in any windows."""

    reader: WindowReader
    name: str


def _read(reader: WindowReader, window: Window, squeeze: bool = False) -> np.ndarray:
    pixels = reader.read(window)
    return pixels[0] if squeeze else pixels


def chunk_edges(chunks: tuple[tuple[int, ...], ...]) -> list[list[int]]:
    """For each axis, where its chunks start, and then where the last one ends."""
    return [np.cumsum((0, *sizes)).tolist() for sizes in chunks]


def chunk_windows(chunks: tuple[tuple[int, ...], ...]) -> dict[tuple[int, int], Window]:
    """The window of each block of a chunking's last two axes."""
    rows, cols = chunk_edges(chunks[-2:])
    return {
        (i, j): Window(rows[i], cols[j], rows[i + 1], cols[j + 1])
        for i, j in product(range(len(rows) - 1), range(len(cols) - 1))
    }


def lazy_array(reader: WindowReader, chunks: Any, name: str, *, squeeze: bool = False) -> da.Array:
    """A reader as a (band, y, x) Dask array, or (y, x) with `squeeze`. Bands are never split.

    Tiles read their halos straight from the reader of such an array, which keeps memory flat.
    Any further operation loses that, so go from (y, x) to (band, y, x) by `with_band_axis`.
    """
    spatial = da.core.normalize_chunks(
        chunks if np.isscalar(chunks) else tuple(chunks[-2:]), reader.shape[1:]
    )
    layer_name, reader_key = f"read-{'grey-' * squeeze}{tokenize(name, spatial)}", f"reader-{tokenize(name)}"
    first = (layer_name,) if squeeze else (layer_name, 0)
    graph: Graph = {reader_key: DataNode(reader_key, reader)}
    for index, window in chunk_windows(spatial).items():
        graph[*first, *index] = Task((*first, *index), _read, TaskRef(reader_key), window, squeeze)
    layer = _ReaderLayer(graph)
    layer.reader, layer.name = reader, name
    all_chunks = spatial if squeeze else (reader.shape[:1], *spatial)
    meta = np.empty((0,) * len(all_chunks), reader.dtype)
    return da.Array(
        HighLevelGraph({layer_name: layer}, {layer_name: set()}), layer_name, all_chunks, meta=meta
    )


def _reader_layer(array: Array) -> _ReaderLayer | None:
    layer = array.dask.layers.get(array.name) if isinstance(array, da.Array) else None
    return layer if isinstance(layer, _ReaderLayer) and hasattr(layer, "reader") else None


def with_band_axis(array: Array) -> Array:
    """A (y, x) array as (band, y, x), still read straight from its reader if it has one."""
    if layer := _reader_layer(array):
        return lazy_array(layer.reader, array.chunks, layer.name)  # type: ignore[union-attr]
    return array[None]


def without_band_axis(array: da.Array) -> da.Array:
    """A one-band array as (y, x), still read straight from its reader if it has one."""
    if layer := _reader_layer(array):
        return lazy_array(layer.reader, array.chunks, layer.name, squeeze=True)
    return array[0]


def reader_of(array: Array) -> WindowReader | None:
    """The reader of an array that `lazy_array` made, and that nothing has changed since."""
    layer = _reader_layer(array)
    return layer.reader if layer else None


def readers_behind(array: Array) -> list[WindowReader] | None:
    """The readers of an array that only picks, joins or converts what they give. None for any other array."""
    if not isinstance(array, da.Array):
        return None
    readers = []
    for name, layer in array.dask.layers.items():
        if isinstance(layer, _ReaderLayer) and hasattr(layer, "reader"):
            readers.append(layer.reader)
        elif name.partition("-")[0] not in _ARRANGING or not array.dask.dependencies[name]:
            return None
    return readers


def follows_chunks(array: Array) -> bool:
    """Whether pixels come only in the array's own chunks, rather than in any window at equal cost."""
    return isinstance(array, da.Array) and _reader_layer(array) is None


def read_window(array: Array, window: Window) -> np.ndarray:
    """The pixels of a window now. Those outside the image are NaN."""
    inside = window.clipped(Window.whole(array.shape))
    if inside.is_empty:
        return np.full((array.shape[0], *window.shape), np.nan, np.float32)
    layer = _reader_layer(array)
    pixels = layer.reader.read(inside) if layer else np.asarray(array[:, *inside.slices()])
    return padded(pixels, inside, window, "nan")


def padded(pixels: np.ndarray, inside: Window, window: Window, boundary: str) -> np.ndarray:
    """The pixels of `inside` extended to `window`, by "nan", by its "edge", or by "reflect" about that."""
    if inside == window:
        return pixels
    if boundary == "nan":
        out = np.full((len(pixels), *window.shape), np.nan, np.result_type(pixels.dtype, np.float32))
        out[:, *inside.slices(window)] = pixels
        return out
    rows, cols = (
        (inside.top - window.top, window.bottom - inside.bottom),
        (inside.left - window.left, window.right - inside.right),
    )
    return np.pad(pixels, ((0, 0), rows, cols), mode="symmetric" if boundary == "reflect" else "edge")


def _assemble(window: Window, places: tuple[tuple[int, Window], ...], *chunks: np.ndarray) -> np.ndarray:
    bands = max(first + len(chunk) for (first, _), chunk in zip(places, chunks, strict=True))
    out = np.empty((bands, *window.shape), chunks[0].dtype)
    for (first, place), chunk in zip(places, chunks, strict=True):
        shared = place.clipped(window)
        out[first : first + len(chunk), *shared.slices(window)] = chunk[:, *shared.slices(place)]
    return out


def _read_or_fail(reader: WindowReader, window: Window) -> np.ndarray | OSError:
    try:
        return reader.read(window)
    except OSError as error:
        return error


def window_tasks(array: Array, *, errors_as_values: bool = False) -> tuple[Graph, Callable[[Window], Any]]:
    """What a graph needs to read the array, and a maker of task arguments for windows inside it.

    Dask arrays that `follows_chunks` also need their own graph. With `errors_as_values`, a window that
    a reader fails on arrives as its OSError.
    """
    if isinstance(array, np.ndarray):
        return {}, lambda window: DataNode(None, array[:, *window.slices()])
    if layer := _reader_layer(array):
        key = f"reader-{tokenize(layer.name)}"
        read = _read_or_fail if errors_as_values else _read
        return {key: DataNode(key, layer.reader)}, lambda window: Task(None, read, TaskRef(key), window)
    bands, rows, cols = chunk_edges(array.chunks)

    def spanned(edges: list[int], start: int, end: int) -> range:
        return range(bisect_right(edges, start) - 1, bisect_left(edges, end))

    def pixels(window: Window) -> Task:
        down, across = spanned(rows, window.top, window.bottom), spanned(cols, window.left, window.right)
        blocks = list(product(range(len(bands) - 1), down, across))
        places = tuple((bands[b], Window(rows[i], cols[j], rows[i + 1], cols[j + 1])) for b, i, j in blocks)
        return Task(None, _assemble, window, places, *(TaskRef((array.name, *block)) for block in blocks))

    return {}, pixels
