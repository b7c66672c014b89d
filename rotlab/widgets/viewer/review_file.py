"""The file that a review is kept in, and when it may be overwritten."""

import itertools
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import geopandas
import xarray as xr

from ...io.images.image import scene_of
from ...io.paths import file_version
from ...io.tables.columns import REJECTED, UNREVIEWED, statuses_of
from ...io.tables.hits import boxes_of, read_hits
from ...io.tables.vectors import DEFAULT_LAYER, read_vectors
from ...io.writing.geopackage import layer_version
from ...io.writing.outputs import TABLE_FORMATS, checked_output
from ...io.writing.results import write
from .belonging import fingerprint, lie_on
from .records import IMAGE, MOVED_FROM, NOTES, stated_in


class ReviewFile:
    """A table of hits with their statuses, which knows its image.

    It is never written over changes that were made elsewhere, nor if it may be of another image. The review
    then moves to a numbered name, where it is looked for the next time.
    """

    def __init__(
        self, path: str | os.PathLike[str], image: xr.DataArray, *, follows_moves: bool = True
    ) -> None:
        self.path = checked_output(path, TABLE_FORMATS).resolve()
        self._image, self._fingerprint = image, fingerprint(image.data)
        self._first_name = self.path.name
        self._version: object = None
        self._doubt: str | None = None
        self._lock = threading.Lock()
        if follows_moves:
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
        if (stated := stated_in(table, IMAGE)) is not None:
            is_foreign = stated != self._fingerprint
        elif self._names_image(table):
            is_foreign = False
        else:
            counted = table[statuses_of(table) != REJECTED].sort_values("score", ascending=False)
            verdict = lie_on(scene, boxes_of(counted, scene.view))
            is_foreign = verdict is False
            # Another date of the same place passes the pixel check too. That is enough only for plain hits,
            # all of which stay in the file.
            is_harmless = not len(table) or (verdict is True and (statuses_of(table) == UNREVIEWED).all())
            if not is_harmless:
                self.spare("may be of another image")
        if is_foreign:
            raise ValueError(
                f"{self.path.name} is a review of another image, or of other bands. Name a new file. To see "
                "its hits on this image all the same, pass hits=rotlab.read(path)."
            )
        return table

    def spare(self, doubt: str) -> None:
        """Leave the file as it is, and move the review when it is next saved."""
        self._doubt = doubt

    def save(self, table: geopandas.GeoDataFrame) -> str | None:
        """Write the table. If it had to move to a new name, say why."""
        with self._lock:
            left, cause = self.path.name, self._doubt
            if not cause and self._current_version() not in (self._version, None):
                cause = "was changed elsewhere"
            if cause:
                self.path, self._doubt = unused_path(self.path.with_name(self._first_name)), None
            self._write(table.assign(**{MOVED_FROM: self._first_name} if self.has_moved else {}), self.path)
            self._version = self._current_version()
            return cause and f"{left} {cause}, so this review is now in {self.path.name}."

    def save_copy(self, table: geopandas.GeoDataFrame) -> Path:
        """Write the table to a new file beside this one."""
        return self._write(table, unused_path(self.path.with_stem(f"{self.path.stem}-earlier")))

    def _write(self, table: geopandas.GeoDataFrame, path: Path) -> Path:
        table = table.assign(**{IMAGE: self._fingerprint})
        if path.suffix.lower() == ".shp" and NOTES in table:  # whose cells are too short for them
            table.attrs[NOTES] = table.pop(NOTES).iloc[0]
        return write(table, path)

    def _names_image(self, table: geopandas.GeoDataFrame) -> bool:
        """Whether the table has the image's path, and no other image has been put there since."""
        source = self._image.attrs.get("source")
        if not isinstance(source, str) or table.attrs.get("source") != source or not Path(source).is_file():
            return False
        # A copy may keep its time of modification, but not the time at which it got its name.
        status = Path(source).stat()
        return max(status.st_mtime_ns, status.st_ctime_ns) <= self.path.stat().st_mtime_ns

    def _latest(self) -> Path:
        """The last of the numbered files to which a review of this image has moved, or else the path."""
        for path in reversed(list(itertools.takewhile(Path.exists, _numbered(self.path)))):
            with suppress(OSError, ValueError):  # it may be anything
                table = read_vectors(path, prefers_hits=True)
                if [stated_in(table, name) for name in (MOVED_FROM, IMAGE)] == [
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
