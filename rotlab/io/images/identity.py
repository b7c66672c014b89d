"""Telling, without reading an image, that it is the one which an earlier process read."""

import hashlib
from pathlib import Path
from typing import Any

from ...tiling.sources import Array, readers_behind
from ..paths import PICTURE_SUFFIXES, file_version
from .locating import SIDECARS
from .reader import ArraySource, Reader
from .virtual import files_behind

_SAMPLE_BYTES = 2**15


def identity_of(array: Array) -> tuple[Any, ...] | None:
    """Plain values that change whenever the pixels do. None if only the pixels themselves can tell.

    That is so of arrays in memory, computed arrays, stores and servers, and of any format that may keep its
    pixels in files which it does not list.
    """
    if (readers := readers_behind(array)) is None:
        return None
    paths: set[str] = set()
    for reader in (reader for reader in readers if not getattr(reader, "is_generated", False)):
        if not isinstance(reader, Reader) or isinstance(reader.source, ArraySource):
            return None
        for tile in getattr(reader.source, "tiles", [getattr(reader.source, "stored", reader.source)]):
            # The name of a page or variable is no file, but GDAL lists the one that holds it.
            if not (files := [name for name, version in tile.file.versions.items() if version]):
                return None
            paths.update(files)
    names = sorted(name for name in files_behind(paths) if not name.lower().endswith(SIDECARS))
    if not all(name.lower().endswith((*PICTURE_SUFFIXES, ".vrt")) and file_version(name) for name in names):
        return None
    # The array's name stands for the choice of bands, nodata and window.
    return array.name, [(_stamp(name), _stamp(f"{name}.msk")) for name in names]  # type: ignore[union-attr]


def _stamp(name: str) -> tuple[Any, ...] | None:
    """A program may rewrite a file and put its date back. It cannot do so with the date of the last change.

    Windows does not give that one, so some of the contents count too. A TIFF's head lists its blocks' sizes.
    """
    path = Path(name)
    if not path.is_file():
        return None
    status, digest = path.stat(), hashlib.sha256()
    with path.open("rb") as file:
        for start in (0, status.st_size // 2, max(status.st_size - _SAMPLE_BYTES, 0)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return name, file_version(name), status.st_ctime_ns, digest.hexdigest()
