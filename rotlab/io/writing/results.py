"""`write`: hits or maps, in the format of a path's extension."""

import os
from pathlib import Path

import geopandas
import pandas as pd
import xarray as xr

from .outputs import MAP_FORMATS, TABLE_FORMATS, checked_output
from .provenance import inputs_of
lazy from .maps import write_maps
lazy from .tables import write_table


def write(
    result: pd.DataFrame | xr.DataArray | xr.Dataset,
    path: str | os.PathLike[str],
    *,
    layer: str | None = None,
) -> Path:
    """Save hits or maps in the format of the path's extension.

    The output appears whole or not at all, and a file that the result was read from is never replaced.

    Parameters
    ----------
    result : DataFrame, DataArray or Dataset
        Hits or any other table, or maps. Lazy maps are computed chunk by chunk.
    path : path
        Tables go to a GeoPackage (`.gpkg`), a Shapefile (`.shp`), GeoParquet (`.parquet`) or `.csv` in their
        own CRS, or to `.geojson` or `.kml` in WGS 84. `read` gives any of these back. Maps go to a tiled
        GeoTIFF (`.tif`), one band for each layer of each variable, or to `.zarr`.
    layer : str, optional
        The one layer of a GeoPackage to replace; by default "hits".

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> rotlab.write(aircraft, "aircraft.gpkg").name
    'aircraft.gpkg'
    """
    if not isinstance(result, pd.DataFrame | xr.DataArray | xr.Dataset):
        raise TypeError(f"write takes hits or xarray maps, then a path, not {type(result).__name__}.")
    formats: tuple[str, ...] = MAP_FORMATS
    if isinstance(result, pd.DataFrame):
        formats = TABLE_FORMATS if isinstance(result, geopandas.GeoDataFrame) else (".csv",)
    target = checked_output(path, formats, inputs_of(result))
    if layer is not None and target.suffix.lower() != ".gpkg":
        raise ValueError(f"layer={layer!r} needs a GeoPackage, not {path}.")
    # Each writer loads a GDAL of its own, which is slow.
    if isinstance(result, pd.DataFrame):
        write_table(result, target, layer)
    else:
        write_maps(result, target)
    return target
