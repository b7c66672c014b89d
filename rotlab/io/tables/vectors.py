"""Tables of hits in GeoPackage, GeoJSON and CSV files."""

from __future__ import annotations

import csv
import json
import os
import re
import sqlite3
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from ...geometry.square_view import SquareView
from .hits import FOOTPRINT_COLUMNS, MAP_COLUMNS, NUMBER_COLUMNS, placed_on

DEFAULT_LAYER = "hits"
GEOJSON = (".geojson", ".json")
# Spreadsheets run a cell that starts like this. Counting earlier quotes makes the escape reversible.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r\n])")
_ENCODED_KEYS = "json_keys"  # the metadata item that lists those whose values are not plain text


def write_geopackage(hits: geopandas.GeoDataFrame, temporary: Path, target: Path, layer: str) -> None:
    """Write a copy of `target`, if there is one, in which `layer` holds the hits and their attrs."""
    _copy_database(target, temporary)
    others = _layer_names(temporary) - {layer.lower()}
    attrs = {str(key): value for key, value in hits.attrs.items() if value is not None}
    metadata = {key: value for key, value in attrs.items() if isinstance(value, str)}
    encoded = {key: json.dumps(value, default=_plain) for key, value in attrs.items() if key not in metadata}
    if encoded:
        metadata |= encoded | {_ENCODED_KEYS: json.dumps(list(encoded))}
    taken = {str(name).lower() for name in hits.columns}
    options = {"FID": "feature_id"} if "fid" in taken else {}
    with _writing(target):
        _write_layer(
            hits, temporary, layer=layer, driver="GPKG", layer_metadata=metadata, layer_options=options
        )
        _check_count(hits, temporary, layer)
    # GDAL starts afresh on a file that it cannot open.
    if lost := others - _layer_names(temporary):
        raise OSError(f"Cannot add to {target} without losing {', '.join(lost)}. Choose another name.")


def write_geojson(hits: geopandas.GeoDataFrame, temporary: Path, target: Path) -> None:
    options = {"COORDINATE_PRECISION": "10", "RFC7946": "YES"}
    if hits.crs is None:
        warnings.warn(
            f"The image has no CRS, so {target.name} holds its own coordinates, not WGS 84.", stacklevel=3
        )
        options = {"FOREIGN_MEMBERS_COLLECTION": '{"crs": null}'}
    elif hits.crs.is_engineering:
        raise ValueError(f"GeoJSON is in WGS 84, and {hits.crs.name} is not tied to it. Write a .gpkg file.")
    else:
        hits = hits.to_crs("EPSG:4326")
    with _writing(target):
        _write_layer(hits, temporary, layer=DEFAULT_LAYER, driver="GeoJSON", layer_options=options)
        _check_count(hits, temporary, None)


def write_csv(hits: pd.DataFrame, temporary: Path) -> None:
    """Footprints are WKT in the hits' own CRS. Text that a spreadsheet would run gains a leading quote."""
    table = hits.to_wkt(rounding_precision=-1) if isinstance(hits, geopandas.GeoDataFrame) else hits
    table = pd.DataFrame(table).rename(columns=_escaped)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].astype(object).map(_escaped)
    # With this line ending, a carriage return inside a cell gets the cell quoted.
    table.to_csv(temporary, index=False, lineterminator="\r\n")


def read_vectors(
    path: str | os.PathLike[str], *, expects_crs: bool = True, layer: str | None = None
) -> geopandas.GeoDataFrame:
    """One layer of a vector file. Without `expects_crs`, GeoJSON that cannot be in degrees has no CRS."""
    path = _existing(path)
    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind is not None]
        if layer is None and len(layers) > 1:  # as when hits were saved beside the area that was searched
            layers = [name for name in layers if name != DEFAULT_LAYER]
        if layer is None and len(layers) != 1:
            raise ValueError(
                f"{path} must have one layer of geometries, but has {layers}. "
                "Pass geopandas.read_file(path, layer=name) instead."
            )
        table = pyogrio.read_dataframe(path, layer=layer or layers[0])
    except (DataSourceError, DataLayerError) as error:
        raise OSError(f"Cannot read {path} as a vector file: {error}") from None
    if path.suffix.lower() in GEOJSON and not expects_crs:
        bounds = table.total_bounds if len(table) else np.full(4, np.inf)
        if np.abs(bounds).max() > 180 or not (bounds[2:] - bounds[:2]).max() < 2:
            table = table.set_crs(None, allow_override=True)
    return table


