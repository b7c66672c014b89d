"""Saving a review to a file, and resuming one from a file or a table."""

import itertools
import os
import threading
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import xarray as xr

from ...io.images.image import scene_of
from ...io.paths import file_version
from ...io.tables.columns import ADDED, REJECTED, UNREVIEWED, flags_of, statuses_of
from ...io.tables.hits import boxes_of, checked_hits, placed_on, read_hits
from ...io.tables.vectors import DEFAULT_LAYER, read_vectors
from ...io.writing.geopackage import layer_version
from ...io.writing.outputs import TABLE_FORMATS, checked_output
from ...io.writing.results import write
from .belonging import fingerprint, lie_on
from .review import Candidates, Mark, Review

RESUMING_COLUMNS = ["is_example", "has_front"]
# These are columns too, since only those survive every format, a spreadsheet and a GIS.
_STATE_COLUMNS = _IMAGE, THRESHOLD, SHARE_SEARCHED, _MOVED_FROM = (
    "review_image",
    "review_threshold",
    "share_searched",
    "review_from",
)


class ReviewFile:
    """A table of hits with their statuses, which knows its image.

    It is never written over changes that were made elsewhere, nor if it may be of another image. The review
    then moves to a numbered name, where it is looked for the next time.
    """

    def __init__(self, path: str | os.PathLike[str], image: xr.DataArray) -> None:
        self.path = checked_output(path, TABLE_FORMATS).resolve()
        self._image, self._fingerprint = image, fingerprint(image.data)
        self._first_name = self.path.name
        self._version: object = None
        self._is_doubtful = False
        self._lock = threading.Lock()
        self.path = self._latest()

    @property
    def has_moved(self) -> bool:
        return self.path.name != self._first_name

    def read(self) -> geopandas.GeoDataFrame | None:
        """The table, or None if there is no file yet."""
        self._version = self._current_version()
        if not self.path.exists():
            return None
        scene = scene_of(self._image)
        table = read_hits(self.path, scene.view)
        if (stated := stated_in(table, _IMAGE)) is not None:
            is_foreign = stated != self._fingerprint
        else:
            counted = table[statuses_of(table) != REJECTED].sort_values("score", ascending=False)
            verdict, source = lie_on(scene, boxes_of(counted, scene.view)), self._image.attrs.get("source")
            is_named = source is not None and table.attrs.get("source") == source
            is_foreign = verdict is False
            self._is_doubtful = verdict is None and len(table) > 0 and not is_named
        if is_foreign:
            raise ValueError(
                f"{self.path.name} is a review of another image, or of other bands. Name a new file. To see "
                "its hits on this image all the same, pass hits=rotlab.read(path)."
            )
        return table

    def save(self, table: geopandas.GeoDataFrame, threshold: float, share_searched: float) -> str | None:
        """Write the table. If it had to move to a new name, say why."""
        with self._lock:
            cause = None
            if self._is_doubtful:
                cause = f"{self.path.name} may be of another image"
            elif self._current_version() not in (self._version, None):
                cause = f"{self.path.name} was changed elsewhere"
            if cause:
                self.path, self._is_doubtful = unused_path(self.path.with_name(self._first_name)), False
            state = {_IMAGE: self._fingerprint, THRESHOLD: threshold, SHARE_SEARCHED: share_searched}
            write(
                table.assign(**state, **{_MOVED_FROM: self._first_name} if self.has_moved else {}), self.path
            )
            self._version = self._current_version()
            return cause and f"{cause}, so this review is now in {self.path.name}."

    def _latest(self) -> Path:
        """The last of the numbered files to which a review of this image has moved, or else the path."""
        for path in reversed(list(itertools.takewhile(Path.exists, _numbered(self.path)))):
            with suppress(OSError, ValueError):  # it may be anything
                table = read_vectors(path, prefers_hits=True)
                if [stated_in(table, name) for name in (_MOVED_FROM, _IMAGE)] == [
                    self.path.name,
                    self._fingerprint,
                ]:
                    return path
        return self.path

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
    return next(name for name in itertools.chain([path], _numbered(path)) if not name.exists())


def _numbered(path: Path) -> Iterator[Path]:
    return (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))


def stated_in(table: geopandas.GeoDataFrame, name: str) -> Any:
    """A value that is the same in every row, or None. A GIS leaves it blank in the rows that it adds."""
    values = table[name].replace("", None).dropna() if name in table else ()
    return next(iter(values), table.attrs.get(name))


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
    plain = table.drop(columns=["status", *RESUMING_COLUMNS, *_STATE_COLUMNS], errors="ignore")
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
