"""The model of an edge template: its outline, and whether the bright side of each edge matters."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ...geometry.boxes import Footprint
from ...geometry.poses import Poses
from ...imaging.bands import check_bands, luminance
from ...imaging.pyramid import Pyramid
from ...imaging.scene import Scene
from ...kernels import profiles as rows
from ...tiling.window import Window
from ..query import SAME_ENCODING, Encoding, Query
from ..stencil import Stencil
from .field import Field
from .fitter import Fitter
from .matcher import EdgeMatcher
from .outline import Outline
from .table import Freedom

# Brightness serves unless it holds under this share of the contrast that the best mixture of bands does.
_LEAST_BRIGHTNESS = 0.4
# The default thresholds of outlines that are up to and at least so many steps long. Cover over a quarter of a
# part can hide a third of its outline. A short outline is easier to match by chance, and a long one shows
# more of what differs from part to part. Chosen between the worst planted parts and the best matches in
# clutter.
_LENGTHS, _THRESHOLDS = (100, 600), (0.63, 0.55)
# At scores of 0, the default threshold and 1.
_MERITS = 0, 0.8, 1


def _mixture_of(stencil: Stencil) -> np.ndarray:
    """Weights that make one plane of the bands: their brightness, unless the edges are mostly of colour."""
    bands, counts = len(stencil.planes), stencil.weights > 0
    brightness = luminance(np.eye(3)[:, None]).ravel() if bands == 3 else np.full(bands, 1 / bands)
    if bands == 1:
        return brightness
    down = np.diff(stencil.planes, axis=1)[:, counts[1:] & counts[:-1]]
    right = np.diff(stencil.planes, axis=2)[:, counts[:, 1:] & counts[:, :-1]]
    energies = down @ down.T + right @ right.T
    strengths, mixtures = np.linalg.eigh(energies)
    if brightness @ energies @ brightness >= _LEAST_BRIGHTNESS**2 * strengths[-1] * (brightness @ brightness):
        return brightness
    return mixtures[:, -1]


class EdgeModel:
    """Scores are the share of the outline that an image shows."""

    kind: ClassVar[str] = "edges"
    names: ClassVar[tuple[str, ...]] = ()
    quality: ClassVar[None] = None
    is_solid: ClassVar[bool] = False

    def __init__(self, stencil: Stencil, polarity: bool) -> None:
        self.polarity, self._mixture = polarity, _mixture_of(stencil).astype(np.float32)
        self.stencil = Stencil(self._mixed(stencil.planes), stencil.weights, stencil.is_disc)
        self.outline = Outline(self.stencil)
        steps = math.log(self.outline.length / self.outline.step)
        self.threshold = round(float(np.interp(steps, np.log(_LENGTHS), _THRESHOLDS)), 2)

    def _mixed(self, planes: np.ndarray) -> np.ndarray:
        return planes if len(planes) == 1 else np.tensordot(self._mixture, planes, 1)[None]

    def flattened(self, pyramid: Pyramid) -> Pyramid:
        """The one band of an image on which edges are matched."""
        if len(pyramid.pixels) == 1:
            return pyramid
        return Pyramid(self._mixed(pyramid.level(1).planes), pyramid.origin)

    def traced(self, chip: Callable[[tuple[int, int]], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        outline, planes = self.outline, chip(self.outline.field.pyramid.pixels.shape[1:])
        pyramid = Pyramid(planes).grey if len(self._mixture) == 1 else self.flattened(Pyramid(planes))
        fitter, field = Fitter(outline, self.polarity), Field(pyramid, outline.step)
        is_there = fitter.exactly(
            field, Poses.at(*outline.pose), Freedom(), np.arange(outline.points.shape[1])
        ).found[0]
        links = np.column_stack(outline.links())
        return outline.points[: rows.RIGHT + 1].T[links], is_there[links].any(axis=1)

    def footprints(self, stencil: Stencil) -> list[Footprint]:
        return [stencil.footprint]

    def encoding_of(self, scene: Scene, bounds: Window, bands: int) -> Encoding:
        """Units do not matter to the direction of an edge."""
        check_bands(bands, len(scene.array))
        return SAME_ENCODING

    def matcher(self, stencil: Stencil, query: Query) -> EdgeMatcher:
        return EdgeMatcher(self.stencil, self.outline, self.polarity, self.flattened, query)

    def merit(self, scores: np.ndarray) -> np.ndarray:
        return np.interp(scores, (0, self.threshold, 1), _MERITS)

    def score_for(self, merit: float) -> float:
        return float(np.interp(merit, _MERITS, (0, self.threshold, 1)))

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"kind": self.kind, "polarity": self.polarity}, {}
