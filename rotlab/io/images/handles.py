"""GDAL handles: one for each reading thread, few kept idle, and none on a file that has changed."""

import os
import platform
import threading
import uuid
import warnings
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from typing import Any

import rasterio
import rasterio.env
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from ..paths import file_version, is_remote, without_secrets
from .idle import keeping_files_open, mark_read
from .remote import close_connections, gdal_options, is_served
from .strips import DecodedRows

BLOCK_CACHE_BYTES = 64 * 2**20
WATCHED_FILES = 8  # of a dataset's files, those checked for changes at every read

_lock = threading.Lock()
_warnings_lock = threading.Lock()
_alive: weakref.WeakValueDictionary[str, OpenFile] = weakref.WeakValueDictionary()
# A worker unpickles the reader for each task. This keeps its handles and decoded rows between tasks.
_received: deque[OpenFile] = deque(maxlen=4)
# A forked child never uses or closes its parent's handles: either would move the parent's file positions.
_inherited: list[Any] = []


class OpenFile:
    """A raster file as it was when opened. Its handles close when the last array that uses it is dropped.

    `path` may be GDAL's name for a part of a file. `options` are GDAL's, for every read.
    """

    def __init__(
        self,
        path: str,
        options: dict[str, Any] | None = None,
        key: str | None = None,
        versions: dict[str, Any] | None = None,
    ) -> None:
        self.path = path
        self.name = without_secrets(path)
        self.options = gdal_options(path) if options is None else options
        self.decoded = DecodedRows()
        self.versions = versions or {}
        self._key = key or uuid.uuid4().hex
        self._idle: list[rasterio.DatasetReader] = []
        if versions is None:
            if is_served(path):
                self._forget_fetched_bytes()
            with self.handle() as dataset:
                # A GIS writes statistics and overviews beside a file that it only shows.
                parts = [path, *(name for name in dataset.files if not name.endswith((".aux.xml", ".ovr")))]
            self.versions = {name: file_version(name) for name in parts if not is_remote(name)}
        _alive[self._key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self.path, self.options, self._key, self.versions, platform.node())

    def __dask_tokenize__(self) -> Any:
        # Nothing cheap tells whether a server's file has changed, so no two openings share results.
        return self.path, self._key if is_remote(self.path) else tuple(self.versions.items())

    def check_unchanged(self) -> None:
        for name, version in islice(self.versions.items(), WATCHED_FILES):
            found = file_version(name)
            if found is None and version is not None:
                raise FileNotFoundError(f"{name} does not exist on {platform.node()}, which must read it.")
            if found != version:
                raise OSError(f"{name} was changed after it was opened. Open it again.")

    @contextmanager
    def handle(self) -> Iterator[rasterio.DatasetReader]:
        """A dataset that no other thread uses meanwhile."""
        bound_block_cache()
        with keeping_files_open(), self._environment():
            try:
                dataset = self._idle.pop()
            except IndexError:
                dataset = self._open()
            try:
                yield dataset
            except CPLE_BaseError as error:  # as when a TIFF's later pages are missing
                dataset.close()
                raise self._failure(error) from None
            except BaseException:
                dataset.close()
                raise
            self._idle.append(dataset)
            mark_read(self)

    def release(self) -> None:
        """Drop the idle handles, which closes them, and the decoded rows."""
        self._idle, self.decoded = [], DecodedRows()

    def unlock(self) -> None:
        while self._idle and not is_served(self.path):
            self._idle.pop().close()

    @contextmanager
    def _environment(self) -> Iterator[None]:
        # Options that an Env is given may outlast it on this thread, and it refuses credentials.
        with rasterio.Env():
            rasterio.env.setenv(**self.options)
            yield

    def _forget_fetched_bytes(self) -> None:
        """GDAL keeps what it has fetched from an address, perhaps an older file, until a handle closes."""
        with self._environment(), suppress(OSError):
            self._open().close()

    def _open(self) -> rasterio.DatasetReader:
        try:
            with _warnings_lock, warnings.catch_warnings():
                warnings.simplefilter("ignore", NotGeoreferencedWarning)
                return rasterio.open(self.path, sharing=False)
        except RasterioError as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> OSError:
        cause = without_secrets(str(error))
        if "not recognized" in cause:
            cause = "it is not an image in any format that GDAL reads."
        elif not is_remote(self.path) and "denied" not in cause and "No such file" not in cause:
            cause = f"it is truncated, damaged or not an image ({cause})."
        return OSError(f"Cannot open {self.name}: {cause}")


def _receive(
    path: str, options: dict[str, Any], key: str, versions: dict[str, Any], machine: str
) -> OpenFile:
    with _lock:
        file = _alive.get(key)
        if file is None:
            if machine != platform.node():  # another machine's copy has its own dates
                versions = {name: file_version(name) or version for name, version in versions.items()}
            file = OpenFile(path, options, key, versions)
            _received.append(file)
    return file


def _start_afresh() -> None:
    """In a forked child, whose locks may be held by threads that it does not have."""
    global _lock, _warnings_lock
    _lock, _warnings_lock = threading.Lock(), threading.Lock()
    for file in _alive.values():
        _inherited.append((file._idle, file.decoded))
        file.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=close_connections, after_in_child=_start_afresh)


@cache
def bound_block_cache() -> None:
    """GDAL's default, 5% of memory, would fill with blocks that a search never reads again."""
    if "GDAL_CACHEMAX" not in os.environ:
        size = min(rasterio.env.get_gdal_config("GDAL_CACHEMAX"), BLOCK_CACHE_BYTES)
        rasterio.env.set_gdal_config("GDAL_CACHEMAX", size)
