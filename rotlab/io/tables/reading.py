"""`read`: hits or labels from a file, in the coordinates that hits have in memory."""

import os
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from ...geometry.orientation import ORIENTATION, Orientation
from ...geometry.square_view import SquareView
from ..images.image import first_frame
from .annotations import coco_document, read_coco, read_yolo, yolo_picture
from .columns import CLASS_COLUMNS, FOOTPRINT_COLUMNS, NUMBER_COLUMNS, flags_of, with_own_names
from .description import Description
from .hits import boxes_of, checked_hits, hit_table, placed_on
from .pictures import IN_PIXELS, from_gis, hangs_below_axis, orientation_attrs
from .reprojection import joined_at_antimeridian
from .shapes import objects_on
from .sources import rows_of
from .vectors import existing_file, read_described

# What other tools call the column that names an object's class.
_CLASS_HEADINGS = (*CLASS_COLUMNS, "category", "class_name", "classname")


def read(path: str | os.PathLike[str], image: Any = None) -> geopandas.GeoDataFrame:
    """Read hits or labels.

    Parameters
    ----------
    path : path
        A table that `write` saved, any other vector file, a CSV file of points, a COCO file (`.json`), or
        one picture's YOLO labels (`.txt`).
    image : path or array, optional
        The image that they lie on. The shapes are brought into its coordinates, and of a file that covers
        several images only its rows are kept. Without it, a table comes back in the CRS that it was written
        from, and COCO's labels in pixels.

    Returns
    -------
    geopandas.GeoDataFrame
        Every column of the file, with `class` where the file names classes.

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> back = rotlab.read(rotlab.write(aircraft, "aircraft.kml"))
    >>> len(back) == len(aircraft), back.crs == aircraft.crs
    (True, True)
    """
    file = existing_file(path)
    if file.is_dir() and (file / "labels").is_dir():
        raise IsADirectoryError(f"{path} is a whole training set. Give one file of its labels.")
    if file.suffix.lower() == ".txt" and image is None:
        image = yolo_picture(file)
    if image is None:
        return _as_written(*_stored(file, None, None))
    image = first_frame(image)
    view, source = SquareView.of(image), image.attrs.get("source")
    table, description = _stored(file, source, view.file_shape)
    try:
        table = _on_image(rows_of(table, source), description, view)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not view.is_georeferenced:
        table.attrs |= {IN_PIXELS: True} | orientation_attrs(view)
    return table


def _stored(
    file: Path, source: Any, shape: tuple[int, int] | None
) -> tuple[geopandas.GeoDataFrame, Description | None]:
    if file.suffix.lower() == ".txt" and shape is not None:
        return read_yolo(file, shape), None
    if file.suffix.lower() == ".json" and (document := coco_document(file)):
        return read_coco(document, file, source, shape), None
    table, description = read_described(file, prefers_hits=True)
    if table.crs is not None and table.crs.name.lower().startswith("undefined"):
        table = table.set_crs(None, allow_override=True)
    if description is None:
        table = with_own_names(table)
    headings = {str(heading).strip().lower(): heading for heading in table.columns}
    named = next((headings[name] for name in _CLASS_HEADINGS if name in headings), None)
    if named is not None and "class" not in table and "template" not in table:
        # A GeoPackage could not hold both "Class" and "class".
        is_own = str(named).strip().lower() == "class"
        table = table.rename(columns={named: "class"}) if is_own else table.assign(**{"class": table[named]})
    if description is None and "class" in table and pd.api.types.is_string_dtype(table["class"]):
        table["class"] = table["class"].str.strip()
    return table, description


def _as_written(table: geopandas.GeoDataFrame, description: Description | None) -> geopandas.GeoDataFrame:
    shapes = np.asarray(table.geometry.array)
    if table.crs is None:
        if description.in_pixels if description else hangs_below_axis(table):
            table[table.geometry.name] = from_gis(shapes, Orientation.of(table.attrs.get(ORIENTATION)))
            table.attrs |= {IN_PIXELS: True}
    elif description and description.crs and table.crs != description.crs:
        whole = joined_at_antimeridian(shapes, table.crs)
        table[table.geometry.name] = geopandas.array.GeometryArray(whole, crs=table.crs)
        table = table.to_crs(description.crs)
    return table


def _on_image(
    table: geopandas.GeoDataFrame, description: Description | None, view: SquareView
) -> geopandas.GeoDataFrame:
    if {*NUMBER_COLUMNS, "template"} <= set(table.columns):
        hits = checked_hits(table)
        if len(hits) and hits.geometry.isna().all() and set(FOOTPRINT_COLUMNS) <= set(hits.columns):
            return _with_footprints(hits, view)
        return placed_on(hits, view)
    if description and description.in_pixels and table.crs is None:
        if view.is_georeferenced:
            raise ValueError("The shapes are in a picture's pixels, but the image is on a map.")
        return _as_written(table, description)
    is_unplaced = table.crs is None and not table.attrs.get(IN_PIXELS)
    table = objects_on(table, view)
    if is_unplaced and view.is_georeferenced and len(table):
        x, y = shapely.get_coordinates(table.geometry.array).T
        rows, cols = view.map_to_file(x, y)
        height, width = view.file_shape
        is_near = (abs(rows - height / 2) < 10 * height) & (abs(cols - width / 2) < 10 * width)
        if not is_near.any():
            raise ValueError(
                "It names no CRS, and in the image's its shapes are nowhere near the image. For pixels, name "
                "the columns row and col; for degrees, lon and lat."
            )
    return table


def _with_footprints(hits: geopandas.GeoDataFrame, view: SquareView) -> geopandas.GeoDataFrame:
    """A picture's hits from a table that is on a map, and so could not hold their shapes."""
    hits["is_round"] = flags_of(hits, "is_round").astype(bool)
    drawn = hit_table(view, boxes_of(hits, view), score=0, template="", has_front=False)
    return hits.set_crs(None, allow_override=True).set_geometry(drawn.geometry.array)
