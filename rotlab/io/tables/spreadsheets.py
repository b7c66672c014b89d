"""Tables in CSV files, which a spreadsheet may open and save again."""

import csv
import io
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyproj
import shapely

from ...geometry.orientation import ORIENTATION
from .columns import ERROR_COLUMNS, MAP_COLUMNS, NUMBER_COLUMNS, with_own_names
from .description import Description
from .pictures import IN_PIXELS, hangs_below_axis

# Spreadsheets run a cell that starts like this. Counting earlier quotes makes the escape reversible.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r\n])")
_SHAPE_HEADINGS = ("geometry", "wkt")  # rotlab's, and that of QGIS and GDAL
_LONGITUDES, _COLUMNS = ("lon", "longitude", "long", "lng"), ("col", "column")
_POINT_HEADINGS = (
    (_LONGITUDES, ("lat", "latitude")),
    (("x", "easting"), ("y", "northing")),
    (_COLUMNS, ("row",)),
)
_QUOTED = "\ue000"  # a character that is set aside for private use
CRS_HEADING = "geometry_crs"


def write_csv(table: pd.DataFrame, path: Path, description: Description | None = None) -> None:
    """Shapes are WKT in the table's own CRS. Text is quoted, and a formula gains a leading quote."""
    if description is not None:
        if CRS_HEADING in table:
            raise ValueError(
                f"Cannot write {path.name}: the column {CRS_HEADING} is for the CRS. Rename yours."
            )
        crs_cells = _crs_cells(table, description)
        if "geometry" not in table:
            table = table.rename_geometry("geometry")
        table = table.to_wkt(rounding_precision=-1)
        if crs_cells is not None:
            table[CRS_HEADING] = crs_cells
    table = pd.DataFrame(table).rename(columns=_escaped)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].astype(object).map(_escaped)
    for name in table.select_dtypes(["float32", "float16"]):
        table[name] = table[name].astype(str).astype(float)  # without the digits that widening adds
    # With this line ending, a carriage return inside a heading gets the heading quoted.
    options: dict[str, Any] = {"index": False, "lineterminator": "\r\n"}
    table[:0].to_csv(path, **options)
    table.to_csv(path, mode="a", header=False, quoting=csv.QUOTE_NONNUMERIC, **options)


def _crs_cells(table: geopandas.GeoDataFrame, description: Description) -> pd.Series | None:
    """A code stands in every row, and anything longer in the first. None if the shapes tell their frame."""
    if table.crs is not None and (code := table.crs.to_authority(min_confidence=100)):
        return pd.Series(":".join(code), table.index, object)
    if table.crs is not None:
        text = description.crs
    elif ORIENTATION in description.attrs:
        text = replace(description, attrs={ORIENTATION: description.attrs[ORIENTATION]}).text
    elif description.in_pixels != hangs_below_axis(table):
        text = replace(description, attrs={}).text
    else:
        return None
    return pd.Series(text, table.index[:1], object)


def read_csv(path: Path) -> tuple[geopandas.GeoDataFrame, Description | None]:
    """A table of shapes, or of points with two columns for their place. A faulty shape is None."""
    try:
        text, quoted = _cells(path)
        heading = _heading(text, _SHAPE_HEADINGS)
        axes = None if heading else _axes(text)
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not a UTF-8 table. Save it as "CSV UTF-8".') from None
    except ValueError as error:
        raise ValueError(
            f"{path} is not a UTF-8 table of shapes: {str(error).strip().rstrip('.')}."
        ) from None
    crs, description = _stated_crs(text.pop(CRS_HEADING), path) if CRS_HEADING in text else (None, None)
    shapes = shapely.from_wkt(text.pop(heading).to_numpy(object), on_invalid="ignore") if heading else None
    # The first release left the names of a footprint's size to the user.
    own = (
        *NUMBER_COLUMNS,
        *MAP_COLUMNS,
        *ERROR_COLUMNS,
        *(("height", "width") if "is_round" in text else ()),
    )
    # A table that is not of hits may have text of its own under such a name.
    own = own if {"row", "col"} <= set(text) else tuple(set(own) - quoted)
    numbers = [name for name in text if name in (axes or ()) or name in own]
    # Beside decimal points, a comma would separate thousands.
    marks = {mark for mark in ",." for name in numbers if text[name].str.contains(mark, regex=False).any()}
    decimal = "," if marks == {","} else "."
    for name in text.columns:
        values = text[name].map(_unescaped).astype("str")
        if name in numbers:
            values = values.str.strip().str.replace(decimal, ".").replace("", None)
            with suppress(ValueError):  # whoever needs these numbers says what is wrong with them
                values = values.astype(int if values.str.fullmatch(r"-?\d{1,15}", na=False).all() else float)
        elif name != "template" and (name not in quoted or decimal == ","):  # which needs quotes too
            values = _typed(values, decimal)
        text[name] = values
    if axes:
        return _points(text, axes, crs, path), None
    table = geopandas.GeoDataFrame(text, geometry=shapes, crs=crs)
    return (description.restored(table) if description else table), description


