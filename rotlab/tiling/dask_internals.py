"""Every use of Dask that its documentation does not promise. tests/test_internals.py tries each."""

import threading
from typing import Any

import dask.array as da
import dask.threaded
from dask._task_spec import convert_legacy_graph
from dask.core import flatten


def tasks_of(array: da.Array) -> dict[Any, Any]:
    """What the array needs of its graph, as `Task`, `Alias` and `DataNode` objects, however it was built."""
    # One frame of a stack carries the tasks of all the others.
    return convert_legacy_graph(dict(array.dask.cull(set(flatten(array.__dask_keys__())))))


def forget_thread_pools() -> None:
    """Make Dask's threaded scheduler start new threads when it next needs some."""
    dask.threaded.default_pool = None
    dask.threaded.pools.clear()
    dask.threaded.pools_lock = threading.Lock()


def empty_chunk(array: da.Array) -> Any:
    """An array without elements, of the type that the chunks will have."""
    return array._meta
