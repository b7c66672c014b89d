"""From a few examples to the whole class, by rounds of finding more objects and harder background.

Poses are scored by their evidence, which is 0 for ordinary background and 1 for the object that a filter was
fitted to. One example's filter gives others of its class 0.5 to 0.9, and the best of the background 0.4.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.poses import Poses
from ..matchers.learned.field import STAY, Filter
from ..matchers.learned.matcher import Detector, best_of_rivals, with_half_turns
from ..matchers.learned.model import LearnedModel
from ..templates.region import Region
from .alignment import Alignment, likeness, long_axis, reframed
from .calibration import threshold
from .marks import aligned, likeliest
from .survey import Survey

# Poses that are taken: at random, from the screen, into the pool, as hard background, and beside objects.
_ORDINARY, _CANDIDATES, _POOL, _HARD, _BESIDE = 400, 4000, 1200, 300, 150
# For each round: the most objects that are adopted, and the evidence that they need.
_ROUNDS = ((3, 0.42), (8, 0.45), (20, 0.45), (50, 0.45))
# Poses with less evidence than this are surely background.
_BACKGROUND = 0.33
# After this round the screen's candidates get a second chance, since the class is better known.
_SECOND_LOOK = 1
# If nothing has this much evidence from the examples alone, they are the only ones of their kind.
_KIN = 0.52
_ALONE = ((0, _KIN),)
# Finds whose cosine with each other exceeds that with every example by this much are of another kind.
_OTHER_KIND = 0.27
# Every discriminant is in this share the examples' own filter, so that it cannot drift to another kind.
# The last discriminant adopts nothing more, so it needs less of that.
_ANCHOR_SHARE, _LAST_ANCHOR_SHARE = 0.5, 0.35
# A rejected pose weighs as much as this many of the background, and is pushed this far under the threshold.
_REJECTED_WEIGHT, _CLEARANCE, _CORRECTIONS = 15, 0.08, 6
# A negative whose descriptor correlates this well with an example's is its copy.
_COPY = 0.95
_INSEPARABLE = "A negative looks just like an example, so it will still be found."
# The screen passes this share of its response to the typical object, or less if an example needs it.
_SCREEN_FLOOR, _EXAMPLE_FLOOR = 0.47, 0.7


class TrainingSet(NamedTuple):
    """What one filter is fitted to, beside the ordinary background."""

    objects: Poses
    weights: np.ndarray
    hard: Poses
    rejected: Poses


class Miner:
    """One run of learning. `marks` are the poses of the example `regions`."""

    def __init__(self, survey: Survey, regions: Sequence[Region], marks: Poses, negatives: Poses) -> None:
        self.survey, self.first_mark, self.negatives = survey, marks[:1], negatives
        self.generator = np.random.default_rng(0)
        self.alignment = alignment = Alignment(survey, regions[0])
        self.ordinary_poses = survey.textured_poses(_ORDINARY, alignment.layout.points, self.generator)
        self.ordinary = alignment.describe(self.ordinary_poses)
        self.examples, self.rejected = marks[:1], negatives[:0]
        self._anchor()
        if len(marks) > 1:
            others = [
                aligned(alignment, self.anchor, marks.pose(n), regions[n]) for n in range(1, len(marks))
            ]
            self.examples = Poses.joined([marks[:1], *others])
            self._anchor()
        screen = alignment.fit_screen(alignment.describe(self.examples).mean(axis=0), self.ordinary)
        self.candidates = survey.candidates(screen, _CANDIDATES)
        self.pool = self._ranked(self.candidates, self.anchor, _POOL // 6)

    def run(self) -> LearnedModel:
        self._use_symmetry()
        if len(self.negatives):
            self._reject()
        pool = self._ranked(Poses.joined([self.pool, self.candidates]), self.anchor, _POOL)
        discriminant, training = self._mine(pool, _ROUNDS if (pool.score > _KIN).any() else _ALONE)
        if self._has_drifted(training):
            discriminant, training = self._mine(pool, _ALONE)
        return self._model(self._obedient(discriminant, training), training)

    def _mine(self, pool: Poses, rounds: Sequence[tuple[int, float]]) -> tuple[Filter, TrainingSet]:
        self.pool = pool
        for number, (most, sure) in enumerate(rounds):
            training = self._training(most, sure)
            is_last = number == len(rounds) - 1
            discriminant = self._discriminant(training, _LAST_ANCHOR_SHARE if is_last else _ANCHOR_SHARE)
            if number == _SECOND_LOOK:
                self.pool = self._ranked(Poses.joined([self.pool, self.candidates]), discriminant, _POOL)
            else:
                self.pool = self._rescored(discriminant, number % 2)
        return discriminant, training

    def _has_drifted(self, training: TrainingSet) -> bool:
        """Whether the adopted objects are a kind of their own: far more like each other than any example."""
        examples, adopted = np.split(self.alignment.describe(training.objects), [len(self.examples)])
        if len(adopted) < 2:
            return False
        among = likeness(adopted, adopted)[np.triu_indices(len(adopted), 1)].mean()
        return bool(among - likeness(examples, adopted).mean(axis=1).max() > _OTHER_KIND)

    def _fit(self, training: TrainingSet) -> Filter:
        background = np.concatenate(
            [self.alignment.describe(Poses.joined([training.rejected, training.hard])), self.ordinary]
        )
        weights = np.where(np.arange(len(background)) < len(training.rejected), _REJECTED_WEIGHT, 1.0)
        return self.alignment.fit(self._target(training), background, weights)

    def _target(self, training: TrainingSet) -> np.ndarray:
        return np.average(self.alignment.describe(training.objects), 0, training.weights)

    def _anchor(self) -> None:
        """Fit the examples against ordinary background alone.

        Against a negative that resembles them, a filter of a few examples would keep only their noise.
        """
        none = self.examples[:0]
        self.anchor = self._fit(TrainingSet(self.examples, np.ones(len(self.examples)), none, none))

    def _discriminant(self, training: TrainingSet, share: float) -> Filter:
        general, anchor = self._fit(training), self.anchor
        weights = general.weights + share * (anchor.weights - general.weights)
        return Filter(general.points, weights, general.zero + share * (anchor.zero - general.zero))

    def _unmarked(self, poses: Poses) -> Poses:
        poses = self.alignment.one_each(poses)
        # Part of an example, seen from another side, must not pass for a second object of its kind.
        poses = poses[~self.alignment.on_any(poses, self.examples, 1.3)]
        return poses[~self.alignment.on_any(poses, self.rejected)]

    def _ranked(self, poses: Poses, discriminant: Filter, count: int) -> Poses:
        """The objects among the best `count` of some rough poses, best first."""
        poses = self.survey.climb(with_half_turns(poses), discriminant, STAY)
        poses = best_of_rivals(poses, self.survey.optics.cell)[:count]
        return self._unmarked(self.survey.climb(poses, discriminant, range(1)))

    def _rescored(self, discriminant: Filter, step: int) -> Poses:
        """The pool scored anew. Any pose may turn round, and the hopeful ones climb one more round."""
        both = self.survey.climb(with_half_turns(self.pool), discriminant, STAY)
        poses = both[both.score.reshape(2, -1).argmax(axis=0) * len(self.pool) + np.arange(len(self.pool))]
        hopeful = poses.score > _KIN / 2
        poses = poses.updated(hopeful, self.survey.climb(poses[hopeful], discriminant, range(step, step + 1)))
        return self._unmarked(poses)

    def _use_symmetry(self) -> None:
        """Move to the objects' mirror axis. Their mean is free of any one's shadow and neighbours."""
        most, sure = _ROUNDS[0]
        alike = self.survey.climb(self.pool[self.pool.score > sure][:most], self.anchor, range(1, 3))
        axis = self.alignment.mirror_axis(Poses.joined([self.examples, alike])[: most + 1])
        if axis is None:
            return
        (down, right), turn = axis
        self.alignment = Alignment(self.survey, self.alignment.region, turn)
        self.examples, self.pool = self.examples.moved(down, right, turn), self.pool.moved(down, right, turn)
        self.candidates = self.candidates.moved(down, right, turn)
        if long_axis(self.alignment.region) is not None:
            # A thin object's hits go on its axis, since a pixel to one side is a good part of its width.
            self.first_mark = self.first_mark.moved(down, right)
        self.ordinary = self.alignment.describe(self.ordinary_poses)
        self._anchor()

    def _reject(self) -> None:
        """Take up the negatives. A copy of an example is left out: only noise could tell them apart."""
        rejected = likeliest(self.alignment, self.anchor, self.negatives)
        examples = self.survey.climb(self.examples, self.anchor, range(3))
        is_copy = (
            likeness(self.alignment.describe(rejected), self.alignment.describe(examples)).max(axis=1) > _COPY
        )
        if is_copy.any():
            warnings.warn(_INSEPARABLE, stacklevel=4)
        self.negatives, self.rejected = self.negatives[~is_copy], rejected[~is_copy]

    def _training(self, most: int, sure: float) -> TrainingSet:
        """The examples and up to `most` sure finds, against poses that are surely not objects."""
        evidence = self.pool.score
        # Where the best finds are very like the examples, the others must be fairly like them too.
        adopted = self.pool[evidence > max(sure, 0.6 * evidence.max(initial=0))][:most]
        objects = Poses.joined([self.examples, adopted])
        weights = np.ones(len(objects))
        weights[: len(self.examples)] = max(2, len(adopted) / 10)
        # What lies between is left alone: in a full harbour most of the pool is boats.
        hard = self.pool[evidence < _BACKGROUND][:_HARD]
        hard = Poses.joined([hard, self.alignment.beside(objects, _BESIDE, self.generator)])
        return TrainingSet(objects, weights, hard, self.rejected)

    def _obedient(self, discriminant: Filter, training: TrainingSet) -> Filter:
        """The discriminant, with its zero where every example passes and every negative fails."""
        calibrated = threshold(self.pool.score, self.survey.share)
        for attempt in range(_CORRECTIONS + 1):
            weakest = self.survey.climb(self.examples, discriminant, range(3)).score.min()
            level = min(calibrated, weakest - _CLEARANCE)
            rejected = likeliest(self.alignment, discriminant, self.negatives)
            stubborn = rejected[rejected.score > level - _CLEARANCE]
            if not len(stubborn) or attempt == _CORRECTIONS:
                break
            training = training._replace(rejected=Poses.joined([training.rejected, *[stubborn] * 2]))
            # The anchor knows no negatives, so in the end it must give way.
            discriminant = self._discriminant(
                training, _LAST_ANCHOR_SHARE * min((_CORRECTIONS - attempt - 1) / 3, 1)
            )
        strongest = rejected.score.max(initial=-np.inf)
        if strongest < weakest - _CLEARANCE / 4:
            level = max(level, min(strongest + _CLEARANCE, (strongest + weakest) / 2))
        else:
            warnings.warn(_INSEPARABLE, stacklevel=4)
        return discriminant._replace(zero=float(discriminant.zero + level))

    def _model(self, discriminant: Filter, training: TrainingSet) -> LearnedModel:
        """The filters moved to the first mark, so that its object is found as it was marked."""
        starts = with_half_turns(self.examples) if len(self.examples) == 1 else self.examples[:1]
        peaks = self.survey.climb(self.survey.climb(starts, discriminant, range(3)), discriminant, range(3))
        found, optics = peaks.pose(peaks.score.argmax()), self.survey.optics
        screen = self.alignment.fit_screen(self._target(training), self.ordinary)
        responses = self.survey.respond(training.objects, screen)
        floor = min(
            _SCREEN_FLOOR * np.median(responses), _EXAMPLE_FLOOR * responses[: len(self.examples)].min()
        )
        screen = screen._replace(zero=max(float(floor), 0.1))
        screen, discriminant = (
            reframed(one, found, self.first_mark.pose(0), optics.cell) for one in (screen, discriminant)
        )
        optics = optics._replace(cell=optics.cell * found.scale)
        return LearnedModel(Detector(optics, screen, discriminant, self.survey.sizes))
