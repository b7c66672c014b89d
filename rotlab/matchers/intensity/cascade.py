"""Climbing the screen's candidates up the pyramid, level by level, to the peaks of the exact score."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from ...geometry.poses import Poses
from ...geometry.suppression import distinct
from ...imaging.pyramid import Pyramid, parent_factor
from ..query import Angles, Query
from .climbing import climb
from .reduction import Reduced, Reductions
from .screen import Screen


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

    def refine(self, pyramid: Pyramid, poses: Poses, threshold: float) -> Poses:
        """The peaks of the exact score that these rough poses in the image lead to."""
        for number, stage in enumerate(self.stages):
            poses = self._climb(pyramid, stage, poses, threshold, self.screen.allowed)
            if number == 0 and len(poses) and len(turns := self._lookalike_turns) > 1:
                poses = poses[distinct(poses, distance=stage.factor).repeat(len(turns))]
                poses = poses.replace(angle=poses.angle + np.resize(turns, len(poses)))
                poses = self._climb(pyramid, stage, poses, threshold, self.screen.allowed)
        if self.screen.allowed != self.query.angles:
            poses = self._climb(pyramid, self.stages[-1], poses, threshold, self.query.angles)
        return poses[poses.visible >= self.query.min_visible - 1e-6]

    def _climb(
        self, pyramid: Pyramid, stage: Reduced, poses: Poses, threshold: float, angles: Angles
    ) -> Poses:
        if not len(poses):
            return poses
        level, floor, is_exact = pyramid.level(stage.factor), stage.floor(threshold), stage.factor == 1
        nearest, low, high = angles.nearest(poses.angle)
        poses = level.from_image(poses).replace(angle=nearest)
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
        poses = poses[(poses.score >= floor) & (poses.visible >= least_visible)]
        # Detail that this level lacks can change the order of rivals at one place by no more than it holds.
        lead = np.inf if is_exact else 0.04 + (1 - stage.kept) / 2
        # Poses are one peak if none of the template's points is much over half a pixel from its twin.
        same_turn = math.degrees(0.5 / pattern.lever)
        return level.to_image(poses[distinct(poses, distance=0.5, turn=same_turn, lead=lead)])
