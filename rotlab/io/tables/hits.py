"""The table of hits: from view pixels to file pixels, footprints and map coordinates, and back."""

import os
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from ...geometry.boxes import BOX, ELLIPSE, Boxes
from ...geometry.georeference import Georeference, planar_step
from ...geometry.poses import one_turn
from ...geometry.square_view import SquareView
from .columns import FOOTPRINT_COLUMNS, MAP_COLUMNS, NUMBER_COLUMNS, flags_of, with_own_names
from .pictures import orientation_attrs
from .shapes import objects_on
from .vectors import read_vectors

# The centre, and then the middles of the front, back, right and left, as (down, right) in half-sizes.
_EDGE_MIDDLES = np.array([[0.0, -1, 1, 0, 0], [0, 0, 0, 1, -1]])
# Saving a footprint as text, or in another CRS, moves it by far less than this many pixels.
_ROUNDING = 0.05
# Footprints are made so many at a time, since the arrays on the way are several times their size.
_BATCH = 20_000


def hit_table(
    view: SquareView,
    boxes: Boxes,
    *,
    score: ArrayLike,
    template: ArrayLike,
    has_front: ArrayLike,
    size_ratio: ArrayLike = 1,
    visible: ArrayLike = 1,
) -> geopandas.GeoDataFrame:
    """A hit for each of the boxes, which are in view pixels. Other values are arrays, or one for all.

    In the table, `row` and `col` are file pixels; `length_m` runs along the heading and `width_m` across it.
    """

    def column(values: ArrayLike, dtype: type = float) -> np.ndarray:
        return np.full(len(boxes), np.asarray(values, dtype), dtype)

    file_row, file_col = view.to_file(boxes.row, boxes.col)
    columns: dict[str, Any] = {
        "row": file_row,
        "col": file_col,
        "angle": one_turn(column(boxes.angle)),
        "size_ratio": column(size_ratio),
        "score": column(score),
        "visible": column(visible),
        "template": pd.array(column(template, object), dtype="str"),
        "height": column(boxes.height),
        "width": column(boxes.width),
        "is_round": column(boxes.is_round, bool),
    }
    if view.georeference is not None:
        x, y = view.outlines_to_map(boxes, *_EDGE_MIDDLES)
        columns |= _map_columns(view.georeference, x, y, column(has_front, bool))
    if view.crs is None and view.resolution is not None:
        columns |= {"length_m": boxes.height * view.resolution, "width_m": boxes.width * view.resolution}
    if view.georeference is None and view.resolution is not None:
        columns |= {"x_m": file_col * view.resolution, "y_m": file_row * view.resolution}
    footprints, is_round = np.empty(len(boxes), object), columns["is_round"]
    for chosen, outline in ((~is_round, BOX), (is_round, ELLIPSE)):
        places = np.flatnonzero(chosen)
        for start in range(0, len(places), _BATCH):
            batch = places[start : start + _BATCH]
            corners = view.outlines_to_map(boxes[batch], *outline)
            footprints[batch] = shapely.polygons(np.stack(corners, axis=-1))
    columns["geometry"] = geopandas.array.GeometryArray(footprints, crs=view.crs)
    return geopandas.GeoDataFrame(columns, geometry="geometry", copy=False)


def boxes_of(hits: pd.DataFrame, view: SquareView) -> Boxes:
    """The footprints, in view pixels, of hits on this image: the inverse of `hit_table`."""
    height, width, angle = (hits[name].to_numpy(float) for name in ("height", "width", "angle"))
    return Boxes(
        *view.to_view(hits["row"], hits["col"]), height, width, angle, hits["is_round"].to_numpy(bool)
    )


def read_hits(path: str | os.PathLike[str], view: SquareView) -> geopandas.GeoDataFrame:
    """Hits that `write` saved, in the CRS of `view`, with `row` and `col` in its pixels."""
    hits = read_vectors(path, prefers_hits=True)
    if hits.empty:  # GeoJSON keeps its column names only in its features
        names = [*NUMBER_COLUMNS, "template", *(MAP_COLUMNS if view.is_georeferenced else ())]
        hits = hits.assign(**{name: np.empty(0) for name in names if name not in hits})
    try:
        return placed_on(checked_hits(hits), view)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def checked_hits(table: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """A copy of a table that has every column of a hit, with their usual names and types."""
    hits = with_own_names(table)
    if missing := [name for name in (*NUMBER_COLUMNS, "template") if name not in hits]:
        raise ValueError(f"This is not a table of hits: it has no column {', '.join(missing)}.")
    for name in (*NUMBER_COLUMNS, *MAP_COLUMNS):
        if name in hits:
            try:
                hits[name] = hits[name].astype(float)
            except ValueError as error:
                raise ValueError(f"Column {name} must hold plain numbers: {error}.") from None
    if blank := [name for name in NUMBER_COLUMNS if not np.isfinite(hits[name]).all()]:
        raise ValueError(f"Some hits have no {', '.join(blank)}. Fill in or delete those rows.")
    hits["template"] = hits["template"].fillna("").astype("str")
    return hits


def placed_on(hits: geopandas.GeoDataFrame, view: SquareView) -> geopandas.GeoDataFrame:
    """Hits from elsewhere, with their pixel columns made true of this image.

    They may come from a crop or another image of the place, from a GIS in which they were moved, or from
    the first release, which saved no sizes. Only then is anything measured from a polygon.
    """
    hits = objects_on(with_own_names(hits), view)
    polygons = np.asarray(hits.geometry.array)
    has_footprints = all(name in hits for name in FOOTPRINT_COLUMNS)
    # A box has five points, with its first repeated. A GIS adds hits with empty columns.
    is_round = shapely.get_num_coordinates(polygons) > 5
    if has_footprints:
        flags = flags_of(hits, "is_round")
        is_round = np.where(flags.isna(), is_round, flags.to_numpy(bool, na_value=False))
    points, owner = shapely.get_coordinates(polygons, return_index=True)
    corners = view.undistorted(*view.map_to_view(*points.T), owner)
    boxes = Boxes.around(*corners, owner, hits["angle"].to_numpy(float), is_round)
    rows, cols = view.to_file(boxes.row, boxes.col)
    for name, values in {"row": rows, "col": cols, "height": boxes.height, "width": boxes.width}.items():
        stated = pd.to_numeric(hits[name], errors="coerce").to_numpy(float) if name in hits else np.nan
        agrees = abs(stated - values) <= _ROUNDING
        if has_footprints and name in FOOTPRINT_COLUMNS:  # a hit that is only a point keeps its size
            agrees |= (shapely.get_dimensions(polygons) == 0) & np.isfinite(stated)
        if name in hits and name in FOOTPRINT_COLUMNS and not has_footprints and not agrees.all():
            # The first release left these names free, and a tree's height is not its footprint's.
            hits = hits.rename(columns={name: f"user_{name}"})
        hits[name] = np.where(agrees, stated, values)
    hits["is_round"] = is_round
    hits.attrs |= orientation_attrs(view)
    return hits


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
        "heading": np.where(has_front, one_turn(bearing[:, 0]), np.nan),
        "length_m": metres[:, 0] + metres[:, 1],
        "width_m": metres[:, 2] + metres[:, 3],
    }
