"""What the target looks like, which of its pixels can be trusted, and how well a chip agrees with it."""

import copy
import math
from typing import NamedTuple

import numpy as np

from ..geometry.poses import Pose, Poses, turned
from ..imaging.scene import Scene
from ..kernels.detail import blur, known_pixels, local_mean, tent
from ..kernels.refinement import Pattern
from ..matchers.intensity.climbing import climb
from ..templates.region import Region
from ..tiling.window import Window

# A larger target is sampled more sparsely, so that the work on a frame does not grow with it.
_MOST_POINTS = 72 * 72
_MARGIN = 4
# Shares of each frame that are learned. Outliers learn at a share of that, so a lasting change gets in.
_LOOK_RATE, _STEADINESS_RATE, _OUTLIER_RATE = 0.3, 0.04, 0.05
# The first look's score, over the recent one's, at which it has no say in the pose, and all of it.
_TRUST_RAMP = (0.4, 0.9)
_DENOISE, _NEIGHBOURS, _LIGHT = np.array([0.2, 0.6, 0.2], np.float32), tent(3), tent(5)


class Comparison(NamedTuple):
    """A chip of the frame set against one look."""

    pose: Pose
    score: float  # the mean local correlation; nodata counts as 0
    misfit: float  # the relative squared error of the parts that agree best
    chip: np.ndarray  # at the look's contrast
    details: np.ndarray  # of the chip and of the look
    known: np.ndarray
    inliers: np.ndarray  # near 1 where the two agree, near 0 under an occluder or on the background


