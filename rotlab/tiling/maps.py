"""Lazy maps: a function of each chunk's pixels and their halo."""

import math
import uuid
from collections.abc import Callable
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.task_spec import DataNode, TaskRef

from .blocks import from_blocks
from .sources import Array, chunk_edges, follows_chunks, padded, window_tasks
from .window import Window

type Chunks = tuple[tuple[int, ...], tuple[int, ...]]


def map_chunks(array: Array, halo: int, largest: int = 1024) -> Chunks:
    """The array's own chunks, joined where the halo would dwarf them and split where they pass `largest`."""
    largest = max(largest, 2 * halo)

    def along(sizes: tuple[int, ...]) -> tuple[int, ...]:
        joined = [0]
        for size in sizes:
            if joined[-1] >= max(2 * halo, 32):
                joined.append(0)
            joined[-1] += size
        pieces = [(size, math.ceil(size / largest)) for size in joined]
        return tuple((size + index) // count for size, count in pieces for index in range(count))

    own = array.chunks[-2:] if isinstance(array, da.Array) else [(size,) for size in array.shape[-2:]]
    return along(own[0]), along(own[1])


def _apply(call: tuple[Any, ...], pixels: np.ndarray, inside: Window, window: Window) -> np.ndarray:
    function, halo, boundary, arguments = call
    return function(padded(pixels, inside, window.grown(halo), boundary), window, *arguments)


def map_windows(
    function: Callable[..., np.ndarray],
    array: Array,
    *,
    halo: int,
    boundary: str,
    layers: tuple[int, ...],
    dtype: np.typing.DTypeLike,
    arguments: tuple[Any, ...] = (),
    chunks: Chunks | int | None = None,
) -> da.Array:
    """A lazy (*layers, y, x) array of `function(block, window, *arguments)`.

    `block` holds the (band, y, x) pixels of `window.grown(halo)`, which the function must not
    change, extended past the image by `boundary`: "nan" or "reflect". The arguments stand once in
    the graph. `chunks` gives the rows and columns, or the largest side for `map_chunks`.
    """
    if not isinstance(chunks, tuple):
        chunks = map_chunks(array, halo, chunks or 1024)
    call = (function, halo, boundary, arguments)
    # Hashing a NumPy image would read all of it, and it may change before the map is computed.
    token = tokenize(array.name, call, chunks) if isinstance(array, da.Array) else uuid.uuid4().hex
    name = f"{getattr(function, '__name__', 'map').strip('_')}-{token}"
    shared, pixels = window_tasks(array)
    shared[f"call-{name}"] = DataNode(f"call-{name}", call)
    whole, (rows, cols) = Window.whole(array.shape), chunk_edges(chunks)

    def recipe(*block: int) -> tuple[Any, ...]:
        row, col = block[-2:]
        window = Window(rows[row], cols[col], rows[row + 1], cols[col + 1])
        inside = window.grown(halo).clipped(whole)
        return _apply, TaskRef(f"call-{name}"), pixels(inside), inside, window

    inputs = [array] if follows_chunks(array) else []
    return from_blocks(name, (*((size,) for size in layers), *chunks), dtype, recipe, inputs, shared)
