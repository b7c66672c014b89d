"""Finding a learned template in a tile: the screen proposes poses, and the discriminant scores them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ...geometry.poses import Poses
from ...geometry.suppression import distinct
from ...imaging.pyramid import Pyramid
from ...tiling.window import Window
from ..query import Query
from ..stencil import Stencil
from .field import STAY, Field, Filter, Optics
from .screen import SCALE_STEP, FeatureScreen

# Evidence is 0 for ordinary background and 1 for the average object. This much multiplies the odds by e.
SOFTNESS = 0.12
# The most evidence that the first round of climbing, and then the remaining rounds, are expected to add.
_GAINS = ((range(0, 1), 0.3), (range(1, 3), 0.15))
# Poses this far under the threshold are ranked, but their place is not worth polishing.
_HOPELESS = 0.1
# With no floor, weaker peaks of the screen are scored too: this many for each object that would fit.
_WEAK_PEAKS = 4
_FOOTPRINT_POINTS = 256
# The features of a tile of this many cells a side take 12 MB at the finest size, and less at the others.
_TILE_CELLS = 600


class Detector(NamedTuple):
    """A screen that proposes poses and a discriminant that scores them, in the marked example's frame."""

    optics: Optics
    screen: Filter  # its zero is the least response that is scored
    discriminant: Filter  # its zero is the threshold
    sizes: tuple[float, float]  # the size ratios that the examples span


def size_penalty(scales: np.ndarray, sizes: tuple[float, float]) -> np.ndarray:
    """The extra evidence asked of an object for being smaller or larger than any example."""
    return np.log(scales / np.clip(scales, *sizes)) ** 2


def with_half_turns(poses: Poses) -> Poses:
    """Each pose and its reverse, since edges alone seldom tell front from back."""
    return Poses.joined([poses, poses.replace(angle=(poses.angle + 180) % 360)])


def best_of_rivals(poses: Poses, cell: float) -> Poses:
    """The poses that are worth a climb: the best at each place, and other angles that come close to it."""
    return poses[distinct(poses, distance=1.2 * cell, turn=30, lead=0.15, slope=0)]


class LearnedMatcher:
    """A learned template prepared for one query."""

    is_quick_at_high_floors = False

    def __init__(self, detector: Detector, stencil: Stencil, query: Query) -> None:
        self.detector, self.query = detector, query
        self.optics = detector.optics._replace(cell=detector.optics.cell * query.zoom)
        self.longest_tile = round(_TILE_CELLS * 2 * self.optics.factor(query.scales[0][0]))
        scales = [middle for _, middle, _ in query.scale_steps(SCALE_STEP)]
        self.screens = [FeatureScreen(detector.screen, self.optics, scale, query.angles) for scale in scales]
        inside = np.argwhere(stencil.weights)
        self.area = len(inside) * query.zoom**2
        sample = inside[np.random.default_rng(0).permutation(len(inside))[:_FOOTPRINT_POINTS]]
        self.footprint = (sample - (np.array(stencil.weights.shape) - 1) / 2) * query.zoom

    def reach(self, floor: float) -> int:
        return self.optics.reach(self.detector.discriminant.points, self.query.scales[-1][1])

    def match(
        self, pyramid: Pyramid, core: Window, floor: Callable[[], float], batch: int | None = None
    ) -> Iterator[Poses]:
        field, least = Field(pyramid, core, self.reach(floor()), self.optics), self.detector.screen.zero
        # Rivals just outside the core count too, so that tiles agree on which of them is best.
        around = core.grown(math.ceil(1.2 * self.optics.cell) + 1)
        peaks = Poses.joined(
            screen.candidates(field, around, least * (floor() > 0)) for screen in self.screens
        )
        yield self._refined(field, peaks[peaks.score > least], floor())
        if floor() <= 0:
            count = math.ceil(_WEAK_PEAKS * math.prod(core.shape) / self.area)
            weak = self._refined(field, peaks[peaks.score <= least].best_first()[:count], floor())
            # A search at the threshold never sees these, so they must stay under it.
            yield weak.replace(score=weak.score / 2)

    def _refined(self, field: Field, poses: Poses, floor: float) -> Poses:
        poses = best_of_rivals(self._climbed(field, with_half_turns(poses), STAY), self.optics.cell)
        poses = poses[field.core.holds(poses.row, poses.col)]
        needed = max(SOFTNESS * logit(np.clip(floor, 0, 1)), -_HOPELESS)
        for rounds, gain in _GAINS:
            hopeful = poses.score >= needed - gain
            poses = poses.updated(hopeful, self._climbed(field, poses[hopeful], rounds))
        poses = poses.replace(score=expit(poses.score / SOFTNESS), angle=poses.angle % 360)
        poses = poses[poses.score >= floor]
        poses = poses.replace(visible=field.visible(poses, self.footprint))
        return poses[poses.visible >= self.query.min_visible]

    def _climbed(self, field: Field, poses: Poses, rounds: range) -> Poses:
        """The poses after climbing, scored by their evidence above the threshold."""
        poses = field.climb(poses, self.detector.discriminant, self.query, rounds)
        penalty = self.query.prefers_own_size * size_penalty(poses.scale, self.detector.sizes)
        return poses.replace(score=poses.score - penalty)
