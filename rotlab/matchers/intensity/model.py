"""The model of a plain template, which is nothing but its pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..query import Query
from ..stencil import Stencil
from .matcher import IntensityMatcher


@dataclass(frozen=True)
class IntensityModel:
    """Scores are correlations."""

    kind: ClassVar[str] = "plain"

    def matcher(self, stencil: Stencil, query: Query) -> IntensityMatcher:
        return IntensityMatcher(stencil, query)

    def merit(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def score_for(self, merit: float) -> float:
        return merit

    def saved(self) -> tuple[None, dict[str, np.ndarray]]:
        return None, {}
