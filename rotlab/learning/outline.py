"""Fitting filters to the outline that the examples share.

Their evidence is 0 for ordinary background and 1 for the average object that they were fitted to. One
example's filter gives others of a rigid class 0.5 to 0.9, and the best of the background about 0.4.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.boxes import Boxes
from ..geometry.poses import NO_POSES, Poses
from ..geometry.square_view import SquareView
from ..kernels.features import ORDERS
from ..matchers.learned.field import STAY, Filter
from ..matchers.learned.scoring import with_half_turns
from . import settings
from .alignment import Alignment, likeness, reframed
from .discriminant import Discriminant
from .marks import Marks, long_axis, poses_of
from .registration import TRIALS, aligned, likeliest, shaken
from .sample import Sample

# The channels of order 1, which tell the light side of an edge from the dark.
_SIGNED = np.repeat(ORDERS == 1, 2)


class TrainingSet(NamedTuple):
    """What one discriminant is fitted to, beside the ordinary background. The user's marks come first."""

    objects: Poses
    weights: np.ndarray
    background: Poses
    background_weights: np.ndarray


class Outline(NamedTuple):
    """The last filters, in the frame of the reference's box, and how they judge what they were fitted to."""

    screen: Filter
    filter: Filter
    examples: np.ndarray  # the held-out evidence of each example
    negatives: np.ndarray  # and of each negative, or NaN for a twin of an example
    adopted: Boxes
    flattery: np.ndarray  # the evidence that each of those owes to having been adopted


