"""The two frames of a picture that has no georeferencing.

In memory, x is the column and y is the row, as in Matplotlib. QGIS hangs such a picture from the origin by
its top left corner, so there x is the column plus a half and y is minus the row and a half. Files are written
in QGIS's frame. Both frames are read, since they put the picture on opposite sides of the x axis.
"""

from __future__ import annotations

import geopandas
import numpy as np
import shapely

# The key of `hits.attrs` that tells the frame of a table whose `row` and `col` were dropped.
IN_PIXELS = "in_pixels"


def to_gis(shapes: np.ndarray) -> np.ndarray:
    return shapely.transform(shapes, lambda points: (points + 0.5) * [1, -1])


def from_gis(shapes: np.ndarray) -> np.ndarray:
    return shapely.transform(shapes, lambda points: points * [1, -1] - 0.5)


def is_in_pixels(table: geopandas.GeoDataFrame) -> bool:
    """Whether a table's shapes are in the frame of memory. A world file gives a heading, but no CRS."""
    if table.crs is not None or "heading" in table:
        return False
    if not {"row", "col"} <= set(table.select_dtypes("number")):
        return bool(table.attrs.get(IN_PIXELS))
    left, top, right, bottom = shapely.bounds(np.asarray(table.geometry.array)).T
    is_round_its_place = table["col"].between(left - 1, right + 1) & table["row"].between(top - 1, bottom + 1)
    return bool((is_round_its_place & (top + bottom >= -1)).mean() >= 0.5)


def objects_in_pixels(shapes: np.ndarray) -> np.ndarray:
    """Shapes round objects, from either frame. An object's centre is on the picture, so it tells which."""
    heights = shapely.bounds(shapes)[:, 1::2].mean(axis=1)
    is_gis, is_pixels = heights < -0.5, heights > 0
    if is_gis.any() and is_pixels.any():
        raise ValueError(
            f"Feature {is_pixels.argmax() + 1} has a positive y and feature {is_gis.argmax() + 1} a negative "
            "one, so one of them is off the picture. Move or delete it."
        )
    return from_gis(shapes) if is_gis.any() else shapes


def area_in_pixels(shapes: np.ndarray, size: tuple[int, int], *, must_be_clear: bool) -> np.ndarray:
    """An area in the frame in which it covers more of a picture of so many rows and columns."""
    picture = shapely.box(-0.5, -0.5, size[1] - 0.5, size[0] - 0.5)
    flipped = from_gis(shapes)
    as_pixels, as_gis = (shapely.intersection(each, picture) for each in (shapes, flipped))
    less, more = sorted(shapely.area([as_pixels, as_gis]).sum(axis=1))
    disputed = shapely.area(shapely.symmetric_difference(as_pixels, as_gis)).sum()
    if must_be_clear and 2 * less > more and disputed > 0.02 * more:
        raise ValueError(
            "The area lies about as much above y = 0 as below, so y may be the row or, as in QGIS, minus the "
            "row. Clip it to the picture."
        )
    return flipped if shapely.area(as_gis).sum() > less else shapes
