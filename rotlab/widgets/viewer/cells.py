"""Noticing that the notebook's cells which made or showed a widget have all been run again or deleted."""

import weakref
from collections.abc import Callable
from typing import Any

from IPython import get_ipython

_watches: weakref.WeakSet[CellWatch] = weakref.WeakSet()


class CellWatch:
    """Calls `on_gone` when no cell that it was told of has its output any more."""

    def __init__(self, on_gone: Callable[[], None]) -> None:
        self._on_gone = on_gone
        self._cells: set[str] = set()

    def note_cell(self) -> None:
        """Add the cell that is running, if the notebook names its cells."""
        if cell := _request().get("cellId"):
            self._cells.add(cell)
            _watches.add(self)
            events = get_ipython().events
            if _before_cell not in events.callbacks["pre_run_cell"]:
                events.register("pre_run_cell", _before_cell)

    def forget(self, cells: set[str]) -> None:
        if self._cells & cells:
            self._cells -= cells
            if not self._cells:
                self._on_gone()


def drop_from_outputs(value: object) -> None:
    """IPython keeps the last value of every cell that was ever run, as `Out[n]` and `_n`."""
    names = get_ipython().user_ns
    for number in [number for number, output in names["_oh"].items() if output is value]:
        del names["_oh"][number]
        names.pop(f"_{number}", None)
        get_ipython().user_ns_hidden.pop(f"_{number}", None)


def _request() -> dict[str, Any]:
    """What the notebook said of the cell that is running."""
    kernel = getattr(get_ipython(), "kernel", None)
    parent: dict[str, Any] = getattr(kernel, "get_parent", dict)()
    return parent.get("metadata") or {}


def _before_cell(_info: Any) -> None:
    request = _request()
    for watch in list(_watches):
        watch.forget({request.get("cellId", ""), *request.get("deletedCells", ())})
