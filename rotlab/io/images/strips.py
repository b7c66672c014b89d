"""Decoding whole rows once, for formats that cannot decode part of a row.

A window of a striped GeoTIFF costs the image's full width, and one of a PNG or JPEG every row above it too.
So rows are decoded in slabs and kept: in memory for a small image, otherwise in an unnamed temporary file,
which keeps memory flat in whatever order windows are read.
"""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np

from ...tiling.window import Window

SLAB_BYTES = 4 * 2**20
MEMORY_BYTES = 12 * 2**20  # the largest image kept in memory
SPARE_DISK_BYTES = 2**30  # with less free, rows are decoded again instead


class DecodedRows:
    """The slabs of one file that have been decoded so far. Threads may share it."""

    def __init__(self) -> None:
        self._slabs: dict[int, np.ndarray | int] = {}  # the pixels, or their offset in the file
        self._claims: dict[int, threading.Lock] = {}
        self._file: IO[bytes] | None = None
        self._file_lock = threading.Lock()

    def read(
        self,
        window: Window,
        decode: Callable[[Window], np.ndarray],
        *,
        shape: tuple[int, int, int],
        dtype: np.dtype,
        strip_height: int,
        in_order: bool,
    ) -> np.ndarray:
        """A window of the (band, y, x) image that `decode` reads; `in_order` if it can only go forwards."""
        bands, height, width = shape
        row_bytes = bands * width * dtype.itemsize
        step = strip_height * max(SLAB_BYTES // (row_bytes * strip_height), 1)
        in_memory = row_bytes * height <= MEMORY_BYTES
        result = np.empty((bands, *window.shape), dtype)
        first, last = window.top // step, (window.bottom - 1) // step
        # A decoder that only goes forwards passes the earlier slabs anyway, so they are kept too.
        passed = range(len(self._slabs) if in_order and (in_memory or _has_room()) else first, first)
        pending = [*passed, *range(first, last + 1)]
        for wait in (in_order, True):
            # At first, leave slabs that other threads are decoding and take the next, so threads share work.
            busy = []
            for index in pending:
                slab = Window(index * step, 0, min((index + 1) * step, height), width)
                held = self._slabs.get(index)
                if held is None:
                    claim = self._claims.setdefault(0 if in_order else index, threading.Lock())
                    if not claim.acquire(blocking=wait):
                        busy.append(index)
                        continue
                    try:
                        held = self._slabs.get(index)
                        if held is None:
                            held = decode(slab)
                            self._keep(index, held, in_memory)
                    finally:
                        claim.release()
                part = window.clipped(slab)
                if index >= first:
                    pixels = self._load(held, (bands, *slab.shape), dtype)
                    result[:, *part.slices(window)] = pixels[:, *part.slices(slab)]
            pending = busy
        return result

    def _keep(self, index: int, pixels: np.ndarray, in_memory: bool) -> None:
        if in_memory:
            self._slabs[index] = pixels
        elif _has_room():
            with self._file_lock, _naming_the_folder():
                if self._file is None:
                    self._file = tempfile.TemporaryFile(prefix="rotlab-")  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                offset = self._file.seek(0, 2)
                self._file.write(pixels.data)
                self._file.flush()
            self._slabs[index] = offset

    def _load(self, held: np.ndarray | int, shape: tuple[int, int, int], dtype: np.dtype) -> np.ndarray:
        if isinstance(held, np.ndarray):
            return held
        assert self._file is not None
        with self._file_lock:  # NumPy moves the file's position
            return np.memmap(self._file, dtype, "r", held, shape)


@contextmanager
def _naming_the_folder() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(
            f"Cannot keep decoded rows in {tempfile.gettempdir()}: {error.strerror}. "
            "Make room there, or set TMPDIR to another folder."
        ) from error


def _has_room() -> bool:
    return shutil.disk_usage(tempfile.gettempdir()).free > SPARE_DISK_BYTES
