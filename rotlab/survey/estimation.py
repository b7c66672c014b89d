"""Counts and their intervals from checked quadrats: the difference estimator of a stratified sample."""

from __future__ import annotations

import numpy as np
from scipy import special

from .design import Design

# Most differences are 0, so that a sample often shows less variance than there is. So many mistakes of one
# object are added to it. With half as many, under 95% of the tuning scenes' intervals held the truth.
_UNSEEN_MISTAKES = 1.0
# Mistakes also come in patches, as under a shadow, which every quadrat may miss. So the variance is at least
# that of one crowded quadrat in which this share of the objects is wrong.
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


def half_widths(
    own: np.ndarray, differences: np.ndarray, objects: np.ndarray, shares: np.ndarray, design: Design
) -> np.ndarray:
    """Of the 95% intervals of (zone, class) counts whose `variances` are `own`.

    Few quadrats fall in a zone, or none, and they may chance to be right. So a zone is taken to have at
    least its share of the mistakes that the (class, quadrat) `differences` and `objects` of all show.
    """
    spreads, whole = _spreads(design), variances(differences, design)
    # Over all the ground, only the spread of the mistakes matters. In a part of it their mean does too.
    borrowed = shares * (whole + (1 - shares) * np.maximum(np.square(differences) @ spreads - whole, 0))
    of_one_mistake = spreads.mean() * np.minimum(shares * len(spreads), 1)
    crowds = np.square(objects).sum(axis=1) / np.maximum(objects.sum(axis=1), 1)
    least = np.maximum(borrowed, of_one_mistake * np.square(_UNSEEN_SHARE * crowds))
    freedom = len(spreads) - len(np.unique(design.strata))
    return special.stdtrit(freedom, 0.975) * np.sqrt(
        np.maximum(own, least) + _UNSEEN_MISTAKES * of_one_mistake
    )


def _spreads(design: Design) -> np.ndarray:
    """The variance that a mistake of one object adds in each quadrat. It is 0 where every cell was drawn."""
    return design.weights * (design.weights - 1)
