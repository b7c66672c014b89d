"""Saving a review to a file, and resuming one from a file or a table."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Collection
from pathlib import Path

import geopandas
import numpy as np

from ...geometry.square_view import SquareView
from ...io.paths import file_version
from ...io.tables.columns import ADDED, UNREVIEWED, flags_of, statuses_of
from ...io.tables.hits import checked_hits, placed_on, read_hits
from ...io.tables.vectors import DEFAULT_LAYER
from ...io.writing.geopackage import layer_version
from ...io.writing.outputs import TABLE_FORMATS, checked_output
from ...io.writing.results import write
from .review import Candidates, Mark, Review

RESUMING_COLUMNS = ["is_example", "has_front"]


class ReviewFile:
    """A table of hits with their statuses. It is never written over changes that were made elsewhere."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = checked_output(path, TABLE_FORMATS).resolve()
        self._version: object = None
        self._lock = threading.Lock()

    def read(self, view: SquareView) -> geopandas.GeoDataFrame | None:
        """The table, or None if there is no file yet."""
        self._version = self._current_version()
        return read_hits(self.path, view) if self.path.exists() else None

    def save(self, table: geopandas.GeoDataFrame) -> Path | None:
        """Write the table. If the file has changed elsewhere, move to a new name and return the old."""
        with self._lock:
            left = None
            if self._current_version() not in (self._version, None):
                left, self.path = self.path, unused_path(self.path)
            write(table, self.path)
            self._version = self._current_version()
            return left

    def _current_version(self) -> object:
        """A GeoPackage's other layers may change freely."""
        if self.path.suffix.lower() == ".gpkg":
            return layer_version(self.path, DEFAULT_LAYER)
        if (
            self.path.suffix.lower() == ".shp" and self.path.exists()
        ):  # its columns are in a file of their own
            return file_version(str(self.path)), file_version(str(self.path.with_suffix(".dbf")))
        return file_version(str(self.path))


def unused_path(path: Path) -> Path:
    """`path`, or the first of name-2, name-3 and so on that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())


def restore(
    review: Review, table: geopandas.GeoDataFrame, own_names: Collection[str]
) -> geopandas.GeoDataFrame:
    """Fill a new review from a table of hits, and return the table with a status in every row.

    Hits whose template is among `own_names` came from a viewer, so a new search may replace them.
    """
    table = placed_on(checked_hits(table), review.view).reset_index(drop=True)
    table["status"] = statuses_of(table)
    status = table["status"].to_numpy(object)
    is_example = flags_of(table, "is_example").to_numpy(bool, na_value=False)
    has_heading = table["heading"].notna() if "heading" in table else True
    has_front = flags_of(table, "has_front").fillna(has_heading).to_numpy(bool)
    plain = table.drop(columns=["status", *RESUMING_COLUMNS], errors="ignore")
    is_own = table["template"].isin(own_names).to_numpy()
    is_given, is_found = ~is_own & (status != ADDED), is_own & (status != ADDED)
    review.given = Candidates(plain[is_given], review.view, has_front[is_given])
    review.found = Candidates(plain[is_found], review.view, has_front[is_found])
    judged, given_numbers = np.flatnonzero(status != UNREVIEWED), np.cumsum(is_given) - 1
    marked = Candidates(plain.iloc[judged], review.view, has_front[judged])
    for row, outline, record in zip(
        judged, marked.outlines.each(), marked.table.to_dict("records"), strict=True
    ):
        given = int(given_numbers[row]) if is_given[row] else None
        review.restore(Mark(status[row], outline, record, bool(is_example[row]), given))
    return table
