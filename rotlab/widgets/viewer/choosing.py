"""Choosing an image or a template among the kernel's files, or a sample."""

import os
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import anywidget
import traitlets

from ... import samples
from ...io.paths import IMAGE_SUFFIXES, PICTURE_SUFFIXES, is_remote, without_secrets
from .. import assets
from ..panel import Panel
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

    def __init__(self, panel: Panel, hits: Any, on_choice: Callable[[Any, Any], None]) -> None:
        """`on_choice` gets an image and its `hits`, as `explore` does."""
        if not isinstance(hits, str | os.PathLike | None):
            raise TypeError("Without an image, hits can only be the path of a review.")
        super().__init__(review="" if hits is None else os.fspath(hits))
        self._panel, self._on_choice = panel, on_choice
        self.on_msg(self._receive)

    def _receive(self, _chooser: Chooser, request: dict[str, Any], _buffers: Any) -> None:
        with self._panel.showing_errors():
            self._panel.clear_error()
            name, review = request["name"].strip(), request["review"].strip()
            if request["kind"] == "sample":
                self._on_choice(SAMPLES[name][1](), review or None)
            elif request["kind"] == "list" or _is_plain_folder(name):
                self.send(listing(name, IMAGE_SUFFIXES))
                return
            else:
                self._on_choice(name, review or _review_name(name))
            self.close()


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


def _is_plain_folder(name: str) -> bool:
    return (
        not is_remote(name) and Path(name).expanduser().is_dir() and not name.lower().endswith(IMAGE_SUFFIXES)
    )


def _review_name(image: str) -> str:
    """The file in the working folder for the review of an image that was chosen on the page."""
    stem = PurePosixPath(without_secrets(image).replace("\\", "/")).stem
    return (
        "".join(letter if letter.isalnum() or letter in " -_." else "_" for letter in stem) + "-review.gpkg"
    )
