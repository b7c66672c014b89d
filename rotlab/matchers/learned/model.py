"""The model of a learned template."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logit

from ...checks import check_count, check_number
from ...geometry.boxes import Footprint
from ...imaging.bands import check_bands
from ...imaging.scene import Scene
from ...tiling.window import Window
from ..protocol import ArrayReader
from ..query import Encoding, Query
from ..stencil import Stencil
from .detector import Detector
from .matcher import SOFTNESS, LearnedMatcher
from .storage import MOST_CLASSES, loaded_detector, saved_detector
from .units import Levels

# Merit is linear in evidence under Fisher's transform. It is 0.8 at the threshold; this slope makes it 0.98
# for the clearest objects, and 0.2 for ordinary background.
_MERIT_AT_THRESHOLD, _MERIT_SLOPE = math.atanh(0.8), 2 * SOFTNESS
# With more of its evidence in colour than this, a class cannot be found in grey.
_MOSTLY_COLOUR = 0.6


@dataclass(frozen=True, eq=False)
class LearnedModel:
    """A detector for each class. Scores are a logistic function of the evidence over its threshold."""

    detectors: tuple[Detector, ...]
    names: tuple[str, ...]  # none, for a lone class that was given no name
    levels: Levels  # of the image that was learned from
    quality: float | None = None  # the expected F1 on that image
    kind: ClassVar[str] = "learned"
    is_solid: ClassVar[bool] = True

    def footprints(self, stencil: Stencil) -> list[Footprint]:
        return [detector.footprint for detector in self.detectors]

    def encoding_of(self, scene: Scene, bounds: Window, bands: int) -> Encoding:
        lacks_colour = (bands, len(scene.array)) == (3, 1)
        if not lacks_colour:
            check_bands(bands, len(scene.array))
        elif max(detector.colour_share for detector in self.detectors) > _MOSTLY_COLOUR:
            raise ValueError(
                "The template knows its objects mostly by their colour, and the image is grey. "
                "Learn from a grey image."
            )
        if self.levels.is_bytes and scene.array.dtype == np.uint8:
            return Encoding(lacks_colour=lacks_colour)
        return Encoding(*self.levels.conversion_from(Levels.of(scene, bounds)), lacks_colour)

    def matcher(self, stencil: Stencil, query: Query) -> LearnedMatcher:
        gain, offset, lacks_colour = query.encoding
        detectors = [detector.without_colour() if lacks_colour else detector for detector in self.detectors]
        return LearnedMatcher([one.zoomed(query.zoom).recoded(gain, offset) for one in detectors], query)

    def merit(self, scores: np.ndarray) -> np.ndarray:
        return np.tanh(_MERIT_AT_THRESHOLD + _MERIT_SLOPE * logit(scores))

    def score_for(self, merit: float) -> float:
        with np.errstate(divide="ignore"):
            return float(expit((np.arctanh(merit) - _MERIT_AT_THRESHOLD) / _MERIT_SLOPE))

    def saved(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        classes = []
        arrays: dict[str, np.ndarray] = {}
        for number, detector in enumerate(self.detectors):
            description, own = saved_detector(detector)
            classes.append(description)
            arrays |= {f"{number}/{name}": array for name, array in own.items()}
        description = {"names": self.names, "levels": self.levels._asdict(), "quality": self.quality}
        return description | {"classes": classes}, arrays

    @classmethod
    def load(cls, description: dict[str, Any], read: ArrayReader, bands: int) -> LearnedModel:
        """The inverse of `saved`, for a template of so many bands. It checks every shape and range."""
        classes, names, levels, quality = (
            description[key] for key in ("classes", "names", "levels", "quality")
        )
        check_count("its number of classes", len(classes), 1, MOST_CLASSES)
        if list(map(type, names)) != [str] * len(classes) and (names or len(classes) > 1):
            raise ValueError(f"{len(classes)} classes cannot have the names {names!r}")
        return cls(
            tuple(loaded_detector(own, read, f"{number}/", bands) for number, own in enumerate(classes)),
            tuple(names),
            Levels(
                check_number("mean", levels["mean"]),
                check_number("spread", levels["spread"], 0),
                bool(levels["is_bytes"]),
            ),
            None if quality is None else check_number("quality", quality, 0, 1),
        )
