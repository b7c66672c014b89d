"""Reading a vector file as it stands: GeoPackage, GeoJSON, CSV, KML, GeoParquet and GDAL's other formats."""

import json
import os
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError
lazy from pyarrow.parquet import read_schema

from .description import DESCRIPTION_KEY, SHAPEFILE_DESCRIPTION, Description
from .kml import read_own_kml
from .spreadsheets import read_csv

DEFAULT_LAYER = "hits"
ENCODED_KEYS = "json_keys"  # the item of a layer's metadata that lists those whose values are not plain text
GEOJSON = (".geojson", ".json")
GEOPARQUET = (".parquet", ".geoparquet")
# GDAL calls each folder of these a layer.
_FORMATS_WITH_FOLDERS = (".kml", ".kmz")

type Described = tuple[geopandas.GeoDataFrame, Description | None]


def read_vectors(path: str | os.PathLike[str], *, prefers_hits: bool = False) -> geopandas.GeoDataFrame:
    """The features of a file, with its metadata as `attrs`. A geometry that cannot be built is None.

    Hits may have been saved beside the shapes that the search was given, so the caller says which it wants.
    """
    return read_described(path, prefers_hits=prefers_hits)[0]


def read_described(path: str | os.PathLike[str], *, prefers_hits: bool = False) -> Described:
    """`read_vectors`, and the description if rotlab wrote the file. The shapes are as the file has them."""
    file = existing_file(path)
    suffix = file.suffix.lower()
    if suffix == ".csv":
        return read_csv(file)
    try:
        if suffix in GEOPARQUET:
            table, description = _read_parquet(file)
        elif suffix in _FORMATS_WITH_FOLDERS:
            table, description = (suffix == ".kml" and read_own_kml(file)) or (_read_folders(file), None)
        else:
            table, description = _read_one_layer(file, prefers_hits)
    except (DataSourceError, DataLayerError) as error:
        raise OSError(f"Cannot read {path} as a vector file: {error}") from None
    if description is None:
        return table, None
    if description.crs is None and suffix in (*GEOJSON, ".kml"):
        table = table.set_crs(None, allow_override=True)
    return description.restored(table), description


def existing_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if not file.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    return file


def _read_one_layer(file: Path, prefers_hits: bool) -> Described:
    names = [name for name, kind in pyogrio.list_layers(file) if kind is not None]
    names = [name for name in names if (name.lower() == DEFAULT_LAYER) == prefers_hits] or names
    if len(names) != 1:
        raise ValueError(
            f"{file} must have one layer of geometries, but has {names}. "
            "Pass geopandas.read_file(path, layer=name) instead."
        )
    about = pyogrio.read_info(file, layer=names[0])
    metadata, is_geojson = about["layer_metadata"] or {}, about["driver"] == "GeoJSON"
    # GeoJSON has no type for dates, so GDAL would take any text that looks like one for one.
    table = _read_layer(file, names[0], **({"DATE_AS_STRING": "YES"} if is_geojson else {}))
    if file.suffix.lower() == ".shp":
        return _with_sidecar(table, file)
    key = "DESCRIPTION" if is_geojson else DESCRIPTION_KEY
    if description := Description.parsed(metadata.get(key)):
        del metadata[key]
    table.attrs = _decoded(metadata)
    return table, description


def _with_sidecar(table: geopandas.GeoDataFrame, shapefile: Path) -> Described:
    sidecar = shapefile.with_suffix(SHAPEFILE_DESCRIPTION)
    description = Description.parsed(sidecar.read_bytes()) if sidecar.is_file() else None
    if description is None or description.prj != projection_of(shapefile):
        return table, None
    return table.set_crs(description.crs, allow_override=True), description


def projection_of(shapefile: Path) -> str | None:
    file = shapefile.with_suffix(".prj")
    return file.read_text("latin-1") if file.is_file() else None


def _read_folders(file: Path) -> geopandas.GeoDataFrame:
    folders = [_read_layer(file, number) for number in range(len(pyogrio.list_layers(file)))]
    if not folders:
        raise ValueError(f"{file} holds no placemarks.")
    return pd.concat([folder for folder in folders if len(folder)] or folders[:1], ignore_index=True)


def _read_parquet(file: Path) -> Described:
    try:
        table = geopandas.read_parquet(file)
    except ValueError as error:  # Arrow's errors too
        raise OSError(f"Cannot read {file} as GeoParquet: {str(error).splitlines()[0]}") from None
    return table, Description.parsed(read_schema(file).metadata.get(DESCRIPTION_KEY.encode()))


def _read_layer(file: Path, layer: str | int, **options: Any) -> geopandas.GeoDataFrame:
    return pyogrio.read_dataframe(file, layer=layer, on_invalid="ignore", **options)


def _decoded(metadata: dict[str, Any]) -> dict[str, Any]:
    encoded = json.loads(metadata.pop(ENCODED_KEYS, "[]"))
    return metadata | {key: json.loads(metadata[key]) for key in encoded}
