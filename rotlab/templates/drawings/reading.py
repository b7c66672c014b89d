"""From what a user gives as an outline to a drawing in pixels."""

import os
from pathlib import Path
from typing import Any

import shapely

from .drawing import Area, Drawing, Line
from .dxf import read_dxf
from .svg import read_svg

READERS = {".svg": read_svg, ".dxf": read_dxf}


def read_drawing(outline: Any, pixel_size: float) -> Drawing:
    """`pixel_size` is the length of a pixel in the drawing's units."""
    if isinstance(outline, shapely.Geometry):
        return _of_geometry(shapely.transform(outline, lambda points: points / pixel_size))
    if not isinstance(outline, str | os.PathLike):
        raise TypeError(
            f"An outline is a Shapely geometry, or an SVG or DXF file, not this {type(outline).__name__}."
        )
    path = Path(outline).expanduser()
    if path.suffix.lower() not in READERS:
        raise ValueError(
            f'{path} is neither an SVG nor a DXF file. For a picture, use Template(path, match="edges").'
        )
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file.")
    try:
        return READERS[path.suffix.lower()](path, pixel_size)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _of_geometry(geometry: shapely.Geometry) -> Drawing:
    if not abs(shapely.get_coordinates(geometry)).max(initial=0) < float("inf"):
        raise ValueError("The outline has coordinates that are not finite.")
    parts = shapely.get_parts(geometry)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    dimensions = shapely.get_dimensions(parts) * ~shapely.is_empty(parts)
    areas = shapely.make_valid(parts[dimensions == 2], method="structure", keep_collapsed=False)
    lines = [Line(shapely.get_coordinates(line)) for line in parts[dimensions == 1]]
    return Drawing([Area(shapely.union_all(areas))], lines)
