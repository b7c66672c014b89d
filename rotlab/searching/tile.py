"""The work on one tile: every template's matcher, and the rules that hold for all of their poses."""

from functools import partial

import numpy as np

from ..geometry.poses import Poses
from ..imaging.pyramid import Pyramid
from ..imaging.scene import to_view
from ..tiling.window import Window
from .ledger import NO_DETECTIONS, NO_FLOOR, Detections, Entry
from .plan import Plan
from .targets import Target
from .top import Demand, RisingFloor
from .zones import squared


def search_tile(plan: Plan, pixels: np.ndarray, window: Window, core: Window, demand: Demand) -> Entry:
    """From the image's own pixels for `window`: the core and its halo, in the core's `squared` view."""
    if pixels.dtype.kind == "f" and not np.isfinite(pixels[0, 0, 0]) and not np.isfinite(pixels[0]).any():
        return Entry(core, NO_DETECTIONS, NO_FLOOR)
    view = squared(plan.view, core)[0]
    return search_pyramid(plan, Pyramid(to_view(view, pixels, window), window[:2]), core, demand)


def search_pyramid(plan: Plan, pyramid: Pyramid, core: Window, demand: Demand) -> Entry:
    floor = RisingFloor(demand, plan.rivalry)
    view, own_core = squared(plan.view, core)

    def least_score(target: Target) -> float:
        return target.least_score(floor.merit)

    for number, target in enumerate(plan.targets_in(core)):
        source = pyramid.of_bands(target.band_order)
        source = source.grey if target.bands < len(source.pixels) else source
        for poses in target.matcher.match(source, own_core, partial(least_score, target), floor.batch):
            if view is not plan.view:
                poses = poses.replace(col=plan.view.to_view(*view.to_file(poses.row, poses.col))[1])
            if plan.area is not None:
                poses = poses[plan.area.holds(poses.row, poses.col)]
            poses = _rounded(poses)
            merit, is_solid = target.model.merit(poses.score), target.model.is_solid
            floor.add(Detections.of(poses, merit, target.footprints, template=number, is_solid=is_solid))
    return floor.entry(core)


def _rounded(poses: Poses) -> Poses:
    """Without float32's noise, so that equal copies tie, and an upright one is at 0 degrees and not 360."""
    return poses.replace(
        angle=np.where(poses.angle % 360 > 359.98, 0, poses.angle),
        score=np.clip(poses.score, -1, 1).round(6),
        visible=np.minimum(poses.visible, 1).round(6),
    )
