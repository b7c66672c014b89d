"""The poses of the objects under a user's marks, whose angles, centres and sizes may all be rough."""

import itertools

import numpy as np

from ..geometry.poses import NO_POSES, Poses
from ..matchers.learned.field import STAY, Filter
from ..templates.region import Region
from .alignment import Alignment
from .marks import long_axis

# A marked front is overruled only by an angle with this much more evidence.
_OVERRULING = 0.2
TRIALS = 9
_TURNS = np.arange(0, 360, 15.0)


def _climbs(
    alignment: Alignment, scorer: Filter, mark: Poses, turns: np.ndarray, scales: tuple[float, ...]
) -> Poses:
    """The best pose near one mark, starting from some turns and relative sizes."""
    steps = 0.12 * alignment.sides.min() * np.array([-1, 0, 1])
    down, right, turn, scale = np.transpose(list(itertools.product(steps, steps, turns, scales)))
    poses = Poses.at(
        mark.row + down, mark.col + right, mark.angle + turn, mark.scale * scale, stretch=mark.stretch
    )
    poses = alignment.sample.climb(poses, scorer, STAY).best_first()[:6]
    return alignment.sample.climb(poses, scorer, range(3)).best_first()[:1]


def aligned(alignment: Alignment, scorer: Filter, mark: Poses, region: Region) -> Poses:
    """The pose at which a further example is most like the reference, whose box `alignment` is."""
    are_long = long_axis(region) is not None and long_axis(alignment.region) is not None
    best = _climbs(alignment, scorer, mark, np.array([0.0, 180.0]) if are_long else _TURNS, (0.87, 1, 1.15))
    if region.has_front and alignment.region.has_front and long_axis(region) == long_axis(alignment.region):
        marked = _climbs(alignment, scorer, mark, np.zeros(1), (0.87, 1, 1.15))
        return best if best.score[0] > marked.score[0] + _OVERRULING else marked
    return best


def likeliest(alignment: Alignment, scorer: Filter, marks: Poses) -> Poses:
    """For each mark, the pose on it with the most evidence, at any angle and size."""
    marks = marks.moved(turn=alignment.turn)
    climbs = (_climbs(alignment, scorer, marks[n : n + 1], _TURNS, (0.8, 1, 1.25)) for n in range(len(marks)))
    return Poses.joined([NO_POSES, *climbs])


def shaken(poses: Poses, step: float) -> Poses:
    """Each pose and its eight neighbours, laid out as `Poses.repeated` does.

    A find is the best of many nearby poses, so a mark is given the same chance before the two are compared.
    """
    down, right = np.repeat(step * np.mgrid[-1:2, -1:2].reshape(2, TRIALS), len(poses), axis=1)
    return poses.repeated(TRIALS).moved(down, right)
