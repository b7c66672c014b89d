"""What a file's format cannot say about a table, saved with it so that the table comes back as it was."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import geopandas
import pandas as pd

from .columns import flags_of

DESCRIPTION_KEY = "rotlab"  # its name among a file's metadata
SHAPEFILE_DESCRIPTION = ".rotlab.json"  # in place of a Shapefile's own extension
TEXT = "str"


@dataclass(frozen=True)
class Description:
    """`types` has the dtype of each column by its own name, and `names` the name for each in the file.

    `in_pixels` says that the shapes were turned from a picture's frame in memory to that of a GIS.
    """

    crs: str | None = None
    in_pixels: bool = False
    types: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    prj: str | None = None  # a Shapefile's, which stands for `crs` until another program rewrites it

    @classmethod
    def parsed(cls, text: str | bytes | None) -> Description | None:
        """None for text that is no description, as another program's is."""
        try:
            return cls(**json.loads(text or ""))
        except ValueError, TypeError:
            return None

    @property
    def text(self) -> str:
        return json.dumps(asdict(self))

    def restored(self, table: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
        """The table with its own names, types and attrs. Columns that were edited since stay as they are."""
        table = table.rename(
            columns={stored: name for name, stored in self.names.items() if name not in table}
        )
        for name, kind in self.types.items():
            if table.empty and name not in table:  # GeoJSON and KML name columns only in their features
                table[name] = pd.Series(dtype=object)
            if name in table and str(table[name].dtype) != kind:
                with suppress(ValueError, TypeError):
                    table[name] = _converted(table, name, kind)
        table.attrs = self.attrs | table.attrs
        return table


def type_of(column: pd.Series) -> str:
    """The name of the plain dtype that can hold a column."""
    if column.dtype.kind in "biufM":
        return str(column.dtype)
    found = pd.api.types.infer_dtype(column.astype(object).dropna())
    return {"boolean": "boolean", "integer": "Int64", "floating": "float64"}.get(found, TEXT)


def _converted(table: pd.DataFrame, name: str, kind: str) -> pd.Series:
    column = table[name]
    if kind == TEXT:
        return column.astype(TEXT).where(column.notna()) if column.dtype.kind == "O" else column
    if kind.startswith("bool"):
        flags = flags_of(table, name)
        return flags if flags.hasnans else flags.astype(kind)
    if kind.startswith("datetime"):
        zone = getattr(pd.api.types.pandas_dtype(kind), "tz", None)
        return pd.to_datetime(column, format="ISO8601", utc=zone is not None).astype(kind)
    if kind.lower().startswith("float"):
        return column.astype(kind)
    whole = column.astype("Int64")  # which refuses fractions
    return whole if whole.hasnans or (whole.astype(kind) != whole).any() else whole.astype(kind)
