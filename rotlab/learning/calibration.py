"""How much each cue counts, and where objects end and background begins.

Both are unknowns of one posterior, on a grid. The prior comes from the scene's own finds; each held-out mark
then multiplies it by a bounded factor, so that no single one can move the result far.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp

from ..geometry.boxes import Boxes
from ..geometry.suppression import survivors
from . import settings

_CUTS = np.arange(0.05, 0.96, 0.01)
# Factors on the prior weights of the rings and of the shading, beside the outline's.
_FACTORS = np.array([[1, rings, shading] for rings in (1 / 4, 1, 4) for shading in (1 / 4, 1, 4)])


class Observations(NamedTuple):
    """What a calibration goes by. The last axis of each table is the cues: outline, rings and shading."""

    finds: np.ndarray  # (find, cue), away from every mark
    boxes: Boxes  # of the finds
    penalties: np.ndarray
    is_refused: np.ndarray  # whether a find lies where all objects are marked
    examples: np.ndarray  # (example, trial, cue), each held out
    is_exhaustive: np.ndarray  # whether an example lies where all objects are marked
    negatives: np.ndarray  # (negative, trial, cue), each held out


class Calibration(NamedTuple):
    """`cues @ weights` is the evidence, 1 for a clear object, and `threshold` cuts it."""

    weights: np.ndarray
    threshold: float
    quality: float | None  # the expected F1, unless nothing but the examples is found


def calibrated(seen: Observations, prior_weights: np.ndarray, *, is_rare: bool) -> Calibration:
    """With `is_rare`, no find is known to be an object, and the example's own outline is the measure."""
    if is_rare or len(seen.finds) < 3:
        return _at_median(seen, np.array([1.0, 0, 0]))
    options = [_scaled(seen, prior_weights * factors) for factors in _FACTORS]
    doubts = np.square(np.log(_FACTORS) / settings.CUE_DOUBT).sum(axis=1) / 2
    beliefs = np.array([logsumexp(_log_posterior(seen, weights)) for weights in options]) - doubts
    shares = np.exp(beliefs - logsumexp(beliefs))
    return _at_median(seen, _scaled(seen, prior_weights * np.exp(shares @ np.log(_FACTORS))))


def _scaled(seen: Observations, weights: np.ndarray) -> np.ndarray:
    """The weights at which the few best finds have evidence 1."""
    for _ in range(2):
        _, kept = _ranked(seen, weights)
        best = kept[~seen.is_refused[kept]][: settings.CLEAREST]
        level = float(np.mean(seen.finds[best] @ weights)) if len(best) else 0
        if len(seen.examples) > 1:
            level = max(level, float(np.median((seen.examples @ weights).max(axis=1))))
        weights = weights / max(level, 1e-3)
        if abs(level - 1) < 0.2:
            break
    return weights


