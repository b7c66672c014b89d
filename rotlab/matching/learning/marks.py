"""The poses of the objects under a user's marks, whose angles, centres and sizes may all be rough."""

from __future__ import annotations

import itertools

import numpy as np

from ...kernels.poses import ANGLE, COL, ROW, SCALE, SCORE
from ..region import Region
from .field import Filter
from .frame import Frame, long_axis

# A marked front is overruled only by an angle with this much more evidence.
_OVERRULING = 0.2
_TURNS = np.arange(0, 360, 10.0)


def _climbs(
    frame: Frame, judge: Filter, mark: np.ndarray, turns: np.ndarray, scales: tuple[float, ...]
) -> np.ndarray:
    """The best poses near a mark, best first, starting from some turns and relative sizes."""
    steps = 0.12 * frame.sides.min() * np.array([-1, 0, 1])
    trials = np.array(list(itertools.product(steps, steps, turns, scales)))
    poses = np.tile(mark, (len(trials), 1))
    poses[:, ROW : ANGLE + 1] += trials[:, :3]
    poses[:, SCALE] *= trials[:, 3]
    poses = frame.survey.climb(poses, judge, range(0))
    poses = frame.survey.climb(poses[np.argsort(-poses[:, SCORE], kind="stable")[:8]], judge, range(3))
    return poses[np.argsort(-poses[:, SCORE], kind="stable")]


def aligned(frame: Frame, judge: Filter, mark: np.ndarray, region: Region) -> np.ndarray:
    """The pose at which a further example is most like the first. `frame` is the first example's box."""
    own, first = long_axis(region), long_axis(frame.region)
    turns = _TURNS if own is None or first is None else own - first + np.array([0.0, 180.0])
    best = _climbs(frame, judge, mark, turns, (0.87, 1, 1.15))[0]
    if region.has_front and frame.region.has_front and 0 in turns:
        marked = _climbs(frame, judge, mark, np.zeros(1), (0.87, 1, 1.15))[0]
        return best if best[SCORE] > marked[SCORE] + _OVERRULING else marked
    return best


def likeliest(frame: Frame, judge: Filter, marks: np.ndarray) -> np.ndarray:
    """For each mark, the pose on it with the most evidence, at any angle and size."""
    found = []
    for mark in marks:
        own = np.r_[mark[: COL + 1], mark[ANGLE] + frame.turn, mark[SCALE:]]
        found.append(_climbs(frame, judge, own, _TURNS, (0.8, 1, 1.25))[0])
    return np.reshape(found, (-1, 6))
