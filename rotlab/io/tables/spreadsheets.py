"""Tables in CSV files, which a spreadsheet may open and save again."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import shapely

from .columns import MAP_COLUMNS, NUMBER_COLUMNS, with_own_names

# Spreadsheets run a cell that starts like this. Counting earlier quotes makes the escape reversible.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r\n])")
_SHAPE_HEADINGS = ("geometry", "wkt")  # rotlab's, and that of QGIS and GDAL


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Shapes are WKT in the table's own CRS. Text that a spreadsheet would run gains a leading quote."""
    if isinstance(table, geopandas.GeoDataFrame):
        if "geometry" not in table:
            table = table.rename_geometry("geometry")
        table = table.to_wkt(rounding_precision=-1)
    table = pd.DataFrame(table).rename(columns=_escaped)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].astype(object).map(_escaped)
    # With this line ending, a carriage return inside a cell gets the cell quoted.
    table.to_csv(path, index=False, lineterminator="\r\n")


def read_csv(path: Path) -> geopandas.GeoDataFrame:
    """A table without a CRS. A shape that cannot be parsed is None."""
    try:
        text = _cells(path)
        shapes = text.pop(_shape_heading(text)).to_numpy(object)
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not a UTF-8 table. Save it as "CSV UTF-8".') from None
    except ValueError as error:
        raise ValueError(f"{path} is not a UTF-8 table of shapes: {str(error).strip(' .')}.") from None
    # The first release left the names of a footprint's size to the user.
    own = (*NUMBER_COLUMNS, *MAP_COLUMNS, *(("height", "width") if "is_round" in text else ()))
    numbers = [name for name in own if name in text]
    # Beside decimal points, a comma would separate thousands.
    marks = {mark for mark in ",." for name in numbers if text[name].str.contains(mark, regex=False).any()}
    decimal = "," if marks == {","} else "."
    for name in text.columns:
        values = text[name].map(_unescaped).astype("str")
        if name in numbers:
            values = values.str.strip().str.replace(decimal, ".").replace("", None)
        elif name != "template":
            values = _typed(values, decimal)
        text[name] = values
    return geopandas.GeoDataFrame(text, geometry=shapely.from_wkt(shapes, on_invalid="ignore"))


def _cells(path: Path) -> pd.DataFrame:
    """Every cell as text, without the blank rows and unnamed blank columns that a spreadsheet adds."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        delimiter = max(",;\t|", key=file.readline().count)
    options: dict[str, Any] = {"encoding": "utf-8-sig", "skipinitialspace": True, "keep_default_na": False}
    text = pd.read_csv(path, sep=delimiter, dtype=str, **options).fillna("")
    if not isinstance(text.index, pd.RangeIndex):  # pandas makes an index of cells that have no heading
        raise ValueError("its first line must name every column")
    is_filled = text != ""
    is_kept = is_filled.any() | ~text.columns.str.startswith("Unnamed: ")
    text = text.loc[is_filled.any(axis=1), is_kept].reset_index(drop=True)
    return with_own_names(text.rename(columns=_unescaped))


def _shape_heading(text: pd.DataFrame) -> str:
    headings = {heading.strip().lower(): heading for heading in text.columns}
    for name in _SHAPE_HEADINGS:
        if name in headings:
            return name if name in text else headings[name]
    raise ValueError("its first line must name the columns, one of them geometry")


def _typed(values: pd.Series, decimal: str) -> pd.Series:
    """A user's column as numbers or flags if that loses nothing. An identifier such as 007 stays text."""
    if (values == "").all():
        return values
    if values.str.lower().isin(["true", "false"]).all():
        return values.str.lower() == "true"
    plain = values.str.replace(decimal, ".")
    numbers = pd.to_numeric(plain, errors="coerce")
    written = numbers.astype(str).where(numbers.notna(), "")
    return numbers if (written.str.removesuffix(".0") == plain.str.removesuffix(".0")).all() else values


def _escaped(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unescaped(value: str) -> str:
    return value[1:] if value.startswith("'") and _FORMULA.match(value) else value
