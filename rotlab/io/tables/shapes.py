"""Shapes that a user drew, brought onto an image.

They are a Shapely geometry in the image's map coordinates, a GeoSeries or GeoDataFrame in any CRS, or the
path of a vector file.
"""

import os
from typing import Any

import geopandas
import numpy as np
import shapely

from ...geometry.square_view import SquareView
from .coordinates import true_crs
from .pictures import IN_PIXELS, area_in_pixels, as_shown, from_gis, is_in_pixels, objects_in_pixels
from .reprojection import area_in_crs, objects_in_crs
from .vectors import read_vectors

# What a feature is called by in a message, besides its number.
_NAMING_COLUMNS = ("name", "id", "label", "class")


def objects_on(given: Any, view: SquareView) -> geopandas.GeoDataFrame:
    """A table of shapes that are each round one object, in the image's map coordinates."""
    table = as_shown(table_of(given), view.orientation)
    shapes, crs = checked_shapes(table, given), true_crs(table, view)
    if view.is_georeferenced and table.attrs.get(IN_PIXELS) and is_in_pixels(table):
        shapes = shapely.transform(shapes, lambda xy: np.column_stack(view.file_to_map(*xy.T[::-1])))
    elif crs is not None:
        shapes = objects_in_crs(shapes, crs, view)
        _refuse(table, given, ~_are_finite(shapes), "lies where the image's CRS is undefined")
    elif not view.is_georeferenced:
        shapes = objects_in_pixels(table, shapes, view.orientation)
    table = table.set_crs(view.crs, allow_override=True)
    if view.is_georeferenced:
        table.attrs.pop(IN_PIXELS, None)
    table[table.geometry.name] = geopandas.array.GeometryArray(shapes, crs=view.crs)
    return table


def shape_in_view(given: Any, view: SquareView) -> shapely.Geometry:
    """The shape of one object, with x = view column and y = view row. Several features are united."""
    return _united_in_view(np.asarray(objects_on(given, view).geometry.array), view)


def area_in_view(given: Any, view: SquareView) -> shapely.Geometry:
    """The ground that some polygons cover, with x = view column and y = view row."""
    table = as_shown(table_of(given), view.orientation)
    shapes, crs = area_shapes(table, given), true_crs(table, view)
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
    return parts[0] if len(parts) == 1 else shapely.disjoint_subset_union_all(parts)


def table_of(given: Any) -> geopandas.GeoDataFrame:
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


def checked_shapes(table: geopandas.GeoDataFrame, given: Any) -> np.ndarray:
    shapes = np.asarray(table.geometry.array)
    _refuse(table, given, ~_are_finite(shapes), "has an empty or damaged geometry")
    return shapely.force_2d(shapes) if shapely.has_z(shapes).any() else shapes


def area_shapes(table: geopandas.GeoDataFrame, given: Any) -> np.ndarray:
    shapes = checked_shapes(table, given)
    # A line that ends where it began, as a path in Google Earth or a CAD file does, bounds an area.
    shapes = shapely.build_area(shapes, out=shapes.copy(), where=shapely.is_closed(shapes))
    _refuse(table, given, shapely.get_dimensions(shapes) < 2, "is not a polygon, so it has no area")
    return shapes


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
