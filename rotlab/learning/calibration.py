"""Where to cut between objects and background, in evidence."""

from __future__ import annotations

import math

import numpy as np

# Ground unlike the sample's reaches the first of these, however clean the sample. The second loses objects.
_LOWEST, _HIGHEST = 0.43, 0.48
# Evidence under this is taken for background.
_BACKGROUND = 0.4
# The cut is this many times rarer than the background's tenth-best: a false hit in thirty such samples.
_RARITY = 300
# The best background gains about this much with each tenfold area. Far on, that costs too many objects.
_PER_DECADE, _MOST_DECADES = 0.05, 2


def threshold(evidence: np.ndarray, sampled: float) -> float:
    """The cut for an image of which the share `sampled` gave this evidence, best first."""
    return _sample_threshold(evidence) + _PER_DECADE * min(-math.log10(sampled), _MOST_DECADES)


def _sample_threshold(evidence: np.ndarray) -> float:
    """The cut for a sample's evidence, given best first, from the tail of its background."""
    background = evidence[evidence < _BACKGROUND]
    if len(background) < 100:
        return (_LOWEST + _HIGHEST) / 2
    # An exponential tail rises by the same step for each tenfold rarity.
    return float(
        np.clip(background[9] + (background[9] - background[99]) * np.log10(_RARITY), _LOWEST, _HIGHEST)
    )
