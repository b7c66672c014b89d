"""Outputs that appear whole or not at all."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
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
def atomic_path(path: str | os.PathLike[str], sidecars: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a path to write a file or folder at; it replaces `path` only if the block succeeds.

    `sidecars` are the endings of files that belong to it. New ones follow it, and old ones are removed.
    """
    with scratch_path(path) as temporary:
        yield temporary
        move_into_place(temporary, path)
        for ending in sidecars:
            new, old = Path(f"{temporary}{ending}"), Path(f"{path}{ending}")
            if new.exists():
                shutil.move(new, old)
            else:
                old.unlink(missing_ok=True)


@contextmanager
def scratch_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path that does not exist yet, in a folder that is removed afterwards.

    It has the name of `path`, so writers that go by the extension work. The system's errors name `path`.
    """
    # Beside the target, because a rename is atomic only within one file system.
    workspace = check_writable(path).parent / f".rotlab-{uuid.uuid4().hex[:8]}"
    try:
        # On Windows a file keeps the access list of a private folder after it has left it.
        workspace.mkdir(0o777 if os.name == "nt" else 0o700)
    except OSError as error:
        raise type(error)(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield workspace / Path(path).name
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, f"Cannot write {path}: {error.strerror}.") from error
        raise
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def move_into_place(temporary: Path, path: str | os.PathLike[str]) -> None:
    """A replaced file keeps its permissions, and a symbolic link keeps pointing at the output."""
    target = check_writable(path)
    if temporary.is_file():
        _flush(temporary)
    if target.exists():
        if target.is_dir() != temporary.is_dir():
            kind = "folder" if target.is_dir() else "file"
            raise FileExistsError(f"Cannot write {path}: a {kind} has that name. Choose another.")
        shutil.copymode(target, temporary)
    try:
        if temporary.is_dir():
            _replace_folder(temporary, target, temporary.with_name(f"{temporary.name}.old"))
        else:
            temporary.replace(target)
    except PermissionError as error:  # Windows replaces nothing that is open
        raise PermissionError(f"Cannot replace {path}: {error.strerror}. Is it open in a program?") from error


def move_together(files: dict[Path, Path]) -> None:
    """Replace each key by its value, or remove it if that is no file. After an error, all are as they were.

    The first is absent meanwhile, so that a reader never meets old and new files together.
    """
    old = {target: new.with_name(f"{new.name}.old") for target, new in files.items()}
    started = []
    try:
        for target in filter(Path.is_file, files):
            check_writable(target)
            target.replace(old[target])
        for target, new in reversed(files.items()):
            if new.exists():
                started.append(target)
                move_into_place(new, target)
    except BaseException:
        for target in filter(Path.is_file, started):
            target.unlink()
        for target, kept in reversed(old.items()):
            if kept.exists():
                kept.replace(target)
        raise


def claim(temporary: Path, path: str | os.PathLike[str]) -> bool:
    """Put a file at `path` unless one is there, even one made this instant, and say whether that was done."""
    target = check_writable(path)
    if target.exists():
        return False
    _flush(temporary)
    try:
        # On Windows a rename fails if the name is taken, and elsewhere only a link does.
        (os.rename if os.name == "nt" else os.link)(temporary, target)
    except FileExistsError:
        return False
    except OSError:  # a file system without links
        move_into_place(temporary, target)
    return True


def _flush(path: Path) -> None:
    with path.open("rb+") as file:  # Windows flushes only a file that is open for writing
        os.fsync(file.fileno())


def _replace_folder(new: Path, target: Path, old: Path) -> None:
    """A rename cannot replace a folder that has contents, so the old one steps aside first."""
    try:
        if target.exists():
            target.rename(old)
        new.rename(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
