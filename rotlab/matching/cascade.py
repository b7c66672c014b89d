"""Finding a plain template: screen a reduced image, then climb each candidate up the pyramid."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..kernels.poses import ANGLE, SCALE, SCORE, VISIBLE, no_poses
from ..kernels.refinement import TRAVEL, climb
from ..kernels.suppression import distinct, survivors
from ..tiling.window import Window
from .pyramid import Pyramid, parent_factor
from .query import Angles, Query
from .reduction import Reduced, Reductions
from .screen import Screen
from .stencil import Stencil

_SCALE_STEP = 1.12
# Searches for weaker peaks than this use its level: those are the best of much clutter, not objects.
_WEAKEST_PLAN = 0.5


class Cascade:
    """The stages for one size of a template and one level of screening."""

    def __init__(
        self, levels: Reductions, coarsest: Reduced, query: Query, scales: tuple[float, float] | None
    ) -> None:
        self.query, self.scales = query, scales
        self.screen = Screen(coarsest, query.angles)
        self.stages = [coarsest]
        while (factor := self.stages[-1].factor) > 1:
            self.stages.append(levels.level(parent_factor(factor)))
        if coarsest.factor in (3, 6) and len(self.stages) > 2:
            # A level so close to the screen's rejects too little to pay for itself.
            del self.stages[1]

    @cached_property
    def _lookalike_turns(self) -> np.ndarray:
        """Turns that the screen cannot tell from none, if there are more than its one rival angle."""
        coarsest = self.stages[0]
        count = 4 * math.ceil(1.6 * coarsest.stencil.radius)
        turns = np.arange(count) * (360 / count)
        scores = coarsest.self_scores(0, turns)
        is_peak = (scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1))
        alike = (is_peak & (scores > 0.85)) | ((scores > 0.98) & (np.arange(count) % 2 == 0))
        return turns[alike] if alike.sum() > 2 else turns[:1]

    def refine(self, pyramid: Pyramid, poses: np.ndarray, threshold: float) -> np.ndarray:
        """The peaks of the exact score that these rough poses in the image lead to."""
        for number, stage in enumerate(self.stages):
            poses = self._climb(pyramid, stage, poses, threshold, self.screen.allowed)
            if number == 0 and len(poses) and len(turns := self._lookalike_turns) > 1:
                poses = np.repeat(distinct(poses, stage.factor), len(turns), axis=0)
                poses[:, ANGLE] += np.resize(turns, len(poses))
                poses = self._climb(pyramid, stage, poses, threshold, self.screen.allowed)
        if self.screen.allowed != self.query.angles:
            poses = self._climb(pyramid, self.stages[-1], poses, threshold, self.query.angles)
        return poses[poses[:, VISIBLE] >= self.query.min_visible - 1e-6]

    def _climb(
        self, pyramid: Pyramid, stage: Reduced, poses: np.ndarray, threshold: float, angles: Angles
    ) -> np.ndarray:
        if not len(poses):
            return poses
        level, floor, is_exact = pyramid.level(stage.factor), stage.floor(threshold), stage.factor == 1
        poses = level.from_image(poses)
        poses[:, ANGLE], low, high = angles.nearest(poses[:, ANGLE])
        pattern = stage.stencil.pattern
        tolerance, least_rise = (0.003, 1e-5) if is_exact else (0.05, 0.003)
        limits: dict[str, Any] = {
            "angles": (low, high),
            "scales": self.scales,
            "tolerance": tolerance,
            "least_rise": least_rise,
        }
        if stage.sample is not None:
            poses = climb(level.planes, stage.sample, poses, floor=floor - 0.03, **limits)
        poses = climb(level.planes, pattern, poses, floor=floor, **limits)
        # A finer level may still move a pose, and so uncover a pixel or two of its width.
        least_visible = self.query.min_visible - min(0.02 + 2 / stage.thickness, 0.2)
        poses = poses[(poses[:, SCORE] >= floor) & (poses[:, VISIBLE] >= least_visible)]
        # Detail that this level lacks can change the order of rivals at one place by no more than it holds.
        lead = 0.04 + (1 - stage.kept) / 2
        return level.to_image(
            distinct(poses, 0.5, math.degrees(0.5 / pattern.lever), np.inf if is_exact else lead)
        )


class _Size:
    """A template at one step of the allowed scales."""

    def __init__(self, stencil: Stencil, query: Query, low: float, middle: float, high: float) -> None:
        self.levels, self.query, self.scale = Reductions(stencil.resized(query.zoom * middle)), query, middle
        # A climb may run on into the neighbouring steps, so that their seam is no peak.
        start, stop = next(interval for interval in query.scales if interval[0] <= middle <= interval[1])
        self.scales = (
            (max(start, low / _SCALE_STEP) / middle, min(stop, high * _SCALE_STEP) / middle)
            if low < high
            else None
        )
        self._cascades: dict[float, Cascade] = {}

    def cascade(self, threshold: float) -> Cascade:
        coarsest = self.levels.coarsest(max(threshold, _WEAKEST_PLAN))
        if coarsest.factor not in self._cascades:
            self._cascades[coarsest.factor] = Cascade(self.levels, coarsest, self.query, self.scales)
        return self._cascades[coarsest.factor]


class PlainMatcher:
    """A plain template prepared for one query."""

    def __init__(self, stencil: Stencil, query: Query) -> None:
        self.query = query
        self.longest_tile = round(4096 / math.sqrt(len(stencil.planes)))
        self.sizes = [_Size(stencil, query, *step) for step in query.scale_steps(_SCALE_STEP)]
        height, width, is_round = stencil.footprint
        self.footprint = height * query.zoom, width * query.zoom, is_round

    def reach(self, floor: float) -> int:
        def reach(size: _Size) -> float:
            radius = size.levels.stencil.radius * (size.scales[1] if size.scales else 1)
            return radius + (TRAVEL + 4) * size.cascade(floor).stages[0].factor + 4 * TRAVEL

        return math.ceil(max(map(reach, self.sizes)))

    def match(self, pyramid: Pyramid, core: Window, floor: float, top: int | None) -> np.ndarray:
        found = no_poses()
        for size in self.sizes:
            cascade = size.cascade(floor)
            level = pyramid.level(cascade.stages[0].factor)
            waiting = level.to_image(cascade.screen.candidates(level, core, floor, pyramid.pixels.dtype))
            batch = len(waiting) if top is None else 2 * top + 8
            while len(waiting):
                poses = cascade.refine(pyramid, waiting[:batch], floor)
                poses[:, SCALE] *= size.scale
                found, waiting, batch = np.concatenate([found, poses]), waiting[batch:], 2 * batch
                if top is not None:
                    floor = max(
                        floor,
                        floor_for_top(found[survivors(found, self.footprint, self.query.max_overlap)], top),
                    )
                    waiting = waiting[waiting[:, SCORE] >= cascade.screen.floor(floor)]
        return found


def floor_for_top(kept: np.ndarray, top: int) -> float:
    """A score that the best `top` objects will reach, given the survivors so far, best first."""
    # A better hit yet to come can suppress two of these at once, so a few more are counted.
    rank = top if top == 1 else top + 2 + top // 16
    return float(kept[rank - 1, SCORE]) - 1e-4 if len(kept) >= rank else -1.0
