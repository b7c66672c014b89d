"""Putting one layer into a GeoPackage that other programs may be reading or editing.

Replacing the file would lose their edits and leave them reading the old one. GDAL can write in place, but
it deletes the old layer before the new one is safe. So GDAL writes the layer to a file of its own, and one
SQLite transaction copies it from there: the tables, and their rows in the format's catalogues.
"""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from .atomic import claim, move_into_place

# How long another program's transaction is waited for.
LOCK_SECONDS = 5
_SYSTEMS = "gpkg_spatial_ref_sys"
type Row = dict[str, Any]


def is_whole(path: Path, layer: str, shapes: int, has_metadata: bool) -> bool:
    """Whether a new layer has its index and metadata. GDAL writes them last, and hides a failure."""
    try:
        with closing(sqlite3.connect(path)) as database:
            [(indexed,)] = database.execute(f"SELECT count(*) FROM {_quoted(_index_of(database, layer))}")
            return indexed == shapes and (
                not has_metadata or bool(_rows(database, "gpkg_metadata_reference"))
            )
    except sqlite3.Error:
        return False


def put_layer(staged: Path, target: Path, layer: str) -> None:
    """Make the one layer of `staged` a layer of `target`, in place of any of that name."""
    if claim(staged, target):
        return
    if not _is_database(target):
        move_into_place(staged, target)
        return
    with closing(sqlite3.connect(staged)) as source, _transaction(target, layer) as database:
        _drop_layer(database, layer)
        _copy_layer(source, database, layer)
        database.commit()


def check_open_to_writing(target: Path, layer: str) -> None:
    if _is_database(target):
        with _transaction(target, layer):
            pass


def layer_version(path: Path, layer: str) -> str | None:
    """Text that changes when the layer's rows do; None if there is no such layer.

    The file's date will not do: an edit stays in a log beside it for as long as any program has it open.
    """
    if not _is_database(path):
        return None
    with _connected(path) as database:
        if not _rows(database, "sqlite_master", "lower(name) = lower(?)", layer):
            return None
        digest = hashlib.sha256()
        for row in database.execute(f"SELECT * FROM {_quoted(layer)}"):
            digest.update(repr(row).encode())
        return digest.hexdigest()


def _is_database(path: Path) -> bool:
    """SQLite is asked, because closing any other handle on the file would release this process's locks."""
    if not path.is_file() or not path.stat().st_size:
        return False
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
    return True


@contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_SECONDS, isolation_level=None)) as database:
            yield database
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise OSError(
                f"Cannot add to {path}: another program has it locked. "
                "Save its edits or close it, or choose another name."
            ) from None
        raise OSError(f"Cannot add to {path}: {error}.") from None


@contextmanager
def _transaction(target: Path, layer: str) -> Iterator[sqlite3.Connection]:
    """The right to write `layer`. Whatever is not committed is rolled back."""
    with _connected(target) as database:
        database.execute("BEGIN IMMEDIATE")
        for entry in _rows(database, "gpkg_contents", "lower(table_name) = lower(?)", layer):
            if entry["data_type"] != "features":
                raise OSError(f"Cannot add to {target}: its layer {layer!r} holds {entry['data_type']}.")
        yield database


def _drop_layer(database: sqlite3.Connection, layer: str) -> None:
    own, catalogues = "lower(table_name) = lower(?1)", _catalogues(database)
    if "gpkg_geometry_columns" in catalogues and (index := _index_of(database, layer)):
        database.execute(f"DROP TABLE IF EXISTS {_quoted(index)}")
        database.execute(f"DROP TABLE IF EXISTS {_quoted(layer)}")
    if "gpkg_metadata_reference" in catalogues:
        users = "SELECT md_file_id FROM gpkg_metadata_reference WHERE"
        unshared = f"{users} {own} EXCEPT {users} table_name IS NULL OR NOT {own}"
        database.execute(f"DELETE FROM gpkg_metadata WHERE id IN ({unshared})", [layer])
    for name in catalogues:
        if "table_name" in _columns(database, name):
            database.execute(f"DELETE FROM {_quoted(name)} WHERE {own}", [layer])


