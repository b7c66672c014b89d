"""Every use of xarray that its documentation does not promise. tests/test_internals.py tries each."""

import os
from typing import Any

import xarray as xr
from xarray.backends import CachingFileManager


def is_unread(array: xr.DataArray | xr.Variable) -> bool:
    """Whether the values are still in their file, without Dask, so that `.data` would load all of them."""
    variable = array.variable if isinstance(array, xr.DataArray) else array
    return variable.chunks is None and not variable._in_memory


def backing_paths(data: Any) -> list[str]:
    """The local file or Zarr store that an unread variable, or its stand-in within a Dask graph, reads."""
    data = data._data if isinstance(data, xr.Variable) else data
    # xarray wraps its backend's array once for each kind of indexing and decoding.
    while type(data).__module__.startswith("xarray.") and hasattr(data, "array"):
        data = data.array
    data = data.get_array() if type(data).__name__ == "ZarrArrayWrapper" else data
    if root := getattr(getattr(data, "store", None), "root", None):
        return [str(root)]
    manager = getattr(data, "manager", None) or getattr(getattr(data, "datastore", None), "_manager", None)
    arguments = manager._args if isinstance(manager, CachingFileManager) else ()
    return [os.fspath(name) for name in arguments if isinstance(name, str | os.PathLike)]
