"""Zones of one scale, on a map that draws the ground larger in some places, as Web Mercator does."""

from __future__ import annotations

import math

import numpy as np

from ..geometry.square_view import SquareView
from ..tiling.window import Window

# Zone n draws the ground this to the nth times as large as the image's centre does.
ZONE_STEP = 1.01
# Near a pole the scale knows no bounds. These zones are about eight times smaller and larger.
_FURTHEST_ZONE = 210
_LEAST_SIDE = 32


def zones_across(view: SquareView, window: Window, count: int) -> np.ndarray:
    """The fractional zones at `count` x `count` places from corner to corner, or at the middle for 1."""
    shares = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
    rows, cols = (start + shares * (side - 1) for start, side in zip(window[:2], window.shape, strict=True))
    with np.errstate(divide="ignore"):
        stretches = (view.resolution or np.nan) / view.resolution_at(*np.meshgrid(rows, cols, indexing="ij"))
        return np.clip(
            np.nan_to_num(np.log(stretches) / math.log(ZONE_STEP)), -_FURTHEST_ZONE, _FURTHEST_ZONE
        )


def within_one_zone(view: SquareView, core: Window) -> list[Window]:
    """A core in pieces, across each of which the scale changes by no more than one step."""
    zones = zones_across(view, core, 3)
    steps = [
        min(max(math.ceil(side / max(math.ceil(np.ptp(zones, axis=axis).max()), 1)), _LEAST_SIDE), side)
        for axis, side in enumerate(core.shape)
    ]
    return core.split(*steps)