class Appearance:
    """Two upright looks of the target on one grid, `step` pixels apart.

    The `first` look never changes, and so stops drift. The `recent` one follows slow change.
    The `weights` fall towards 0 at pixels that keep disagreeing, which are background.
    """

    def __init__(self, frame: Scene, region: Region, pose: Pose) -> None:
        height, width = region.shape
        self.size = math.sqrt(height * width)
        self.step = max(min(self.size / math.sqrt(_MOST_POINTS), min(height, width) / 12), 1)
        inner = [round(side / self.step) for side in region.shape]
        self.shape = inner[0] + 2 * _MARGIN, inner[1] + 2 * _MARGIN
        chip, known = self._chip(frame, pose)
        down, right = (np.arange(side, dtype=np.float32) - (side - 1) / 2 for side in self.shape)
        down, right = abs(down[:, None]) / (inner[0] / 2), abs(right) / (inner[1] / 2)
        self._radii = np.hypot(down, right)
        self.mask = (known > 0) & ((self._radii if region.is_round else np.maximum(down, right)) <= 1)
        # The rim of a mark is the likeliest part of it to be background.
        self._prior = self.mask * np.exp(-0.7 * self._radii**2)
        self.first = self.recent = chip / chip[:, self.mask].std()
        self._frames_learned = 0
        self._set_steadiness(np.ones(self.shape, np.float32))

    def _set_steadiness(self, steadiness: np.ndarray) -> None:
        self._steadiness = steadiness
        self.weights = self._prior * (np.square(steadiness) + np.float32(0.02))

    def _chip(self, frame: Scene, pose: Pose) -> tuple[np.ndarray, np.ndarray]:
        chip, known = known_pixels(frame.chip(pose, self.shape, self.step))
        chip /= max(chip.max(), -chip.min()) or 1
        return local_mean(chip, known, _DENOISE), known

    def compare(
        self, frame: Scene, pose: Pose, look: np.ndarray, inliers: np.ndarray | None = None
    ) -> Comparison:
        """Set a look against the frame at a pose. Earlier `inliers` keep an occluder out of the lighting."""
        return self._compare(pose, *self._chip(frame, pose), look, inliers)

    def _compare(
        self,
        pose: Pose,
        chip: np.ndarray,
        known: np.ndarray,
        look: np.ndarray,
        inliers: np.ndarray | None,
    ) -> Comparison:
        pair = np.stack([chip, look])
        lit = known * (self.mask * (1 if inliers is None else inliers) + np.float32(0.02))
        details = (pair - local_mean(pair, lit, _LIGHT)) * known
        products = np.stack([details[0] * details[0], details[0] * details[1], details[1] * details[1]])
        seen, shared, expected = blur(products.sum(axis=1) * self.mask, _NEIGHBOURS)
        weights = self.weights * known
        faint = 0.15 * _mean(expected, weights) + 1e-12
        textured = weights * expected / (expected + faint)
        # Only neighbourhoods that correlate tell the contrast: an occluder has its own.
        explained = np.square(np.maximum(shared, 0)) / (seen * expected + 1e-20)
        alike = np.square(explained) * weights / (expected + faint)
        gain = float(np.vdot(alike, shared)) / (float(np.vdot(alike, expected)) + 1e-20)
        if not gain > 1e-6:
            return Comparison(pose, 0.0, 1.0, chip, details, known, np.zeros_like(known))
        seen, shared = seen / gain**2, shared / gain
        score = _mean(2 * shared / (seen + expected + 1e-12), textured) * _mean(known, self.weights)
        misfit = (seen - 2 * shared + expected) / (expected + 3 * faint)
        least = _quantile(misfit[::2, ::2], textured[::2, ::2], 0.3)
        tolerated = 3 * least + 0.02
        inliers = known / (1 + np.square(np.minimum(misfit / min(tolerated, 1.0), 1e3)))
        return Comparison(pose, min(score, 1.0), least, chip / gain, details, known, inliers)

    def aligned(self, comparison: Comparison) -> Pose:
        """The pose at which the inliers of a comparison correlate best."""
        weights = self.weights * comparison.inliers
        if not weights.any():
            return comparison.pose
        seen, expected = comparison.details
        inner = climb(
            seen,
            Pattern.of(expected, weights),
            Poses.at(*Window.whole(self.shape).middle),
            angles=(-10, 10),
            scales=(0.9, 1.1),
            tolerance=0.005,
        )
        return pose_in_frame(inner.pose(0), comparison.pose, self.step, self.shape)

    def fit(self, frame: Scene, pose: Pose) -> Comparison:
        """The recent look compared at the best pose near a rough one, with the better look's score."""
        rough = self.compare(frame, pose, self.recent)
        recent = self.compare(frame, self.aligned(rough), self.recent, rough.inliers)
        first = self._compare(recent.pose, recent.chip, recent.known, self.first, recent.inliers)
        # The first look sets the pose while it still fits, and lets go gradually as it stops fitting.
        trust = np.interp(first.score / max(recent.score, 0.1), _TRUST_RAMP, (0, 1)) ** 2
        pose = self.aligned(recent) if trust < 0.9 else recent.pose
        if trust > 0:
            pose = pose.towards(self.aligned(first), trust)
        score = max(recent.score, first.score)
        if self.distance(pose, recent.pose) * self.size > 0.15 * self.step:
            recent = self.compare(frame, pose, self.recent, recent.inliers)
        return recent._replace(pose=pose, score=score)

    def distance(self, pose: Pose, other: Pose) -> float:
        """About how far the target's points move from one pose to another, as a share of its size."""
        turn = math.radians((pose.angle - other.angle + 180) % 360 - 180)
        shift = math.dist(pose.place, other.place) / (self.size * other.scale)
        return math.hypot(shift, turn / 2, math.log(pose.scale / other.scale) / 2)

    def left_behind(self, frame: Scene, fit: Comparison) -> Appearance | None:
        """The part of the mark that a fit fails to explain, if it is large and further in than the rest.

        Such a fit may have followed the background.
        """
        inliers = self._compare(fit.pose, fit.chip, fit.known, self.first, fit.inliers).inliers
        outliers = (1 - inliers) * fit.known
        if _mean(outliers, self._prior) < 0.2 or not self.is_further_in(outliers, inliers):
            return None
        other = copy.copy(self)
        other.recent = self.first
        other._set_steadiness(1 - inliers)
        return other

    def is_further_in(self, part: np.ndarray, other: np.ndarray) -> bool:
        return _mean(self._radii, part * self.mask) < 0.95 * _mean(self._radii, other * self.mask)

    def core(self) -> np.ndarray:
        """The pixels most surely on the target: steady ones, away from the corners."""
        weights = self.weights * (self._radii <= 1.1)
        return weights >= min(0.25 * weights.max(), np.median(weights[weights > 0]))

    def learn(self, comparison: Comparison) -> None:
        """Move the recent look towards a chip, except where something else is in front."""
        inliers, known = comparison.inliers, comparison.known
        change = comparison.chip - self.recent
        for plane in change:
            plane -= _mean(plane, inliers * self.weights)
        recent = self.recent + change * (_LOOK_RATE * np.maximum(inliers, _OUTLIER_RATE * known))
        self.recent = recent / recent[:, self.mask].std()
        self._frames_learned += 1
        rate = max(1 / (self._frames_learned + 3), _STEADINESS_RATE)
        self._set_steadiness(
            self._steadiness + rate * known * (np.minimum(1.3 * inliers, 1) - self._steadiness)
        )


def pose_in_frame(inner: Pose, pose: Pose, step: float, shape: tuple[int, int]) -> Pose:
    """A pose within `Scene.chip(pose, shape, step)`, as a pose in the frame."""
    offset = np.subtract(inner.place, Window.whole(shape).middle) * (step * pose.scale)
    down, right = map(float, turned(offset[0], offset[1], pose.angle))
    return Pose(pose.row + down, pose.col + right, pose.angle + inner.angle, pose.scale * inner.scale)


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.vdot(values, weights)) / (float(weights.sum()) + 1e-20)


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    values = values.ravel()
    order = values.argsort()
    below = weights.ravel()[order].cumsum()
    return max(float(values[order[below.searchsorted(share * below[-1])]]), 0.0)
