"""Running a function over windows now, a wave at a time, on whichever Dask scheduler is active."""

import threading
import uuid
from collections import ChainMap
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

import dask
import dask.multiprocessing
from dask.callbacks import Callback
from dask.optimization import cull
from dask.task_spec import DataNode, Task, TaskRef
lazy from distributed import as_completed  # optional

from .blocks import Graph
from .scheduler import Scheduler
from .sources import Array, follows_chunks, window_tasks
from .window import Window

type Call = tuple[Window, tuple[Any, ...]]


def _call(function: Callable[..., Any], shared: Any, pixels: Any, *arguments: Any) -> Any:
    return pixels if isinstance(pixels, OSError) else function(shared, pixels, *arguments)


class WindowRunner:
    """Calls `function(shared, pixels, *arguments)` on windows of a (band, y, x) array.

    The scheduler is the one active when the runner is made. `shared` stands once in each graph.
    """

    def __init__(self, function: Callable[..., Any], shared: Any) -> None:
        self._function, self._shared = function, shared
        self._scheduler, self._cancelled = Scheduler.active(), threading.Event()
        self.workers = self._scheduler.count_workers()

    def read_from(self, array: Array) -> None:
        self._graph, self._pixels = window_tasks(array, errors_as_values=True)
        self._needs_chunks = follows_chunks(array)
        if self._needs_chunks:
            self._graph.update(array.__dask_graph__())  # type: ignore[union-attr]

    def cancel(self) -> None:
        """Skip the windows that have not started. A cluster finishes its wave first."""
        self._cancelled.set()

    def run(self, calls: Sequence[Call], on_result: Callable[[Any], None] | None = None) -> list[Any]:
        """The result for each (window inside the array, arguments), or the error that took its place.

        The windows that did succeed are not lost to one that could not be read. `on_result` is given each
        result as soon as there is one, on this thread.
        """
        if self._cancelled.is_set():
            return [CancelledError("The search was cancelled.")]
        if not calls:
            return []
        name = f"search-{uuid.uuid4().hex}"
        tasks: Graph = {name: DataNode(name, self._shared)}
        keys = [(name, index) for index in range(len(calls))]
        for key, (window, arguments) in zip(keys, calls, strict=True):
            tasks[key] = Task(key, _call, self._function, TaskRef(name), self._pixels(window), *arguments)
        graph = cull(ChainMap(tasks, self._graph), keys)[0] if self._needs_chunks else tasks | self._graph
        finished: dict[Any, Any] = {}

        def check(*_: Any) -> None:
            if self._cancelled.is_set():
                raise CancelledError("The search was cancelled.")

        def keep(key: Any, result: Any, *_: Any) -> None:
            if key in tasks and key != name:
                finished[key] = result
                if on_result and not isinstance(result, BaseException):
                    on_result(result)

        if on_result and (client := self._scheduler.client):
            futures = client.get(graph, keys, sync=False)
            for future in as_completed(futures, loop=client.loop):
                keep(future.key, future.result())
            return [finished[key] for key in keys]
        if not self._scheduler.is_local and not (
            on_result and self._scheduler.get is dask.multiprocessing.get
        ):
            results = list(self._scheduler.get(graph, keys))
            for key, result in zip(keys, results, strict=True):
                keep(key, result)
            return results
        get = dask.get if len(calls) == 1 and not self._needs_chunks else self._scheduler.get
        try:
            return list(
                get(
                    graph,
                    keys,
                    callbacks=[(None, None, check, keep, None), *Callback.active],
                    num_workers=self.workers,
                )
            )
        except (OSError, CancelledError) as error:
            return [*(finished[key] for key in keys if key in finished), error]
