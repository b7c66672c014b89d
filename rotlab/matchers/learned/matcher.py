"""Finding a learned template in a tile: each class by itself, and then one class for each object."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.special import expit, logit

from ...geometry.boxes import Footprint
from ...geometry.poses import Poses
from ...geometry.suppression import survivors
from ...imaging.pyramid import Pyramid
from ...tiling.window import Window
from ..query import Query
from .detector import Detector
from .field import Field
from .memory import CERTAINTY
from .scoring import Scorer

# This much evidence multiplies the odds of a score by e.
SOFTNESS = 0.12
# Poses this far under the threshold are ranked, but their place is not worth polishing.
_HOPELESS = 0.1
# With no floor, weaker peaks of the screens are scored too: this many for each object that would fit.
_WEAK_PEAKS = 4
# Part of a lorry looks like a car, but not the reverse. So a pose on a larger class's object needs this lead.
_LEAD_OVER_LARGER = 0.3
# The features of a tile of this many cells a side take 12 MB at the finest size, and less at the others.
_TILE_CELLS = 600
# The visible share of a footprint is judged at these points, in half-sizes.
_POINTS = (np.mgrid[:16, :16].reshape(2, -1).T - 7.5) / 8


class LearnedMatcher:
    """The detectors of a template, in view pixels, prepared for one query."""

    is_quick_at_high_floors = False

    def __init__(self, detectors: Sequence[Detector], query: Query) -> None:
        queries = [query.within(detector.scales) for detector in detectors]
        self.scorers = {
            label: Scorer(detector, own)
            for label, (detector, own) in enumerate(zip(detectors, queries, strict=True))
            if own.scales
        }
        self.query = query
        factors = [one.detector.optics.factor(one.query.scales[0][0]) for one in self.scorers.values()]
        self.longest_tile = round(_TILE_CELLS * 2 * min(factors, default=1))
        # Poses just outside a core count too, so that tiles agree about rivals and about marks.
        self._margin = max((_half_length(one) for one in self.scorers.values()), default=0)

    def reach(self, floor: float) -> int:
        return self._margin + max((scorer.reach for scorer in self.scorers.values()), default=0)

    def match(
        self, pyramid: Pyramid, core: Window, floor: Callable[[], float], batch: int | None = None
    ) -> Iterator[Poses]:
        # Classes compete at the threshold, and marks look for what passes it, whatever the floor.
        least = min(SOFTNESS * logit(np.clip(floor(), 0, 1)), 0)
        found = {label: self._of_class(one, pyramid, core, least) for label, one in self.scorers.items()}
        for label, poses in found.items():
            poses = poses[core.holds(poses.row, poses.col) & (expit(poses.score / SOFTNESS) >= floor())]
            poses = poses[~self._is_part_of_larger(label, poses, found)]
            yield poses.replace(score=expit(poses.score / SOFTNESS), angle=poses.angle % 360, label=label)

    def _of_class(self, scorer: Scorer, pyramid: Pyramid, core: Window, least: float) -> Poses:
        """The poses round a core, scored by their evidence over the threshold, down to about `least`."""
        needed, takes_weak_peaks = max(least, -_HOPELESS), least == -np.inf
        detector, window = scorer.detector, core.grown(self._margin)
        field = Field(pyramid, window, scorer.reach, detector.optics)
        floors = detector.screen.zero, np.inf if detector.appearance is None else detector.appearance.floor
        lowest = [0.0 if takes_weak_peaks and floor < np.inf else floor for floor in floors]
        peaks = scorer.edge_peaks(field, window, lowest[0]), scorer.appearance_peaks(field, window, lowest[1])

        def scored(edge_peaks: Poses, appearance_peaks: Poses) -> Poses:
            rough = scorer.rough(field, edge_peaks, appearance_peaks)
            poses = scorer.refined(field, rough, detector.threshold + needed)
            return scorer.measured(poses).replace(score=poses.score - detector.threshold)

        poses = scored(*(part[part.score > floor] for part, floor in zip(peaks, floors, strict=True)))
        if takes_weak_peaks:
            count = math.ceil(_WEAK_PEAKS * math.prod(core.shape) / math.prod(detector.footprint[:2]))
            weak = scored(
                *(
                    part[part.score <= floor].best_first()[:count]
                    for part, floor in zip(peaks, floors, strict=True)
                )
            )
            # A search at the threshold never sees these, so they must stay under it.
            poses = Poses.joined(
                [poses, weak.replace(score=-np.logaddexp(0.1, -weak.score / SOFTNESS) * SOFTNESS)]
            )
        poses = self._seen(field, poses[poses.score >= least - 1e-6], detector.footprint)
        poses = detector.memory.applied(
            poses[poses.visible >= self.query.min_visible], pyramid, window, detector.footprint
        )
        marked = np.flatnonzero(poses.score >= CERTAINTY)
        poses = poses.updated(marked, self._seen(field, poses[marked], detector.footprint))
        return poses[self.query.angles.distance(poses.angle) < 1e-6]

    @staticmethod
    def _seen(field: Field, poses: Poses, footprint: Footprint) -> Poses:
        points = _POINTS[np.hypot(*_POINTS.T) <= 1] if footprint.is_round else _POINTS
        return poses.replace(visible=field.visible(poses, points * footprint[:2] / 2))

    def _is_part_of_larger(self, label: int, poses: Poses, found: dict[int, Poses]) -> np.ndarray:
        is_part = np.zeros(len(poses), bool)
        for other, wholes in found.items():
            footprint = self.scorers[other].detector.footprint
            if is_larger(footprint, self.scorers[label].detector.footprint):
                wholes = wholes[wholes.score >= 0]
                wholes = wholes[survivors(footprint.at(wholes), wholes.score, 0.3)]
                lacks_lead = poses.score < wholes.score[:, None] + _LEAD_OVER_LARGER
                is_part |= (footprint.at(wholes).cover(poses.row, poses.col) & lacks_lead).any(axis=0)
        return is_part


def is_larger(whole: Footprint, part: Footprint) -> bool:
    """Whether objects of one class are large enough for a part of one to pass for the other class."""
    return whole.height * whole.width > 1.5 * part.height * part.width


def _half_length(scorer: Scorer) -> int:
    height, width, _ = scorer.detector.footprint
    return math.ceil(math.hypot(height, width) * scorer.detector.sizes[1] / 2)
