"""GDAL handles: one for each reading thread, few kept idle, and none on a file that has changed."""

from __future__ import annotations

import os
import platform
import threading
import uuid
import warnings
import weakref
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import rasterio
import rasterio.env
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from ..paths import file_version, is_remote, without_secrets
from .strips import DecodedRows

BLOCK_CACHE_BYTES = 64 * 2**20
OPEN_FILES = 24  # files that keep their handles between reads
WATCHED_FILES = 8  # of a dataset's files, those checked for changes at every read

_lock = threading.Lock()
_warnings_lock = threading.Lock()
_alive: weakref.WeakValueDictionary[str, OpenFile] = weakref.WeakValueDictionary()
_recently_read: OrderedDict[str, weakref.ref[OpenFile]] = OrderedDict()
# A worker unpickles the reader for each task. This keeps its handles and decoded rows between tasks.
_received: deque[OpenFile] = deque(maxlen=4)


class OpenFile:
    """A raster file as it was when opened. Its handles close when the last array that uses it is dropped."""

    def __init__(self, path: str, key: str | None = None, versions: dict[str, Any] | None = None) -> None:
        self.path = path
        self.name = without_secrets(path)
        self.decoded = DecodedRows()
        self.versions = versions or {}
        self._key = key or uuid.uuid4().hex
        self._idle: list[rasterio.DatasetReader] = []
        self._process = os.getpid()
        if versions is None:
            with self.handle() as dataset:
                # A GIS writes statistics and overviews beside a file that it only shows.
                parts = [path, *(name for name in dataset.files if not name.endswith((".aux.xml", ".ovr")))]
            self.versions = {name: file_version(name) for name in parts if not is_remote(name)}
        _alive[self._key] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self.path, self._key, self.versions, platform.node())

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
        with _lock:
            if self._process != os.getpid():  # a forked child would share its parent's file positions
                self._idle, self._process, self.decoded = [], os.getpid(), DecodedRows()
            dataset = self._idle.pop() if self._idle else None
        with rasterio.Env(**self._options()):
            if dataset is None:
                dataset = self._open()
            try:
                yield dataset
            except BaseException:
                dataset.close()
                raise
        self._idle.append(dataset)
        self._mark_read()

    def _options(self) -> dict[str, Any]:
        options = {
            "VRT_SHARED_SOURCE": "1",  # within one handle; at 0, GDAL reuses idle sources, even stale ones
            "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that shortcut does not notice a truncated file
        }
        if self.path.startswith(("http://", "https://")):
            options |= {
                "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE",
                "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
                "GDAL_HTTP_CONNECTTIMEOUT": "30",
                "GDAL_HTTP_LOW_SPEED_TIME": "60",
                "GDAL_HTTP_LOW_SPEED_LIMIT": "1",
                "GDAL_HTTP_MAX_RETRY": "3",
                "GDAL_HTTP_RETRY_DELAY": "0.5",
                "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/",
            }
        return {name: value for name, value in options.items() if rasterio.env.get_gdal_config(name) is None}

    def _open(self) -> rasterio.DatasetReader:
        try:
            with _warnings_lock, warnings.catch_warnings():
                warnings.simplefilter("ignore", NotGeoreferencedWarning)
                return rasterio.open(self.path if is_remote(self.path) else Path(self.path), sharing=False)
        except RasterioError as error:
            cause = without_secrets(str(error))
            if "not recognized" in cause:
                cause = "it is not an image in any format that GDAL reads."
            elif not is_remote(self.path) and "denied" not in cause:
                cause = f"it is truncated, damaged or not an image ({cause})."
            raise OSError(f"Cannot open {self.name}: {cause}") from None

    def _mark_read(self) -> None:
        with _lock:
            _recently_read[self._key] = weakref.ref(self)
            _recently_read.move_to_end(self._key)
            oldest = _recently_read.popitem(last=False)[1]() if len(_recently_read) > OPEN_FILES else None
            if oldest is not None:
                oldest._idle, oldest.decoded = [], DecodedRows()


def _receive(path: str, key: str, versions: dict[str, Any], machine: str) -> OpenFile:
    with _lock:
        file = _alive.get(key)
        if file is None:
            if machine != platform.node():  # another machine's copy has its own dates
                versions = {name: file_version(name) or version for name, version in versions.items()}
            file = OpenFile(path, key, versions)
            _received.append(file)
    return file


@cache
def bound_block_cache() -> None:
    """GDAL's default, 5% of memory, would fill with blocks that a search never reads again."""
    if "GDAL_CACHEMAX" not in os.environ:
        size = min(rasterio.env.get_gdal_config("GDAL_CACHEMAX"), BLOCK_CACHE_BYTES)
        rasterio.env.set_gdal_config("GDAL_CACHEMAX", size)
