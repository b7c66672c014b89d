"""A drawing as a camera would show it: dark on light, and true to a fraction of a pixel."""

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import ndtr

from .drawing import Area, Drawing, Line, check_length

# The blur of a sharp lens, in pixels, and the distance past which an edge then leaves no trace.
_BLUR, _REACH = 0.5, 2
# Ends of lines that lie within so many pixels of each other are meant to meet.
_GAP = 0.25
# The background round the drawing is so many pixels wide, and this share of its length more.
_MARGIN, _MARGIN_SHARE = 4, 0.015
_SHORTEST = 6


def painted(drawing: Drawing, filled: bool) -> np.ndarray:
    """(y, x) pixels from 0 to 255, whose middle is that of the box round the drawing.

    If `filled`, closed lines are the contours of a solid part and its holes. If not, areas are lines too.
    """
    areas = [area for area in drawing.areas if area.shape.area > 0]
    if not drawing.lines and all(area.tone == 1 for area in areas):
        areas = [Area(area.shape) for area in areas]
    ink = [area.shape for area in areas if area.tone < 1]
    ink += [shapely.multipoints(line.points) for line in drawing.lines]
    if not ink:
        raise ValueError(
            "The outline has no lines or areas. Text, points and embedded pictures do not count."
        )
    low, high = shapely.total_bounds(ink).reshape(2, 2)
    check_length(length := (high - low).max())
    if length < _SHORTEST:
        raise ValueError(
            f"The outline would be only {length:.3g} pixels long. "
            "Give pixel_size, the length of a pixel in the drawing's units."
        )
    if filled:
        areas, lines = _with_contours_filled(areas, drawing.lines)
    else:
        rings = [ring for area in areas for ring in shapely.get_rings(shapely.get_parts(area.shape))]
        areas, lines = [], [*drawing.lines, *(Line(shapely.get_coordinates(ring)) for ring in rings)]
    margin = _MARGIN + _MARGIN_SHARE * length + max((line.width for line in lines), default=0) / 2
    check_length(length + 2 * margin)
    canvas = _Canvas((low + high) / 2, np.ceil(high - low + 2 * margin).astype(int))
    for area in areas:
        canvas.paint(area)
    for width in {line.width for line in lines}:
        canvas.invert(shapely.MultiLineString([line.points for line in lines if line.width == width]), width)
    return (255 * canvas.tones).astype(np.float32)


def _with_contours_filled(areas: list[Area], lines: list[Line]) -> tuple[list[Area], list[Line]]:
    """The areas and the solid that the lines enclose, and the lines that do not bound that."""
    if not lines:
        return areas, lines
    ends = np.concatenate([line.points[[0, -1]] for line in lines])
    ends = ends[[min(near) for near in KDTree(ends).query_ball_point(ends, _GAP)]].reshape(-1, 2, 2)
    joined = [
        shapely.LineString([first, *line.points[1:-1], last])
        for line, (first, last) in zip(lines, ends, strict=True)
    ]
    solid = shapely.build_area(shapely.union_all(joined))
    if solid.is_empty:
        return areas, lines
    rest, owners = shapely.get_parts(
        shapely.difference(joined, solid.boundary.buffer(_GAP)), return_index=True
    )
    left = [
        Line(shapely.get_coordinates(part), lines[owner].width)
        for part, owner in zip(rest, owners, strict=True)
        if part.length > 0
    ]
    # Painted areas are details on the solid, so they must not be as dark as it.
    return [
        *(area for area in areas if area.tone == 1),
        Area(solid, 0.5 if areas else 0),
        *(area for area in areas if area.tone < 1),
    ], left


class _Canvas:
    """White pixels round a `middle`. That and the `size` are (x, y)."""

    def __init__(self, middle: np.ndarray, size: np.ndarray) -> None:
        self.tones = np.ones(size[::-1])
        self._x = middle[0] + np.arange(size[0]) - (size[0] - 1) / 2
        self._y = middle[1] - np.arange(size[1]) + (size[1] - 1) / 2
        self._is_dark = np.zeros(self.tones.shape, bool)

    def paint(self, area: Area) -> None:
        is_inside = shapely.contains_xy(area.shape, self._x, self._y[:, None])
        cover = ndtr(np.where(is_inside, 1, -1) * self._distances(area.shape.boundary, 0) / _BLUR)
        self.tones += cover * (area.tone - self.tones)
        self._is_dark[is_inside] = area.tone < 0.5

    def invert(self, lines: shapely.Geometry, width: float) -> None:
        """Draw lines in black, or in white where they cross a dark area."""
        half = max(width, 1) / 2
        distances = self._distances(lines, half)
        cover = ndtr((half - distances) / _BLUR) - ndtr((-half - distances) / _BLUR)
        self.tones += cover * (self._is_dark - self.tones)

    def _distances(self, lines: shapely.Geometry, reach: float) -> np.ndarray:
        """From each pixel to the lines, or infinity if it is clearly further than `reach`."""
        points, owner = shapely.get_coordinates(shapely.get_parts(lines.segmentize(1)), return_index=True)
        cols, rows = np.rint([points[:, 0] - self._x[0], self._y[0] - points[:, 1]]).astype(int)
        is_near = np.zeros(self.tones.shape, bool)
        is_near[rows.clip(0, len(self._y) - 1), cols.clip(0, len(self._x) - 1)] = True
        rows, cols = np.nonzero(ndimage.maximum_filter(is_near, 2 * int(reach + _REACH + 1) + 1))
        pieces = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1)[owner[:-1] == owner[1:]])
        pixels, distances = shapely.points(self._x[cols], self._y[rows]), np.full(self.tones.shape, np.inf)
        distances[rows, cols] = shapely.STRtree(pieces).query_nearest(
            pixels, return_distance=True, all_matches=False
        )[1]
        return distances
