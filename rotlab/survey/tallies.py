"""Numbers of objects by zone, class and quadrat."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from .design import Design
from .objects import Objects


def zone_pairs(objects: Objects, outlines: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The (zone, object) numbers of each object in each zone. With no zones, all are in one."""
    size = len(objects.table)
    return (np.zeros(size, int), np.arange(size)) if outlines is None else objects.within(outlines)


def tally(shape: tuple[int, ...], *indices: np.ndarray) -> np.ndarray:
    """How often each place in an array is named."""
    counts = np.zeros(shape, int)
    np.add.at(counts, indices, 1)
    return counts


class Tallies(NamedTuple):
    """The objects in each quadrat. Most zones have none, so only (zone, class) rows with some are held."""

    by_class: np.ndarray  # (class, quadrat), over all the ground
    rows: pd.DataFrame  # indexed by their flat place in `shape`
    shape: tuple[int, int]

    @classmethod
    def of(
        cls,
        objects: Objects,
        classes: np.ndarray,
        class_count: int,
        outlines: np.ndarray | None,
        design: Design,
    ) -> Tallies:
        quadrat, inside = objects.within(design.shapes)
        zone, member = zone_pairs(objects.picked(inside), outlines)
        places, row = np.unique(zone * class_count + classes[inside[member]], return_inverse=True)
        return cls(
            tally((class_count, len(design.shapes)), classes[inside], quadrat),
            pd.DataFrame(tally((len(places), len(design.shapes)), row, quadrat[member]), places),
            (1 if outlines is None else len(outlines), class_count),
        )

    def less(self, other: Tallies) -> Tallies:
        return Tallies(self.by_class - other.by_class, self.rows.sub(other.rows, fill_value=0), self.shape)

    def by_zone(self, reduce: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The (zone, class) values of a function of (row, quadrat) numbers, which gives 0 for all zeros."""
        values = np.zeros(math.prod(self.shape))
        values[self.rows.index.to_numpy(int)] = reduce(self.rows.to_numpy(float))
        return values.reshape(self.shape)
