"""Which files a result was made from, so that writing it never replaces one of them."""

import os
from typing import Any

import xarray as xr

from ...geometry.georeference import GRID_MAPPING
from ...tiling.blocks import constants_of
from ..images.reader import Reader
from ..xarray_internals import backing_paths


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


def _files_in(graph: Any) -> set[str]:
    """The files behind rotlab's readers and xarray's. A graph holds each as a constant that tasks share."""
    return {
        path
        for constant in constants_of(graph)
        for path in (constant.source.paths if isinstance(constant, Reader) else backing_paths(constant))
    }