def _copy_layer(source: sqlite3.Connection, database: sqlite3.Connection, layer: str) -> None:
    index = _index_of(source, layer)
    schema = {entry["name"]: entry for entry in _rows(source, "sqlite_master")}
    # The catalogues of rasters stay empty, and the format wants them only where there is one.
    catalogues = [name for name in _catalogues(source) if not name.startswith("gpkg_tile")]
    for name in (*(name for name in catalogues if not _columns(database, name)), layer, index):
        database.execute(schema[name]["sql"])

    [described] = _rows(source, "gpkg_geometry_columns")
    system = _add_system(source, database, described["srs_id"])
    changes: Row = {"srs_id": system}
    if "gpkg_metadata" in catalogues:
        for document in _rows(source, "gpkg_metadata"):
            changes["md_file_id"] = _insert(database, "gpkg_metadata", document | {"id": None})
    for name in catalogues:
        if "table_name" in _columns(source, name):
            for row in _rows(source, name):
                row |= {key: value for key, value in changes.items() if key in row}
                if not _rows(
                    database, name, *_matching(row, ("table_name", "column_name", "extension_name"))
                ):
                    _insert(database, name, row)

    source.create_function("in_system", 1, lambda shape: shape and _in_system(shape, system))
    for name in (layer, index):
        columns = [_quoted(column) for column in _columns(source, name)]
        if name == layer and system != described["srs_id"]:
            shapes = _quoted(described["column_name"])
            columns[columns.index(shapes)] = f"in_system({shapes})"
        rows = source.execute(f"SELECT {', '.join(columns)} FROM {_quoted(name)}")
        database.executemany(f"INSERT INTO {_quoted(name)} VALUES ({', '.join('?' * len(columns))})", rows)
    # Last, since they call functions that only a GIS has.
    for entry in schema.values():
        if entry["type"] == "trigger" and entry["tbl_name"] == layer:
            database.execute(entry["sql"])


def _add_system(source: sqlite3.Connection, database: sqlite3.Connection, number: int) -> int:
    """The number that the source's CRS has in the database. Each file numbers those without a code itself."""
    [system] = _rows(source, _SYSTEMS, "srs_id = ?", number)
    # An extension adds columns for a CRS that the first version of WKT cannot describe.
    for column, kind in (("definition_12_063", "TEXT NOT NULL DEFAULT 'undefined'"), ("epoch", "DOUBLE")):
        if column in system and column not in _columns(database, _SYSTEMS):
            database.execute(f"ALTER TABLE {_SYSTEMS} ADD COLUMN {column} {kind}")
    if "definition_12_063" in _columns(database, _SYSTEMS):
        system.setdefault("definition_12_063", "undefined")
    identity = ["organization", "organization_coordsys_id", "epoch"]
    if system["organization"].upper() == "NONE" and number > 0:
        identity = ["srs_name", "definition", "definition_12_063", "epoch"]
    if same := _rows(database, _SYSTEMS, *_matching(system, identity)):
        return int(same[0]["srs_id"])
    taken = [row["srs_id"] for row in _rows(database, _SYSTEMS)]
    # GDAL's own numbers start here, above every EPSG code.
    return _insert(
        database, _SYSTEMS, system | {"srs_id": max(*taken, 99_999) + 1} if number in taken else system
    )


def _in_system(shape: bytes, number: int) -> bytes:
    """A stored geometry repeats the number of its CRS, in the byte order that its flags give."""
    return shape[:4] + number.to_bytes(4, "little" if shape[3] & 1 else "big", signed=True) + shape[8:]


def _index_of(database: sqlite3.Connection, layer: str) -> str:
    """The name of a layer's spatial index; empty if there is no such layer."""
    entries = _rows(database, "gpkg_geometry_columns", "lower(table_name) = lower(?)", layer)
    return "".join(f"rtree_{entry['table_name']}_{entry['column_name']}" for entry in entries[:1])


def _catalogues(database: sqlite3.Connection) -> list[str]:
    tables = _rows(database, "sqlite_master", r"type = 'table' AND name LIKE 'gpkg\_%' ESCAPE '\'")
    return [table["name"] for table in tables]


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]


def _rows(database: sqlite3.Connection, table: str, condition: str = "1", *values: Any) -> list[Row]:
    cursor = database.execute(f"SELECT * FROM {_quoted(table)} WHERE {condition}", values)
    return [dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor]


def _matching(row: Row, columns: Sequence[str]) -> tuple[Any, ...]:
    """The condition, and then its values, that picks the rows equal to this one in those columns it has."""
    present = [name for name in columns if name in row]
    return " AND ".join(f"{name} IS ?" for name in present), *(row[name] for name in present)


def _insert(database: sqlite3.Connection, table: str, row: Row) -> int:
    names, marks = ", ".join(map(_quoted, row)), ", ".join("?" * len(row))
    cursor = database.execute(f"INSERT INTO {_quoted(table)} ({names}) VALUES ({marks})", [*row.values()])
    return cursor.lastrowid or 0


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
