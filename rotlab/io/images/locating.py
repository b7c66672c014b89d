"""From what a user gives as a path to the files, stores or addresses that it stands for."""

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ..paths import IMAGE_SUFFIXES, ZARR_MARKERS, is_remote
from .parts import part_name

type Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
SIDECARS = (".xml", ".msk", ".ovr", ".prj", ".wld", ".tfw", ".jgw", ".pgw", ".j2w")


def expanded(path: Paths) -> list[str]:
    """Absolute paths, so that they hold on a worker and after a change of directory."""
    if isinstance(path, list | tuple):
        if not path:
            raise ValueError("The list of tiles is empty.")
        return list(dict.fromkeys(name for item in path for name in expanded(item)))
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"open_image takes a path, a URL or a list of them, not {type(path).__name__}.")
    local = Path(path).expanduser()
    if not os.path.exists(local) and (part := part_name(os.fspath(path))):  # noqa: PTH110, which takes any text
        return [part]
    if is_remote(os.fspath(path)):
        return [os.fspath(path)]
    if not local.exists():
        matches = sorted(glob.glob(str(local), recursive=True))  # noqa: PTH207
        tiles = [str(Path(name).absolute()) for name in matches if not name.lower().endswith(SIDECARS)]
        if not tiles:
            cause = "no file matches it" if glob.has_magic(str(local)) else "there is no such file"
            raise FileNotFoundError(f"Cannot open {path}: {cause}.")
        return tiles
    if is_folder(local):
        raise IsADirectoryError(f"Cannot open {path}: it is a folder. {_advice_for(local)}")
    if local.is_file() and not local.stat().st_size:
        raise OSError(f"Cannot open {path}: the file is empty.")
    return [str(local.absolute())]


def images_in(folder: Path) -> list[Path]:
    """The files and stores directly in a folder whose names are those of images. Hidden ones are left out."""
    paths = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES), key=natural_order)


def natural_order(path: Path) -> tuple[list[str | int], str]:
    pieces = re.split(r"(\d+)", path.name.casefold())
    return [int(piece) if number % 2 else piece for number, piece in enumerate(pieces)], path.name


def _advice_for(folder: Path) -> str:
    if not (suffixes := Counter(path.suffix for path in images_in(folder))):
        return "It holds no images."
    pattern = folder / f"*{suffixes.most_common(1)[0][0]}"
    return (
        "To search its images one by one, use rotlab find with --each. If they are adjoining tiles of one "
        f'map, give the pattern "{pattern}".'
    )


def is_folder(path: str | os.PathLike[str]) -> bool:
    """Whether a path is that of a folder of files, which a Zarr store is not."""
    local = Path(path).expanduser()
    return local.is_dir() and not is_zarr(str(local))


def is_zarr(path: str) -> bool:
    if is_remote(path):
        return bool(re.match(r"(\w+://|/vsi)[^?]*\.zarr(/|\?|$)", path))
    return any((Path(path) / name).is_file() for name in ZARR_MARKERS)


def is_gdals_zarr(path: str) -> bool:
    """Whether GDAL wrote a local store, in a dialect of its own that only it reads whole."""
    folder = Path(path)
    descriptions = (
        file
        for name in (".zattrs", "zarr.json")
        for depth in ("", "*/")
        for file in folder.glob(depth + name)
    )
    return not is_remote(path) and (
        any((place / "pam.aux.xml").is_file() for place in (folder, folder.parent) if is_zarr(str(place)))
        or any(re.search(rb'"(_CRS|COLOR_INTERPRETATION)"', file.read_bytes()) for file in descriptions)
    )
