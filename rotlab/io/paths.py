"""What a path or URL is, and how it may be shown."""

import re
from pathlib import Path

PICTURE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".jp2", ".bmp", ".pgm", ".ppm", ".webp")
IMAGE_SUFFIXES = (*PICTURE_SUFFIXES, ".vrt", ".img", ".ntf", ".gif", ".nc", ".h5", ".zarr")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv")
# A folder that holds one of these is a Zarr store.
ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray")


def is_remote(path: str) -> bool:
    return "://" in path or path.startswith("/vsi")


def file_version(path: str) -> tuple[int, ...] | None:
    """Numbers that change when a local file is rewritten; None if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


def without_secrets(text: str) -> str:
    """Text with the passwords and signed queries of its URLs removed, for messages and provenance."""
    return re.sub(r"(://[^\s?'\"]*)\?[^\s'\"]*", r"\1", re.sub(r"://[^/\s@]*@", "://", text))
