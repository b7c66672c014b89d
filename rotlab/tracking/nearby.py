"""Rough poses of the target round the place where it is expected."""

import math

import numpy as np

from ..geometry.poses import Pose, Poses
from ..imaging.scene import Scene
from ..kernels.correlation import Correlator
from ..kernels.detail import evened, known_pixels, tent
from ..kernels.refinement import Pattern
from ..kernels.resampling import shrink, turning, warp_about
from ..matchers.intensity.climbing import climb
from ..tiling.window import Window
from .appearance import Appearance, pose_in_frame

# The target is reduced to about this many pixels a side, and sought this many of them each way.
_SIDE, _REACH = 26, 16
_TURNS = np.array([0.0, -10, 10, -20, 20])
_UNTURN = turning(-_TURNS)
_CONTRAST = tent(4)
_PEAKS = 4


def poses_near(frame: Scene, appearance: Appearance, expected: Pose) -> list[Pose]:
    """The likeliest pose and its close rivals, best first."""
    factor = max(min(appearance.size / appearance.step / _SIDE, min(appearance.shape) / 10), 1)
    look = 0.75 * appearance.recent + 0.25 * appearance.first
    stack = np.concatenate([look * appearance.mask, appearance.mask[None], appearance.weights[None]])
    # With this origin the reduced grid has the same middle.
    stack, _ = shrink(stack, factor, (-stack.shape[1] / 2, -stack.shape[2] / 2))
    coverage, weights = stack[-2:]
    look = evened(stack[:-2] / np.maximum(coverage, 1e-3), coverage, _CONTRAST)

    step, shape = appearance.step * factor, (look.shape[1] + 2 * _REACH, look.shape[2] + 2 * _REACH)
    chip, known = known_pixels(frame.chip(expected, shape, step))
    chip /= max(chip.max(), -chip.min()) or 1
    chip = evened(chip, known, _CONTRAST)
    middles = np.tile(Window.whole(look.shape).middle, (len(_TURNS), 1))
    responses = Correlator(warp_about(look * weights, _UNTURN, middles, weights.shape, outside=0))(chip)

    middle, best = Pose(*Window.whole(shape).middle), responses.max(axis=0)
    starts = [middle]
    for _ in range(_PEAKS):
        row, col = divmod(int(best.argmax()), best.shape[1])
        angle = _TURNS[responses[:, row, col].argmax()]
        starts.append(Pose(middle.row + row - _REACH, middle.col + col - _REACH, angle))
        best[max(row - 2, 0) : row + 3, max(col - 2, 0) : col + 3] = -np.inf
    pattern = Pattern.of(look, weights)
    poses = climb(
        chip, pattern, Poses.at(*np.transpose(starts)), angles=(-35, 35), scales=(0.85, 1.18), tolerance=0.02
    )

    # Among equals, such as the turns of a symmetric part, the least change wins.
    changes = np.column_stack(
        [
            poses.places - middle.place,
            pattern.lever * np.radians(poses.angle),
            pattern.lever * np.log(poses.scale),
        ]
    )
    merits = poses.score - 0.1 * np.linalg.norm(changes, axis=1) / _REACH
    kept: list[int] = []
    for index in np.argsort(-merits):
        is_new = all(math.dist(changes[index], changes[other]) > 1 for other in kept)
        if is_new and merits[index] > merits.max() - 0.1:
            kept.append(index)
    return [pose_in_frame(poses.pose(index), expected, step, shape) for index in kept[:2]]
