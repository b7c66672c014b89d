"""The eight ways in which EXIF says that a stored picture is to be shown."""

from typing import Any, NamedTuple

import numpy as np

from .georeference import Pair

ORIENTATION = (
    "stored_orientation"  # the key in `attrs` of a turned picture, and of its hits, for its `record`
)


class Orientation(NamedTuple):
    """To show the picture, transpose it if the `tag` is over 4, and then reverse its rows or columns."""

    tag: int
    stored_shape: tuple[int, int]

    @classmethod
    def of(cls, record: Any) -> Orientation | None:
        return None if record is None else cls(int(record[0]), (int(record[1]), int(record[2])))

    @property
    def record(self) -> list[int]:
        """Plain numbers, which any file can store."""
        return [self.tag, *self.stored_shape]

    @property
    def is_transposed(self) -> bool:
        return self.tag > 4

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns as shown."""
        rows, cols = self.stored_shape
        return (cols, rows) if self.is_transposed else (rows, cols)

    def shown(self, pixels: np.ndarray) -> np.ndarray:
        """Stored (..., y, x) pixels as they are shown."""
        turned = pixels.swapaxes(-2, -1) if self.is_transposed else pixels
        return np.ascontiguousarray(turned[..., :: self._steps[0], :: self._steps[1]])

    def to_stored(self, rows: np.ndarray, cols: np.ndarray) -> Pair:
        rows, cols = self._reversed(rows, cols)
        return (cols, rows) if self.is_transposed else (rows, cols)

    def to_shown(self, rows: np.ndarray, cols: np.ndarray) -> Pair:
        return self._reversed(*((cols, rows) if self.is_transposed else (rows, cols)))

    @property
    def _steps(self) -> tuple[int, int]:
        return -1 if self.tag in (3, 4, 7, 8) else 1, -1 if self.tag in (2, 3, 6, 7) else 1

    def _reversed(self, rows: np.ndarray, cols: np.ndarray) -> Pair:
        (height, width), (down, right) = self.shape, self._steps
        return rows if down > 0 else height - 1 - rows, cols if right > 0 else width - 1 - cols
