"""Hits to GeoPackage, GeoJSON and CSV files."""

from __future__ import annotations

import json
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import pyproj
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import ProjError

from ...geometry.orientation import ORIENTATION, Orientation
from ..tables.pictures import IN_PIXELS, is_in_pixels, to_gis
from ..tables.spreadsheets import write_csv
from ..tables.vectors import DEFAULT_LAYER, ENCODED_KEYS
from . import geopackage
from .atomic import atomic_path, scratch_path
from .metadata import storable

GEOJSON = (".geojson", ".json")


class _LosslessCrs(pyproj.CRS):
    """pyogrio asks a CRS for WKT 1, which cannot describe a rotated pole. GDAL reads WKT 2 as well."""

    def to_wkt(self, *_: Any, **__: Any) -> str:
        return super().to_wkt()


def write_table(table: pd.DataFrame, target: Path, layer: str | None = None) -> None:
    if repeated := table.columns[table.columns.duplicated()].tolist():
        raise ValueError(f"Cannot write {target}: two columns are named {repeated[0]!r}. Rename one.")
    if isinstance(table, geopandas.GeoDataFrame) and is_in_pixels(table):
        orientation = Orientation.of(table.attrs.get(ORIENTATION))
        table = table.assign(**{table.geometry.name: to_gis(np.asarray(table.geometry.array), orientation)})
    if target.suffix.lower() == ".gpkg":
        _write_geopackage(table, target, layer or DEFAULT_LAYER)
        return
    with atomic_path(target) as temporary:
        if target.suffix.lower() in GEOJSON:
            _write_geojson(table, temporary, target)
        else:
            write_csv(table, temporary)


def check_table_output(target: Path, crs: Any) -> None:
    """Raise what writing hits in this CRS would: a GeoPackage may be locked, and GeoJSON needs WGS 84."""
    if target.suffix.lower() == ".gpkg":
        geopackage.check_open_to_writing(target, DEFAULT_LAYER)
    elif target.suffix.lower() in GEOJSON and crs is not None:
        _in_wgs84(geopandas.GeoDataFrame(geometry=[], crs=crs))


def _write_geopackage(hits: geopandas.GeoDataFrame, target: Path, layer: str) -> None:
    hits = _with_plain_columns(hits)
    if hits.crs is not None:
        hits = hits.set_crs(_LosslessCrs(hits.crs), allow_override=True)
    taken = Counter(name.lower() for name in hits.columns if name != hits.geometry.name)
    if alike := [name for name in hits.columns if taken[name.lower()] > 1]:
        raise ValueError(
            f"Cannot write {target}: a GeoPackage ignores case, so it cannot tell the columns "
            f"{' and '.join(map(repr, alike))} apart. Rename yours."
        )
    options = {}
    for option, name in (("FID", "fid"), ("GEOMETRY_NAME", "geom")):
        while name in taken:
            name += "_"
        options[option] = name
    attrs = storable({key: value for key, value in hits.attrs.items() if key != IN_PIXELS})
    encoded = {key: json.dumps(value) for key, value in attrs.items() if not isinstance(value, str)}
    metadata = attrs | encoded | ({ENCODED_KEYS: json.dumps(list(encoded))} if encoded else {})
    with scratch_path(target) as staged:
        _write_layer(hits, staged, target, layer, "GPKG", layer_metadata=metadata, layer_options=options)
        if not geopackage.is_whole(staged, layer, int(hits.bounds["minx"].notna().sum()), bool(metadata)):
            raise OSError(f"Cannot write {target}: part of the layer was not stored. Is the disk full?")
        geopackage.put_layer(staged, target, layer)


def _write_geojson(hits: geopandas.GeoDataFrame, temporary: Path, target: Path) -> None:
    hits, options = _with_plain_columns(hits), {"COORDINATE_PRECISION": "10", "RFC7946": "YES"}
    if hits.crs is None:
        warnings.warn(
            f"The image has no CRS, so {target.name} holds its own coordinates, not WGS 84.", stacklevel=4
        )
        options = {"FOREIGN_MEMBERS_COLLECTION": '{"crs": null}'}
    else:
        hits = _in_wgs84(hits)
    _write_layer(hits, temporary, target, DEFAULT_LAYER, "GeoJSON", layer_options=options)


def _in_wgs84(hits: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    try:
        return hits.to_crs("EPSG:4326")
    except ProjError:  # a site's own grid, or another planet
        raise ValueError(
            f"GeoJSON is in WGS 84, and {hits.crs.name} is not tied to it. Write a .gpkg file."
        ) from None


def _with_plain_columns(hits: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """With text for names and for values that GDAL has no type for, such as a second geometry."""
    hits = hits.rename(columns=str)
    for name, dtype in hits.drop(columns=hits.geometry.name).dtypes.items():
        if dtype == "geometry":
            hits[name] = hits[name].to_wkt(rounding_precision=-1)
        elif dtype == np.float16:
            hits[name] = hits[name].astype(np.float32)
        elif dtype.kind in "cm":  # complex numbers and durations
            hits[name] = hits[name].astype("string")
    return hits


def _write_layer(
    hits: geopandas.GeoDataFrame, path: Path, target: Path, layer: str, driver: str, **options: Any
) -> None:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            kind = None if len(hits) else "Polygon"
            pyogrio.write_dataframe(hits, path, layer=layer, driver=driver, geometry_type=kind, **options)
        # GDAL does not report every failure of its last flush.
        if pyogrio.read_info(path, force_feature_count=True)["features"] != len(hits):
            raise DataLayerError("some hits were not stored. Is the disk full?")
    except (DataSourceError, DataLayerError) as error:
        raise OSError(f"Cannot write {target}: {error}") from None
