"""Timing and reporting shared by the benchmarks."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cv2
import dask
import pandas as pd
from threadpoolctl import threadpool_limits


def best_time(function: Callable[[], Any], repeats: int = 5) -> float:
    """The shortest of several runs in seconds, after one that is not counted."""
    function()
    return min(one_time(function) for _ in range(repeats))


def one_time(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


@contextmanager
def one_core() -> Iterator[None]:
    """Hold rotlab and every peer to one thread, and on Linux to one core."""
    threads = cv2.getNumThreads()
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    cv2.setNumThreads(1)
    if cores:
        os.sched_setaffinity(0, {min(cores)})
    try:
        with threadpool_limits(1), dask.config.set(scheduler="synchronous"):
            yield
    finally:
        cv2.setNumThreads(threads)
        if cores:
            os.sched_setaffinity(0, cores)


def report(title: str, rows: list[dict[str, Any]]) -> None:
    table = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format=lambda value: f"{value:.4g}")
    print(f"\n{title}\n{table}", flush=True)
