"""The model of a plain template, which is nothing but its pixels."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...geometry.boxes import Footprint
from ...imaging.bands import check_bands
from ...imaging.scene import Scene
from ...tiling.window import Window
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

    def merit(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def score_for(self, merit: float) -> float:
        return merit

    def saved(self) -> tuple[None, dict[str, np.ndarray]]:
        return None, {}
