"""Cutting an image into cores. A tile is a core and its halo, and yields the poses centred in its core."""

import math

import numpy as np
import shapely

from ..tiling.window import Window
from .plan import Plan, bounds_of
from .zones import evenly_distorted


def cut_into_cores(plan: Plan, halo: int, first: Window | None = None) -> list[Window]:
    """Cores that cover the area, those nearest `first` leading. They never follow the image's chunks."""
    shape = plan.view.shape
    side = max(1024 if math.prod(shape) <= 4096**2 else 2048, min(4 * halo, 2048))
    side = min(side, *(target.matcher.longest_tile for target in plan.targets))
    # Small images are cut evenly, so that no thread is left with a sliver.
    steps = [
        math.ceil(length / max(round(length / side), 1)) if length < 4 * side else side for length in shape
    ]
    cores = _near_area(plan, bounds_of(plan.area, plan.view, halo).split(*steps), halo)
    if not plan.view.is_uniform:
        cores = _near_area(plan, [part for core in cores for part in evenly_distorted(plan.view, core)], halo)
    if first is not None:
        cores.sort(key=lambda core: math.dist(core.middle, first.middle))
    return cores


def sample_cores(plan: Plan) -> list[Window]:
    """Up to four small cores in the area, far apart, which show what its background scores."""
    bounds = bounds_of(plan.area, plan.view)
    shape = np.array(bounds.shape)
    sides = np.clip(shape // 8, 1, 128)
    corners = (np.array([[1, 3], [3, 7], [5, 1], [7, 5]]) / 8 * shape - sides / 2).astype(int) + bounds[:2]
    return _near_area(plan, [Window(*corner.tolist(), *(corner + sides).tolist()) for corner in corners], 0)


def _near_area(plan: Plan, cores: list[Window], margin: int) -> list[Window]:
    if plan.area is None:
        return cores
    top, left, bottom, right = np.array([core.grown(margin) for core in cores]).T
    meets = plan.area.meets(shapely.box(left, top, right, bottom))
    return [cores[index] for index in np.flatnonzero(meets)]
