"""Choosing an image or a template among the kernel's files, or a sample."""

import os
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import anywidget
import traitlets

from ... import samples
from ...io.paths import PICTURE_SUFFIXES, without_secrets
from .. import assets
from .canvas import PAGE

TEMPLATE_SUFFIXES = (".rotlab", *PICTURE_SUFFIXES)
SAMPLES: dict[str, tuple[str, Callable[[], Any]]] = {
    "Airfield": ("Aircraft, fuel tanks and hangars", lambda: samples.airfield()[0]),
    "Orchard": ("Fruit trees beside a wood", lambda: samples.orchard()[0]),
    "Conveyor": ("Four kinds of part on a belt", lambda: samples.conveyor(1)[0]),
}
_MOST_ENTRIES = 2000


class Chooser(anywidget.AnyWidget):
    """Stands in for the canvas until there is an image. `review` names its file, if that is settled."""

    _esm = assets.script(PAGE / "chooser.js")
    _css = assets.styles(PAGE / "controls.css", PAGE / "files.css")

    samples = traitlets.Dict({name: about for name, (about, _) in SAMPLES.items()}).tag(sync=True)
    review = traitlets.Unicode().tag(sync=True)


def listing(folder: str, suffixes: tuple[str, ...]) -> dict[str, Any]:
    """For the page: a folder's subfolders, and then its files with these suffixes."""
    path, entries = Path(folder).expanduser().resolve(), []
    with os.scandir(path) as scan:
        for entry in scan:
            is_wanted = entry.name.lower().endswith(suffixes)  # a Zarr store is a folder
            if not entry.name.startswith(".") and (is_wanted or entry.is_dir()):
                size = entry.stat().st_size if entry.is_file() else None
                entries.append(
                    {"name": entry.name, "path": entry.path, "isFolder": not is_wanted, "size": size}
                )
    entries.sort(key=lambda entry: (not entry["isFolder"], str(entry["name"]).casefold()))
    return {
        "kind": "listing",
        "folder": str(path),
        "parent": None if path.parent == path else str(path.parent),
        "entries": entries[:_MOST_ENTRIES],
        "leftOut": max(len(entries) - _MOST_ENTRIES, 0),
    }


def review_name(image: str) -> str:
    """The file in the working folder for the review of an image that was chosen on the page."""
    stem = PurePosixPath(without_secrets(image).replace("\\", "/")).stem
    return (
        "".join(letter if letter.isalnum() or letter in " -_." else "_" for letter in stem) + "-review.gpkg"
    )
