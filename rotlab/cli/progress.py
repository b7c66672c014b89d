"""Showing that work goes on. All of it is drawn on standard error, and only if that is a terminal."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import geopandas

    from ..matching.search import Search

BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
REFRESH_SECONDS = 0.1


@contextmanager
def status(text: str) -> Iterator[None]:
    """Name a step of unknown length while it runs."""
    from tqdm import tqdm

    with tqdm(desc=text, bar_format="{desc}...", leave=False, disable=None):
        yield


@contextmanager
def task_bar(text: str) -> Iterator[None]:
    """A bar for whatever Dask computes in this process."""
    from tqdm.dask import TqdmCallback

    with TqdmCallback(desc=text, bar_format=BAR, leave=False, disable=None):
        yield


def finish(job: Search) -> geopandas.GeoDataFrame:
    """Wait for a search under a progress bar. Ctrl-C cancels it."""
    from tqdm import tqdm

    try:
        with tqdm(desc="Searching", total=1, bar_format=BAR, leave=False, disable=None, miniters=0) as bar:
            while not job.wait(REFRESH_SECONDS):
                bar.update(job.progress - bar.n)
    except BaseException:
        job.cancel()
        raise
    return job.result()
