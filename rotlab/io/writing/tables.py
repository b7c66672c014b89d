"""Tables to files, in the format of their extension."""

import io
import json
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyproj
from pyproj.exceptions import ProjError
lazy import pyarrow.parquet

from ...geometry.orientation import ORIENTATION, Orientation
from ..tables.description import DESCRIPTION_KEY, TEXT, Description, type_of
from ..tables.kml import write_kml
from ..tables.pictures import IN_PIXELS, is_in_pixels, to_gis
from ..tables.spreadsheets import write_csv
from ..tables.vectors import DEFAULT_LAYER, ENCODED_KEYS, GEOJSON, GEOPARQUET
from . import geopackage
from .atomic import atomic_path, scratch_path
from .layers import write_layer
from .metadata import storable
from .shapefile import check_parts_are_free, write_shapefile


class _LosslessCrs(pyproj.CRS):
    """pyogrio asks a CRS for WKT 1, which cannot describe a rotated pole. GDAL reads WKT 2 as well."""

    def to_wkt(self, *_: Any, **__: Any) -> str:
        return super().to_wkt()


def write_table(table: pd.DataFrame, target: Path, layer: str | None = None) -> None:
    if repeated := table.columns[table.columns.duplicated()].tolist():
        raise ValueError(f"Cannot write {target}: two columns are named {repeated[0]!r}. Rename one.")
    suffix, description = target.suffix.lower(), None
    if isinstance(table, geopandas.GeoDataFrame):
        table, description = _described(table, keeps_types=suffix in (".csv", *GEOPARQUET))
    if description is None or suffix == ".csv":
        with atomic_path(target) as temporary:
            write_csv(table, temporary, description)
    elif suffix == ".gpkg":
        _write_geopackage(table, target, layer or DEFAULT_LAYER, description)
    elif suffix == ".shp":
        write_shapefile(table, target, description)
    else:
        with atomic_path(target) as temporary:
            writer = _write_parquet if suffix in GEOPARQUET else _write_in_degrees
            writer(table, temporary, target, description)


def check_table_output(target: Path, crs: Any) -> None:
    """Raise what writing hits in this CRS would: a GeoPackage may be locked, and some formats need WGS 84."""
    if target.suffix.lower() == ".gpkg":
        geopackage.check_open_to_writing(target, DEFAULT_LAYER)
    elif target.suffix.lower() == ".shp":
        check_parts_are_free(target)
    elif target.suffix.lower() in (*GEOJSON, ".kml") and crs is not None:
        _in_wgs84(geopandas.GeoDataFrame(geometry=[], crs=crs), target)


def _described(
    table: geopandas.GeoDataFrame, *, keeps_types: bool
) -> tuple[geopandas.GeoDataFrame, Description]:
    """The table as a file is to hold it, and what it takes to undo that."""
    attrs = storable({key: value for key, value in table.attrs.items() if key != IN_PIXELS})
    if in_pixels := is_in_pixels(table):
        orientation = Orientation.of(table.attrs.get(ORIENTATION))
        table = table.assign(**{table.geometry.name: to_gis(np.asarray(table.geometry.array), orientation)})
    # An index with a name is data, such as that of the zones which `dissolve` leaves.
    named = [name for name in table.index.names if name is not None and name not in table]
    table = (table.reset_index(named) if named else table).reset_index(drop=True).rename(columns=str)
    table = table if keeps_types else _with_plain_columns(table)
    crs = None if table.crs is None else table.crs.to_wkt()
    typed = [] if keeps_types else table.columns.drop(table.geometry.name)
    return table, Description(crs, in_pixels, {name: type_of(table[name]) for name in typed}, attrs=attrs)


def _write_geopackage(
    hits: geopandas.GeoDataFrame, target: Path, layer: str, description: Description
) -> None:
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
    attrs = description.attrs | {DESCRIPTION_KEY: replace(description, crs=None, attrs={}).text}
    encoded = {key: json.dumps(value) for key, value in attrs.items() if not isinstance(value, str)}
    metadata = attrs | encoded | ({ENCODED_KEYS: json.dumps(list(encoded))} if encoded else {})
    with scratch_path(target) as staged:
        write_layer(hits, staged, target, layer, "GPKG", layer_metadata=metadata, layer_options=options)
        if not geopackage.is_whole(staged, layer, int(hits.bounds["minx"].notna().sum()), bool(metadata)):
            raise OSError(f"Cannot write {target}: part of the layer was not stored. Is the disk full?")
        geopackage.put_layer(staged, target, layer)


def _write_in_degrees(
    table: geopandas.GeoDataFrame, temporary: Path, target: Path, description: Description
) -> None:
    """GeoJSON or KML. These get published, so they do not say where on this machine the image lies."""
    attrs = {key: value for key, value in description.attrs.items() if key != "source"}
    description = replace(description, attrs=attrs)
    options = {"COORDINATE_PRECISION": "10", "RFC7946": "YES"}
    if table.crs is None:
        warnings.warn(
            f"The image has no CRS, so {target.name} holds its own coordinates, not WGS 84.", stacklevel=4
        )
        options = {"FOREIGN_MEMBERS_COLLECTION": '{"crs": null}'}
    else:
        table = _in_wgs84(table, target)
    if target.suffix.lower() == ".kml":
        write_kml(table, temporary, description)
    else:
        options |= {"DESCRIPTION": description.text, "AUTODETECT_JSON_STRINGS": "NO"}
        write_layer(table, temporary, target, DEFAULT_LAYER, "GeoJSON", layer_options=options)


def _write_parquet(
    table: geopandas.GeoDataFrame, temporary: Path, target: Path, description: Description
) -> None:
    # Not every version of GeoPandas saves `attrs`, so they are added to what it wrote.
    table.attrs, staged = {}, io.BytesIO()
    try:
        table.to_parquet(staged, index=False)
    except pyarrow.ArrowException as error:
        raise ValueError(f"Cannot write {target}: {error.args[-1]}. Give that column one type.") from None
    written = pyarrow.parquet.read_table(staged)
    metadata = written.schema.metadata | {DESCRIPTION_KEY: description.text}
    pyarrow.parquet.write_table(written.replace_schema_metadata(metadata), temporary)


def _in_wgs84(hits: geopandas.GeoDataFrame, target: Path) -> geopandas.GeoDataFrame:
    try:
        return hits.to_crs("EPSG:4326")
    except ProjError:  # a site's own grid, or another planet
        kind = "KML" if target.suffix.lower() == ".kml" else "GeoJSON"
        raise ValueError(
            f"{kind} is in WGS 84, and {hits.crs.name} is not tied to it. Write a .gpkg file."
        ) from None


def _with_plain_columns(hits: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """With text for values that GDAL has no type for, such as a second geometry. It changes the table."""
    for name, dtype in hits.drop(columns=hits.geometry.name).dtypes.items():
        if dtype == "geometry":
            hits[name] = hits[name].to_wkt(rounding_precision=-1)
        elif dtype == np.float16:
            hits[name] = hits[name].astype(np.float32)
        elif dtype.kind in "cm":  # complex numbers and durations
            hits[name] = hits[name].astype("string")
        elif dtype.kind == "O" and dtype != "string":
            hits[name] = _of_one_type(hits[name].astype(object))
    return hits


def _of_one_type(column: pd.Series) -> pd.Series:
    """Categories and Python's own objects, which GDAL would take for text whatever they are."""
    kind = type_of(column)
    return column if kind == TEXT else column.astype(kind)
