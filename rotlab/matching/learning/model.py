"""What a learned template knows, and the search of a tile with it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import expit, logit

from ...kernels.poses import ANGLE, COL, ROW, SCALE, SCORE, VISIBLE
from ...kernels.suppression import distinct
from ...tiling.window import Window
from ..pyramid import Pyramid
from ..query import Query
from .field import Field, Filter, Optics
from .screening import SCALE_STEP, FeatureScreen

if TYPE_CHECKING:
    from ..template import Template

# Evidence is 0 for ordinary ground and 1 for the average object. This much of it multiplies the odds by e.
_SOFTNESS = 0.12
# The most evidence that the first round of climbing, and then the remaining rounds, are expected to add.
_GAINS = ((range(0, 1), 0.3), (range(1, 3), 0.15))
# Poses this far under the threshold are ranked, but their place is not worth polishing.
_HOPELESS = 0.1
# For each hit that `top` wants whatever its score, this many peaks are judged even if the screen doubts them.
_SPARE = 4
_FOOTPRINT_POINTS = 256
_TILE_CELLS = 600


class LearnedModel(NamedTuple):
    """A screen that proposes poses and a filter that judges them, in the frame of the marked example."""

    optics: Optics
    screen: Filter  # its zero is the least response that is judged
    judge: Filter  # its zero is the threshold
    sizes: tuple[float, float]  # the size ratios that the examples span

    def matcher(self, template: Template, query: Query) -> LearnedMatcher:
        return LearnedMatcher(self, template, query)


def size_penalty(scales: np.ndarray, sizes: tuple[float, float]) -> np.ndarray:
    """The extra evidence asked of an object for being smaller or larger than any example."""
    return np.log(scales / np.clip(scales, *sizes)) ** 2


def with_half_turns(poses: np.ndarray) -> np.ndarray:
    """Each pose and its reverse, since edges alone seldom tell front from back."""
    both = np.concatenate([poses, poses])
    both[len(poses) :, ANGLE] = (poses[:, ANGLE] + 180) % 360
    return both


def best_of_rivals(poses: np.ndarray, cell: float) -> np.ndarray:
    """The poses that are worth a climb: the best at each place, and other angles that come close to it."""
    return distinct(poses, 1.2 * cell, 30, 0.15, slope=0)


def held(poses: np.ndarray, query: Query) -> np.ndarray:
    """Move poses to the nearest allowed angle and size, and return the (pose, 4, 2) limits of their climb."""
    limits = np.tile([-np.inf, np.inf], (len(poses), 4, 1))
    poses[:, ANGLE], limits[:, ANGLE, 0], limits[:, ANGLE, 1] = query.angles.nearest(poses[:, ANGLE])
    intervals = np.array(query.scales)
    distances = abs(np.clip(poses[:, SCALE, None], *intervals.T) - poses[:, SCALE, None])
    limits[:, SCALE] = intervals[distances.argmin(axis=1)]
    poses[:, SCALE] = np.clip(poses[:, SCALE], *limits[:, SCALE].T)
    return limits


class LearnedMatcher:
    """A learned template prepared for one query."""

    def __init__(self, model: LearnedModel, template: Template, query: Query) -> None:
        self.model, self.query = model, query
        self.optics = model.optics._replace(cell=model.optics.cell * query.zoom)
        self.longest_tile = round(_TILE_CELLS * 2 * self.optics.factor(query.scales[0][0]))
        scales = [middle for _, middle, _ in query.scale_steps(SCALE_STEP)]
        self.screens = [FeatureScreen(model.screen, self.optics, scale, query.angles) for scale in scales]
        # Whoever asks for sizes beyond the template's own expects them.
        self.prefers_own_size = (
            template.scales[0] <= query.scales[0][0] and query.scales[-1][1] <= template.scales[1]
        )
        inside = np.argwhere(template.mask)
        sample = inside[np.random.default_rng(0).permutation(len(inside))[:_FOOTPRINT_POINTS]]
        self.footprint = (sample - (np.array(template.shape) - 1) / 2) * query.zoom

    def reach(self, floor: float) -> int:
        return self.optics.reach(self.model.judge.points, self.query.scales[-1][1])

    def match(self, pyramid: Pyramid, core: Window, floor: float, top: int | None) -> np.ndarray:
        model, cell = self.model, self.optics.cell
        field = Field(pyramid, core, self.reach(floor), self.optics)
        # Rivals just outside the core count too, so that tiles agree on which of them is best.
        around = core.grown(math.ceil(1.2 * cell) + 1)
        spare = _SPARE * top if top and floor <= 0 else 0
        least = 0.0 if spare else model.screen.zero
        poses = np.concatenate([screen.candidates(field, around, least) for screen in self.screens])
        if spare < len(poses):
            poses = poses[
                poses[:, SCORE] >= min(model.screen.zero, -np.partition(-poses[:, SCORE], spare)[spare])
            ]
        poses = best_of_rivals(self._climbed(field, with_half_turns(poses), range(0)), cell)
        poses = poses[core.holds(poses[:, ROW], poses[:, COL])]
        needed = max(_SOFTNESS * logit(np.clip(floor, 0, 1)), -_HOPELESS)
        for rounds, gain in _GAINS:
            hopeful = poses[:, SCORE] >= needed - gain
            poses[hopeful] = self._climbed(field, poses[hopeful], rounds)
        poses[:, SCORE] = expit(poses[:, SCORE] / _SOFTNESS)
        poses = poses[poses[:, SCORE] >= floor]
        poses[:, ANGLE] %= 360
        poses[:, VISIBLE] = field.visible(poses, self.footprint)
        return poses[poses[:, VISIBLE] >= self.query.min_visible]

    def _climbed(self, field: Field, poses: np.ndarray, rounds: range) -> np.ndarray:
        """The poses after climbing, scored by their evidence above the threshold."""
        poses = field.climb(poses, self.model.judge, rounds, held(poses, self.query))
        poses[:, SCORE] -= self.prefers_own_size * size_penalty(poses[:, SCALE], self.model.sizes)
        return poses
