"""The two frames of a picture that has no georeferencing.

In memory, x is the column and y is the row, as in Matplotlib. QGIS hangs such a picture from the origin by
its top left corner, so there x is the column plus a half and y is minus the row and a half. Files are written
in QGIS's frame. Both frames are read, since they put the picture on opposite sides of the x axis.

A picture whose EXIF turns it is searched as a photo viewer shows it, but QGIS shows it as it is stored.
"""

from collections.abc import Callable
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from ...geometry.orientation import ORIENTATION, Orientation
from ...geometry.square_view import SquareView

# The key of `hits.attrs` that tells the frame of a table whose `row` and `col` were dropped.
IN_PIXELS = "in_pixels"


def orientation_attrs(view: SquareView) -> dict[str, Any]:
    """The `attrs` by which a table says that its shapes are on a turned picture as it is shown."""
    return {} if view.orientation is None else {ORIENTATION: view.orientation.record}


def to_gis(shapes: np.ndarray, orientation: Orientation | None = None) -> np.ndarray:
    stored = shapes if orientation is None else _moved(shapes, orientation.to_stored)
    return shapely.transform(stored, lambda points: (points + 0.5) * [1, -1])


def from_gis(shapes: np.ndarray, orientation: Orientation | None = None) -> np.ndarray:
    stored = shapely.transform(shapes, lambda points: points * [1, -1] - 0.5)
    return stored if orientation is None else _moved(stored, orientation.to_shown)


def _moved(shapes: np.ndarray, move: Callable[[np.ndarray, np.ndarray], Any]) -> np.ndarray:
    return shapely.transform(shapes, lambda points: np.column_stack(move(*points.T[::-1])[::-1]))


def as_shown(table: geopandas.GeoDataFrame, orientation: Orientation | None) -> geopandas.GeoDataFrame:
    """Hits that rotlab 0.1.0 found on a picture as it is stored, turned with it. Other tables as they are.

    Only that release had y = row in its files and no column `is_round`.
    """
    names = set(table.columns)
    if orientation is None or not {"row", "col", "angle", "size_ratio"} <= names or "is_round" in names:
        return table
    rows, cols, angles = (
        pd.to_numeric(table[name], errors="coerce").to_numpy(float) for name in ("row", "col", "angle")
    )
    plain = table.assign(row=rows, col=cols).set_crs(None, allow_override=True)  # GeoJSON always names one
    if ORIENTATION in table.attrs or not is_in_pixels(plain):
        return table
    front = orientation.to_shown(rows - np.cos(np.radians(angles)), cols - np.sin(np.radians(angles)))
    rows, cols = orientation.to_shown(rows, cols)
    turned = table.assign(
        row=rows, col=cols, angle=np.degrees(np.arctan2(cols - front[1], rows - front[0])).round(9) % 360
    )
    turned[table.geometry.name] = _moved(np.asarray(table.geometry.array), orientation.to_shown)
    turned.attrs = table.attrs | {ORIENTATION: orientation.record}
    return turned


def is_in_pixels(table: geopandas.GeoDataFrame) -> bool:
    """Whether a table's shapes are in the frame of memory. A world file gives a heading, but no CRS."""
    if table.crs is not None or "heading" in table:
        return False
    if not {"row", "col"} <= set(table.select_dtypes("number")):
        return bool(table.attrs.get(IN_PIXELS))
    left, top, right, bottom = shapely.bounds(np.asarray(table.geometry.array)).T
    is_round_its_place = table["col"].between(left - 1, right + 1) & table["row"].between(top - 1, bottom + 1)
    return bool((is_round_its_place & (top + bottom >= -1)).mean() >= 0.5)


def hangs_below_axis(table: geopandas.GeoDataFrame) -> bool:
    """Whether a table from a file seems to be on a picture, in the frame of a GIS."""
    if table.crs is not None or "heading" in table:
        return False
    bounds = shapely.bounds(np.asarray(table.geometry.array))
    x, y = ((bounds[:, :2] + bounds[:, 2:]) / 2)[np.isfinite(bounds[:, 0])].T
    return bool(len(x) and (x >= 0).all() and (y <= 0).all() and y.any())


def objects_in_pixels(
    table: geopandas.GeoDataFrame, shapes: np.ndarray, orientation: Orientation | None
) -> np.ndarray:
    """Shapes round objects, from either frame. An object's centre is on the picture, so it tells which."""
    heights = shapely.bounds(shapes)[:, 1::2].mean(axis=1)
    is_gis, is_pixels = heights < -0.5, heights > 0
    if is_gis.any() and is_pixels.any():
        raise ValueError(
            f"Feature {is_pixels.argmax() + 1} has a positive y and feature {is_gis.argmax() + 1} a negative "
            "one, so one of them is off the picture. Move or delete it."
        )
    if not is_gis.any():
        return shapes
    if orientation is not None and {"row", "col"} <= set(table.select_dtypes("number")):
        # Hits that had lost their attrs were written as they are shown, so they lie at their own columns.
        centres = shapely.points(table["col"], table["row"])
        readings = [from_gis(shapes, orientation), from_gis(shapes)]
        return max(
            readings, key=lambda reading: (shapely.distance(shapely.centroid(reading), centres) < 1).sum()
        )
    return from_gis(shapes, orientation)


def area_in_pixels(shapes: np.ndarray, view: SquareView, *, must_be_clear: bool) -> np.ndarray:
    """An area in the frame in which it covers more of the picture."""
    picture = shapely.box(-0.5, -0.5, view.shape[1] - 0.5, view.shape[0] - 0.5)
    flipped = from_gis(shapes, view.orientation)
    as_pixels, as_gis = (shapely.intersection(each, picture) for each in (shapes, flipped))
    less, more = sorted(shapely.area([as_pixels, as_gis]).sum(axis=1))
    disputed = shapely.area(shapely.symmetric_difference(as_pixels, as_gis)).sum()
    if must_be_clear and 2 * less > more and disputed > 0.02 * more:
        raise ValueError(
            "The area lies about as much above y = 0 as below, so y may be the row or, as in QGIS, minus the "
            "row. Clip it to the picture."
        )
    return flipped if shapely.area(as_gis).sum() > less else shapes
