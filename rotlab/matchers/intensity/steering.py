"""A reduced template as kernels and weights that give its score at every pixel and sampled angle."""

import math

import numpy as np

from ...geometry.poses import Poses
from ...kernels.harmonics import harmonics
from ...kernels.normalised import Family, SteeredScore, cyclic_neighbours, mask_family
from ..query import Angles
from ..stencil import whole_turn
from .reduction import Reduced

# The share of the turning template's energy that the basis holds.
_ENERGY = 0.9
# The least variance that a window may claim, as a share of its surroundings'. A higher one would hide
# faint matches beside strong contrast, and a lower one admits more blank windows beside it.
_BASIS_LEAK, _EXACT_LEAK = 0.01, 1e-5


class Steering:
    """Scores at `angles`, which lie at most `step` degrees apart and cover the `allowed` ones.

    A basis spills a little outside a mask that turns. With `each_angle`, each has its own kernel instead.
    """

    def __init__(self, reduced: Reduced, allowed: Angles, each_angle: bool) -> None:
        self._stencil, self._shape = reduced.stencil, (2 * reduced.reach + 1,) * 2
        drawn = whole_turn(4 * math.ceil(1.2 * reduced.stencil.radius + 2))
        kernels, masks = reduced.stencil.turned(drawn, self._shape)
        found = harmonics(kernels, energy=_ENERGY)
        count = 8 * math.ceil(max(3 * found.frequencies.max(), 8) / 8)
        self.step, self.angles = 360 / count, whole_turn(count)
        self.allowed = allowed.joined(2 * self.step)
        runs = [
            np.linspace(low, high, 1 + math.ceil((high - low) / self.step))
            for low, high in self.allowed.intervals or ((0, 360),)
        ]
        if each_angle or sum(map(len, runs)) < len(found.kernels):
            self.score = SteeredScore(*self._each_angle(runs), _EXACT_LEAK)
            self.tables = self.score.tables()
        else:
            template = Family(found.kernels, found.weights(self.angles), found.frequencies % 2 == 1)
            mask = mask_family(masks, self.angles, float(found.errors[-1]) ** 2 / 4)
            self.score = SteeredScore(template, mask, _BASIS_LEAK)
            self.tables = self.score.tables(whole_turn=True)
            counts = self.allowed.distance(self.angles) <= self.step / 2
            neighbours = cyclic_neighbours(count)
            self._neighbours = np.where(counts[neighbours], neighbours, neighbours[:, 1:2])[counts]

    def _each_angle(self, runs: list[np.ndarray]) -> tuple[Family, Family]:
        self.angles = np.concatenate(runs)
        count, ends = len(self.angles), np.cumsum([0, *map(len, runs)])
        own = np.arange(count)
        self._neighbours = np.column_stack([own - ~np.isin(own, ends), own, own + ~np.isin(own + 1, ends)])
        kernels, masks = self._stencil.turned(self.angles, self._shape)
        weights = np.eye(count, dtype=np.float32)
        template = Family(kernels, weights, np.zeros(count, bool))
        if len(masks) == 1:
            return template, mask_family(masks, self.angles, 0)
        # The mean mask comes first, and the last mask follows from it and the others.
        mean = masks.mean(axis=0, keepdims=True)
        mask_weights = np.column_stack([np.ones(count, np.float32), weights[:, :-1]])
        mask_weights[-1, 1:] = -1
        return template, Family(
            np.concatenate([mean, masks[:-1] - mean])[:, None], mask_weights, np.zeros(count, bool)
        )

    def peaks(self, moments: np.ndarray, floors: np.ndarray, summit_share: float, flank: float) -> np.ndarray:
        """As `SteeredScore.peaks`, at the allowed angles."""
        return self.score.peaks(moments, self.tables, self._neighbours, floors, summit_share, flank)

    def poses(self, peaks: np.ndarray) -> tuple[Poses, np.ndarray]:
        """Peaks as poses that score their heights, and their summits."""
        rows, cols, places, heights, summits = peaks.T
        is_cyclic, indices = self.tables.half > 0, np.arange(len(self.angles))
        angles = places * self.step if is_cyclic else np.interp(places, indices, self.angles)
        return Poses.at(rows, cols, angles, score=heights), summits
