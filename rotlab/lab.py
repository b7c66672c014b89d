"""`rotlab lab`: the tutorials in a folder of the user's own, open in JupyterLab."""

import os
import shutil
from pathlib import Path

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


def open_lab(folder: str | os.PathLike[str] | None = None) -> None:
    """Copy the tutorials to a folder and run JupyterLab there, on the first, until it is shut down."""
    root = Path(DEFAULT_FOLDER if folder is None else folder).expanduser().resolve()
    LabApp.launch_instance([str(copy_tutorials(root)[0]), f"--ServerApp.root_dir={root}"])
