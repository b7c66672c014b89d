"""The file that a review is resumed from and saved to."""

from __future__ import annotations

import itertools
import os
import threading
from collections.abc import Collection
from pathlib import Path

import geopandas
import numpy as np

from ...raster.handles import file_version
from ...raster.writing import TABLE_FORMATS, read_hits, write
from .review import ADDED, STATUSES, UNREVIEWED, Candidates, Mark, Pose, Review

SESSION_COLUMNS = ["is_example", "has_front"]


class ReviewFile:
    """A table of hits with their statuses. It is never written over changes that were made elsewhere."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(
                f"hits must be a file's path, not {type(path).__name__}. "
                "Save a table with rotlab.write(hits, 'hits.gpkg') and pass that name."
            )
        self.path = Path(path).expanduser().resolve()
        if self.path.suffix.lower() not in TABLE_FORMATS:
            raise ValueError(f"Cannot keep hits in {path}: the name must end in {', '.join(TABLE_FORMATS)}.")
        if not self.path.parent.is_dir():
            raise FileNotFoundError(f"Cannot keep hits in {path}: the folder does not exist.")
        self._version: tuple[int, ...] | None = None
        self._lock = threading.Lock()

    def load(self, review: Review, own_names: Collection[str]) -> geopandas.GeoDataFrame:
        """Fill a new review from the file, if there is one, and return the table.

        Hits whose template is among `own_names` came from a viewer, so a new search may replace them.
        """
        self._version = file_version(str(self.path))
        table = read_hits(self.path, review.ground) if self._version else review.nothing.table
        table = table.reset_index(drop=True)
        table["status"] = (
            table["status"].fillna("").replace("", UNREVIEWED) if "status" in table else UNREVIEWED
        )
        if unknown := set(table["status"]) - set(STATUSES):
            raise ValueError(
                f"{self.path} has the status {min(map(str, unknown))!r}. Use {', '.join(STATUSES)}, "
                "or rename that column."
            )
        if "has_front" not in table:
            table["has_front"] = table["heading"].notna() if "heading" in table else True
        is_example = table["is_example"].eq(True) if "is_example" in table else np.zeros(len(table), bool)
        has_front, status = table["has_front"].eq(True).to_numpy(), table["status"].to_numpy(object)
        plain = table.drop(columns=["status", *SESSION_COLUMNS], errors="ignore")
        is_own = table["template"].isin(own_names).to_numpy()
        is_given, is_found = ~is_own & (status != ADDED), is_own & (status != ADDED)
        review.given = Candidates(plain[is_given], review.ground, has_front[is_given])
        review.found = Candidates(plain[is_found], review.ground, has_front[is_found])
        judged, given_numbers = np.flatnonzero(status != UNREVIEWED), np.cumsum(is_given) - 1
        marked = Candidates(plain.iloc[judged], review.ground, has_front[judged])
        for row, pose, record in zip(
            judged, marked.poses.tolist(), marked.table.to_dict("records"), strict=True
        ):
            given = int(given_numbers[row]) if is_given[row] else None
            review.restore(Mark(status[row], Pose(*pose), record, bool(is_example[row]), given))
        return table

    def save(self, table: geopandas.GeoDataFrame) -> Path | None:
        """Write the table. If the file has changed elsewhere, move to a new name and return the old."""
        with self._lock:
            left = None
            if file_version(str(self.path)) not in (self._version, None):
                left, self.path = self.path, unused_path(self.path)
            write(table, self.path)
            self._version = file_version(str(self.path))
            return left


def unused_path(path: Path) -> Path:
    """`path`, or the first of name-2, name-3 and so on that does not exist."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not name.exists())
