"""Zarr stores, here or on a server, as labelled arrays that have not been read."""

import asyncio
import warnings
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import aiohttp
import xarray as xr
import zarr
from zarr.storage import FsspecStore, WrapperStore

from ..paths import is_remote, without_secrets
from .locating import is_zarr
from .remote import FIRST_RETRY_DELAY, RETRIES, fsspec_arguments

_PASSING_FAULTS = (429, 500, 502, 503, 504)  # the replies that GDAL tries again after


class _PatientStore(WrapperStore[FsspecStore]):
    """Tries again when a server is busy, and fails with an OSError, as GDAL does.

    If it is told the `members` of its group, it lists those, which a web server may be unable to do.
    """

    members: tuple[str, ...] = ()

    async def list_dir(self, prefix: str) -> AsyncIterator[str]:
        for name in self.members or [name async for name in super().list_dir(prefix)]:
            yield name

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        for attempt in range(RETRIES + 1):
            try:
                return await super().get(key, prototype, byte_range)
            except aiohttp.ClientError as error:
                if attempt == RETRIES or getattr(error, "status", 503) not in _PASSING_FAULTS:
                    raise OSError(without_secrets(str(error))) from None
            await asyncio.sleep(FIRST_RETRY_DELAY * 2**attempt)

    def __str__(self) -> str:
        return without_secrets(self._store.path)


def open_store(path: str) -> xr.Dataset | xr.DataArray | zarr.Array:
    """A whole store, one variable of one with its coordinates, or an array that has no labels."""
    try:
        node = zarr.open(_store(path), mode="r")
        if isinstance(node, zarr.Group):
            return _dataset(path)
        address, mark, query = path.partition("?") if is_remote(path) else (Path(path).as_posix(), "", "")
        parent, _, name = address.rstrip("/").rpartition("/")
        return _dataset(parent + mark + query, (name, *_labels(node)))[name] if is_zarr(parent) else node
    except (OSError, ImportError, ValueError, KeyError, TypeError) as error:
        raise OSError(without_secrets(f"Cannot open {path} as a Zarr store: {error}")) from None


def _labels(array: zarr.Array) -> set[str]:
    """The names that an array gives for its coordinates."""
    attrs: dict[str, Any] = dict(array.attrs)
    dimensions = getattr(array.metadata, "dimension_names", None) or attrs.get("_ARRAY_DIMENSIONS", ())
    return {*dimensions, *attrs.get("coordinates", "").split(), *attrs.get("grid_mapping", "").split()}


def _store(path: str, members: tuple[str, ...] = ()) -> Any:
    if not is_remote(path):
        return path
    address, options = fsspec_arguments(path)
    store = _PatientStore(FsspecStore.from_url(address, options, read_only=True))
    store.members = members
    return store


def _dataset(path: str, members: tuple[str, ...] = ()) -> xr.Dataset:
    store = _store(path, members)
    # A local folder can be listed, which unlike its consolidated metadata is never out of date.
    is_consolidated = is_remote(path) and zarr.open_group(store, mode="r").metadata.consolidated_metadata
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Object at .* is not recognized")  # a dimension with no coordinate
        dataset = xr.open_dataset(
            store,
            engine="zarr",
            consolidated=bool(is_consolidated),
            cache=False,
            mask_and_scale=False,
            decode_coords="all",
        )
    if is_remote(path) and not dataset.variables:
        raise OSError(
            "the server does not list its arrays. Name one, or run zarr.consolidate_metadata on it."
        )
    return dataset
