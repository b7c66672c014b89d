"""The model of a plain template, which is nothing but its pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...geometry.boxes import Footprint
from ...geometry.poses import Poses
from ...imaging.bands import check_bands
from ...imaging.scene import Scene
from ...tiling.window import Window
from ..protocol import ROUNDING
from ..query import SAME_ENCODING, Encoding, Query
from ..stencil import Stencil
from .matcher import IntensityMatcher


@dataclass(frozen=True)
class IntensityModel:
    """Scores are correlations."""

    kind: ClassVar[str] = "plain"
    names: ClassVar[tuple[str, ...]] = ()
    quality: ClassVar[None] = None
    is_solid: ClassVar[bool] = False

    def footprints(self, stencil: Stencil) -> list[Footprint]:
        return [stencil.footprint]

    def encoding_of(self, scene: Scene, bounds: Window, bands: int) -> Encoding:
        """Units do not matter to a normalised correlation."""
        check_bands(bands, len(scene.array))
        return SAME_ENCODING

    def matcher(self, stencil: Stencil, query: Query) -> IntensityMatcher:
        return IntensityMatcher(stencil, query)

    def is_credible(self, poses: Poses, threshold: float) -> np.ndarray:
        """Whether partly hidden poses are as unlikely by chance as a whole one at the threshold.

        Fewer pixels correlate more easily. Fisher's transform of a chance correlation has a spread
        that goes as one over the root of their number.
        """
        if not 0 < threshold < 1 - ROUNDING:
            return np.ones(len(poses), bool)
        return poses.score >= np.tanh(np.arctanh(threshold) / np.sqrt(np.clip(poses.visible, 0.01, 1))) - 1e-9

    def merit(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def score_for(self, merit: float) -> float:
        return merit

    def saved(self) -> tuple[None, dict[str, np.ndarray]]:
        return None, {}
