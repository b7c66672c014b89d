"""The one writer."""

from __future__ import annotations

import os
from pathlib import Path

import geopandas
import pandas as pd
import xarray as xr

from . import vectors
from .atomic import atomic_path
from .handles import is_remote
from .provenance import inputs_of, refuse_to_overwrite
from .reader import without_secrets
from .vectors import read_hits

__all__ = ["MAP_FORMATS", "TABLE_FORMATS", "read_hits", "refuse_to_overwrite", "write"]

TABLE_FORMATS = (".gpkg", *vectors.GEOJSON, ".csv")
MAP_FORMATS = (".tif", ".tiff", ".zarr")


def write(
    result: pd.DataFrame | xr.DataArray | xr.Dataset,
    path: str | os.PathLike[str],
    *,
    layer: str | None = None,
) -> Path:
    """Save hits or maps in the format of the path's extension, and return the path.

    Hits go to a GeoPackage (`.gpkg`), in their CRS and with `hits.attrs` as metadata, replacing only `layer`
    ("hits" by default); to GeoJSON (`.geojson`), in WGS 84; or to `.csv`. Maps go to a tiled GeoTIFF
    (`.tif`), one band for each layer of each variable, or to `.zarr`; lazy ones are computed chunk by chunk.

    The output appears whole or not at all, and a file that the result was read from is never replaced.
    """
    if not isinstance(result, pd.DataFrame | xr.DataArray | xr.Dataset):
        raise TypeError(f"write takes hits or xarray maps, then a path, not {type(result).__name__}.")
    if is_remote(os.fspath(path)):
        raise ValueError(f"Cannot write {without_secrets(os.fspath(path))}: give a local path.")
    target = Path(path).expanduser()
    suffix = target.suffix.lower()
    is_table = isinstance(result, pd.DataFrame)
    formats = (
        (TABLE_FORMATS if isinstance(result, geopandas.GeoDataFrame) else (".csv",))
        if is_table
        else MAP_FORMATS
    )
    if suffix not in formats:
        kind = "this table" if is_table else "maps"
        raise ValueError(f"Cannot write {kind} to {path}: the name must end in {', '.join(formats)}.")
    if layer is not None and suffix != ".gpkg":
        raise ValueError(f"layer={layer!r} needs a GeoPackage, not {path}.")
    if target.is_dir() and not (suffix == ".zarr" and _is_replaceable(target)):
        raise IsADirectoryError(
            f"Cannot write {path}: it is a folder with other contents. Choose another name."
        )
    refuse_to_overwrite(target, inputs_of(result))
    with atomic_path(target) as temporary:
        if isinstance(result, xr.DataArray | xr.Dataset):
            from . import grids

            if suffix == ".zarr":
                grids.write_zarr(result, temporary)
            else:
                grids.write_geotiff(result, temporary, target)
        elif suffix == ".gpkg":
            vectors.write_geopackage(result, temporary, target, layer or vectors.DEFAULT_LAYER)
        elif suffix == ".csv":
            vectors.write_csv(result, temporary)
        else:
            vectors.write_geojson(result, temporary, target)
    if suffix in (".tif", ".tiff"):
        # GDAL would apply the old file's mask, overviews and statistics to the new one.
        for sidecar in (".aux.xml", ".msk", ".ovr"):
            Path(f"{target}{sidecar}").unlink(missing_ok=True)
    return target


def _is_replaceable(folder: Path) -> bool:
    names = {child.name for child in folder.iterdir()}
    return not names or bool(names & {"zarr.json", ".zgroup", ".zarray"})
