"""Which Dask scheduler is active, and running on this machine's threads whichever it is."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import dask
import dask.threaded
from dask.base import get_scheduler
from dask.system import CPU_COUNT
from dask.task_spec import Task

from .dask_internals import forget_thread_pools

# A forked child inherits Dask's pools without their threads, and would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget_thread_pools)


class Scheduler(NamedTuple):
    """Dask's function that runs a graph, and how many threads it may use in this process."""

    get: Callable[..., Any]
    local_threads: int

    @classmethod
    def active(cls) -> Scheduler:
        # Dask looks for a client by importing `distributed`, which is slow. Until then there can be none.
        is_chosen = "distributed" in sys.modules or dask.config.get("scheduler", None)
        get = (is_chosen and get_scheduler()) or dask.threaded.get
        return cls(get, 1 if get is dask.get else dask.config.get("num_workers", None) or CPU_COUNT)

    @property
    def is_local(self) -> bool:
        """Whether tasks run in this process."""
        return self.get in (dask.threaded.get, dask.get)

    @property
    def client(self) -> Any:
        """The client of a `dask.distributed` cluster, or None."""
        owner = getattr(self.get, "__self__", None)
        return owner if hasattr(owner, "nthreads") else None

    def count_workers(self) -> int:
        """How many tasks can run at once."""
        return max(sum(self.client.nthreads().values()), 1) if self.client else self.local_threads


def map_here(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The function of each item, on Dask's own threads even beside a cluster, so that results stay here."""
    threads = Scheduler.active().local_threads
    if len(items) < 2 or threads == 1:
        return [function(item) for item in items]
    tasks = {
        ("here", index): Task(("here", index), partial(function, item)) for index, item in enumerate(items)
    }
    return list(dask.threaded.get(tasks, list(tasks), num_workers=threads, callbacks=[]))


@contextmanager
def joined_threads(*, even_beside_a_cluster: bool = False) -> Iterator[dict[str, Any]]:
    """Options for `compute` whose threads have all stopped on leaving, so none writes to a dropped output."""
    scheduler = Scheduler.active()
    if scheduler.get is dask.get or not (even_beside_a_cluster or scheduler.is_local):
        yield {}
        return
    pool = ThreadPoolExecutor(scheduler.local_threads)
    try:
        yield {"scheduler": "threads", "pool": pool}
    finally:
        pool.shutdown(cancel_futures=True)
