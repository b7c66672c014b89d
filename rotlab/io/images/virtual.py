"""The files that virtual rasters (VRT) are made of."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

lazy import rasterio

from ..paths import is_remote


def files_behind(names: Iterable[str]) -> Iterator[str]:
    """The files or addresses, and those that any local VRT among them is made of, at any depth."""
    waiting, seen = list(names), set()
    while waiting:
        name = waiting.pop()
        if (path := name if is_remote(name) else Path(name).resolve()) not in seen:
            seen.add(path)
            yield name
            if isinstance(path, Path) and path.suffix.lower() == ".vrt":
                waiting += _files_of_vrt(name)


def _files_of_vrt(name: str) -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with suppress(rasterio.errors.RasterioError), rasterio.open(name, driver="VRT") as dataset:
            return list(dataset.files)
    return []  # a VRT of shapes
