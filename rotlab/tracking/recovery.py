"""Finding a lost target anywhere in the frame, without taking a look-alike for it."""

import math
from dataclasses import dataclass

from ..geometry.poses import NO_POSES, Pose, Poses
from ..imaging.scene import Scene
from ..kernels.detail import known_pixels
from ..matchers.query import Query
from ..searching.plan import Plan
from ..searching.targets import Target
from ..searching.tile import search_pyramid
from ..searching.top import Demand
from ..templates.template import Template
from .appearance import Appearance, Comparison

_WEAKEST_MATCH = 0.4
_WEAKEST_FIT = 0.3
_CANDIDATES = 6
# Sizes relative to the last one seen. Every frame is searched at the near ones, and at far ones in turn.
_NEAR_SIZES = (0.85, 1.18)
_FAR_SIZES = ((1.18, 1.47), (0.68, 0.85), (1.47, 2.0), (0.5, 0.68))
_LEAST_SIDE = 8


@dataclass
class _LookAlike:
    place: tuple[float, float]
    score: float
    age: int  # frames since it was seen


class Recovery:
    """The search for a target during one absence.

    Whatever else matched in an `earlier` frame, where the target was at `earlier_pose`, is a
    look-alike. Those are followed from then on, so that even an exact twin is passed over.
    """

    def __init__(
        self,
        appearance: Appearance,
        scale: float,
        earlier: Scene,
        earlier_pose: Pose,
        age: int,
        floor: float,
    ) -> None:
        self._appearance, self._scale, self._searches = appearance, scale, 0
        self._size = appearance.size * scale
        # A template that seems faint beside the frame would be searched for with needless care.
        chip = known_pixels(earlier.chip(earlier_pose, appearance.shape, appearance.step))[0]
        contrast = float(chip[:, appearance.mask].std()) or 1
        self._template = Template.from_planes(appearance.recent * contrast, appearance.core())
        fits = self._fits(earlier, self._matches(earlier, _NEAR_SIZES, 4 * _CANDIDATES, 0.55))
        self._look_alikes = [
            _LookAlike(fit.pose.place, fit.score, age)
            for fit in fits
            if fit.score > floor and math.dist(fit.pose.place, earlier_pose.place) > self._size / 2
        ]

    def candidates(self, frame: Scene, nearby: list[Comparison]) -> list[Comparison]:
        """What could be the target, among the fits `nearby` and the matches in the whole frame."""
        count = _CANDIDATES + len(self._look_alikes)
        poses = self._matches(frame, _NEAR_SIZES, count, _WEAKEST_MATCH)
        far = self._matches(frame, _FAR_SIZES[self._searches % len(_FAR_SIZES)], 2, _WEAKEST_MATCH)
        self._searches += 1
        fits: list[Comparison] = []
        for fit in sorted(nearby + self._fits(frame, Poses.joined([poses, far])), key=lambda fit: -fit.score):
            if all(math.dist(fit.pose.place, better.pose.place) > self._size / 3 for better in fits):
                fits.append(fit)
        return self._unclaimed(fits)

    def _matches(self, frame: Scene, sizes: tuple[float, float], count: int, floor: float) -> Poses:
        if sizes != _NEAR_SIZES and self._size * sizes[0] < _LEAST_SIDE:
            return NO_POSES
        query = Query(scales=(sizes,), zoom=self._appearance.step * self._scale)
        plan = Plan(frame.view, (Target.of("target", self._template, query),))
        entry = search_pyramid(
            plan, frame.pyramid(frame.bounds), frame.bounds, Demand(floor, depth=count + 2)
        )
        best = entry.detections.survivors(plan.rivalry)[:count]
        return Poses.at(best.row, best.col, best.angle, best.scale * self._scale)

    def _fits(self, frame: Scene, poses: Poses) -> list[Comparison]:
        appearance = self._appearance
        return [
            appearance.fit(frame, pose)
            for pose in map(poses.pose, range(len(poses)))
            if appearance.compare(frame, pose, appearance.recent).score > _WEAKEST_FIT
        ]

    def _unclaimed(self, fits: list[Comparison]) -> list[Comparison]:
        """Each look-alike claims the nearest fit that it could have reached and that scores as it does."""
        pairs = sorted(
            (math.dist(other.place, fit.pose.place), number, index)
            for number, other in enumerate(self._look_alikes)
            for index, fit in enumerate(fits)
            if other.score - 0.25 < fit.score < other.score + 0.08
        )
        claims: dict[int, int] = {}
        for distance, number, index in pairs:
            other = self._look_alikes[number]
            reach = self._size * min(0.5 + 0.25 * other.age, 3)
            if distance < reach and number not in claims and index not in claims.values():
                claims[number] = index
                other.place, other.age = fits[index].pose.place, 0
        for other in self._look_alikes:
            other.age += 1
        return [fit for index, fit in enumerate(fits) if index not in claims.values()]
