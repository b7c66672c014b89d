"""Shapes from another CRS in an image's, also across the antimeridian and from the whole world."""

import math
from functools import lru_cache, partial

import numpy as np
import pyproj
import shapely

from ...geometry.square_view import SquareView
from ...tiling.window import Window

# A shape that spans nearly every longitude, and under this many degrees the other way round, goes that way.
_SMALL_DEGREES = 10
_WEB_MERCATOR = "Popular Visualisation Pseudo Mercator"


def objects_in_crs(shapes: np.ndarray, crs: pyproj.CRS, view: SquareView) -> np.ndarray:
    """Small shapes, corner by corner. One that was split at the antimeridian is whole again."""
    shapes = joined_at_antimeridian(shapes, crs)
    if turn := _full_turn(crs):
        west, _, east, _ = np.nan_to_num(_surroundings(crs, view), posinf=0, neginf=0)
        points, owner = shapely.get_coordinates(shapes, return_index=True)
        points[:, 0] += turn * np.round(((west + east) / 2 - shapely.bounds(shapes)[owner, 0]) / turn)
        shapes = shapely.set_coordinates(shapes.copy(), points)
    return _transformed(shapes, crs, view.crs)


def area_in_crs(shapes: np.ndarray, crs: pyproj.CRS, view: SquareView) -> np.ndarray:
    """What lies near the image of some shapes. Far from it, its CRS may fold over or be undefined."""
    turn = _full_turn(crs)
    if crs == view.crs and not turn:
        return shapes
    shapes = shapely.make_valid(joined_at_antimeridian(shapes, crs))
    window = _surroundings(crs, view)
    if np.isfinite(window).all():
        copies = [_shifted(shapes, step) for step in ((-turn, 0, turn) if turn else (0,))]
        shapes = shapely.intersection(np.concatenate(copies), shapely.box(*window))
        shapes = shapes[shapely.area(shapes) > 0]
    if crs == view.crs:
        return shapes
    # Long straight edges bend under reprojection.
    return _transformed(shapely.segmentize(shapes, shapely.length(shapes) / 256), crs, view.crs)


def _surroundings(crs: pyproj.CRS, view: SquareView) -> tuple[float, float, float, float]:
    """The bounds in `crs` of the image and a little more. Eastings run on past the antimeridian."""
    top, left, bottom, right = np.array(Window.whole(view.file_shape)) - 0.5
    x, y = view.file_to_map(*np.meshgrid(np.linspace(top, bottom, 9), np.linspace(left, right, 9)))
    try:
        bounds = _transformer(view.crs, crs).transform_bounds(x.min(), y.min(), x.max(), y.max(), 65)
    except pyproj.exceptions.ProjError:
        return -math.inf, -math.inf, math.inf, math.inf
    (west, south, east, north), turn = bounds, _full_turn(crs)
    east += turn * (east < west)
    margin = 0.01 * max(east - west, north - south)
    sideways = min(margin, (turn - east + west) / 2) if turn else margin
    pole = turn / 4 if crs.is_geographic else math.inf
    # Mercator's poles are infinitely far away, so the margin goes at most half way there.
    south, north = max(south - margin, (south - pole) / 2), min(north + margin, (north + pole) / 2)
    return west - sideways, south, east + sideways, north


def _full_turn(crs: pyproj.CRS) -> float:
    """The easting after which the map repeats itself, or 0."""
    if crs.is_geographic:
        return round(2 * math.pi / crs.axis_info[0].unit_conversion_factor, 6)
    if crs.ellipsoid and crs.coordinate_operation and crs.coordinate_operation.method_name == _WEB_MERCATOR:
        return 2 * math.pi * crs.ellipsoid.semi_major_metre
    return 0


def joined_at_antimeridian(shapes: np.ndarray, crs: pyproj.CRS) -> np.ndarray:
    if not (turn := _full_turn(crs)):
        return shapes
    small, shapes = turn * _SMALL_DEGREES / 360, shapes.copy()
    west, south, east, north = shapely.bounds(shapes).T
    for place in np.flatnonzero((east - west > turn - small) & (north - south < small)):
        joined = shapely.transform(shapes[place], lambda points: points + [turn, 0] * (points[:, :1] < 0))
        if 0 < joined.bounds[2] - joined.bounds[0] < small:
            shapes[place] = shapely.union_all(shapely.make_valid(shapely.get_parts(joined)))
    return shapes


def _shifted(shapes: np.ndarray, step: float) -> np.ndarray:
    return shapely.transform(shapes, partial(np.add, [step, 0]))


def _transformed(shapes: np.ndarray, source: pyproj.CRS, target: pyproj.CRS | None) -> np.ndarray:
    if source == target:
        return shapes
    transform = _transformer(source, target).transform
    return shapely.transform(shapes, lambda points: np.column_stack(transform(*points.T.tolist())))


@lru_cache(maxsize=16)
def _transformer(source: pyproj.CRS | None, target: pyproj.CRS | None) -> pyproj.Transformer:
    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True, force_over=True)
    except pyproj.exceptions.ProjError:
        names = " and ".join(crs.name for crs in (source, target) if crs is not None)
        raise ValueError(f"No conversion is known between {names}. Give shapes in the image's CRS.") from None
