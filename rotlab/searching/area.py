"""The ground to which a search is confined."""

import threading
from typing import Any

import numpy as np
import shapely


class Area:
    """A geometry in view pixels, which threads may share.

    GEOS builds a geometry's index at its first use, without a lock, and two threads that do so crash.
    """

    def __init__(self, shape: shapely.Geometry) -> None:
        self._shape, self._lock = shape, threading.Lock()
        self.bounds: tuple[float, float, float, float] = shape.bounds
        shapely.prepare(shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_wkb, (self.wkb,)

    @property
    def wkb(self) -> bytes:
        with self._lock:
            return self._shape.wkb

    def holds(self, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
        with self._lock:
            return shapely.intersects_xy(self._shape, cols, rows)

    def meets(self, shapes: np.ndarray) -> np.ndarray:
        with self._lock:
            return shapely.intersects(self._shape, shapes)

    def within(self, shape: shapely.Geometry) -> shapely.Geometry:
        """The part of the area that lies in a shape."""
        with self._lock:
            # Clipping many polygons is slow. The area itself must not leave the lock, so a copy does.
            is_inside = shape.covers(shapely.box(*self.bounds))
            return shapely.from_wkb(self._shape.wkb) if is_inside else shape.intersection(self._shape)


def _from_wkb(data: bytes) -> Area:
    return Area(shapely.from_wkb(data))
