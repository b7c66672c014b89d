"""Searching a map that distorts the ground differently from place to place.

Web Mercator draws it larger towards the poles, so templates are resized for each zone of one scale. A grid of
degrees draws it wider, so each tile is read in a view of its own.
"""

import math

import numpy as np

from ..geometry.square_view import SquareView
from ..tiling.window import Window

# Zone n draws the ground this to the nth times as high as the image's centre does.
ZONE_STEP = 1.01
_LEAST_SIDE = 32


def _distortion(view: SquareView, window: Window, count: int) -> np.ndarray:
    """The scale and the shape of pixels, in steps, at `count` x `count` places from corner to corner."""
    rows, cols = (
        np.linspace(start, end - 1, count) for start, end in zip(window[:2], window[2:], strict=True)
    )
    return -np.log(view.pixels_at(*np.meshgrid(rows, cols, indexing="ij"))) / math.log(ZONE_STEP)


def zones_in(view: SquareView, window: Window) -> range:
    met = _distortion(view, window, 9)[0].round().astype(int)
    return range(met.min(), met.max() + 1)


def zone_of(view: SquareView, core: Window) -> int:
    return round(-math.log(view.pixels_at(*core.middle)[0]) / math.log(ZONE_STEP))


def evenly_distorted(view: SquareView, core: Window) -> list[Window]:
    """A core in pieces, across each of which the scale and the shape of pixels change by about one step."""
    steps = _distortion(view, core, 3)
    counts = [max(math.ceil(np.ptp(steps, axis=axis).max()), 1) for axis in (1, 2)]
    if counts == [1, 1]:
        return [core]
    # A side as long as the core's far edge leaves that axis uncut.
    sides = [
        max(side // count, _LEAST_SIDE) if count > 1 else end
        for side, count, end in zip(core.shape, counts, core[2:], strict=True)
    ]
    return core.split(*sides)


def squared(view: SquareView, core: Window) -> tuple[SquareView, Window]:
    """The view whose pixels are square in a core, and the core's window in that view."""
    widening = float(view.pixels_at(*core.middle)[1])
    own = view.widened(widening)
    left, right = ((edge - 0.5) * widening + 0.5 for edge in (core.left, core.right))
    return own, core._replace(left=math.floor(left), right=math.ceil(right)).clipped(Window.whole(own.shape))
