"""The objects of a table as oriented boxes, and the parts of them that a tile shows."""

from typing import NamedTuple

import geopandas
import numpy as np
import pandas as pd
import shapely

from ..geometry.boxes import BOX, Boxes
from ..geometry.square_view import SquareView
from ..io.images.labels import STACK_DIMENSIONS
from ..io.tables.columns import CLASS_COLUMNS, REJECTED, statuses_of
from ..io.tables.shapes import objects_on
from ..tiling.window import Window

# Less of an object than this, at a tile's edge, cannot be recognised.
LEAST_SHOWN = 0.25


class TileLabels(NamedTuple):
    """Each object's class number, and its (object, corner, x and y) from the tile's top left corner."""

    classes: np.ndarray
    corners: np.ndarray
    bounds: np.ndarray  # (object, 4): the left, top, right and bottom of its own outline


class Labels:
    """The objects that were not rejected. Here x and y are view pixels, measured from the view's corner."""

    def __init__(self, table: geopandas.GeoDataFrame, view: SquareView) -> None:
        if table.columns[0] in STACK_DIMENSIONS and table.iloc[:, 0].nunique() > 1:
            raise ValueError(f"The hits differ in {table.columns[0]}. Choose those of the image's frame.")
        table = objects_on(table, view)
        table = table[statuses_of(table, may_be_foreign=True).to_numpy() != REJECTED]
        shapes = shapely.transform(
            np.asarray(table.geometry.array), lambda xy: np.column_stack(view.map_to_view(*xy.T)[::-1]) + 0.5
        )
        self.shapes = shapely.make_valid(shapes)
        if not len(shapes):
            raise ValueError("There are no objects to label: the table is empty, or all are rejected.")
        if (shapely.area(self.shapes) == 0).any():
            raise ValueError(
                "A point or line has no box. Give hits or polygons, as from points.buffer(radius)."
            )
        self.names, self._classes = np.unique(_class_names(table), return_inverse=True)
        self._angles = _angles(table, self.shapes)
        self._tree = shapely.STRtree(self.shapes)

    @property
    def widest(self) -> float:
        """The most rows or columns that an object spans."""
        return float(np.ptp(shapely.bounds(self.shapes).reshape(-1, 2, 2), axis=1).max())

    def within(self, tile: Window) -> TileLabels:
        frame = shapely.box(tile.left, tile.top, tile.right, tile.bottom)
        chosen = np.sort(self._tree.query(frame))
        parts = shapely.intersection(self.shapes[chosen], frame)
        is_shown = shapely.area(parts) >= LEAST_SHOWN * np.minimum(
            shapely.area(self.shapes[chosen]), frame.area
        )
        chosen, parts = chosen[is_shown], parts[is_shown]
        points, owner = shapely.get_coordinates(parts, return_index=True)
        boxes = Boxes.around(points[:, 1], points[:, 0], owner, self._angles[chosen], np.zeros(len(chosen)))
        # Clockwise from the front's left, as DOTA has them. Trainers refuse a corner outside the tile.
        origin = np.array([tile.left, tile.top])
        corners = np.stack(boxes.points(*BOX[:, [1, 0, 3, 2]])[::-1], axis=-1) - origin
        bounds = shapely.bounds(parts) - np.tile(origin, 2)
        return TileLabels(self._classes[chosen], corners.clip(0, tile.shape[::-1]), bounds)


def _class_names(table: geopandas.GeoDataFrame) -> np.ndarray:
    headings = {str(heading).strip().lower(): heading for heading in table.columns}
    names = pd.Series(pd.NA, table.index, "string")
    for heading in (headings[name] for name in (*CLASS_COLUMNS, "template") if name in headings):
        names = names.mask(names.isna(), table[heading].astype("string").str.strip().replace("", pd.NA).array)
    return names.fillna("object").to_numpy(str)


def _angles(table: geopandas.GeoDataFrame, shapes: np.ndarray) -> np.ndarray:
    """A hit's own angle, and for any other shape that of the least box round it."""
    angles = np.full(len(table), np.nan)
    if {"angle", "size_ratio"} <= set(table.columns):
        angles = pd.to_numeric(table["angle"], errors="coerce").to_numpy(float, copy=True)
    unknown = np.isnan(angles)
    corners = shapely.get_coordinates(shapely.oriented_envelope(shapes[unknown])).reshape(-1, 5, 2)
    right, down = (corners[:, 1] - corners[:, 0]).T
    angles[unknown] = np.degrees(np.arctan2(-down, right))
    return angles
