"""Outputs that appear whole or not at all."""

from __future__ import annotations

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_writable(path: str | os.PathLike[str]) -> Path:
    """The file that a path leads to, if its folder exists and it is not read-only."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"Cannot write {path}: it is read-only.")
    return target


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it replaces `path` only if the block succeeds.

    The temporary path does not exist yet and has the same name as `path`, so writers that go by the
    extension work. A replaced file keeps its permissions, and a symbolic link keeps pointing at the output.
    """
    target = check_writable(path)
    try:
        # Beside the target, because a rename is atomic only within one file system.
        workspace = Path(tempfile.mkdtemp(prefix=".rotlab-", dir=target.parent))
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror}.") from error
    try:
        (workspace / "new").mkdir()
        temporary = workspace / "new" / Path(path).name
        yield temporary
        if target.exists():
            if target.is_dir() != temporary.is_dir():
                kind = "folder" if target.is_dir() else "file"
                raise FileExistsError(f"Cannot write {path}: a {kind} has that name. Choose another.")
            shutil.copymode(target, temporary)
        if temporary.is_dir():
            _replace_folder(temporary, target, workspace / "old")
        else:
            with temporary.open("rb") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, f"Cannot write {path}: {error.strerror}.") from error
        raise
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def _replace_folder(new: Path, target: Path, old: Path) -> None:
    """A rename cannot replace a folder that has contents, so the old one steps aside first."""
    try:
        if target.exists():
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
