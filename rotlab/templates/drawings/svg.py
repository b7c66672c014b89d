"""The shapes of an SVG file."""

import math
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
import shapely
lazy import svgelements

from .drawing import FLATNESS, Area, Drawing, Line, check_length

# CSS pixels in each unit of length.
_UNITS = {"mm": 96 / 25.4, "cm": 96 / 2.54, "in": 96.0, "pt": 96 / 72, "pc": 16.0}


def read_svg(path: Path, pixel_size: float) -> Drawing:
    """Lengths are in the unit of the file's `width`. Text and embedded pictures are left out."""
    try:
        document = svgelements.SVG.parse(str(path), reify=False, on_error="raise")
    except (ParseError, ValueError, LookupError, TypeError) as error:
        raise ValueError(f"it is not a readable SVG file ({error or 'a shape is malformed'})") from error
    if not isinstance(document, svgelements.SVG):
        raise ValueError("it is not an SVG file")
    unit = _UNITS.get(svgelements.Length(document.values.get("width", 0)).units, 1.0)
    zoom, drawing = 1 / (unit * pixel_size), Drawing([], [])
    for element in document.elements():
        if isinstance(element, svgelements.Shape) and element.values.get("visibility") != "hidden":
            _add_shape(drawing, element, zoom)
    return drawing


def _add_shape(drawing: Drawing, element: svgelements.Shape, zoom: float) -> None:
    path = abs(svgelements.Path(element) * svgelements.Matrix.scale(zoom, -zoom))
    runs = [points for subpath in path.as_subpaths() if len(points := _flattened(subpath)) > 1]
    fill, stroke = _tone(element.fill), _tone(element.stroke)
    # White within a stroke is how many programs save a bare contour.
    is_contour = stroke is not None and fill in (None, 1)
    area = _filled(runs, element.values.get("fill-rule") == "evenodd")
    if fill is not None and not is_contour and area.area > 0:
        drawing.areas.append(Area(area, fill))
    elif stroke is not None:
        drawing.lines.extend(Line(points, path.stroke_width) for points in runs)


def _tone(colour: svgelements.Color | None) -> float | None:
    return None if colour is None or colour.value is None or not colour.alpha else round(colour.luma, 3)


def _flattened(subpath: svgelements.Subpath) -> np.ndarray:
    points: list[tuple[float, float]] = []
    for segment in subpath:
        if isinstance(segment, svgelements.Move | svgelements.Linear):
            ends = (
                [segment.end]
                if points or isinstance(segment, svgelements.Move)
                else [segment.start, segment.end]
            )
            points += [(end.x, end.y) for end in ends]
        else:
            left, top, right, bottom = segment.bbox()
            check_length(size := max(right - left, bottom - top))
            # Enough for a whole circle of this size.
            count = math.ceil(1.6 * math.sqrt(size / FLATNESS)) + 2
            points += np.asarray(segment.npoint(np.linspace(0, 1, count))).tolist()
    return np.array(points)


def _filled(runs: list[np.ndarray], is_even_odd: bool) -> shapely.Geometry:
    """The faces between closed runs that the fill rule paints, by how often the runs wind round each."""
    rings = [np.concatenate([points, points[:1]]) for points in runs if len(points) > 2]
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all([*map(shapely.LineString, rings)])]))
    inner = shapely.get_coordinates(shapely.point_on_surface(faces)) @ [1, 1j]
    windings = np.zeros(len(faces))
    for ring in rings:
        rays = (ring @ [1, 1j])[:, None] - inner
        windings += np.angle(rays[1:] / rays[:-1]).sum(axis=0) / (2 * np.pi)
    return shapely.union_all(faces[(windings.round() % 2 if is_even_odd else windings.round()) != 0])
