"""How a set of quadrats was drawn, as its own columns tell."""

import zlib
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import shapely

from .frames import column_named, table_in_frame_of
from .objects import Objects

DESIGN_COLUMNS = ("stratum", "cells", "drawn", "signature")


class Design(NamedTuple):
    """For each quadrat, its shape, its stratum from 0, and the number of cells that it stands for."""

    shapes: np.ndarray
    strata: np.ndarray
    weights: np.ndarray
    has_same_hits: bool  # as those for which it was drawn

    @classmethod
    def of(cls, quadrats: Any, hits: Objects) -> Design:
        table = table_in_frame_of(quadrats, hits.table)
        columns = {name: column_named(table, [name]) for name in DESIGN_COLUMNS}
        if missing := [name for name, column in columns.items() if column is None or column.isna().any()]:
            raise ValueError(
                f"Some quadrats have no {', '.join(missing)}, so their chances are unknown. "
                "They must come from rotlab.sample_quadrats, with its columns."
            )
        strata, cells, drawn = (np.asarray(columns[name], float).astype(int) for name in DESIGN_COLUMNS[:3])
        shapes = np.asarray(table.geometry.array)
        # A signature starts with the number of quadrats, which tells if a whole stratum is missing.
        given = np.asarray(columns["signature"], str)
        wanted = {signature.partition("-")[0] for signature in given}
        is_whole = wanted == {f"n{len(table)}"} and (np.bincount(strata)[strata] == drawn).all()
        if not is_whole or pd.Series(shapely.to_wkb(shapes)).duplicated().any():
            raise ValueError(
                f"These {len(table)} quadrats are not one whole sample: some are missing, repeated or from "
                "another. Leaving out any would bias the count, so check them all, or draw fewer with n=."
            )
        return cls(shapes, strata - 1, cells / drawn, bool((signatures(hits, shapes) == given).all()))

    @property
    def ground_area(self) -> float:
        """An estimate of the area that was sampled."""
        return float(self.weights @ shapely.area(self.shapes))


def signatures(hits: Objects, shapes: np.ndarray) -> np.ndarray:
    """For each quadrat, a word that changes with the hits of each class in it, and with those in all."""
    codes = np.zeros(len(hits.table), int) if hits.classes is None else hits.classes.codes
    totals = np.bincount(codes, minlength=1)
    counts = np.zeros((len(shapes), len(totals)), int)
    quadrats, inside = hits.within(shapes)
    np.add.at(counts, (quadrats, codes[inside]), 1)
    sums = (zlib.crc32(str([totals.tolist(), own]).encode()) for own in counts.tolist())
    return np.array([f"n{len(shapes)}-{checksum:08x}" for checksum in sums])
