"""Learning the appearance: one discriminant on the rings, and one on the shading."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.poses import Poses
from ..geometry.square_view import SquareView
from ..matchers.learned.appearance import AppearanceFilter
from . import settings
from .alignment import Alignment
from .discriminant import Discriminant
from .marks import Marks, poses_of
from .registration import TRIALS, shaken
from .sample import Sample

_RANDOM, _BESIDE = 1500, 300


class Appearance(NamedTuple):
    """The filter, and the held-out (mark, trial, part) evidence of the examples and the negatives."""

    filter: AppearanceFilter
    examples: np.ndarray
    negatives: np.ndarray


def learned_appearance(sample: Sample, marks: Marks, view: SquareView, textured: Poses) -> Appearance:
    """The examples against the negatives, the scene, and places half an object off their centres."""
    reference, generator = marks.examples[0], np.random.default_rng(0)
    examples, negatives = (
        poses_of(regions, reference, view) for regions in (marks.examples, marks.negatives)
    )
    beside = Alignment(sample, reference).beside(examples, _BESIDE, generator)
    background = Poses.joined([negatives, sample.random_poses(_RANDOM, generator), textured, beside])
    weights = np.where(
        np.arange(len(background)) < len(negatives),
        settings.APPEARANCE_NEGATIVE_WEIGHT * min(len(examples), 8),
        1.0,
    )
    held_out, step = examples[: settings.MOST_HELD_OUT], min(reference.height, reference.width) / 8

    def trials(poses: Poses) -> list[np.ndarray]:
        parts = sample.pooled(shaken(poses, step), reference.footprint)
        return [part.reshape(TRIALS, len(poses), math.prod(part.shape[1:])).swapaxes(0, 1) for part in parts]

    fits = [
        Discriminant.fit(
            objects,
            np.ones(len(examples)),
            others,
            weights,
            ridge=ridge / objects[0].size,
            examples=len(held_out),
            negatives=len(negatives),
        )
        for objects, others, ridge in zip(
            sample.pooled(examples, reference.footprint),
            sample.pooled(background, reference.footprint),
            (settings.RING_RIDGE, settings.SHADING_RIDGE),
            strict=True,
        )
    ]
    # The channels' means over the scene are 0, which is taken as the zero of the evidence too.
    fits = [fit._replace(mean=np.zeros_like(fit.mean)) for fit in fits]
    rings, shading = (fit.weights.reshape(sample.palette.channels, -1).astype(np.float32) for fit in fits)
    return Appearance(
        AppearanceFilter(sample.palette, rings, shading, ceiling=np.inf, floor=0.0),
        np.stack(
            [fit.held_out_examples(part) for fit, part in zip(fits, trials(held_out), strict=True)], axis=-1
        ),
        np.stack(
            [fit.held_out_negatives(part) for fit, part in zip(fits, trials(negatives), strict=True)], axis=-1
        ),
    )
