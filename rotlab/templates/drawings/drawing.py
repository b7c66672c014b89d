"""What every kind of drawing is read into."""

from typing import NamedTuple

import numpy as np
import shapely

from ... import limits

# Curves become straight pieces that stray by no more than so many pixels.
FLATNESS = 0.01


class Area(NamedTuple):
    """A shape of one `tone`, from 0 for black to 1 for white."""

    shape: shapely.Geometry
    tone: float = 0.0


class Line(NamedTuple):
    """A line through (point, 2) places. It is painted at least one pixel wide."""

    points: np.ndarray
    width: float = 0.0


class Drawing(NamedTuple):
    """Areas, of which later ones cover earlier ones, and lines. Places are (x, y) in pixels, with y up."""

    areas: list[Area]
    lines: list[Line]


def check_length(pixels: float) -> None:
    if not pixels <= limits.TEMPLATE_SIDE:
        raise ValueError(
            f"The outline would be {pixels:.0f} pixels long, past the limit of {limits.TEMPLATE_SIDE}. "
            "Give pixel_size, the length of a pixel in the drawing's units."
        )
