"""What is checked before anything is written."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..images.virtual import files_behind
from ..paths import ZARR_MARKERS, is_remote, without_secrets
from .atomic import check_writable

TABLE_FORMATS = (".gpkg", ".geojson", ".json", ".csv", ".shp", ".kml", ".parquet", ".geoparquet")
REPORT_FORMATS = (".html", ".htm")
MAP_FORMATS = (".tif", ".tiff", ".zarr")


def checked_output(
    path: str | os.PathLike[str], formats: tuple[str, ...], inputs: Iterable[str | os.PathLike[str]] = ()
) -> Path:
    """The path, if it is local, ends in one of `formats`, and would replace no input and no other folder."""
    if is_remote(os.fspath(path)):
        raise ValueError(f"Cannot write {without_secrets(os.fspath(path))}: give a local path.")
    target = Path(path).expanduser()
    _refuse_to_overwrite(target, inputs)
    if target.suffix.lower() not in formats:
        raise ValueError(f"Cannot write {path}: the name must end in {', '.join(formats)}.")
    if target.is_dir() and not (target.suffix.lower() == ".zarr" and _is_replaceable(target)):
        raise IsADirectoryError(
            f"Cannot write {path}: it is a folder with other contents. Choose another name."
        )
    check_writable(path)
    return target


def _refuse_to_overwrite(target: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Raise if `target` is one of the inputs under any name, lies inside one, or holds one."""
    output = Path(target).expanduser().resolve()
    names = _local_files(inputs)
    for name in _local_files(files_behind(names)) if output.exists() else names:
        source = Path(name).resolve()
        if (
            (output.exists() and output.samefile(source))
            or source in output.parents
            or output in source.parents
        ):
            raise ValueError(f"Writing {target} would overwrite the input {name}. Choose another name.")


def _local_files(names: Iterable[str | os.PathLike[str]]) -> list[str]:
    texts = (os.path.expanduser(name) for name in names)  # noqa: PTH111
    return [text for text in texts if not is_remote(text) and os.path.exists(text)]  # noqa: PTH110


def _is_replaceable(folder: Path) -> bool:
    names = {child.name for child in folder.iterdir()}
    return not names or bool(names & set(ZARR_MARKERS))
