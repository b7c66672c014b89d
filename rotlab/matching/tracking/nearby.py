"""Rough poses of the target round the place where it is expected."""

from __future__ import annotations

import math

import numpy as np

from ...kernels.correlation import Correlator
from ...kernels.detail import evened, known_pixels, tent
from ...kernels.poses import ANGLE, SCALE, SCORE
from ...kernels.refinement import Pattern, climb
from ...kernels.resampling import shrink, turning, warp_about
from .appearance import Appearance
from .frames import Frame, centred_pose, pose_in_frame

# The target is reduced to about this many pixels a side, and sought this many of them each way.
_SIDE, _REACH = 26, 16
_TURNS = np.array([0.0, -10, 10, -20, 20])
_UNTURN = turning(-_TURNS)
_CONTRAST = tent(4)
_PEAKS = 4


def poses_near(frame: Frame, appearance: Appearance, expected: np.ndarray) -> list[np.ndarray]:
    """The likeliest pose and its close rivals, best first."""
    factor = max(min(appearance.size / appearance.step / _SIDE, min(appearance.shape) / 10), 1)
    look = 0.75 * appearance.recent + 0.25 * appearance.first
    stack = np.concatenate([look * appearance.mask, appearance.mask[None], appearance.weights[None]])
    # With this origin the reduced grid has the same middle.
    stack, _ = shrink(stack, factor, (-stack.shape[1] / 2, -stack.shape[2] / 2))
    coverage, weights = stack[-2:]
    look = evened(stack[:-2] / np.maximum(coverage, 1e-3), coverage, _CONTRAST)

    step, shape = appearance.step * factor, (look.shape[1] + 2 * _REACH, look.shape[2] + 2 * _REACH)
    view, known = known_pixels(frame.view(expected, step, shape))
    view /= max(view.max(), -view.min()) or 1
    view = evened(view, known, _CONTRAST)
    middles = np.tile(centred_pose(look.shape)[:2], (len(_TURNS), 1))
    responses = Correlator(warp_about(look * weights, _UNTURN, middles, weights.shape, outside=0))(view)

    middle = centred_pose(shape)
    starts, best = np.tile(middle, (_PEAKS + 1, 1)), responses.max(axis=0)
    for start in starts[1:]:
        row, col = divmod(int(best.argmax()), best.shape[1])
        start[:3] += row - _REACH, col - _REACH, _TURNS[responses[:, row, col].argmax()]
        best[max(row - 2, 0) : row + 3, max(col - 2, 0) : col + 3] = -np.inf
    pattern = Pattern.of(look, weights)
    poses = climb(view, pattern, starts, angles=(-35, 35), scales=(0.85, 1.18), tolerance=0.02)

    # Among equals, such as the turns of a symmetric part, the least change wins.
    changes = np.column_stack(
        [
            poses[:, :2] - middle[:2],
            pattern.lever * np.radians(poses[:, ANGLE]),
            pattern.lever * np.log(poses[:, SCALE]),
        ]
    )
    merits = poses[:, SCORE] - 0.1 * np.linalg.norm(changes, axis=1) / _REACH
    kept: list[int] = []
    for index in np.argsort(-merits):
        is_new = all(math.dist(changes[index], changes[other]) > 1 for other in kept)
        if is_new and merits[index] > merits.max() - 0.1:
            kept.append(index)
    return [pose_in_frame(poses[index], expected, step, shape) for index in kept[:2]]
