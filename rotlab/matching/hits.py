"""The table of hits: from view pixels to file pixels, footprints and map coordinates, and back."""

from __future__ import annotations

from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from ..raster.georeference import Georeference, planar_step
from ..raster.ground import Ground

# Outlines as (forward, right) in half-sizes. They run counter-clockwise as displayed; a box starts with its
# front edge.
_BOX = np.array([[1.0, 1, -1, -1], [1, -1, -1, 1]])
_TURNS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_ELLIPSE = np.array([np.cos(_TURNS), -np.sin(_TURNS)])
_EDGE_MIDDLES = np.array([[0.0, 1, -1, 0, 0], [0, 0, 0, 1, -1]])  # after the centre: front, back, right, left


class Boxes(NamedTuple):
    """Oriented boxes in view pixels, one array a field; `angle` is in degrees, counter-clockwise."""

    row: np.ndarray
    col: np.ndarray
    height: np.ndarray
    width: np.ndarray
    angle: np.ndarray


def hit_table(
    ground: Ground,
    *,
    row: ArrayLike,
    col: ArrayLike,
    angle: ArrayLike,
    size_ratio: ArrayLike,
    score: ArrayLike,
    visible: ArrayLike,
    template: ArrayLike,
    height: ArrayLike,
    width: ArrayLike,
    is_round: ArrayLike,
    has_front: ArrayLike,
) -> geopandas.GeoDataFrame:
    """Hits, best first (equal scores keep their order), from equal-length arrays in view pixels.

    `height` and `width` are the footprint's, already scaled. In the table, `row` and `col` are file pixels;
    `length_m` is measured along the heading and `width_m` across it.
    """
    order = np.argsort(-np.asarray(score, float), kind="stable")

    def ordered(values: ArrayLike, dtype: type = float) -> np.ndarray:
        return np.asarray(values, dtype)[order]

    boxes = Boxes(ordered(row), ordered(col), ordered(height), ordered(width), _one_turn(ordered(angle)))
    file_row, file_col = ground.to_file(boxes.row, boxes.col)
    columns: dict[str, Any] = {
        "row": file_row,
        "col": file_col,
        "angle": boxes.angle,
        "size_ratio": ordered(size_ratio),
        "score": ordered(score),
        "visible": ordered(visible),
        "template": pd.array(ordered(template, object), dtype="str"),
    }
    if ground.georeference is not None:
        x, y = _on_map(ground, boxes, _EDGE_MIDDLES)
        columns |= _map_columns(ground.georeference, x, y, ordered(has_front, bool))
    footprints = np.empty(len(order), object)
    rounded = ordered(is_round, bool)
    for chosen, outline in ((~rounded, _BOX), (rounded, _ELLIPSE)):
        if chosen.any():
            x, y = _on_map(ground, Boxes(*(field[chosen] for field in boxes)), outline)
            footprints[chosen] = shapely.polygons(np.stack([x, y], axis=-1))
    geometry = geopandas.array.GeometryArray(footprints, crs=ground.crs)
    return geopandas.GeoDataFrame(columns, geometry=geometry, copy=False)


def view_boxes(hits: geopandas.GeoDataFrame, ground: Ground) -> Boxes:
    """The footprints of `hits` in view pixels: the inverse of `hit_table`."""
    footprints = hits.geometry
    if footprints.crs is not None and ground.crs is not None and footprints.crs != ground.crs:
        footprints = footprints.to_crs(ground.crs)
    angle = hits["angle"].to_numpy(float)
    points, owner = shapely.get_coordinates(np.asarray(footprints.array), return_index=True)
    rows, cols = ground.to_view(*ground.map_to_file(points[:, 0], points[:, 1]))
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    # Extents along the hit's own axes do not depend on the order of vertices, which file formats change.
    along = np.array([-rows * cos[owner] - cols * sin[owner], cols * cos[owner] - rows * sin[owner]])
    low, high = np.full((2, 2, len(angle)), np.nan)
    for axis in (0, 1):
        np.fmin.at(low[axis], owner, along[axis])
        np.fmax.at(high[axis], owner, along[axis])
    forward, right = (low + high) / 2
    height, width = high - low
    return Boxes(-forward * cos - right * sin, right * cos - forward * sin, height, width, angle)


def _on_map(ground: Ground, boxes: Boxes, outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (box, point) map coordinates of an outline laid on each box."""
    forward, right = boxes.height[:, None] / 2 * outline[0], boxes.width[:, None] / 2 * outline[1]
    radians = np.radians(boxes.angle)[:, None]
    cos, sin = np.cos(radians), np.sin(radians)
    rows = boxes.row[:, None] - forward * cos - right * sin
    cols = boxes.col[:, None] - forward * sin + right * cos
    return ground.file_to_map(*ground.to_file(rows, cols))


def _map_columns(
    georeference: Georeference, x: np.ndarray, y: np.ndarray, has_front: np.ndarray
) -> dict[str, np.ndarray]:
    centres, edges = (np.repeat(x[:, :1], 4, axis=1), np.repeat(y[:, :1], 4, axis=1)), (x[:, 1:], y[:, 1:])
    unknown = np.full(centres[0].shape, np.nan)
    bearing, metres = georeference.metres_between(centres, edges) or (planar_step(centres, edges)[0], unknown)
    lon, lat = georeference.to_lonlat(x[:, 0], y[:, 0]) or (unknown[:, 0], unknown[:, 1])
    return {
        "x": x[:, 0],
        "y": y[:, 0],
        "lon": np.where(np.abs(lon) > 180, (lon + 180) % 360 - 180, lon),
        "lat": lat,
        "heading": np.where(has_front, _one_turn(bearing[:, 0]), np.nan),
        "length_m": metres[:, 0] + metres[:, 1],
        "width_m": metres[:, 2] + metres[:, 3],
    }


def _one_turn(degrees: np.ndarray) -> np.ndarray:
    # Twice, because a tiny negative angle rounds to exactly 360 the first time.
    return degrees % 360 % 360
