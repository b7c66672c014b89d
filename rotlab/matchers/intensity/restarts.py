"""Second starts for the last climb, where a summit is broad or rough enough to have several tops."""

import math

import numpy as np

from ...geometry.poses import Poses
from ...geometry.suppression import distinct
from ...imaging.pyramid import Level
from ..query import Angles
from .climbing import exact_scores
from .ladder import HARSH, MILD
from .reduction import Reduced

# Mismatch can move a peak until a level's score on itself falls by this times the mismatch, over its area.
_DRIFT = 16
# Worse matches than this get no wider trials, and no trial is more pixels away than this along an axis.
_WORST_SCORE, _FURTHEST = 0.75, 3.5
# Trials for each cubic pixel, and for each pose at most. So many of the best are climbed.
_DENSITY, _MOST_TRIALS, _BEST = 4, 32, 4
# So much mismatch can hold enough white noise to make tops a pixel apart, unless so many pixels average it.
_NOISY, _MANY_PIXELS = 0.06, 3000
# Weaker peaks than this are too many to restart for noise alone, and no object is among them.
_CLUTTER = 0.45
# A top that is less above its neighbours than this is no new one.
_CLEAR_RISE = 0.001
# A lower top lacks the template's finest detail, which is worth about this much of a score.
_DETAIL = 0.04
# Noise adds tops of this height over the root of the area, on mild background and on harsh.
_ROUGHNESS, _HARSH_ROUGHNESS = 1, 6
# Multiples of these fill a cube evenly.
_STRIDES = 1.2207440846 ** -np.arange(1, 4)


class Restarts:
    """Trials that fill the ellipsoid of poses between which a `rough` level cannot choose."""

    def __init__(self, rough: Reduced, exact: Reduced, harshness: float) -> None:
        self._pattern = exact.sample or exact.stencil.pattern
        curvatures, self._axes = np.linalg.eigh(_curvature(rough))
        self._lengths = rough.factor * np.sqrt(2 * _DRIFT / rough.area / np.maximum(curvatures, 1e-9))
        # A pixel of harsh background, or of a small template's noise, makes tops of its own.
        self._is_rough = harshness > MILD or rough.factor == 1
        self._feels_noise = exact.area < _MANY_PIXELS
        self._roughness = (_ROUGHNESS if harshness == MILD else _HARSH_ROUGHNESS) / math.sqrt(exact.area)
        # Beside the harshest background a pose that is half a pixel off can score anything.
        self._least_doubt = 1 if harshness >= HARSH else _DETAIL

    def doubt(self, score: float) -> float:
        """How far under a top of this score a first climb may stop."""
        if self._semi_axes(np.array([score])).max() < 1:
            return 0.0
        return self._least_doubt + self._roughness * (1 - min(max(score, 0), 0.9) ** 2)

    def starts(self, level: Level, poses: Poses, allowed: Angles) -> Poses:
        """The best few trials round each pose that may not be at the top. `level` is the full-size one."""
        poses = poses[self._semi_axes(poses.score).max(axis=1) >= 1]
        if not len(poses):
            return poses
        poses = poses[distinct(poses, distance=1, turn=math.degrees(1 / self._pattern.lever))]
        lengths = self._semi_axes(poses.score)
        counts = np.minimum(_DENSITY * np.maximum(2 * lengths, 1).prod(axis=1), _MOST_TRIALS).astype(int)
        own = np.arange(len(poses)).repeat(counts)
        numbers = np.arange(len(own)) - (counts.cumsum() - counts)[own]
        cube = ((numbers[:, None] + 1) * _STRIDES + 0.5) % 1 * 2 - 1
        down, right, turn = self._axes @ (cube * lengths[own]).T
        trials = poses[own].moved(down, right, np.degrees(turn / self._pattern.lever))
        trials = trials.replace(angle=allowed.nearest(trials.angle)[0])
        scores = exact_scores(level.planes, self._pattern, level.from_image(trials))
        return trials[np.lexsort((-scores, own))[numbers < _BEST]]

    def risen(self, poses: Poses, tops: Poses) -> Poses:
        """The new `tops` that are clearly higher than all the `poses` near them, and so may lead on."""
        both = Poses.joined([poses.replace(score=poses.score + _CLEAR_RISE), tops])
        best = distinct(both, distance=2, turn=math.degrees(2 / self._pattern.lever))
        return both[best[best >= len(poses)]]

    def _semi_axes(self, scores: np.ndarray) -> np.ndarray:
        """(pose, axis) lengths in pixels. The worse a match, the further its mismatch can have moved it."""
        mismatch = np.clip(scores, _WORST_SCORE, 1) ** -2 - 1
        is_noisy = self._feels_noise & (mismatch > _NOISY) & (scores > _CLUTTER)
        shortest = (self._is_rough | is_noisy)[:, None]
        return np.clip(np.sqrt(mismatch)[:, None] * self._lengths, shortest, _FURTHEST)


def _curvature(reduced: Reduced) -> np.ndarray:
    """The Hessian of a level's score on itself, by row, column and angle, all in pixels moved."""
    stencil = reduced.stencil
    down, right = stencil.pattern.points[:2, : np.count_nonzero(stencil.weights)] / stencil.pattern.lever
    padded, counts = np.pad(stencil.planes, ((0, 0), (1, 1), (1, 1)), "edge"), stencil.weights > 0
    by_row = (padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1])[:, counts] / 2
    by_col = (padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2])[:, counts] / 2
    slopes, weights = np.array([by_row, by_col, by_col * down - by_row * right]), stencil.weights[counts]
    # A change of brightness does not count.
    slopes -= (slopes @ weights)[..., None] / reduced.area
    return (slopes * weights).reshape(3, -1) @ slopes.reshape(3, -1).T / stencil.energy
