"""Checking outputs before any long work, and saving pictures."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_FORMATS = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
PICTURE_DOTS_PER_INCH = 200


def check_output(path: Path, formats: tuple[str, ...], inputs: Iterable[str | Path]) -> None:
    """Raise now what writing `path` would raise later."""
    from ..io.writing.atomic import scratch_path
    from ..io.writing.outputs import checked_output

    with scratch_path(checked_output(path, formats, inputs)):
        pass


def output_path(text: str) -> Path:
    return Path(text).expanduser()


def save_picture(figure: Figure, path: Path) -> None:
    from ..io.writing.atomic import atomic_path

    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=PICTURE_DOTS_PER_INCH)
