"""The model of a learned template, and its part of a template file."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logit

from ... import limits
from ...checks import check_number
from ...kernels.features import CHANNELS
from ..protocol import ArrayReader
from ..query import Query, scale_intervals
from ..stencil import Stencil
from .field import Filter, Optics
from .matcher import SOFTNESS, Detector, LearnedMatcher

# No learned template has more points than this, or reads further from its centre, in cells.
_MOST_POINTS, _LONGEST_REACH = 10_000, 200
# Merit is linear in evidence under Fisher's transform. It is 0.8 at the threshold; this slope makes it 0.98
# for the average object, and 0.2 for ordinary background.
_MERIT_AT_THRESHOLD, _MERIT_SLOPE = math.atanh(0.8), 2 * SOFTNESS


@dataclass(frozen=True)
class LearnedModel:
    """Scores are a logistic function of the evidence above the threshold, which scores 0.5."""

    detector: Detector
    kind: ClassVar[str] = "learned"

    def matcher(self, stencil: Stencil, query: Query) -> LearnedMatcher:
        return LearnedMatcher(self.detector, stencil, query)

    def merit(self, scores: np.ndarray) -> np.ndarray:
        return np.tanh(_MERIT_AT_THRESHOLD + _MERIT_SLOPE * logit(scores))

    def score_for(self, merit: float) -> float:
        with np.errstate(divide="ignore"):
            return float(expit((np.arctanh(merit) - _MERIT_AT_THRESHOLD) / _MERIT_SLOPE))

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        optics, screen, discriminant, sizes = self.detector
        description = {
            "cell": float(optics.cell),
            "screen_zero": float(screen.zero),
            "judge_zero": float(discriminant.zero),
            "sizes": sizes,
        }
        arrays = {"mixing": optics.mixing, "means": optics.means, "points": discriminant.points}
        return description, arrays | {"screen": screen.weights, "judge": discriminant.weights}

    @classmethod
    def load(cls, description: dict[str, Any], read: ArrayReader, bands: int) -> LearnedModel:
        """The inverse of `saved`, for a template of so many bands. It checks every shape and range."""
        mixing, means = read("mixing", np.float64, 2, bands), read("means", np.float64, bands)
        points = read("points", np.float32, range(1, _MOST_POINTS + 1), 3)
        screen, weights = (read(name, np.float32, len(points), CHANNELS) for name in ("screen", "judge"))
        if not all(np.isfinite(array).all() for array in (mixing, means, points, screen, weights)):
            raise ValueError("its model holds numbers that are not finite")
        if not (
            1 <= abs(points[:, :2]).max() <= _LONGEST_REACH and points[:, 2].min() >= 0 < points[:, 2].max()
        ):
            raise ValueError("its model holds numbers that are out of range")
        detector = Detector(
            Optics(check_number("cell", description["cell"], 0.1, limits.TEMPLATE_SIDE), mixing, means),
            Filter(points, screen, check_number("screen_zero", description["screen_zero"])),
            Filter(points, weights, check_number("judge_zero", description["judge_zero"])),
            scale_intervals(slice(*description["sizes"]))[0],
        )
        return cls(detector)
