"""What an unfinished search has done, so that it can go on from there."""

from ...io.writing.journal import Journal, digest_of
from ...tiling.window import Window


class Progress(Journal):
    """A checkpoint in memory. `first` is where the search began, which sets the order of its tiles."""

    def __init__(self, first: Window) -> None:
        self.first = first
        self._values: dict[bytes, bytes] = {}

    def get(self, key: object) -> bytes | None:
        return self._values.get(digest_of(key))

    def put(self, key: object, value: bytes) -> None:
        self._values[digest_of(key)] = value