class OutlineFitter:
    """The marks, aligned with each other, and the anchor: the filter of the examples alone.

    Every later filter is partly the anchor, so that it cannot drift to another kind of object.
    """

    def __init__(self, sample: Sample, marks: Marks, view: SquareView) -> None:
        self.sample, reference = sample, marks.examples[0]
        poses = poses_of(marks.examples, reference, view)
        self._reference, self._negative_marks = poses[:1], poses_of(marks.negatives, reference, view)
        self._is_twin = np.zeros(len(marks.negatives), bool)
        self._generator = np.random.default_rng(0)
        self.alignment = alignment = Alignment(sample, reference)
        self.textured = sample.textured_poses(settings.ORDINARY, alignment.layout.points, self._generator)
        self._ordinary = alignment.describe(self.textured)
        self.examples, self.negatives = poses[:1], NO_POSES
        self.set_anchor()
        others = [
            aligned(alignment, self.anchor, poses[n : n + 1], marks.examples[n]) for n in range(1, len(poses))
        ]
        # What the reference's filter makes of the other examples.
        self.agreement = float(np.median([pose.score[0] for pose in others])) if others else 1.0
        if others:
            self.examples = Poses.joined([poses[:1], *others])
            self.set_anchor()

    @property
    def has_several(self) -> bool:
        return len(self.examples) >= settings.SEVERAL

    def set_anchor(self, training: TrainingSet | None = None) -> None:
        """Fit the examples against the negatives and the ordinary background, or to a training set."""
        if training is None:
            # Against a weighty look-alike, the filter of a lone example would keep only its noise.
            weights = np.full(len(self.negatives), settings.NEGATIVE_WEIGHT if self.has_several else 0.1)
            training = TrainingSet(self.examples, np.ones(len(self.examples)), self.negatives, weights)
        self._anchor_fit = self.fit(training)
        self.anchor = self.alignment.filter_of(self._anchor_fit.weights, self._anchor_fit.zero)

    def steadiness(self) -> float:
        """The examples' evidence a little off centre: about 0.5 for a rigid shape, and 0.3 for foliage."""
        steps = 1.5 * self.sample.optics.cell * np.array([[1, -1, 0, 0], [0, 0, 1, -1]])
        down, right = np.repeat(steps, len(self.examples), axis=1)
        return float(
            self.sample.climb(self.examples.repeated(4).moved(down, right), self.anchor, STAY).score.mean()
        )

    def move_to_axis(self, down: float, right: float, turn: float) -> None:
        """From here on, work in the frame of a mirror axis, and make every filter symmetric about it."""
        self.alignment = Alignment(self.sample, self.alignment.region, turn)
        self.examples = self.examples.moved(down, right, turn)
        if long_axis(self.alignment.region) is not None:
            # A thin object's hits go on its axis, since a pixel to one side is a good part of its width.
            self._reference = self._reference.moved(down, right)
        self._ordinary = self.alignment.describe(self.textured)
        self.set_anchor()

    def take_up_negatives(self) -> None:
        """Each at its most object-like pose. An example's twin is left out: only noise tells them apart."""
        if len(self._negative_marks):
            negatives = likeliest(self.alignment, self.anchor, self._negative_marks)
            examples = self.alignment.describe(self.sample.climb(self.examples, self.anchor, range(3)))
            self._is_twin = likeness(self.alignment.describe(negatives), examples).max(axis=1) > settings.TWIN
            self.negatives = negatives[~self._is_twin]
            self.set_anchor()

    def training_set(self, adopted: Poses, refused: Poses, hard: Poses) -> TrainingSet:
        """The examples and adopted finds, against the negatives, other finds, and poses beside objects."""
        objects = Poses.joined([self.examples, adopted])
        weights = np.ones(len(objects))
        weights[: len(self.examples)] = max(2, len(adopted) / 10)
        parts = (
            self.negatives,
            refused,
            hard,
            self.alignment.beside(objects, settings.BESIDE, self._generator),
        )
        part_weights = [settings.NEGATIVE_WEIGHT, settings.REFUSED_WEIGHT, 1.0, 1.0]
        return TrainingSet(
            objects, weights, Poses.joined(parts), np.repeat(part_weights, list(map(len, parts)))
        )

    def fit(self, training: TrainingSet, held_out: int = 0) -> Discriminant:
        """The negatives can be held out of the result, or the first `held_out` of the background."""
        objects = self.alignment.describe(training.objects)
        doubted = objects.copy()
        doubted[: len(self.examples), :, _SIGNED] *= settings.POLARITY
        fitted = Discriminant.fit(
            doubted,
            training.weights,
            np.concatenate([self.alignment.describe(training.background), self._ordinary]),
            np.append(training.background_weights, np.ones(len(self._ordinary))),
            ridge=settings.OUTLINE_RIDGE,
            examples=len(training.objects),
            negatives=held_out or len(self.negatives),
        )
        return fitted.scaled_to(np.average(objects, 0, training.weights).ravel())

    def anchored(self, general: Discriminant, share: float = settings.ANCHOR_SHARE) -> Filter:
        """A discriminant blended with the anchor, which has this share if there is one example."""
        share, anchor = self._anchor_share(share), self._anchor_fit
        weights = general.weights + share * (anchor.weights - general.weights)
        return self.alignment.filter_of(weights, general.zero + share * (anchor.zero - general.zero))

    def screen(self, objects: Poses, weights: np.ndarray) -> Filter:
        """The filter for the dense stage, with its zero at the least response worth a closer look."""
        screen = self.alignment.fit_screen(self.alignment.describe(objects), weights, self._ordinary)
        return screen._replace(
            zero=settings.SCREEN_FLOOR * float(np.median(self.sample.respond(objects, screen)))
        )

    def features(self, poses: Poses, trials: int = 1) -> np.ndarray:
        """Flat (pose, trial, feature) descriptors, of poses that are laid out as `Poses.repeated` does."""
        described = self.alignment.describe(poses)
        return described.reshape(trials, len(poses) // trials, math.prod(described.shape[1:])).swapaxes(0, 1)

    def finished(self, training: TrainingSet) -> Outline:
        """The filters move to the reference's box, so that its object is found as it was marked."""
        general, count = self.fit(training), len(self.examples)
        scorer, share = (
            self.anchored(general, settings.LAST_ANCHOR_SHARE),
            self._anchor_share(settings.LAST_ANCHOR_SHARE),
        )
        starts = with_half_turns(self.examples) if count == 1 else self.examples[:1]
        found = (
            self.sample.climb(self.sample.climb(starts, scorer, range(3)), scorer, range(3))
            .best_first()
            .pose(0)
        )
        screen, scorer = (
            reframed(one, found, self._reference.pose(0), self.sample.optics.cell)
            for one in (self.screen(training.objects, training.weights), scorer)
        )
        step = self.alignment.sides.min() / 16
        objects, negatives = (
            self.features(shaken(poses, step), TRIALS) for poses in (training.objects, self.negatives)
        )
        held_out = general.held_out_examples(objects)
        of_examples = (
            share * self._anchor_fit.held_out_examples(objects[:count]) + (1 - share) * held_out[:count]
        )
        refusals = share * self._anchor_fit.held_out_negatives(negatives) + (
            1 - share
        ) * general.held_out_negatives(negatives)
        of_negatives = np.full(len(self._is_twin), np.nan)
        of_negatives[~self._is_twin] = refusals.max(axis=1)
        flattery = (1 - share) * ((objects - general.mean) @ general.weights - held_out).max(axis=1)
        adopted = self.alignment.boxes(training.objects[count:])
        return Outline(
            screen,
            scorer,
            of_examples.max(axis=1)[: settings.MOST_HELD_OUT],
            of_negatives,
            adopted,
            flattery[count:],
        )

    def _anchor_share(self, share: float) -> float:
        """The more examples there are, the less the finds can add to them."""
        return 1 - (1 - share) / math.sqrt(len(self.examples))
