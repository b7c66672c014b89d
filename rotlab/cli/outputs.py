"""Checking outputs before any long work, and saving pictures."""

from collections.abc import Iterable
from pathlib import Path

lazy from matplotlib.figure import Figure

lazy from ..io.writing.atomic import atomic_path, scratch_path
lazy from ..io.writing.outputs import checked_output

PICTURE_FORMATS = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
PICTURE_DOTS_PER_INCH = 200


def check_output(path: Path, formats: tuple[str, ...], inputs: Iterable[str | Path]) -> None:
    """Raise now what writing `path` would raise later."""
    with scratch_path(checked_output(path, formats, inputs)):
        pass


def output_path(text: str) -> Path:
    return Path(text).expanduser()


def save_picture(figure: Figure, path: Path) -> None:
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=PICTURE_DOTS_PER_INCH)
