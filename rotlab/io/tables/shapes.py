"""Shapes that a user drew, brought onto an image.

They are a Shapely geometry in the image's map coordinates, a GeoSeries or GeoDataFrame in any CRS, or the
path of a vector file.
"""

from __future__ import annotations

import os
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import pyproj
import shapely

from ...geometry.square_view import SquareView
from .pictures import area_in_pixels, as_shown, from_gis, is_in_pixels, objects_in_pixels, to_gis
from .reprojection import area_in_crs, objects_in_crs
from .vectors import read_vectors

# What a feature is called by in a message, besides its number.
_NAMING_COLUMNS = ("name", "id", "label", "class")


def objects_on(given: Any, view: SquareView) -> geopandas.GeoDataFrame:
    """A table of shapes that are each round one object, in the image's map coordinates."""
    table = as_shown(_table_of(given), view.orientation)
    shapes, crs = _shapes_of(table, given), _crs_of(table, view)
    if crs is not None:
        shapes = objects_in_crs(shapes, crs, view)
        _refuse(table, given, ~_are_finite(shapes), "lies where the image's CRS is undefined")
    elif not view.is_georeferenced:
        shapes = objects_in_pixels(table, shapes, view.orientation)
    table = table.set_crs(view.crs, allow_override=True)
    table[table.geometry.name] = geopandas.array.GeometryArray(shapes, crs=view.crs)
    return table


def shape_in_view(given: Any, view: SquareView) -> shapely.Geometry:
    """The shape of one object, with x = view column and y = view row. Several features are united."""
    return _united_in_view(np.asarray(objects_on(given, view).geometry.array), view)


def area_in_view(given: Any, view: SquareView) -> shapely.Geometry:
    """The ground that some polygons cover, with x = view column and y = view row."""
    table = as_shown(_table_of(given), view.orientation)
    shapes, crs = _shapes_of(table, given), _crs_of(table, view)
    # A line that ends where it began, as a path in Google Earth or a CAD file does, bounds an area.
    shapes = shapely.build_area(shapes, out=shapes.copy(), where=shapely.is_closed(shapes))
    _refuse(table, given, shapely.get_dimensions(shapes) < 2, "is not a polygon, so it has no area")
    if crs is not None:
        shapes = area_in_crs(shapes, crs, view)
    elif view.is_georeferenced:
        pass
    elif isinstance(given, shapely.Geometry):
        # A program's own geometry has y = row, however far it reaches above the picture.
        shapes = from_gis(shapes, view.orientation) if given.bounds[3] <= 0.5 else shapes
    else:
        is_drawn = isinstance(given, str | os.PathLike) and "row" not in table
        shapes = area_in_pixels(shapely.make_valid(shapes), view, must_be_clear=is_drawn)
    return _united_in_view(shapes, view) if len(shapes) else shapely.Polygon()


def _united_in_view(shapes: np.ndarray, view: SquareView) -> shapely.Geometry:
    def to_view(points: np.ndarray) -> np.ndarray:
        rows, cols = view.map_to_view(*points.T)
        if not np.isfinite(rows + cols).all():
            raise ValueError("The geometry reaches where the image's CRS is undefined. Clip it first.")
        return np.column_stack([cols, rows])

    if not len(shapes):
        raise ValueError("The geometry is empty.")
    parts = shapely.make_valid(shapely.transform(shapes, to_view))
    return parts[0] if len(parts) == 1 else shapely.union_all(parts)


def _table_of(given: Any) -> geopandas.GeoDataFrame:
    if isinstance(given, str | os.PathLike):
        return read_vectors(given)
    if isinstance(given, geopandas.GeoDataFrame):
        return given
    if isinstance(given, geopandas.GeoSeries | shapely.Geometry):
        return geopandas.GeoDataFrame(geometry=geopandas.GeoSeries(given).array)
    raise TypeError(
        "A geometry must be a Shapely geometry, a GeoSeries, a GeoDataFrame or a vector file's path, "
        f"not {type(given).__name__}."
    )


def _shapes_of(table: geopandas.GeoDataFrame, given: Any) -> np.ndarray:
    shapes = np.asarray(table.geometry.array)
    _refuse(table, given, ~_are_finite(shapes), "has an empty or damaged geometry")
    return shapely.force_2d(shapes) if shapely.has_z(shapes).any() else shapes


def _are_finite(shapes: np.ndarray) -> np.ndarray:
    """False too for a shape that is missing or empty."""
    with np.errstate(invalid="ignore"):
        return np.isfinite(shapely.bounds(shapes).sum(axis=1) + shapely.length(shapes))


def _refuse(table: geopandas.GeoDataFrame, given: Any, is_faulty: np.ndarray, fault: str) -> None:
    if not is_faulty.any():
        return
    if isinstance(given, shapely.Geometry):
        raise ValueError(f"The {given.geom_type} {fault}.")
    place, others = int(is_faulty.argmax()), int(is_faulty.sum()) - 1
    cells = {str(heading).lower(): cell for heading, cell in table.iloc[place].dropna().items() if cell != ""}
    name = next((f" ({key} {str(cells[key])!r})" for key in _NAMING_COLUMNS if key in cells), "")
    source = f" of {given}" if isinstance(given, str | os.PathLike) else ""
    more = f", and so with {others:,} more" if others else ""
    raise ValueError(f"Feature {place + 1}{name}{source} {fault}{more}. Redraw or delete it.")


def _crs_of(table: geopandas.GeoDataFrame, view: SquareView) -> pyproj.CRS | None:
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
