"""Which files a result was made from, so that writing it never replaces one of them."""

from __future__ import annotations

import io
import os
import pickle
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from .georeference import GRID_MAPPING
from .handles import OpenFile, is_remote


def inputs_of(result: Any) -> set[str]:
    """The paths in a result's `source` attributes, and those that its lazy arrays will read."""
    parts = [result]
    if isinstance(result, xr.DataArray | xr.Dataset):
        parts += [result.coords[GRID_MAPPING]] if GRID_MAPPING in result.coords else []
        parts += result.data_vars.values() if isinstance(result, xr.Dataset) else []
    sources = [
        record.get("source") for part in parts for record in (part.attrs, getattr(part, "encoding", {}))
    ]
    paths = {
        os.fspath(path)
        for source in sources
        for path in (source if isinstance(source, list | tuple) else [source])
        if isinstance(path, str | os.PathLike)
    }
    if isinstance(result, xr.DataArray | xr.Dataset) and (graph := result.__dask_graph__()):
        return paths | _files_in(graph)
    return paths


def refuse_to_overwrite(target: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Raise if `target` is one of the inputs under any name, lies inside one, or holds one."""
    output = Path(target).expanduser().resolve()
    for name in inputs:
        if is_remote(os.fspath(name)) or not os.fspath(name) or not os.path.exists(name):  # noqa: PTH110
            continue
        source = Path(name).resolve()
        if (
            (output.exists() and output.samefile(source))
            or source in output.parents
            or output in source.parents
        ):
            raise ValueError(f"Writing {target} would overwrite the input {name}. Choose another name.")


def _files_in(graph: Any) -> set[str]:
    """Pickling is the one walk that reaches readers wherever a task keeps them."""
    import cloudpickle
    from xarray.backends import CachingFileManager
    from zarr.storage import LocalStore

    found: set[str] = set()

    class Finder(cloudpickle.Pickler):
        def persistent_id(self, value: Any) -> str | None:
            if isinstance(value, OpenFile):
                found.update(value.versions)
            elif isinstance(value, LocalStore):
                found.add(str(value.root))
            elif isinstance(value, CachingFileManager):
                found.update(os.fspath(name) for name in value._args if isinstance(name, str | os.PathLike))
            elif not isinstance(value, np.ndarray):
                return None
            return "skipped"

    for layer in getattr(graph, "layers", {"all": graph}).values():
        with suppress(TypeError, pickle.PicklingError):  # a layer that holds a lock or a handle
            Finder(io.BytesIO()).dump(layer)
    return found
