"""The poses of the objects under a user's marks, whose angles, centres and sizes may all be rough."""

from __future__ import annotations

import itertools

import numpy as np

from ..geometry.poses import NO_POSES, Pose, Poses
from ..matchers.learned.field import STAY, Filter
from ..templates.region import Region
from .alignment import Alignment, long_axis

# A marked front is overruled only by an angle with this much more evidence.
_OVERRULING = 0.2
_TURNS = np.arange(0, 360, 10.0)


def _climbs(
    alignment: Alignment, discriminant: Filter, mark: Pose, turns: np.ndarray, scales: tuple[float, ...]
) -> Poses:
    """The best poses near a mark, best first, starting from some turns and relative sizes."""
    steps = 0.12 * alignment.sides.min() * np.array([-1, 0, 1])
    down, right, turn, scale = np.transpose(list(itertools.product(steps, steps, turns, scales)))
    poses = Poses.at(mark.row + down, mark.col + right, mark.angle + turn, mark.scale * scale)
    poses = alignment.survey.climb(poses, discriminant, STAY).best_first()[:8]
    return alignment.survey.climb(poses, discriminant, range(3)).best_first()


def aligned(alignment: Alignment, discriminant: Filter, mark: Pose, region: Region) -> Poses:
    """The pose at which a further example is most like the first. `frame` is the first example's box."""
    own, first = long_axis(region), long_axis(alignment.region)
    turns = _TURNS if own is None or first is None else own - first + np.array([0.0, 180.0])
    best = _climbs(alignment, discriminant, mark, turns, (0.87, 1, 1.15))[:1]
    if region.has_front and alignment.region.has_front and 0 in turns:
        marked = _climbs(alignment, discriminant, mark, np.zeros(1), (0.87, 1, 1.15))[:1]
        return best if best.score[0] > marked.score[0] + _OVERRULING else marked
    return best


def likeliest(alignment: Alignment, discriminant: Filter, marks: Poses) -> Poses:
    """For each mark, the pose on it with the most evidence, at any angle and size."""
    starts = map(marks.moved(turn=alignment.turn).pose, range(len(marks)))
    climbs = (_climbs(alignment, discriminant, start, _TURNS, (0.8, 1, 1.25))[:1] for start in starts)
    return Poses.joined([NO_POSES, *climbs])
