"""Showing that work goes on: on standard error, and only if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy import geopandas
lazy from numba.core import event
lazy from numba.core.event import TimingListener
lazy from tqdm import tqdm
lazy from tqdm.dask import TqdmCallback

lazy from ..searching.running import Search

BAR = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
REFRESH_SECONDS = 0.1


@contextmanager
def status(text: str) -> Iterator[None]:
    """Name a step of unknown length while it runs."""
    with tqdm(desc=text, bar_format="{desc}...", leave=False, disable=None):
        yield


@contextmanager
def task_bar(text: str) -> Iterator[None]:
    """A bar for whatever Dask computes in this process."""
    with TqdmCallback(desc=text, bar_format=BAR, leave=False, disable=None):
        yield


def note(text: str) -> None:
    """A line that stays above the bars."""
    if sys.stderr.isatty():
        tqdm.write(text, file=sys.stderr)


@contextmanager
def compilation(announce: Callable[[str], None] = note) -> Iterator[TimingListener]:
    """Explain the wait if Numba starts compiling, and time it."""

    class Announcer(event.TimingListener):
        has_spoken = False

        def on_start(self, started: Any) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                announce("Compiling for this processor. It is done once, and later runs skip it.")
            super().on_start(started)

    listener = Announcer()
    with event.install_listener("numba:compile", listener):
        yield listener


def finish(running: Search, text: str = "Searching") -> geopandas.GeoDataFrame:
    """Wait for a search under a progress bar. Ctrl-C cancels it."""
    # Progress comes in jumps, so the clock ticks between them and the estimate uses the mean rate.
    pace: dict[str, Any] = {"miniters": 0, "smoothing": 0}
    try:
        with tqdm(desc=text, total=1, bar_format=BAR, leave=False, disable=None, **pace) as bar:
            while not running.wait(REFRESH_SECONDS):
                bar.update(running.progress - bar.n)
    except BaseException:
        running.cancel()
        raise
    return running.result()
