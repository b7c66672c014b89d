"""`read`: hits or labels from a file."""

from __future__ import annotations

import os
from typing import Any

import geopandas
import numpy as np

from ..images.image import view_of
from .columns import NUMBER_COLUMNS, with_own_names
from .hits import read_hits
from .pictures import IN_PIXELS, objects_in_pixels
from .shapes import objects_on
from .vectors import read_vectors


def read(path: str | os.PathLike[str], image: Any = None) -> geopandas.GeoDataFrame:
    """Read hits or labels.

    Parameters
    ----------
    path : path
        A file that `write` saved, or any vector file.
    image : path or array, optional
        The image that they lie on. The shapes are brought into its coordinates.

    Returns
    -------
    geopandas.GeoDataFrame

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> len(rotlab.read(rotlab.write(aircraft, "aircraft.gpkg"))) == len(aircraft)
    True
    """
    table = with_own_names(read_vectors(path, prefers_hits=True))
    if image is not None:
        view = view_of(image)
        return read_hits(path, view) if set(NUMBER_COLUMNS) <= set(table) else objects_on(table, view)
    if table.crs is None and "heading" not in table:
        table[table.geometry.name] = objects_in_pixels(table, np.asarray(table.geometry.array), None)
        table.attrs[IN_PIXELS] = True
    return table
