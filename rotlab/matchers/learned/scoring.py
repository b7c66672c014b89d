"""From the features of a tile to poses and their evidence, for one class. `learn` calibrates on this too."""

from functools import cached_property

import numpy as np

from ...geometry.poses import NO_POSES, Poses
from ...geometry.suppression import distinct
from ...tiling.window import Window
from ..query import Query
from .detector import Detector
from .field import STAY, Field
from .screen import SCALE_STEP, AppearanceScreen, FeatureScreen

# The most evidence that the first round of climbing, and then the remaining rounds, are expected to add.
_GAINS = ((range(0, 1), 0.25), (range(1, 3), 0.12))
# A peak of appearance has no angle, so its outline is tried at this many.
_ANGLES = 12
# A climb finds an end of a long object only from nearby, so each end is first tried at these lengths.
_LENGTHS = np.array([0.72, 1.3, 1.7])


def with_half_turns(poses: Poses) -> Poses:
    """Each pose and its reverse, since edges alone seldom tell front from back."""
    return Poses.joined([poses, poses.replace(angle=(poses.angle + 180) % 360)])


def best_of_rivals(poses: Poses, cell: float) -> Poses:
    """The poses that are worth a climb: the best at each place, and other angles that come close to it."""
    return poses[distinct(poses, distance=1.2 * cell, turn=30, lead=0.15, slope=0)]


class Scorer:
    """A detector prepared for one query. Its lengths must be in view pixels."""

    def __init__(self, detector: Detector, query: Query) -> None:
        self.detector, self.query = detector, query
        self.reach = detector.optics.reach(detector.outline.points * detector.stretch, query.scales[-1][1])

    @cached_property
    def screens(self) -> list[FeatureScreen]:
        steps = self.query.scale_steps(SCALE_STEP)
        return [
            FeatureScreen(self.detector.screen, self.detector.optics, scale, self.query.angles)
            for _, scale, _ in steps
        ]

    def edge_peaks(self, field: Field, window: Window, floor: float) -> Poses:
        return Poses.joined(screen.candidates(field, window, floor) for screen in self.screens)

    @cached_property
    def _appearance_screens(self) -> list[AppearanceScreen]:
        detector, steps = self.detector, self.query.scale_steps(SCALE_STEP)
        assert detector.appearance is not None
        return [
            AppearanceScreen(detector.appearance, detector.optics, detector.footprint, scale)
            for _, scale, _ in steps
        ]

    def appearance_peaks(self, field: Field, window: Window, floor: float) -> Poses:
        """The best size at each place, scored less its penalty."""
        if self.detector.appearance is None or floor == np.inf:
            return NO_POSES
        peaks = Poses.joined(screen.candidates(field, window, floor) for screen in self._appearance_screens)
        peaks = peaks.replace(score=peaks.score - self._penalty(peaks))
        return peaks[distinct(peaks, distance=2 * self.detector.optics.cell, slope=0)]

    def rough(self, field: Field, edge_peaks: Poses, appearance_peaks: Poses) -> Poses:
        """Peaks at their likeliest angles, scored by outline alone. Those of appearance have label 1."""
        by_edges = best_of_rivals(
            self._outlined(field, with_half_turns(edge_peaks), STAY), self.detector.optics.cell
        )
        turns = np.repeat(np.arange(_ANGLES) * (360 / _ANGLES), len(appearance_peaks))
        by_appearance = self._outlined(field, appearance_peaks.repeated(_ANGLES).replace(angle=turns), STAY)
        return Poses.joined([by_edges, by_appearance.best_of(_ANGLES).replace(label=1)])

    def refined(self, field: Field, poses: Poses, needed: float) -> Poses:
        """Rough poses with their whole evidence. Those that might reach `needed` climb the outline's."""
        poses = self._with_appearance(field, poses)
        for number, (rounds, gain) in enumerate(_GAINS):
            poses = self._contenders(poses, lead=gain / 2)
            hopeful = np.flatnonzero(poses.score >= needed - gain)
            starts = poses[hopeful]
            climbed = self._outlined(field, self._lengthened(field, starts) if number else starts, rounds)
            climbed = self._with_appearance(field, climbed.replace(label=starts.label))
            # Where the outline says little, climbing it leads away from the object.
            is_better = (climbed.score > starts.score) | (self.detector.appearance is None)
            poses = poses.updated(hopeful[is_better], climbed[is_better])
        return poses

    def measured(self, poses: Poses) -> Poses:
        """Refined poses with the sizes that the user would have marked."""
        scale, stretch = self.detector.gauge
        return poses.replace(
            scale=self.query.nearest_scales(poses.scale * scale)[0], stretch=poses.stretch * stretch
        )

    def _contenders(self, poses: Poses, lead: float) -> Poses:
        """Without the poses that trail another on the same object by more than a climb may make up."""
        if self.detector.appearance is None:
            return poses
        return poses[
            distinct(poses, distance=0.35 * min(self.detector.footprint[:2]), turn=20, lead=lead, slope=lead)
        ]

    def _lengthened(self, field: Field, poses: Poses) -> Poses:
        """Each pose of a long object with the end moved that its outline likes best, if any."""
        height, width, _ = self.detector.footprint
        if not self.detector.is_long:
            return poses
        lengths = np.repeat([1, *_LENGTHS, *_LENGTHS], len(poses))
        shifts = np.repeat([0, *(_LENGTHS - 1), *(1 - _LENGTHS)], len(poses)) * max(height, width) / 2
        count = 1 + 2 * len(_LENGTHS)
        trials = poses.repeated(count).moved(*((shifts, 0) if height > width else (0, shifts)))
        stretch = trials.stretch * lengths ** (0.5 if height > width else -0.5)
        limit = self.detector.stretch
        trials = trials.replace(scale=trials.scale * np.sqrt(lengths), stretch=stretch.clip(1 / limit, limit))
        return self._outlined(field, trials, STAY).best_of(count)

    def _outlined(self, field: Field, poses: Poses, rounds: range) -> Poses:
        poses = field.climb(poses, self.detector.outline, self.query, rounds, self.detector.stretch)
        return poses.replace(score=poses.score - self._penalty(poses))

    def _penalty(self, poses: Poses) -> np.ndarray:
        return self.detector.penalty(poses if self.query.prefers_own_size else poses.replace(scale=1))

    def _with_appearance(self, field: Field, poses: Poses) -> Poses:
        appearance = self.detector.appearance
        if appearance is None:
            return poses
        evidence = field.appearance_evidence(poses, appearance, self.detector.footprint).sum(axis=1)
        return poses.replace(score=poses.score + np.minimum(evidence, appearance.ceiling))
