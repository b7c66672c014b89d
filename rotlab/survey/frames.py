"""Labels, zones and quadrats, brought into the coordinates of the hits."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from ..geometry.orientation import ORIENTATION, Orientation
from ..io.tables.pictures import IN_PIXELS, from_gis
from ..io.tables.reading import read
from ..io.tables.shapes import area_shapes, checked_shapes, table_of

_ZONE_COLUMNS = ("zone", "name", "id")


def table_in_frame_of(given: Any, hits: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """From a file, a table or a geometry. A plain table's `x` and `y` are points."""
    if not isinstance(given, geopandas.GeoDataFrame) and isinstance(given, pd.DataFrame):
        if not {"x", "y"} <= set(given):
            raise TypeError("A table without geometry needs the columns x and y.")
        given = geopandas.GeoDataFrame(given, geometry=geopandas.points_from_xy(given["x"], given["y"]))
    is_annotation = isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in (".json", ".txt")
    table = read(given) if is_annotation else table_of(given)  # COCO's and YOLO's are no vector files
    return _moved(table, checked_shapes(table, given), hits, given)


def zones_in_frame_of(given: Any, hits: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """The same for polygons of any size."""
    table = table_of(given)
    shapes = area_shapes(table, given)
    if None not in (table.crs, hits.crs) and table.crs != hits.crs:
        # Long straight edges bend under reprojection.
        shapes = shapely.segmentize(shapes, shapely.length(shapes) / 64)
    return _moved(table, shapes, hits, given)


def names_of(zones: geopandas.GeoDataFrame) -> np.ndarray:
    names = column_named(zones, _ZONE_COLUMNS)
    return (zones.index if names is None else names).to_numpy()


def column_named(table: pd.DataFrame, names: Iterable[str]) -> pd.Series | None:
    """The first of some columns that a table has, in any case."""
    headings = {str(heading).strip().lower(): heading for heading in table.columns[::-1]}
    return next((table[headings[name]] for name in names if name in headings), None)


def _moved(
    table: geopandas.GeoDataFrame, shapes: np.ndarray, hits: geopandas.GeoDataFrame, given: Any
) -> geopandas.GeoDataFrame:
    name = given if isinstance(given, str | os.PathLike) else "A table"
    if len(shapes) and len(hits) and table.crs is None and hits.crs is not None:
        own, theirs = (shapely.box(*bounds) for bounds in (shapely.total_bounds(shapes), hits.total_bounds))
        if table.attrs.get(IN_PIXELS) or own.distance(theirs) > 10 * (own.length + theirs.length):
            raise ValueError(
                f"{name} has no CRS, and is not in that of the hits. If it is in pixels, place it with "
                "rotlab.read(path, image), or --image."
            )
    elif len(shapes) and table.crs is not None and table.crs != hits.crs:
        if hits.crs is not None:
            shapes = np.asarray(geopandas.GeoSeries(shapes, crs=table.crs).to_crs(hits.crs).array)
            if not np.isfinite(shapely.bounds(shapes)).all():
                raise ValueError(f"{name} is in {table.crs.name}, but has shapes that are no place in it.")
        elif not _may_be_pixels(table):
            raise ValueError(f"{name} is in {table.crs.name}, but the hits have no CRS.")
    is_picture = hits.attrs.get(IN_PIXELS) or (hits.crs is None and "row" in hits and "heading" not in hits)
    # QGIS and rotlab's files hang a picture below y = 0.
    if is_picture and len(shapes) and shapely.total_bounds(shapes)[1::2].mean() < -0.5:
        shapes = from_gis(shapes, Orientation.of(hits.attrs.get(ORIENTATION)))
    table = table.set_crs(hits.crs, allow_override=True)
    table[table.geometry.name] = geopandas.array.GeometryArray(shapes, crs=hits.crs)
    return table


def _may_be_pixels(table: geopandas.GeoDataFrame) -> bool:
    """GeoJSON always names WGS 84, and so does a new layer in QGIS. Real degrees span less than pixels do."""
    spans = np.ptp(np.reshape(table.total_bounds, (2, 2)), axis=0)
    return table.crs.name.lower().startswith("undefined") or (table.crs.is_geographic and spans.max() >= 2)
