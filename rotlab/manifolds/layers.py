"""Taking lazy arrays apart, and computing them more than once."""

from collections.abc import Hashable
from typing import Any

import dask.array as da
import numpy as np
from dask._task_spec import convert_legacy_graph
from dask.task_spec import Alias, Task, TaskRef
from dask.utils import key_split

from ..tiling.sources import Graph


def layer(stack: da.Array, index: int, dtype: np.typing.DTypeLike = np.float32) -> da.Array:
    """`stack[index]` of an array that is not chunked along its first axis, with a graph of constant size."""
    axes = tuple(range(stack.ndim))
    meta = np.empty((0,) * (stack.ndim - 1), dtype)
    name = f"layer-{index}-{stack.name}"
    return da.blockwise(
        _pick,
        axes[1:],
        stack,
        axes,
        index,
        None,
        meta.dtype.str,
        None,
        name=name,
        meta=meta,
        align_arrays=False,
    )


def _pick(blocks: list[np.ndarray], index: int, dtype: str) -> np.ndarray:
    return blocks[0][index].astype(dtype, copy=False)


def repeated_chunks(array: da.Array, keys: list[Any], label: str, after: Hashable, graph: Graph) -> list[Any]:
    """Task arguments that compute these chunks again from the start, once the key `after` is there.

    Dask holds a chunk until its last use, so passes that shared chunks would hold the whole array. Its own
    `bind` does not see inside `Task` objects. What the arguments need is added to `graph`.
    """
    nodes = convert_legacy_graph(dict(array.dask))
    last = set(keys)
    copies = {
        key: (f"{key_split(key)}-{label}", number)
        for number, (key, node) in enumerate(nodes.items())
        if isinstance(node, Task | Alias) and key not in last
    }
    for key, copy in copies.items():
        node = nodes[key].substitute(copies, copy)
        if after is not None and not any(needed in copies for needed in nodes[key].dependencies):
            node = Task(copy, _first, node, TaskRef(after))
        graph[copy] = node
    return [nodes[key].substitute(copies) if copies else nodes[key] for key in keys]


def _first(value: Any, awaited: Any) -> Any:
    return value
