"""From rough poses to the nearest peaks of the exact score."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...geometry.poses import Poses
from ...kernels.refinement import Pattern, ascend
from ...kernels.resampling import writable_float32

# No pose ends further than this from its start, in pixels. Halos rely on it.
TRAVEL = 3


def climb(
    planes: np.ndarray,
    pattern: Pattern,
    poses: Poses,
    *,
    angles: tuple[ArrayLike, ArrayLike] = (-np.inf, np.inf),
    scales: tuple[float, float] | None = None,
    floor: float = -1.0,
    tolerance: float = 0.002,
    least_rise: float = 0.0,
) -> Poses:
    """Each pose moved to its peak in (band, y, x) planes, with its score and visible share.

    `angles` and `scales` are lower and upper bounds; without `scales` each pose keeps its own.
    A climb ends when its step is under `tolerance` pixels, when it promises a rise in score under
    `least_rise`, or as soon as it clearly cannot reach `floor`. The pattern's values should be of order 1.
    """
    lever, per_degree = pattern.lever, pattern.lever * math.pi / 180

    def states_of(row: ArrayLike, col: ArrayLike, angle: ArrayLike, scale: ArrayLike) -> np.ndarray:
        states = np.empty((len(poses), 4))
        for axis, values in enumerate((row, col, np.multiply(angle, per_degree), np.log(scale) * lever)):
            states[:, axis] = values
        return states

    least_scale, most_scale = scales or (poses.scale, poses.scale)
    lows = states_of(poses.row - TRAVEL, poses.col - TRAVEL, angles[0], least_scale)
    highs = states_of(poses.row + TRAVEL, poses.col + TRAVEL, angles[1], most_scale)
    states = states_of(poses.row, poses.col, poses.angle, poses.scale).clip(lows, highs)
    stops = float(floor), float(tolerance), float(least_rise)
    work = np.empty((3 + 3 * len(planes), pattern.points.shape[1]), np.float32), np.empty((16, 4))
    scores, areas = np.zeros((2, len(poses)))
    ascend(writable_float32(planes), pattern.points, lever, states, lows, highs, *stops, *work, scores, areas)
    row, col, angle, log_scale = states.T
    angle = np.clip(angle / per_degree, *angles)
    scale = poses.scale if scales is None else np.clip(np.exp(log_scale / lever), *scales)
    return Poses.at(row, col, angle, scale, scores, visible=areas / pattern.points[2].sum(dtype=float))


def exact_scores(planes: np.ndarray, pattern: Pattern, poses: Poses) -> np.ndarray:
    """The score at each pose, where it stands."""
    return climb(planes, pattern, poses, tolerance=np.inf).score
