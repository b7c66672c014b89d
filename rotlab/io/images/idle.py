"""How long a file stays open between reads. Opening costs time, and empties GDAL's cache of its blocks."""

import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

OPEN_FILES = 24  # files that keep their handles between reads
# There, nobody can replace or delete a file while it is open.
LOCKS_OPEN_FILES = os.name == "nt"


class Holder(Protocol):
    """A file with idle handles."""

    def release(self) -> None:
        """Give up all that is kept for the next read."""

    def unlock(self) -> None:
        """Close the idle handles on a local file."""


class _Recent:
    """The files that were read last, and how many blocks of `keeping_files_open` are running."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock, self.keepers = threading.RLock(), 0
        self.files: OrderedDict[int, weakref.ref[Holder]] = OrderedDict()


_recent = _Recent()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_recent.reset)  # another thread may have held the lock


def mark_read(file: Holder) -> None:
    """Note that a file has an idle handle, and release the one that has waited longest."""
    with _recent.lock:
        _recent.files[id(file)] = weakref.ref(file)
        _recent.files.move_to_end(id(file))
        if len(_recent.files) > OPEN_FILES and (oldest := _recent.files.popitem(last=False)[1]()):
            oldest.release()


@contextmanager
def keeping_files_open() -> Iterator[None]:
    """A run of reads. Where open files are locked, they are closed when the last such run ends."""
    with _recent.lock:
        _recent.keepers += 1
    try:
        yield
    finally:
        with _recent.lock:
            _recent.keepers -= 1
            if LOCKS_OPEN_FILES and not _recent.keepers:
                for reference in _recent.files.values():
                    if file := reference():
                        file.unlock()