def read_hits(
    path: str | os.PathLike[str], view: SquareView, *, layer: str | None = None
) -> geopandas.GeoDataFrame:
    """Hits that `write` saved, in the CRS of `view`, with `row` and `col` in its pixels."""
    path = _existing(path)
    attrs: dict[str, Any] = {}
    if path.suffix.lower() == ".csv":
        hits = _read_csv(path)
    else:
        if layer is None and path.suffix.lower() == ".gpkg" and _is_database(path):
            layer = DEFAULT_LAYER if DEFAULT_LAYER in pyogrio.list_layers(path)[:, 0] else None
        hits = read_vectors(path, layer=layer)
        attrs = pyogrio.read_info(path, layer=layer)["layer_metadata"] or {}
        attrs |= {key: json.loads(attrs[key]) for key in json.loads(attrs.pop(_ENCODED_KEYS, "[]"))}
        if path.suffix.lower() in GEOJSON and view.crs is None and "lon" not in hits.dropna(axis=1):
            hits = hits.set_crs(None, allow_override=True)
    if hits.empty:  # GeoJSON keeps its column names only in its features
        names = [*NUMBER_COLUMNS, "template", *(MAP_COLUMNS if view.is_georeferenced else ())]
        hits = hits.assign(**{name: np.empty(0) for name in names if name not in hits})
    if missing := [name for name in (*NUMBER_COLUMNS, "template") if name not in hits]:
        raise ValueError(f"{path} is not a table of hits: it has no column {', '.join(missing)}.")
    if hits.crs is not None and view.crs is None:
        raise ValueError(f"The hits in {path} are in {hits.crs.name}, but the image has no CRS.")
    hits = hits.set_crs(view.crs) if hits.crs is None else hits.to_crs(view.crs)
    if (hits.geometry.isna() | hits.geometry.is_empty).any():
        raise ValueError(f"{path} has hits without a footprint.")
    for name in (*NUMBER_COLUMNS, *MAP_COLUMNS):
        if name in hits:
            try:
                hits[name] = hits[name].astype(float)
            except ValueError as error:
                raise ValueError(f"Column {name} of {path} must hold plain numbers: {error}.") from None
    if blank := [name for name in NUMBER_COLUMNS if not np.isfinite(hits[name]).all()]:
        raise ValueError(f"Some hits in {path} have no {', '.join(blank)}. Fill in or delete those rows.")
    hits["template"] = hits["template"].fillna("").astype("str")
    hits = placed_on(hits, view)
    hits.attrs = attrs
    return hits


def _read_csv(path: Path) -> geopandas.GeoDataFrame:
    try:
        # Spreadsheets separate by semicolons or tabs too, which pandas tells from the first line.
        options: dict[str, Any] = {
            "sep": None,
            "engine": "python",
            "encoding": "utf-8-sig",
            "skipinitialspace": True,
        }
        text = (
            pd.read_csv(path, dtype=str, keep_default_na=False, **options)
            .fillna("")
            .rename(columns=_column_name)
        )
        if "geometry" not in text:
            raise ValueError("its first line must name the columns, one of them geometry")
        text = text[(text != "").any(axis=1)].reset_index(drop=True)
        footprints = shapely.from_wkt(text.pop("geometry").to_numpy(object))
    except (ValueError, csv.Error, shapely.errors.GEOSException) as error:
        cause = str(error).strip().rstrip(".")
        raise ValueError(f"{path} is not a UTF-8 table of hits: {cause}.") from None
    # A score is at most 1, so a comma in one cannot separate thousands.
    has_decimal_commas = "score" in text and text["score"].str.contains(",").any()
    for name in text.columns:
        values = text[name].map(_unescaped)
        if name == "is_round":
            values = values.str.lower().map({"true": True, "false": False})
        elif name in (*NUMBER_COLUMNS, *MAP_COLUMNS) or (name in FOOTPRINT_COLUMNS and "is_round" in text):
            values = values.where(values != "")
            if has_decimal_commas:
                values = values.str.replace(",", ".")
        elif name != "template" and len(values):
            numbers = pd.to_numeric(values, errors="coerce")
            # Only what reads back as it was written is a number, so an identifier such as 007 stays text.
            if (values != "").any() and (numbers.astype(str).where(numbers.notna(), "") == values).all():
                values = numbers
            elif values.isin(["True", "False"]).all():
                values = values == "True"
        text[name] = values
    return geopandas.GeoDataFrame(text, geometry=footprints)


def _column_name(heading: str) -> str:
    """rotlab's own columns in any case and spacing, and the user's as they are."""
    plain = heading.strip().lower()
    is_own = plain in (*NUMBER_COLUMNS, *MAP_COLUMNS, *FOOTPRINT_COLUMNS, "template", "geometry", "status")
    return plain if is_own else _unescaped(heading)


def _existing(path: str | os.PathLike[str]) -> Path:
    if not Path(path).expanduser().exists():
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.")
    return Path(path).expanduser()


def _escaped(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unescaped(value: str) -> str:
    return value[1:] if value.startswith("'") and _FORMULA.match(value) else value


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def _copy_database(target: Path, temporary: Path) -> None:
    if not _is_database(target):
        return
    try:
        with closing(sqlite3.connect(target, timeout=2)) as old, closing(sqlite3.connect(temporary)) as new:
            old.execute("SELECT count(*) FROM gpkg_contents")  # fails if locked, where a backup would wait
            old.backup(new)
    except sqlite3.Error as error:
        raise OSError(f"Cannot add to {target}: {error}. Choose another name.") from None
    # Its log would be applied to the new file, and its owner's edits would go to the old one.
    if Path(f"{target.resolve()}-wal").exists():
        raise OSError(
            f"Cannot add to {target}: another program has it open. Close it, or choose another name."
        )


def _layer_names(path: Path) -> set[str]:
    """Every layer of a GeoPackage, rasters included."""
    if not path.exists():
        return set()
    with closing(sqlite3.connect(path)) as database:
        return {name.lower() for (name,) in database.execute("SELECT table_name FROM gpkg_contents")}


def _write_layer(hits: geopandas.GeoDataFrame, path: Path, **options: Any) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        pyogrio.write_dataframe(hits, path, geometry_type=None if len(hits) else "Polygon", **options)


def _check_count(hits: geopandas.GeoDataFrame, path: Path, layer: str | None) -> None:
    """GDAL does not report every failure of its last flush."""
    if pyogrio.read_info(path, layer=layer, force_feature_count=True)["features"] != len(hits):
        raise DataLayerError("some hits were not stored; is the disk full?")


@contextmanager
def _writing(target: Path) -> Iterator[None]:
    try:
        yield
    except (DataSourceError, DataLayerError) as error:
        raise OSError(f"Cannot write {target}: {error}") from None
