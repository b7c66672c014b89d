"""The checkpoint that lets a command go on where it was stopped."""

import pickle
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import xarray as xr
lazy from platformdirs import user_cache_path

import rotlab

lazy from ..io.images.identity import identity_of
lazy from ..io.images.image import view_of
lazy from ..io.writing.journal import Journal, digest_of

_WORTH_KEEPING_SECONDS = 5


@contextmanager
def checkpoint(options: Namespace) -> Iterator[Journal | None]:
    """The file that the user named, or the command's own, which is deleted once the command succeeds."""
    if options.checkpoint:
        yield Journal(options.checkpoint)
        return
    if (path := _own_path(options)) is None:
        yield None
        return
    journal, is_resumed = Journal(path), path.exists()
    start = time.monotonic()
    try:
        yield journal
    except ValueError, TypeError:
        # A mistyped command leaves nothing behind, but must not cost the work of this run or an earlier one.
        if not is_resumed and time.monotonic() - start < _WORTH_KEEPING_SECONDS:
            path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)


def _own_path(options: Namespace) -> Path | None:
    """Beside the output, or without one in the user's cache folder. None if that cannot be made."""
    if options.output:
        return Path(f"{options.output}.checkpoint")
    try:
        folder = user_cache_path("rotlab", appauthor=False, ensure_exists=True)
    except OSError:
        return None
    return folder / f"{digest_of((Path.cwd(), vars(options))).hex()}.checkpoint"


def learned_once(
    journal: Journal | None, image: xr.DataArray, marks: Any, learn: Callable[[], rotlab.Template]
) -> rotlab.Template:
    """The template that an earlier run learned from these marks on this image, or else a new one."""
    if journal is None or (identity := identity_of(image.data)) is None:
        return learn()
    # The pickle is only compared. Nothing in a checkpoint is unpickled.
    key = rotlab.__version__, identity, view_of(image), pickle.dumps(marks)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "learned.rotlab"
        if kept := journal.get(key):
            file.write_bytes(kept)
            return rotlab.Template.load(file)
        template = learn()
        template.save(file)
        journal.put(key, file.read_bytes())
    return template
