"""Reading a vector file as it stands: GeoPackage, GeoJSON, CSV, KML and GDAL's other formats."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import pyogrio
from pyogrio.errors import DataLayerError, DataSourceError

from .spreadsheets import read_csv

DEFAULT_LAYER = "hits"
ENCODED_KEYS = "json_keys"  # the item of a layer's metadata that lists those whose values are not plain text
# GDAL calls each folder of these a layer.
_FORMATS_WITH_FOLDERS = (".kml", ".kmz")


def read_vectors(path: str | os.PathLike[str], *, prefers_hits: bool = False) -> geopandas.GeoDataFrame:
    """The features of a file, with its metadata as `attrs`. A geometry that cannot be built is None.

    Hits may have been saved beside the shapes that the search was given, so the caller says which it wants.
    """
    file = Path(path).expanduser()
    if not file.exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    if file.suffix.lower() == ".csv":
        return read_csv(file)
    try:
        layers = pyogrio.list_layers(file)
        if file.suffix.lower() in _FORMATS_WITH_FOLDERS and len(layers):
            folders = [_read_layer(file, number) for number in range(len(layers))]
            return pd.concat([folder for folder in folders if len(folder)] or folders[:1], ignore_index=True)
        names = [name for name, kind in layers if kind is not None]
        names = [name for name in names if (name.lower() == DEFAULT_LAYER) == prefers_hits] or names
        if len(names) != 1:
            raise ValueError(
                f"{path} must have one layer of geometries, but has {names}. "
                "Pass geopandas.read_file(path, layer=name) instead."
            )
        table = _read_layer(file, names[0])
        table.attrs = _decoded(pyogrio.read_info(file, layer=names[0])["layer_metadata"] or {})
    except (DataSourceError, DataLayerError) as error:
        raise OSError(f"Cannot read {path} as a vector file: {error}") from None
    return table


def _read_layer(file: Path, layer: str | int) -> geopandas.GeoDataFrame:
    return pyogrio.read_dataframe(file, layer=layer, on_invalid="ignore")


def _decoded(metadata: dict[str, Any]) -> dict[str, Any]:
    encoded = json.loads(metadata.pop(ENCODED_KEYS, "[]"))
    return metadata | {key: json.loads(metadata[key]) for key in encoded}
