"""Computing the chunks of a lazy array more than once."""

from typing import Any

import dask.array as da
from dask.task_spec import Alias, Task, TaskRef
from dask.utils import key_split

from .blocks import Graph
from .dask_internals import tasks_of


def repeated_chunks(
    array: da.Array, keys: list[Any], label: str, after: str | None, graph: Graph
) -> list[Any]:
    """Task arguments that compute these chunks again from the start, once the key `after` is there.

    Dask holds a chunk until its last use, so passes that shared chunks would hold the whole array. Its own
    `bind` does not see inside `Task` objects. What the arguments need is added to `graph`.
    """
    nodes = tasks_of(array)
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
