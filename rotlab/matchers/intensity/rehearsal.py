"""Copies of a template at awkward places and angles, on which each stage measures what it loses."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...geometry.poses import Poses
from ...imaging.pyramid import parent_factor
from ...kernels.resampling import shrink, turning, warp_about
from ..query import Angles
from ..stencil import Stencil
from .climbing import exact_scores
from .reduction import Reduced, Reductions

# Where the copies lie between pixels. Midway between four is the worst place for most templates.
_PHASES = np.array([[5, 5], [-5, 5], [3, 3], [5, 0], [5, 5], [0, 0], [5, -5], [-2, 4]] * 2) / 10
# The first copy is upright. The golden angle spreads the others over a turn, and between any samples of it.
_ANGLES = np.arange(len(_PHASES)) * 137.50776 % 360
# A large level averages over its pixels, so that its copies differ little, and fewer will do.
_MOST_PIXELS, _FEWEST_COPIES = 8000, 4
# Nor does a reduced level need them all, since it is smooth.
_REDUCED_COPIES = 8
# Pixels round a copy, which are enough for cubic sampling and for telling a peak from a flank.
_MARGIN = 2
# Harshness is an image's extreme, and the background all round a copy is rehearsed at this share of it.
_TYPICAL = 0.5
# The worst of a few copies is a little better than the worst of all.
_SLACK = 0.005


class Fidelity(NamedTuple):
    """The least score that a stage gives a rehearsed copy, on `blank` background and on `harsh`."""

    blank: float
    harsh: float

    @classmethod
    def of(cls, scores: np.ndarray) -> Fidelity:
        """From a score for each of a rehearsal's copies."""
        blank, harsh = scores.reshape(2, -1).min(axis=1).clip(0.01, 1).tolist()
        return cls(blank, min(blank, harsh))

    def floor(self, threshold: float, kept: float) -> float:
        """The least that the stage gives a match at the threshold, if it keeps this share of the energy.

        A score is `1 / sqrt(1 + mismatch)`, where the mismatch is energy over the template's. At worst all
        of that survives the reduction while the template fades, and the background adds its own.
        """
        if threshold <= 0:
            return -1.0
        mismatch = (threshold**-2 - 1) / max(kept, 1e-3)
        return (self.harsh**-2 + mismatch * self.blank**-2) ** -0.5 - _SLACK


class Rehearsal:
    """Copies as an image reduced by `factor` would show them, on blank background and then on harsh.

    `planes` are (copy, band, y, x) squares, and `poses` has each copy's pose in its own.
    """

    def __init__(self, levels: Reductions, factor: float, harshness: float, allowed: Angles) -> None:
        level = levels.level(factor)
        count = int(
            np.clip(
                _MOST_PIXELS / level.area, _FEWEST_COPIES, len(_PHASES) if factor == 1 else _REDUCED_COPIES
            )
        )
        reach, phases = level.reach + _MARGIN, _PHASES[:count]
        angles = allowed.nearest(_ANGLES[:count])[0]
        drawing = turning(-angles), phases, 2 * reach + 1
        stack = _full_size(levels.stencil, *drawing) if factor == 1 else _reduced(levels, factor, *drawing)
        backgrounds = np.float32(_TYPICAL * harshness) * _signs(2 * reach + 1)[:count, None]
        self.planes = np.concatenate([stack[:, :-1], stack[:, :-1] + (1 - stack[:, -1:]) * backgrounds])
        self.poses = Poses.at(reach + phases[:, 0], reach + phases[:, 1], [angles, angles])

    def fidelity(self, reduced: Reduced) -> Fidelity:
        """That of a level's score at the true poses."""
        in_a_row = self.poses.replace(col=self.poses.col + np.arange(len(self.poses)) * self.planes.shape[3])
        return Fidelity.of(
            exact_scores(np.concatenate(self.planes, axis=2), reduced.stencil.pattern, in_a_row)
        )


def _drawn(stack: np.ndarray, matrices: np.ndarray, shifts: np.ndarray, side: int) -> np.ndarray:
    """Squares in which a stack of bands and their mask is turned, and moved from the middle by `shifts`."""
    middles = (np.array(stack.shape[1:]) - 1) / 2 - (matrices @ shifts[..., None])[..., 0]
    return warp_about(stack, matrices, middles, (side, side), outside=0)


def _full_size(stencil: Stencil, matrices: np.ndarray, phases: np.ndarray, side: int) -> np.ndarray:
    """Copies own every pixel that their mask touches, since background nearer than that spoils any score."""
    margin = ((0, 0), (1, 1), (1, 1))
    planes, weights = stencil.planes, stencil.weights[None]
    stack = _drawn(
        np.concatenate([np.pad(planes, margin, "edge"), np.pad(weights, margin)]), matrices, phases, side
    )
    stack[:, -1] = stack[:, -1] > 0.05
    stack[:, :-1] *= stack[:, -1:]
    return stack


def _reduced(
    levels: Reductions, factor: float, matrices: np.ndarray, phases: np.ndarray, side: int
) -> np.ndarray:
    """Copies are drawn in the parent level, so that they alias as they would in an image."""
    parent = levels.pyramid.level(parent_factor(factor))
    ratio = factor / parent.factor
    drawn = math.ceil(side * ratio)
    stack = _drawn(parent.planes, matrices, phases * ratio - (drawn - side * ratio) / 2, drawn)
    return shrink(stack.reshape(-1, drawn, drawn), ratio)[0][:, :side, :side].reshape(
        len(stack), -1, side, side
    )


@lru_cache(maxsize=16)
def _signs(side: int) -> np.ndarray:
    """A (copy, y, x) background for each copy: level, or in blocks of one of several sizes."""
    random, steps = np.random.default_rng(0), np.arange(side)
    blocks = [steps // size for size in np.resize([side, side // 2 + 1, 3, 1, side], len(_ANGLES))]
    return np.array([random.choice([-1, 1], (side, side))[np.ix_(own, own)] for own in blocks], np.int8)
