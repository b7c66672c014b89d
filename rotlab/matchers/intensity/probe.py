"""Exact copies at right angles. Their peaks can be too narrow for any screen, so every pixel is probed."""

import numpy as np

from ...geometry.poses import NO_POSES, Poses, turned
from ...imaging.pyramid import Level
from ...kernels.probing import equal_windows
from ...tiling.window import Window
from ..query import Angles
from ..stencil import Stencil

_MOST_POINTS = 512
_RIGHT_ANGLES = np.array([0.0, 90, 180, 270])
# Values are equal within this share of the largest, which is what float32 leaves of a stencil's pixels.
_ROUNDING = 1e-6


class Probe:
    """Proposes every pose on whole pixels, at an allowed right angle, where the image equals the stencil."""

    def __init__(self, stencil: Stencil, allowed: Angles) -> None:
        points = stencil.pattern.points[:, : np.count_nonzero(stencil.weights)]
        # One band is enough to refuse a window, and the exact score has the last word.
        self._band = int(np.ptp(points[3:], axis=1).argmax())
        values, count = points[3 + self._band], points.shape[1]
        # Extreme values are the rarest, and pixels far apart are the least likely to agree by chance.
        extremes = sorted([values.argmax(), values.argmin()], key=lambda point: -abs(values[point]))
        chosen = np.append(extremes, np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), False))
        self._values = values[chosen] * np.float32(stencil.spread) + np.float32(stencil.means[self._band])
        self._slack = _ROUNDING * float(abs(self._values).max())
        self._angles = _RIGHT_ANGLES[allowed.distance(_RIGHT_ANGLES) < 1e-6]
        offsets = np.stack(turned(points[0, chosen], points[1, chosen], self._angles[:, None]), axis=-1)
        self._anchors = (2 * offsets[:, 0]).round() / 2
        self._places = (offsets - offsets[:, :1]).round().astype(int)

    def candidates(self, level: Level, core: Window) -> Poses:
        """Poses in the image, from its full-size level."""
        rows, cols, turns = equal_windows(level.planes[self._band], self._places, self._values, self._slack)
        if not len(turns):
            return NO_POSES
        down, right = self._anchors[turns].T
        poses = level.to_image(Poses.at(rows - down, cols - right, self._angles[turns]))
        return poses[core.holds(poses.row, poses.col)]