def _ranked(seen: Observations, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The evidence of every find, and the indices of those that stand for an object each, best first."""
    evidence = seen.finds @ weights - seen.penalties
    hopeful = np.flatnonzero(evidence > 0)
    return evidence, hopeful[survivors(seen.boxes[hopeful], evidence[hopeful], 0.3, groups=0)]


def _log_posterior(seen: Observations, weights: np.ndarray) -> np.ndarray:
    """For each of the cuts."""
    evidence, kept = _ranked(seen, weights)
    finds, is_refused = evidence[kept], seen.is_refused[kept]
    examples = (seen.examples @ weights).max(axis=1) + settings.EXAMPLE_BIAS
    is_exhaustive = seen.is_exhaustive
    if len(examples) == 1:  # nothing is left when it is held out
        examples, is_exhaustive = examples[:0], is_exhaustive[:0]
    negatives = (seen.negatives @ weights).max(axis=1) + settings.NEGATIVE_BIAS

    def chance_of_object(values: np.ndarray) -> np.ndarray:
        return expit((values - _CUTS[:, None]) / settings.MARK_SOFTNESS)

    every = np.concatenate([finds, examples])
    objects = chance_of_object(every).sum(axis=1) + 1
    # A good cut lies in a valley, where moving it changes the count little.
    near = np.exp(-np.square((every - _CUTS[:, None]) / settings.VALLEY_WIDTH) / 2).sum(axis=1)
    outline = np.sort(seen.finds[kept, 0])[-settings.CLEAREST :].min(initial=1)
    centre = settings.CUT + settings.CUT_RISE * max(settings.CLEAR_OUTLINE - outline, 0)
    log_prior = -np.square((_CUTS - centre) / settings.CUT_DOUBT) / 2 - settings.VALLEY * np.log(
        near / objects + 0.03
    )
    if not is_exhaustive.any():  # complete ground shows for itself how common the objects are
        log_prior -= settings.FEW * np.log(objects)
    # An example was drawn from among the objects, so the fewer those are, the likelier it is. Or it is odd.
    odd, is_object = settings.ODD_MARKS, chance_of_object(examples)
    drawn = (1 - odd) * is_object / objects[:, None] + odd / settings.ODD_POOL
    of_examples = np.where(is_exhaustive, (1 - odd) * is_object + odd, drawn)
    of_refused = 1 - (1 - odd) * chance_of_object(finds[is_refused])
    # A negative was drawn in the same way from among the false hits, which reach down to about the weakest.
    of_negatives = 1 - (1 - odd) * chance_of_object(negatives)
    hits = np.concatenate([negatives, every[every >= min(negatives.min(initial=np.inf), settings.CUT)]])
    false_hits = (1 - (1 - odd) * chance_of_object(hits)).sum(axis=1, keepdims=True) + 1
    factors = np.hstack([of_examples, of_refused, of_negatives / false_hits**settings.NEGATIVE_DRAW])
    return log_prior + np.log(factors).sum(axis=1)


def _past_look_alikes(seen: Observations, weights: np.ndarray, threshold: float) -> float:
    """The threshold, or a gap above it if the finds under that lie nearer the negatives than the examples.

    The posterior takes objects and background to overlap, as they mostly do. A second kind of object
    instead forms a cluster of its own. It takes two negatives to show one, since either might be wrong.
    """
    evidence, kept = _ranked(seen, weights)
    finds, is_refused = evidence[kept], seen.is_refused[kept]
    negatives = np.sort([*(seen.negatives @ weights).max(axis=1), *finds[is_refused]])
    example = np.quantile((seen.examples @ weights).max(axis=1), 0.25) if len(seen.examples) > 1 else 1.0
    passed = np.sort(finds[finds >= threshold])[: -settings.CLEAREST + 1]
    if len(negatives) < 2 or len(passed) < 2:
        return threshold
    widest = int(np.diff(passed).argmax())
    below, above = passed[widest : widest + 2]
    middle = float(below + above) / 2
    is_clear = above - below > max(settings.GAP, below - negatives[-2])
    return middle if is_clear and example > middle else threshold


def _at_median(seen: Observations, weights: np.ndarray) -> Calibration:
    posterior = _log_posterior(seen, weights)
    shares = np.exp(posterior - logsumexp(posterior))
    threshold = float(np.interp(0.5, np.cumsum(shares) - shares / 2, _CUTS))
    threshold = _past_look_alikes(seen, weights, threshold)
    evidence, kept = _ranked(seen, weights)
    hits = kept[(evidence[kept] >= threshold) & ~seen.is_refused[kept]]
    if not len(hits):
        return Calibration(weights, threshold, None)
    agreement = np.isin(hits, kept[np.argsort(-seen.finds[kept, 0])[: len(hits)]]).mean()
    signs = 1, np.mean(evidence[hits] - threshold), agreement, math.log(len(seen.examples))
    return Calibration(weights, threshold, float(np.clip(np.dot(settings.QUALITY, signs), 0, 1)))
