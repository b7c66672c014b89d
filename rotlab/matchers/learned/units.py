"""Telling the units of an image from its values, so that a template carries from bytes to reflectances."""

import math
from typing import NamedTuple

import numpy as np

from ...imaging.scene import Scene
from ...tiling.window import Window, sample_windows

# Scenes in the same units differ in level or in spread by less than this. The nearest other units are 16
# times apart, as 8 and 12 bits are.
_SAME_UNITS = 4.0
# If the two ratios agree this well, it is the same scene. If they disagree by the second, one has an offset.
_SAME_SCENE, _HAS_OFFSET = 1.01, 30.0


class Levels(NamedTuple):
    """The mean and the standard deviation of an image's brightness, and whether it is stored as bytes."""

    mean: float
    spread: float
    is_bytes: bool

    @classmethod
    def of(cls, scene: Scene, bounds: Window) -> Levels:
        """From sixteen small windows spread over part of a scene."""
        windows = [
            Window(*np.add(window, bounds[:2] * 2).tolist()) for window in sample_windows(bounds.shape, 4, 48)
        ]
        values = np.concatenate([scene.read(window).mean(axis=0, dtype=float).ravel() for window in windows])
        return cls.of_values(values, scene.array.dtype == np.uint8)

    @classmethod
    def of_values(cls, values: np.ndarray, is_bytes: bool) -> Levels:
        values = values[np.isfinite(values)]
        if not len(values):
            return cls(0.0, 0.0, is_bytes)
        # An undeclared fill value or a glint must not set the units.
        values = np.clip(values, *np.quantile(values, [0.01, 0.99]))
        return cls(float(values.mean()), float(values.std()), is_bytes)

    def conversion_from(self, other: Levels) -> tuple[float, float]:
        """The gain and offset that take the other's values to these units. In doubt, they are the same."""
        if not (self.spread and other.spread):
            return 1.0, 0.0
        by_level = math.hypot(self.mean, self.spread) / math.hypot(other.mean, other.spread)
        by_spread = self.spread / other.spread
        if _ratio(by_level, by_spread) < _SAME_SCENE:
            return (1.0 if _ratio(by_level, 1) < _SAME_SCENE else by_level), 0.0
        if _ratio(by_level, 1) < _SAME_UNITS:
            return 1.0, 0.0
        if _ratio(by_spread, 1) < _SAME_UNITS:
            return 1.0, self.mean - other.mean
        if _ratio(by_level, by_spread) > _HAS_OFFSET:
            return by_spread, self.mean - by_spread * other.mean
        return by_level, 0.0


def _ratio(first: float, second: float) -> float:
    return max(first / second, second / first)
