"""Dask arrays whose tasks are made only when asked for, so that a huge map costs nothing until it is used."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, product
from math import prod
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph, Layer, MaterializedLayer
from dask.task_spec import DataNode, GraphNode, Task, TaskRef

type Graph = dict[Any, Any]
# A block's function and its arguments, given its index.
type Recipe = Callable[..., tuple[Any, ...]]


class _BlockLayer(Layer):
    has_legacy_tasks = False

    def __init__(self, name: str, counts: tuple[int, ...], recipe: Recipe, shared: Graph) -> None:
        super().__init__()
        self._name, self._counts, self._recipe, self.shared = name, counts, recipe, shared

    def _is_block(self, key: Any) -> bool:
        if not (isinstance(key, tuple) and len(key) == len(self._counts) + 1 and key[0] == self._name):
            return False
        return all(0 <= index < count for index, count in zip(key[1:], self._counts, strict=True))

    def __getitem__(self, key: Any) -> Any:
        return Task(key, *self._recipe(*key[1:])) if self._is_block(key) else self.shared[key]

    def __contains__(self, key: Any) -> bool:
        return self._is_block(key) or key in self.shared

    def __iter__(self) -> Iterator[Any]:
        return chain(self.shared, product([self._name], *map(range, self._counts)))

    def __len__(self) -> int:
        return len(self.shared) + prod(self._counts)

    def is_materialized(self) -> bool:
        return False

    def get_output_keys(self) -> Any:
        return self.keys()

    def cull(self, keys: Any, all_hlg_keys: Any) -> tuple[Layer, dict[Any, set[Any]]]:
        tasks = {key: self[key] for key in keys if key in self}
        tasks |= self.shared if tasks else {}
        needs = {key: set(task.dependencies) for key, task in tasks.items()}
        return MaterializedLayer(tasks, self.annotations), needs


def constants_of(graph: Any) -> Iterator[Any]:
    """The objects that a graph holds rather than computes, such as readers and open stores."""
    for part in getattr(graph, "layers", {"all": graph}).values():
        if isinstance(part, _BlockLayer):
            part = part.shared
        elif isinstance(part, Layer) and not part.is_materialized():
            continue
        for node in part.values():
            if isinstance(node, DataNode):
                yield node.value
            elif not isinstance(node, GraphNode | tuple):
                yield node


def from_blocks(
    name: str,
    chunks: tuple[tuple[int, ...], ...],
    dtype: np.typing.DTypeLike,
    recipe: Recipe,
    inputs: Sequence[Any] = (),
    shared: Graph | None = None,
) -> da.Array:
    """The array whose blocks follow a recipe, which may refer to `shared` keys and to blocks of `inputs`."""
    blocks = _BlockLayer(name, tuple(map(len, chunks)), recipe, shared or {})
    graph = HighLevelGraph.from_collections(name, blocks, dependencies=inputs)
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def layer(stack: da.Array, index: int, dtype: np.typing.DTypeLike = np.float32) -> da.Array:
    """`stack[index].astype(dtype)` for a first axis of one chunk, without the overhead of general slicing."""
    source = stack.name

    def recipe(*block: int) -> tuple[Any, ...]:
        return _pick, TaskRef((source, 0, *block)), index, dtype

    return from_blocks(f"layer-{index}-{source}", stack.chunks[1:], dtype, recipe, [stack])


def _pick(block: np.ndarray, index: int, dtype: np.typing.DTypeLike) -> np.ndarray:
    return block[index].astype(dtype, copy=False)
