"""Climbing the screen's candidates up the pyramid, level by level, to the peaks of the exact score."""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...geometry.poses import Poses
from ...geometry.suppression import distinct
from ...imaging.pyramid import Pyramid, parent_factor
from ...tiling.window import Window
from ..query import Angles, Query
from .climbing import climb, exact_scores
from .reduction import Reduced, Reductions
from .rehearsal import Fidelity, Rehearsal
from .restarts import Restarts
from .screen import Screen

# A finer level of more pixels than this loses no more than the one before, and is not rehearsed.
_LARGEST_REHEARSED = 1000
# A rough climb stops up to this far under its peak.
_SHORTFALL = 0.02
# A climb gives up when its next step promises too little, which misjudges the foot of a broad summit. So the
# last climb on such a summit goes on while it is within this of its floor.
_BROAD_PATIENCE = 0.15
_RESTART_ROUNDS = 3


class Stage(NamedTuple):
    """A level or a part of it, and how the rehearsed copies fared there."""

    reduced: Reduced
    fidelity: Fidelity

    def floor(self, threshold: float) -> float:
        return self.fidelity.floor(threshold, self.reduced.kept) - _SHORTFALL


class Cascade:
    """The stages that follow a screen. All but the last leave out `inset` pixels along the mask's edge."""

    def __init__(
        self,
        levels: Reductions,
        screen: Screen,
        inset: int,
        harshness: float,
        query: Query,
        scales: tuple[float, float] | None,
    ) -> None:
        self.screen, self.query, self.scales = screen, query, scales
        factors = [screen.reduced.factor]
        while factors[-1] > 1:
            factors.append(parent_factor(factors[-1]))
        if factors[0] in (3, 6) and len(factors) > 2:
            # A level so close to the screen's rejects too little to pay for itself.
            del factors[1]
        self.stages: list[Stage] = []
        for factor in factors if inset else factors[:-1]:
            reduced = levels.level(factor).inset(inset)
            if not self.stages:
                fidelity = screen.rehearsal.fidelity(reduced)
            elif reduced.area < _LARGEST_REHEARSED:
                fidelity = Rehearsal(levels, factor, harshness, query.angles).fidelity(reduced)
            self.stages.append(Stage(reduced, fidelity))
        self.stages.append(Stage(levels.level(1), Fidelity(1, 1)))
        rough = next((stage for stage in self.stages[::-1] if stage.reduced.factor > 1), self.stages[0])
        self._restarts = Restarts(rough.reduced, levels.level(1), harshness)

    @cached_property
    def _lookalike_turns(self) -> np.ndarray:
        """Turns that the screen cannot tell from none, if there is more than one."""
        stencil = self.stages[0].reduced.stencil
        count = 4 * math.ceil(1.6 * stencil.radius)
        turns = np.arange(count) * (360 / count)
        padded = np.pad(stencil.planes, ((0, 0), (2, 2), (2, 2)), "edge")
        scores = exact_scores(padded, stencil.pattern, Poses.at(*Window.whole(padded.shape).middle, turns))
        is_peak = (scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1))
        alike = (is_peak & (scores > 0.85)) | ((scores > 0.98) & (np.arange(count) % 2 == 0))
        return turns[alike] if alike.sum() > 2 else turns[:1]

    def refine(self, pyramid: Pyramid, poses: Poses, threshold: float) -> Poses:
        """The peaks of the exact score that these rough poses in the image lead to."""
        allowed, last = self.screen.steering.allowed, self.stages[-1]
        doubt = self._restarts.doubt(threshold)
        for number, stage in enumerate(self.stages):
            floor = threshold - doubt if stage is last else stage.floor(threshold)
            poses = self._climb(pyramid, stage.reduced, poses, floor, allowed)
            if number == 0 and len(poses) and len(turns := self._lookalike_turns) > 1:
                poses = poses[distinct(poses, distance=stage.reduced.factor).repeat(len(turns))]
                poses = poses.replace(angle=poses.angle + np.resize(turns, len(poses)))
                poses = self._climb(pyramid, stage.reduced, poses, floor, allowed)
        unsettled = poses
        for _ in range(_RESTART_ROUNDS):
            starts = self._restarts.starts(pyramid.level(1), unsettled, allowed)
            if not len(starts):
                break
            tops = self._climb(pyramid, last.reduced, starts, threshold - doubt, allowed)
            unsettled, poses = self._restarts.risen(poses, tops), Poses.joined([poses, tops])
        if allowed != self.query.angles:
            poses = self._climb(pyramid, last.reduced, poses, threshold, self.query.angles)
        return poses

    def _climb(self, pyramid: Pyramid, reduced: Reduced, poses: Poses, floor: float, angles: Angles) -> Poses:
        if not len(poses):
            return poses
        level, is_exact = pyramid.level(reduced.factor), reduced is self.stages[-1].reduced
        nearest, low, high = angles.nearest(poses.angle)
        poses = level.from_image(poses).replace(angle=nearest)
        pattern = reduced.stencil.pattern
        tolerance, least_rise = (0.003, 1e-5) if is_exact else (0.05, 0.003)
        limits: dict[str, Any] = {
            "angles": (low, high),
            "scales": self.scales,
            "tolerance": tolerance,
            "least_rise": least_rise,
        }
        hopeless = floor - _BROAD_PATIENCE * (is_exact and self._restarts.doubt(floor) > 0)
        if reduced.sample is not None:
            poses = climb(level.planes, reduced.sample, poses, floor=hopeless - 0.03, **limits)
        poses = climb(level.planes, pattern, poses, floor=hopeless, **limits)
        # A finer level may still move a pose, and so uncover a pixel or two of its width.
        least_visible = self.query.min_visible - min(0.02 + 2 / reduced.thickness, 0.2)
        poses = poses[(poses.score >= floor) & (poses.visible >= least_visible)]
        # Detail that this level lacks can change the order of rivals at one place by no more than it holds.
        lead = np.inf if is_exact else 0.04 + (1 - reduced.kept) / 2
        # Poses are one peak if none of the template's points is much over half a pixel from its twin.
        same_turn = math.degrees(0.5 / pattern.lever)
        return level.to_image(poses[distinct(poses, distance=0.5, turn=same_turn, lead=lead)])
