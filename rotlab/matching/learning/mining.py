"""From a few examples to the whole class, by rounds of finding more objects and harder ground.

Poses are scored by their evidence, which is 0 for ordinary ground and 1 for the object that a filter was
fitted to. One example's filter gives other objects of its class 0.5 to 0.9, and the best of the ground 0.4.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...kernels.poses import SCALE, SCORE
from ..region import Region
from .calibration import threshold
from .field import Filter
from .frame import Frame, likeness, long_axis, moved, reframed
from .marks import aligned, likeliest
from .model import LearnedModel, best_of_rivals, with_half_turns
from .survey import Survey

# How many poses are taken: at random, from the screen, into the pool, as hard ground, and beside objects.
_ORDINARY, _CANDIDATES, _POOL, _HARD, _BESIDE = 400, 4000, 1200, 300, 150
# For each round: the most objects that are adopted, and the evidence that they need.
_ROUNDS = ((3, 0.42), (8, 0.45), (20, 0.45), (50, 0.45))
# Poses with less evidence than this are surely ground.
_GROUND = 0.33
# After this round the screen's candidates get a second chance, under a judge that knows the class better.
_SECOND_LOOK = 1
# If nothing has this much evidence from the examples alone, they are the only ones of their kind.
_KIN = 0.52
_ALONE = ((0, _KIN),)
_OTHER_KIND = 0.27
# Every judge is in this share the examples' own filter, so that it cannot drift to another kind of object.
# The last judge adopts nothing more, so it needs less of that.
_ANCHOR_SHARE, _LAST_ANCHOR_SHARE = 0.5, 0.35
# A rejected pose weighs as much as this many of the ground, and is pushed this far under the threshold.
_REJECTED_WEIGHT, _CLEARANCE, _CORRECTIONS = 15, 0.08, 6
# A negative whose descriptor correlates this well with an example's is its copy.
_COPY = 0.95
_INSEPARABLE = "A negative looks just like an example, so it will still be found."
# The screen passes this share of its response to the typical object, or less if an example needs it.
_SCREEN_FLOOR, _EXAMPLE_FLOOR = 0.47, 0.7


class Lesson(NamedTuple):
    """What one filter is fitted to, beside the ordinary ground."""

    objects: np.ndarray
    weights: np.ndarray
    hard: np.ndarray
    rejected: np.ndarray


class Miner:
    """One run of learning. `marks` are the poses of the example `regions`."""

    def __init__(
        self, survey: Survey, regions: Sequence[Region], marks: np.ndarray, negatives: np.ndarray
    ) -> None:
        self.survey, self.first_mark, self.negatives = survey, marks[0], negatives
        self.generator = np.random.default_rng(0)
        self.frame = frame = Frame(survey, regions[0])
        self.ordinary_poses = survey.textured_poses(_ORDINARY, frame.layout.points, self.generator)
        self.ordinary = frame.describe(self.ordinary_poses)
        self.examples, self.rejected = marks[:1], negatives[:0]
        self._anchor()
        if len(marks) > 1:
            others = [aligned(frame, self.anchor, *pair) for pair in zip(marks[1:], regions[1:], strict=True)]
            self.examples = np.vstack([marks[0], *others])
            self._anchor()
        screen = frame.fit_screen(frame.describe(self.examples).mean(axis=0), self.ordinary)
        self.candidates = survey.candidates(screen, _CANDIDATES)
        self.pool = self._ranked(self.candidates, self.anchor, _POOL // 6)

    def run(self) -> LearnedModel:
        self._use_symmetry()
        if len(self.negatives):
            self._reject()
        pool = self._ranked(np.concatenate([self.pool, self.candidates]), self.anchor, _POOL)
        judge, lesson = self._mine(pool, _ROUNDS if (pool[:, SCORE] > _KIN).any() else _ALONE)
        if self._has_drifted(lesson):
            judge, lesson = self._mine(pool, _ALONE)
        return self._model(self._obedient(judge, lesson), lesson)

    def _mine(self, pool: np.ndarray, rounds: Sequence[tuple[int, float]]) -> tuple[Filter, Lesson]:
        self.pool = pool
        for number, (most, sure) in enumerate(rounds):
            lesson = self._lesson(most, sure)
            is_last = number == len(rounds) - 1
            judge = self._judge(lesson, _LAST_ANCHOR_SHARE if is_last else _ANCHOR_SHARE)
            if number == _SECOND_LOOK:
                self.pool = self._ranked(np.concatenate([self.pool, self.candidates]), judge, _POOL)
            else:
                self.pool = self._rescored(judge, number % 2)
        return judge, lesson

    def _has_drifted(self, lesson: Lesson) -> bool:
        """Whether the adopted objects are a kind of their own: far more like each other than any example."""
        examples, adopted = np.split(self.frame.describe(lesson.objects), [len(self.examples)])
        if len(adopted) < 2:
            return False
        among = likeness(adopted, adopted)[np.triu_indices(len(adopted), 1)].mean()
        return bool(among - likeness(examples, adopted).mean(axis=1).max() > _OTHER_KIND)

    def _fit(self, lesson: Lesson) -> Filter:
        ground = np.concatenate(
            [self.frame.describe(np.concatenate([lesson.rejected, lesson.hard])), self.ordinary]
        )
        weights = np.where(np.arange(len(ground)) < len(lesson.rejected), _REJECTED_WEIGHT, 1.0)
        return self.frame.fit(self._target(lesson), ground, weights)

    def _target(self, lesson: Lesson) -> np.ndarray:
        return np.average(self.frame.describe(lesson.objects), 0, lesson.weights)

    def _anchor(self) -> None:
        """Fit the examples against ordinary ground alone.

        Against a negative that resembles them, a filter of a few examples would keep only their noise.
        """
        none = self.examples[:0]
        self.anchor = self._fit(Lesson(self.examples, np.ones(len(self.examples)), none, none))

    def _judge(self, lesson: Lesson, share: float) -> Filter:
        general, anchor = self._fit(lesson), self.anchor
        weights = general.weights + share * (anchor.weights - general.weights)
        return Filter(general.points, weights, general.zero + share * (anchor.zero - general.zero))

    def _unmarked(self, poses: np.ndarray) -> np.ndarray:
        poses = self.frame.one_each(poses)
        # Part of an example, seen from another side, must not pass for a second object of its kind.
        poses = poses[~self.frame.on_any(poses, self.examples, 1.3)]
        return poses[~self.frame.on_any(poses, self.rejected)]

    def _ranked(self, poses: np.ndarray, judge: Filter, count: int) -> np.ndarray:
        """The objects among the best `count` of some rough poses, best first."""
        poses = self.survey.climb(with_half_turns(poses), judge, range(0))
        poses = best_of_rivals(poses, self.survey.optics.cell)[:count]
        return self._unmarked(self.survey.climb(poses, judge, range(1)))

    def _rescored(self, judge: Filter, step: int) -> np.ndarray:
        """The pool under a new judge. Any pose may turn round, and the hopeful ones climb one more round."""
        both = self.survey.climb(with_half_turns(self.pool), judge, range(0)).reshape(2, -1, 6)
        poses = both[both[..., SCORE].argmax(axis=0), np.arange(len(self.pool))]
        hopeful = poses[:, SCORE] > _KIN / 2
        poses[hopeful] = self.survey.climb(poses[hopeful], judge, range(step, step + 1))
        return self._unmarked(poses)

    def _use_symmetry(self) -> None:
        """Move to the objects' mirror axis. Their mean is free of any one's shadow and neighbours."""
        most, sure = _ROUNDS[0]
        alike = self.survey.climb(self.pool[self.pool[:, SCORE] > sure][:most], self.anchor, range(1, 3))
        axis = self.frame.mirror_axis(np.concatenate([self.examples, alike])[: most + 1])
        if axis is None:
            return
        self.frame = Frame(self.survey, self.frame.region, axis[1])
        self.examples, self.pool = moved(self.examples, *axis), moved(self.pool, *axis)
        self.candidates = moved(self.candidates, *axis)
        if long_axis(self.frame.region) is not None:
            # A thin object's hits go on its axis, since a pixel to one side is a good part of its width.
            self.first_mark = moved(self.first_mark[None], axis[0])[0]
        self.ordinary = self.frame.describe(self.ordinary_poses)
        self._anchor()

    def _reject(self) -> None:
        """Take up the negatives. A copy of an example is left out: only noise could tell them apart."""
        rejected = likeliest(self.frame, self.anchor, self.negatives)
        examples = self.survey.climb(self.examples, self.anchor, range(3))
        is_copy = likeness(self.frame.describe(rejected), self.frame.describe(examples)).max(axis=1) > _COPY
        if is_copy.any():
            warnings.warn(_INSEPARABLE, stacklevel=4)
        self.negatives, self.rejected = self.negatives[~is_copy], rejected[~is_copy]

    def _lesson(self, most: int, sure: float) -> Lesson:
        """The examples and up to `most` sure finds, against poses that are surely not objects."""
        evidence = self.pool[:, SCORE]
        # Where the best finds are very like the examples, the others must be fairly like them too.
        adopted = self.pool[evidence > max(sure, 0.6 * evidence.max(initial=0))][:most]
        objects = np.concatenate([self.examples, adopted])
        weights = np.ones(len(objects))
        weights[: len(self.examples)] = max(2, len(adopted) / 10)
        # What lies between is left alone: in a full harbour most of the pool is boats.
        hard = self.pool[evidence < _GROUND][:_HARD]
        hard = np.concatenate([hard, self.frame.beside(objects, _BESIDE, self.generator)])
        return Lesson(objects, weights, hard, self.rejected)

    def _obedient(self, judge: Filter, lesson: Lesson) -> Filter:
        """The judge with its zero at a threshold that every example passes and every negative fails."""
        calibrated = threshold(self.pool[:, SCORE], self.survey.share)
        for attempt in range(_CORRECTIONS + 1):
            weakest = self.survey.climb(self.examples, judge, range(3))[:, SCORE].min()
            level = min(calibrated, weakest - _CLEARANCE)
            rejected = likeliest(self.frame, judge, self.negatives)
            stubborn = rejected[rejected[:, SCORE] > level - _CLEARANCE]
            if not len(stubborn) or attempt == _CORRECTIONS:
                break
            lesson = lesson._replace(rejected=np.concatenate([lesson.rejected, *[stubborn] * 2]))
            # The anchor knows no negatives, so in the end it must give way.
            judge = self._judge(lesson, _LAST_ANCHOR_SHARE * min((_CORRECTIONS - attempt - 1) / 3, 1))
        strongest = rejected[:, SCORE].max(initial=-np.inf)
        if strongest < weakest - _CLEARANCE / 4:
            level = max(level, min(strongest + _CLEARANCE, (strongest + weakest) / 2))
        else:
            warnings.warn(_INSEPARABLE, stacklevel=4)
        return judge._replace(zero=float(judge.zero + level))

    def _model(self, judge: Filter, lesson: Lesson) -> LearnedModel:
        """The filters moved to the first mark, so that its object is found as it was marked."""
        starts = with_half_turns(self.examples) if len(self.examples) == 1 else self.examples[:1]
        peaks = self.survey.climb(self.survey.climb(starts, judge, range(3)), judge, range(3))
        found, optics = peaks[peaks[:, SCORE].argmax()], self.survey.optics
        screen = self.frame.fit_screen(self._target(lesson), self.ordinary)
        responses = self.survey.respond(lesson.objects, screen)
        floor = min(
            _SCREEN_FLOOR * np.median(responses), _EXAMPLE_FLOOR * responses[: len(self.examples)].min()
        )
        screen = screen._replace(zero=max(float(floor), 0.1))
        screen, judge = (reframed(one, found, self.first_mark, optics.cell) for one in (screen, judge))
        return LearnedModel(
            optics._replace(cell=float(optics.cell * found[SCALE])), screen, judge, self.survey.sizes
        )
