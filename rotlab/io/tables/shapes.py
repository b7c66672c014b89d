"""Shapes that a user drew, brought into the pixels of an image."""

from __future__ import annotations

import os
from typing import Any

import geopandas
import numpy as np
import shapely

from ...geometry.square_view import SquareView
from .vectors import read_vectors


def shape_in_view(shape: Any, view: SquareView) -> shapely.Geometry:
    """One Shapely geometry with x = view column and y = view row.

    `shape` is a Shapely geometry in the image's map coordinates, a GeoSeries or GeoDataFrame in any CRS,
    or the path of a vector file. Several features are united.
    """

    def to_view(points: np.ndarray) -> np.ndarray:
        rows, cols = view.map_to_view(*points.T)
        if not np.isfinite(rows + cols).all():
            raise ValueError("The geometry reaches where the image's CRS is undefined. Clip it first.")
        return np.column_stack([cols, rows])

    parts = shapely.transform(_in_map_coordinates(shape, view), to_view)
    parts = parts[~shapely.is_missing(parts) & ~shapely.is_empty(parts)]
    if not len(parts):
        raise ValueError("The geometry is empty.")
    parts = shapely.make_valid(parts)
    return parts[0] if len(parts) == 1 else shapely.union_all(parts)


def _in_map_coordinates(shape: Any, view: SquareView) -> np.ndarray:
    if isinstance(shape, shapely.Geometry):
        return np.array([shape])
    if isinstance(shape, str | os.PathLike):
        shape = read_vectors(shape, expects_crs=view.crs is not None)
    if not isinstance(shape, geopandas.GeoSeries | geopandas.GeoDataFrame):
        raise TypeError(
            "A geometry must be a Shapely geometry, a GeoSeries, a GeoDataFrame or a vector file's path, "
            f"not {type(shape).__name__}."
        )
    parts = np.asarray(shape.geometry.array)
    if shape.crs is None or shape.crs == view.crs:
        return parts
    if view.crs is None:
        raise ValueError(
            f"The geometry is in {shape.crs.name}, but the image has no CRS. Give it without a CRS, "
            "in the image's own coordinates (x = column and y = row if the image is not georeferenced)."
        )
    # Long straight edges bend under reprojection.
    longest = np.nan_to_num(shapely.length(parts)) / 64
    parts = shapely.segmentize(parts, np.where(longest > 0, longest, 1))
    return np.asarray(geopandas.GeoSeries(parts, crs=shape.crs).to_crs(view.crs).array)
