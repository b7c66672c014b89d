"""Tables as Shapefiles, whose columns have short names and few types."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd

from ..tables.description import SHAPEFILE_DESCRIPTION, TEXT, Description
from ..tables.vectors import projection_of
from .atomic import move_together, scratch_path
from .layers import write_layer

LONGEST_NAME, LONGEST_TEXT, MOST_COLUMNS = 10, 254, 255
# The indexes are among them, since those of an older file would hide shapes of the new one.
_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg", ".qpj", ".qix", ".sbn", ".sbx", SHAPEFILE_DESCRIPTION)


def write_shapefile(table: geopandas.GeoDataFrame, target: Path, description: Description) -> None:
    check_parts_are_free(target)
    _check_fit(table, target, description)
    table = table.assign(
        **{name: _as_text(table[name]) for name in description.types if not _has_field_type(table[name])}
    )
    names = _short_names(description.types)
    with scratch_path(target) as scratch:
        staged = scratch.with_suffix(".shp")
        write_layer(
            table.rename(columns=names), staged, target, staged.stem, "ESRI Shapefile", encoding="UTF-8"
        )
        description = replace(description, names=names, prj=projection_of(staged))
        staged.with_suffix(SHAPEFILE_DESCRIPTION).write_text(description.text, "utf-8")
        move_together(
            {
                target if part == ".shp" else target.with_suffix(part): staged.with_suffix(part)
                for part in _PARTS
            }
        )


def check_parts_are_free(target: Path) -> None:
    """A `.prj` or `.dbf` file with no Shapefile beside it is another's, such as that of a picture."""
    if not target.exists() and (
        taken := next(filter(Path.exists, map(target.with_suffix, _PARTS[1:])), None)
    ):
        raise FileExistsError(
            f"Writing {target} would replace {taken.name}, which is no part of it. Choose another name."
        )


def _has_field_type(column: pd.Series) -> bool:
    """A number's field is 24 characters with 15 decimals, or 18 digits if it is whole. A date has no time."""
    if column.dtype.kind in "fiu":
        sizes = np.abs(column.dropna().to_numpy(float))
        return bool((sizes < 1e15).all() and not 0 < sizes.max(initial=0) < 1e-7)
    return column.dtype.kind != "M"


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).map(str, na_action="ignore").where(column.notna(), None)


def _check_fit(table: geopandas.GeoDataFrame, target: Path, description: Description) -> None:
    def refuse(fault: str) -> None:
        raise ValueError(f"Cannot write {target}: a Shapefile {fault}. Write a .gpkg file.")

    kinds = set(table.geom_type.dropna().replace(r"^Multi(?!Point)", "", regex=True))
    if len(kinds) > 1 or "GeometryCollection" in kinds:
        refuse(f"holds one kind of shape, and the table has {' and '.join(sorted(kinds))}")
    if len(description.types) > MOST_COLUMNS:
        refuse(f"holds at most {MOST_COLUMNS} columns")
    for name, kind in description.types.items():
        if kind == TEXT and any(len(str(cell).encode()) > LONGEST_TEXT for cell in table[name].dropna()):
            refuse(f"holds {LONGEST_TEXT} bytes of text in a cell, and column {name!r} has more")


def _short_names(names: Iterable[str]) -> dict[str, str]:
    """Names that differ in their first ten ASCII letters, whatever the case. Those that fit come first."""
    plain = {name: re.sub(r"\W", "_", name, flags=re.ASCII) or "_" for name in names}
    short: dict[str, str] = {}
    taken = set()
    for name in sorted(plain, key=lambda name: plain[name][:LONGEST_NAME] != name):
        endings = itertools.chain([""], (f"_{number}" for number in itertools.count(1)))
        choices = (plain[name][: LONGEST_NAME - len(ending)] + ending for ending in endings)
        short[name] = next(choice for choice in choices if choice.lower() not in taken)
        taken.add(short[name].lower())
    return {name: stored for name, stored in short.items() if stored != name}
