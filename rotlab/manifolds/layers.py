"""Taking lazy arrays apart, and computing them more than once."""

from itertools import product
from typing import Any

import dask.array as da
import numpy as np
from dask._task_spec import convert_legacy_graph
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef
from dask.utils import key_split

from ..tiling.sources import Graph


def layer(stack: da.Array, index: int, dtype: np.typing.DTypeLike = np.float32) -> da.Array:
    """`stack[index].astype(dtype)` for a first axis of one chunk, without the overhead of general slicing."""
    name, source = f"layer-{index}-{stack.name}", stack.name
    graph: Graph = {
        (name, *block): Task((name, *block), _pick, TaskRef((source, 0, *block)), index, dtype)
        for block in product(*map(range, stack.numblocks[1:]))
    }
    return plane_of(stack, name, graph, dtype)


def plane_of(stack: da.Array, name: str, graph: Graph, dtype: np.typing.DTypeLike) -> da.Array:
    """The array that a graph makes from `stack`, chunked like it but without its first axis."""
    layered = HighLevelGraph.from_collections(name, graph, dependencies=[stack])  # type: ignore[list-item]
    return da.Array(layered, name, stack.chunks[1:], meta=np.empty((0,) * (stack.ndim - 1), dtype))


def _pick(block: np.ndarray, index: int, dtype: np.typing.DTypeLike) -> np.ndarray:
    return block[index].astype(dtype, copy=False)


def repeated_chunks(
    array: da.Array, keys: list[Any], label: str, after: str | None, graph: Graph
) -> list[Any]:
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
