"""Which coordinates a table's shapes are in, where its file names no CRS or names one only by default."""

import geopandas
import numpy as np
import pandas as pd
import pyproj
import shapely

from ...geometry.square_view import SquareView
from .pictures import from_gis, is_in_pixels, to_gis


def true_crs(table: geopandas.GeoDataFrame, view: SquareView) -> pyproj.CRS | None:
    """The CRS that the shapes are truly in; None if the image has none, and they are in its coordinates."""
    # A GeoPackage without a CRS names one of the two that the format keeps for that.
    crs = None if table.crs is None or table.crs.name.lower().startswith("undefined") else table.crs
    if crs is None:
        _check_made_on(table, view)
    if view.crs is not None:
        return view.crs if crs is None else crs
    if crs is not None and len(table) and not _is_drawn_on(table, view):
        raise ValueError(
            f"The geometry is in {crs.name}, but the image has no CRS. Give it without a CRS, "
            "in the image's own coordinates (x = column and y = row if the image is not georeferenced)."
        )
    return None


def _is_drawn_on(table: geopandas.GeoDataFrame, view: SquareView) -> bool:
    """Whether shapes are in the image's own coordinates, though their file names a CRS.

    GeoJSON always means WGS 84, and QGIS gives a new layer a CRS whatever is under it.
    """
    if "lon" in table and table["lon"].notna().any():
        return False
    bounds = shapely.box(*table.total_bounds)
    rows, cols = view.file_shape
    corners = np.column_stack(view.file_to_map([-1, -1, rows, rows], [-1, cols, cols, -1]))
    image = shapely.Polygon(corners)
    image = image if view.is_georeferenced else image.union(to_gis(np.array([image]), view.orientation)[0])
    if table.crs.is_geographic and shapely.box(-180, -90, 180, 90).covers(bounds):
        # Real degrees span less than a shape on a picture does, or else much of the world.
        spans = np.ptp(np.reshape(table.total_bounds, (2, 2)), axis=0)
        is_mostly_on = bounds.intersection(image).area > 0.6 * bounds.area
        return "row" in table or bool((view.is_georeferenced or spans.max() >= 2) and is_mostly_on)
    return bool(bounds.intersects(image))


def _check_made_on(table: geopandas.GeoDataFrame, view: SquareView) -> None:
    """A table of hits may name no CRS, but its columns tell if it is in other coordinates than the image."""
    if not {"row", "col", "angle"} <= set(table.columns) or table.empty:
        return
    first = table.iloc[:1]
    if view.georeference is None:
        if {"x", "y", "heading"} <= set(table.columns):
            raise ValueError("The hits are on a map, but the image is not georeferenced.")
    elif not {"x", "y", "lon", "lat"} <= set(table.columns):
        first = first.assign(**{name: pd.to_numeric(first[name], errors="coerce") for name in ("row", "col")})
        if is_in_pixels(first) or is_in_pixels(first.set_geometry(from_gis(first.geometry.to_numpy()))):
            raise ValueError("The hits are in a picture's pixels, but the image is on a map.")
    else:
        x, y, lon, lat = (pd.to_numeric(first[name], errors="coerce") for name in ("x", "y", "lon", "lat"))
        own = view.georeference.to_lonlat(x, y)
        if own is not None and (np.hypot((own[0] - lon + 180) % 360 - 180, own[1] - lat) > 0.1).any():
            raise ValueError(
                "To judge by their lon and lat, the hits are not in the image's CRS. "
                "Save them as a GeoPackage, which names theirs."
            )
