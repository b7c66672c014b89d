"""`rotlab lab`: the tutorials in a folder of the user's own, open in JupyterLab."""

import os
import re
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

lazy from jupyter_server.serverapp import ServerApp
lazy from jupyterlab.labapp import LabApp

from .io.writing.atomic import atomic_path

DEFAULT_FOLDER = "rotlab-tutorials"


def tutorials() -> list[Path]:
    """The notebooks in order. A wheel has them inside the package, and a checkout beside it."""
    package = Path(__file__).parent
    return sorted(package.glob("notebooks/*.ipynb")) or sorted(package.parent.glob("notebooks/*.ipynb"))


def copy_tutorials(folder: Path) -> list[Path]:
    """Copy those tutorials that the folder lacks, and return the paths of all of them there."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Name a folder for the tutorials.")
    folder.mkdir(parents=True, exist_ok=True)
    for tutorial in tutorials():
        if not os.path.lexists(folder / tutorial.name):
            with atomic_path(folder / tutorial.name) as temporary:
                shutil.copyfile(tutorial, temporary)
    return [folder / tutorial.name for tutorial in tutorials()]


def folder_and_options(words: Sequence[str]) -> tuple[str | None, list[str]]:
    """The word that is neither an option of Jupyter's nor the value of one, and the other words."""
    flags = {f"--{name}" for name in (*LabApp().flags, *ServerApp().flags)}
    folders: list[str] = []
    options: list[str] = []
    for previous, word in pairwise(["", *words]):
        is_value = previous.startswith("-") and "=" not in previous and previous not in flags
        (options if word.startswith("-") or is_value else folders).append(word)
    if len(folders) > 1:
        raise ValueError(f"Name one folder, not {' and '.join(folders)}. Put a name with spaces in quotes.")
    return next(iter(folders), None), options


def open_lab(folder: str | os.PathLike[str] | None = None, options: Sequence[str] = ()) -> None:
    """Copy the tutorials to a folder and run JupyterLab, on the first of them, until it is shut down.

    It shows the working folder, where the user's images are likely to be, unless the tutorials lie outside.
    """
    folder, here = Path(DEFAULT_FOLDER if folder is None else folder).expanduser().resolve(), Path.cwd()
    if not any(re.match(r"--(notebook-dir|\w+\.(root|notebook)_dir)", option) for option in options):
        options = [f"--ServerApp.root_dir={here if folder.is_relative_to(here) else folder}", *options]
    LabApp.launch_instance([str(copy_tutorials(folder)[0]), *options])
