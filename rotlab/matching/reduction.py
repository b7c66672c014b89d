"""A template at the levels of a pyramid, and how far each level's score can be trusted."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ..kernels.refinement import climb
from .pyramid import Pyramid
from .stencil import Stencil

FACTORS = (1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)


class Reduced:
    """A stencil reduced by `factor`. `kept` is the share of the full stencil's energy that it holds."""

    def __init__(self, stencil: Stencil, factor: float, kept: float) -> None:
        self.stencil, self.factor, self.kept = stencil, factor, kept

    def self_scores(self, shifts: np.typing.ArrayLike, angles: np.typing.ArrayLike) -> np.ndarray:
        """The stencil's score on itself when moved diagonally by `shifts` pixels a side, and turned."""
        shifts, angles = np.broadcast_arrays(np.atleast_1d(shifts), angles)
        poses = np.ones((len(angles), 6))
        poses[:, :2] = (np.array(self.stencil.weights.shape) + 3) / 2 + shifts[:, None] * [1, 1]
        poses[1::2, 1] -= 2 * shifts[1::2]
        poses[:, 2] = angles
        return climb(self._padded, self.stencil.pattern, poses, tolerance=np.inf)[:, 4]

    @cached_property
    def _padded(self) -> np.ndarray:
        return np.pad(self.stencil.planes, ((0, 0), (2, 2), (2, 2)), "edge")

    @cached_property
    def off_grid(self) -> float:
        """What a perfect match scores when it lies midway between four pixels."""
        return float(self.self_scores([0.5, 0.5], 0).min())

    @cached_property
    def thickness(self) -> float:
        """The mean width across the stencil's length."""
        return float(self.stencil.weights.sum()) / (2 * self.stencil.radius + 1)

    def floor(self, threshold: float) -> float:
        """The least that a peak of the exact score at `threshold` is expected to reach at this level."""
        if self.factor == 1:
            return threshold
        if threshold <= 0:
            return -1.0
        # At worst, all that spoils the match survives the reduction while the template fades.
        return (
            (1 + (threshold**-2 - 1) / min(self.kept ** KNOBS["pow"], 1)) ** -0.5
            - KNOBS["base"]
            - KNOBS["edge"] / self.thickness ** KNOBS["ep"]
        )


KNOBS = dict(
    ridge=0.02,
    edge=0,
    ep=2,
    thick=0,
    a=0.7,
    b=0.2,
    rise=0.003,
    pow=1,
    force=0,
    leak=1,
    base=0.01,
    lost=0.15,
    slope=0.3,
    kept=0.25,
    c=0.9,
    area=40,
    z=3.2,
    energy=0.9,
    screen=0.01,
    erode=0.5,
)


class Reductions:
    """The levels of one stencil, each made when first asked for."""

    def __init__(self, stencil: Stencil) -> None:
        self.stencil = stencil
        self._levels = {1.0: Reduced(stencil, 1, 1)}
        self._area = float(stencil.weights.sum())
        # The middle sits on a pixel corner of every level, so that symmetric masks stay symmetric.
        stack = np.concatenate([stencil.planes * stencil.weights, stencil.weights[None]])
        margin = math.ceil(math.sqrt(self._area / KNOBS["area"]))
        stack = np.pad(stack, ((0, 0), (margin, margin), (margin, margin)))
        self._pyramid = Pyramid(stack, (-stack.shape[1] / 2, -stack.shape[2] / 2))

    def level(self, factor: float) -> Reduced:
        if factor not in self._levels:
            *planes, coverage = self._pyramid.level(factor).planes
            # Pixels that straddle the mask's edge would bring the unknown ground into the score.
            weights = np.clip((coverage - KNOBS["erode"]) / (1 - KNOBS["erode"]), 0, 1) ** 2
            values = np.array(planes) / np.maximum(coverage, 1e-3)
            stencil = Stencil.continuing(values, weights, self.stencil.is_disc, coverage > 0.2)
            self._levels[factor] = Reduced(stencil, factor, stencil.energy * factor**2 / self.stencil.energy)
        return self._levels[factor]

    def coarsest(self, threshold: float) -> Reduced:
        """The level at which to screen for peaks of `threshold` or more."""
        if KNOBS["force"]:
            return self.level(KNOBS["force"])
        for factor in reversed(FACTORS[1:]):
            if self._area / factor**2 < KNOBS["area"]:
                continue
            level = self.level(factor)
            if level.kept < max(KNOBS["kept"], KNOBS["c"] * (1 - threshold**2)):
                continue
            if level.thickness < KNOBS["thick"]:
                continue
            points = float(level.stencil.weights.sum())
            if level.off_grid * level.floor(threshold) * math.sqrt(points) >= KNOBS["z"]:
                return level
        return self.level(1)
