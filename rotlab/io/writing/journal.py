"""A file of values by key that only grows, so that a process may be killed at any moment of writing it."""

import hashlib
import os
import struct
import warnings
import zlib

from .atomic import check_writable

_MAGIC = b"rotlab checkpoint 1\n"
# The digest of a key, and the length and checksum of its value. Their own checksum follows, then the value.
_HEAD, _CHECKSUM = struct.Struct("<16sQI"), struct.Struct("<I")


class Journal:
    """The last value of each key counts. One that is torn or damaged is as good as absent.

    The file is open only during a call, so that on Windows too it can be deleted at any time.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = check_writable(path)
        if self.path.is_dir():
            raise IsADirectoryError(f"The checkpoint {path} is a folder. Give the name of a file.")
        self._places: dict[bytes, tuple[int, int, int]] = {}
        self._has_failed = False
        self._end = self._scan() if self.path.exists() else 0
        self._is_torn = self.path.exists() and self.path.stat().st_size > self._end

    def get(self, key: object) -> bytes | None:
        """A key is anything whose `repr` is whole, and the same in every process."""
        if (place := self._places.get(digest_of(key))) is None or not self.path.exists():
            return None
        start, length, checksum = place
        with self.path.open("rb") as file:
            file.seek(start)
            value = file.read(length)
        return value if len(value) == length and zlib.crc32(value) == checksum else None

    def put(self, key: object, value: bytes) -> None:
        """Work is worth more than its record, so a failure is only a warning."""
        if self._has_failed:
            return
        digest, checksum = digest_of(key), zlib.crc32(value)
        head = _HEAD.pack(digest, len(value), checksum)
        try:
            if self._is_torn:
                os.truncate(self.path, self._end)
                self._is_torn = False
            with self.path.open("ab") as file:
                file.write(_MAGIC * (not file.tell()) + head + _CHECKSUM.pack(zlib.crc32(head)) + value)
                file.flush()
                self._places[digest] = file.tell() - len(value), len(value), checksum
        except OSError as error:
            self._has_failed = True
            warnings.warn(f"Going on without the checkpoint {self.path}: {error.strerror}.", stacklevel=2)

    def _scan(self) -> int:
        """Note where the values lie, and give the end of the last whole one."""
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            # After a power cut, what never reached the disk may read as zeros.
            start = file.read(len(_MAGIC))
            if start != _MAGIC:
                if not _MAGIC.startswith(start.rstrip(b"\0")) or file.read(2**20).strip(b"\0"):
                    raise FileExistsError(
                        f"{self.path} is not a checkpoint. Choose another name, or delete it."
                    )
                return 0
            while True:
                end, head, stated = file.tell(), file.read(_HEAD.size), file.read(_CHECKSUM.size)
                if stated != _CHECKSUM.pack(zlib.crc32(head)):
                    return end
                digest, length, checksum = _HEAD.unpack(head)
                if file.tell() + length > size:
                    return end
                self._places[digest] = file.tell(), length, checksum
                file.seek(length, os.SEEK_CUR)


def digest_of(key: object) -> bytes:
    """A short key that stands for a long one."""
    return hashlib.sha256(repr(key).encode()).digest()[:16]
