"""Choosing a screen: the coarsest one in whose rehearsal a match at the threshold still stands out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..query import Angles
from ..stencil import Stencil
from .reduction import Reduced, Reductions
from .rehearsal import Fidelity, Rehearsal
from .screen import Screen
from .steering import Steering

# Harshness is how far an image's values lie from the template's mean, in the template's deviations.
# It is rounded up to a power of two between these.
MILD, _HARSHEST = 4.0, 256.0
# Past this, a screen that reads pixels outside the mask is not worth rehearsing.
HARSH = 16
# Searches for weaker peaks than this use its screen: those are the best of much clutter, not objects.
_WEAKEST_PLAN = 0.5
# A level may screen only if it has this mean width in its own pixels, and this share of the energy.
_LEAST_THICKNESS, _LEAST_KEPT = 3, 0.25
# It must also keep nearly as much as a match at the threshold may lack, or all of its part could be lacking.
_KEPT_PER_MISMATCH = 0.9
# A floor must stand this many times above what white noise scores by chance, on mild background and harsh.
_LEAST_SIGNIFICANCE, _HARSH_SIGNIFICANCE = 4, 7
# At full size, what is left inside a mask's edge must have so many pixels.
_LEAST_INSET_AREA = 30
# Few screens show more than this of their worst copy, so one that needs more is not worth rehearsing.
_HOPED = Fidelity(0.8, 0.8)


def harshness_of(planes: np.ndarray, stencil: Stencil) -> float:
    """How harsh the background of a copy can be, in (band, y, x) planes."""
    low, high = (extreme.reduce(planes[:, ::2], axis=(1, 2)) for extreme in (np.fmin, np.fmax))
    # A copy that is lit otherwise still has a mean within the image's values.
    means = np.clip(stencil.means, low, high)
    furthest = math.sqrt(np.mean(np.maximum(high - means, means - low) ** 2)) / stencil.spread
    return 2.0 ** math.ceil(math.log2(min(furthest, _HARSHEST))) if furthest > MILD else MILD


class Rung(NamedTuple):
    """A way to screen: at a level, without `inset` pixels along the mask's edge, and with which kernels."""

    factor: float
    inset: int = 0
    kernels: str = "basis"  # or "inner disc" or "each angle", which read nothing outside the mask


class Ladder:
    """The screens of one stencil, each made and rehearsed when first tried."""

    def __init__(self, levels: Reductions, allowed: Angles) -> None:
        self.levels, self._allowed = levels, allowed
        self._parts: dict[Rung, Reduced] = {}
        self._rehearsals: dict[tuple[float, float], Rehearsal] = {}
        self._screens: dict[tuple[Rung, float], Screen] = {}

    def coarsest_factor(self, threshold: float) -> float:
        """The level for mild background. Harsher background can only make it finer."""
        rungs = (Rung(factor) for factor in self.levels.factors[:0:-1])
        return next((rung.factor for rung in rungs if self._is_safe(rung, threshold, MILD)), 1)

    def choose(self, threshold: float, harshness: float) -> tuple[Rung, Screen]:
        """The first safe rung or, if there is none, the one at full size whose floor stands out most."""
        rungs = list(self._rungs(harshness, self.coarsest_factor(threshold)))
        chosen = next((rung for rung in rungs if self._is_safe(rung, threshold, harshness)), None) or max(
            (rung for rung in rungs if rung.factor == 1 and self._is_promising(rung, threshold)),
            key=lambda rung: _significance(self._screen(rung, harshness), threshold),
        )
        return chosen, self._screen(chosen, harshness)

    def _rungs(self, harshness: float, coarsest: float) -> Iterator[Rung]:
        """From the quickest to the slowest."""
        inset = 1 + (harshness > HARSH)
        tight = ["basis"] if self.levels.stencil.is_disc else ["inner disc", "each angle"]
        for factor in (factor for factor in self.levels.factors[::-1] if factor <= coarsest):
            if harshness <= HARSH:
                yield Rung(factor)
            if harshness > MILD:
                yield from (Rung(factor, inset, kernels) for kernels in tight)
        if harshness > MILD:
            yield from (Rung(1, less, tight[-1]) for less in range(inset)[::-1])

    def _is_safe(self, rung: Rung, threshold: float, harshness: float) -> bool:
        if not self._is_promising(rung, threshold) or not _keeps_enough(self._part(rung), threshold):
            return False
        screen = self._screen(rung, harshness)
        # No level is finer than full size, so a narrow peak is no reason to leave that.
        is_steady = screen.is_steady or (rung.factor == 1 and screen.resists_background)
        least = _LEAST_SIGNIFICANCE if harshness == MILD else _HARSH_SIGNIFICANCE
        return is_steady and _significance(screen, threshold) >= least

    def _part(self, rung: Rung) -> Reduced:
        if rung not in self._parts:
            part = self.levels.level(rung.factor).inset(rung.inset)
            self._parts[rung] = part.inner_disc() if rung.kernels == "inner disc" else part
        return self._parts[rung]

    def _is_promising(self, rung: Rung, threshold: float) -> bool:
        part, threshold = self._part(rung), max(threshold, _WEAKEST_PLAN)
        if rung.factor == 1 and rung.kernels != "inner disc":
            return rung.inset == 0 or (part.area >= _LEAST_INSET_AREA and part.kept >= _LEAST_KEPT)
        return (
            _keeps_enough(part, threshold)
            and part.thickness >= _LEAST_THICKNESS
            and _HOPED.floor(threshold, part.kept) * math.sqrt(part.area) >= _LEAST_SIGNIFICANCE
        )

    def _screen(self, rung: Rung, harshness: float) -> Screen:
        if (rung, harshness) not in self._screens:
            if (key := (rung.factor, harshness)) not in self._rehearsals:
                self._rehearsals[key] = Rehearsal(self.levels, *key, self._allowed)
            steering = Steering(self._part(rung), self._allowed, rung.kernels == "each angle")
            self._screens[rung, harshness] = Screen(self._part(rung), steering, self._rehearsals[key])
        return self._screens[rung, harshness]


def _keeps_enough(part: Reduced, threshold: float) -> bool:
    return part.kept >= max(_LEAST_KEPT, _KEPT_PER_MISMATCH * (1 - max(threshold, _WEAKEST_PLAN) ** 2))


def _significance(screen: Screen, threshold: float) -> float:
    """The floor, in deviations of what white noise scores by chance."""
    return screen.floor(max(threshold, _WEAKEST_PLAN)) * math.sqrt(screen.reduced.area)
