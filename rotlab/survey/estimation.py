"""Counts and their intervals from checked quadrats: the difference estimator of a stratified sample."""

import numpy as np
from scipy import special

from .design import Design

# Most differences are 0, so a sample often shows less variance than there is, and the variance has floors.
# One is that of so many unseen objects in the quadrat that stands for the most ground. They can only raise
# the count. With one, a scene whose small tanks stood apart from the rest was held in 86% of draws.
_UNSEEN_MISSES = 3
# Mistakes also come in patches, as under a shadow, which every quadrat may miss. So the other is that of one
# crowded quadrat in which this share of the objects is wrong, or at least one object.
_UNSEEN_SHARE = 1 / 3


def totals(differences: np.ndarray, design: Design) -> np.ndarray:
    """Unbiased sums over all the ground, of (..., quadrat) values."""
    return differences @ design.weights


def variances(differences: np.ndarray, design: Design) -> np.ndarray:
    """Of the `totals`, as far as the sample shows."""
    members = design.strata[:, None] == np.unique(design.strata)
    drawn = members.sum(axis=0)
    deviations = differences - (differences @ members / drawn) @ members.T
    return np.square(deviations) @ (_spreads(design) * (members @ (drawn / (drawn - 1))))


def margins(
    own: np.ndarray, differences: np.ndarray, objects: np.ndarray, shares: np.ndarray, design: Design
) -> np.ndarray:
    """How far 95% intervals reach below and above (zone, class) counts whose `variances` are `own`.

    Few quadrats fall in a zone, or none, and they may chance to be right. So a zone is taken to have at
    least its share of the mistakes that the (class, quadrat) `differences` and `objects` of all show.
    """
    spreads, whole = _spreads(design), variances(differences, design)
    # Over all the ground, only the spread of the mistakes matters. In a part of it their mean does too.
    borrowed = shares * (whole + (1 - shares) * np.maximum(np.square(differences) @ spreads - whole, 0))
    chances = np.minimum(shares * len(spreads), 1)  # that a quadrat falls in the zone
    crowds = np.square(objects).sum(axis=1) / np.maximum(objects.sum(axis=1), 1)
    patch = chances * spreads.mean() * np.square(np.maximum(_UNSEEN_SHARE * crowds, 1))
    below = np.maximum(own, np.maximum(borrowed, patch))
    above = np.maximum(below, chances * _UNSEEN_MISSES * spreads.max())
    # The floors steady the variance, which makes up for the degrees of freedom that the strata take.
    return special.stdtrit(len(spreads) - 1, 0.975) * np.sqrt([below, above])


def _spreads(design: Design) -> np.ndarray:
    """The variance that a mistake of one object adds in each quadrat. It is 0 where every cell was drawn."""
    return design.weights * (design.weights - 1)