def _cells(path: Path) -> tuple[pd.DataFrame, set[str]]:
    """Every cell as text, and the columns whose quotes say that they are text.

    The blank rows and unnamed blank columns that a spreadsheet adds are left out.
    """
    with path.open(encoding="utf-8-sig", newline="") as file:
        headings, rows = file.readline(), file.read()
    delimiter = max(",;\t|", key=headings.count)
    # A program that quotes its first heading quotes whatever it writes. For others, mark the quoted cells,
    # of which pandas keeps no record.
    if not headings.startswith('"'):
        rows = re.sub(rf'(?<![^{delimiter}\n])"((?:[^"]++|"")++)"', rf'"{_QUOTED}\1"', rows)
    options: dict[str, Any] = {"skipinitialspace": True, "keep_default_na": False}
    text = pd.read_csv(io.StringIO(headings + rows), sep=delimiter, dtype=str, **options).fillna("")
    if not isinstance(text.index, pd.RangeIndex):  # pandas makes an index of cells that have no heading
        raise ValueError("its first line must name every column")
    is_filled = text != ""
    is_kept = is_filled.any() | ~text.columns.str.startswith("Unnamed: ")
    text = text.loc[is_filled.any(axis=1), is_kept].reset_index(drop=True)
    text, quoted = with_own_names(text.rename(columns=_unescaped)), set()
    for name in text:
        if text[name].str.startswith(_QUOTED).any():
            text[name] = text[name].str.removeprefix(_QUOTED)
            quoted.add(name)
    return text, quoted


def _heading(text: pd.DataFrame, names: tuple[str, ...]) -> str | None:
    """The column that has the first of some names, in any case."""
    headings = {heading.strip().lower(): heading for heading in text.columns}
    return next((name if name in text else headings[name] for name in names if name in headings), None)


def _axes(text: pd.DataFrame) -> tuple[str, str]:
    """The columns that hold the x and y of points. A pair that is wholly blank does not count."""
    for across, down in _POINT_HEADINGS:
        x, y = _heading(text, across), _heading(text, down)
        if x and y and (text.empty or (text[x] != "").any()):
            return x, y
    raise ValueError(
        "its first line must name the columns, among them geometry, or lon and lat, x and y, or row and col"
    )


def _points(table: pd.DataFrame, axes: tuple[str, str], crs: Any, path: Path) -> geopandas.GeoDataFrame:
    x, y = (pd.to_numeric(table[name], errors="coerce").to_numpy(float) for name in axes)
    kind = axes[0].strip().lower()
    is_faulty = ~np.isfinite(x + y) | ((kind in _LONGITUDES) & ((abs(x) > 360) | (abs(y) > 90)))
    if is_faulty.any():
        place = int(is_faulty.argmax())
        cells = " and ".join(f"{name} {str(table[name].iloc[place])!r}" for name in axes)
        unit = "decimal degrees" if kind in _LONGITUDES else "plain numbers"
        raise ValueError(f"Point {place + 1} of {path} has {cells}. Give {unit}, or delete it.")
    crs = "EPSG:4326" if kind in _LONGITUDES else None if kind in _COLUMNS else crs
    points = geopandas.GeoDataFrame(table, geometry=shapely.points(x, y), crs=crs)
    points.attrs = {IN_PIXELS: True} if kind in _COLUMNS else {}
    return points


def _stated_crs(cells: pd.Series, path: Path) -> tuple[pyproj.CRS | None, Description | None]:
    stated = set(cells.str.strip()) - {""}
    if len(stated) > 1:
        raise ValueError(f"The rows of {path} differ in their {CRS_HEADING}. Keep a file for each.")
    if not stated:
        return None, None
    if description := Description.parsed(text := stated.pop()):
        return None, description
    try:
        return pyproj.CRS(text), None
    except pyproj.exceptions.CRSError:
        raise ValueError(f"The {CRS_HEADING} of {path}, {text[:40]!r}, is no CRS that PROJ knows.") from None


def _typed(values: pd.Series, decimal: str) -> pd.Series:
    """A user's column as numbers or flags if that loses nothing. An identifier such as 007 stays text."""
    if (values == "").all():
        return values
    if (words := values.str.lower()).isin(["true", "false", ""]).all():
        return (
            words == "true" if (words != "").all() else (words == "true").astype("boolean").mask(words == "")
        )
    plain = values.str.replace(decimal, ".")
    numbers = pd.to_numeric(plain, errors="coerce")
    written = numbers.astype(str).where(numbers.notna(), "")
    return numbers if (written.str.removesuffix(".0") == plain.str.removesuffix(".0")).all() else values


def _escaped(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unescaped(value: str) -> str:
    return value[1:] if value.startswith("'") and _FORMULA.match(value) else value
