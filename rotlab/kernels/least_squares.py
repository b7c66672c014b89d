"""The change of pose that best explains where an outline's edges lie, and its standard errors.

Each point's edge lies some way off along its normal. The unknowns that explain those offsets are all in
pixels: a shift down and right in the outline's own frame, a turn and an enlargement at the end of a lever,
and a swelling that moves every edge to its bright side, as exposure and focus do.
"""

import math

import numpy as np

from .compiling import compiled, inlined
from .directions import ANGLE, COL, ROW, SCALE, SWELLING
from .profiles import (
    DOWN,
    NORMAL_DOWN,
    NORMAL_RIGHT,
    OFFSET,
    RIGHT,
    SECTOR,
    SECTORS,
    SPARE,
    STRETCH,
    TRUST,
    WEIGHT,
)
from .simd import LANES, Vector, load, splat, total

# A table of poses goes on with the standard errors of row, column and angle, and a score with hardly any
# tolerance, which tells apart the turns of a part that is nearly symmetric.
ROW_SE, COL_SE, ANGLE_SE, SNUGNESS, POSE_COLUMNS = range(SWELLING + 1, SWELLING + 6)
UNKNOWNS = 5
_TURN, _ENLARGEMENT, _SWELLING = 2, 3, 4
# Whether each of those three must stay as it is.
type Holds = tuple[bool, bool, bool]
# Where the outline cannot tell a swelling from a change of pose, this share of the weight holds it at 0.
_SWELLING_PRIOR = 0.02
# Keeps an unknown that nothing measures, such as a circle's angle, where it is.
_DAMPING = 1e-3
# Weights that favour small residuals hide part of the scatter. With this factor, two standard errors hold 95%
# of the errors of planted parts. Without noise, the pixel grid still leaves an error of so many pixels.
_HIDDEN_SCATTER, _GRID_ERROR = 1.45, 0.002


@inlined
def _effects(points: np.ndarray, at: int, lever: float) -> Vector:
    """How far each unknown moves a vector of points along their normals."""
    size = points.shape[1]
    down, right = load(points, DOWN * size + at) * (1 / lever), load(points, RIGHT * size + at) * (1 / lever)
    by_down, by_right = load(points, NORMAL_DOWN * size + at), load(points, NORMAL_RIGHT * size + at)
    return by_down, by_right, by_right * down - by_down * right, by_down * down + by_right * right, splat(1)


@compiled
def normal_equations(points: np.ndarray, seen: np.ndarray, lever: float, system: np.ndarray) -> None:
    """Fill the (unknown, unknown + 1) `system` from the points' `OFFSET` and `TRUST`."""
    size = points.shape[1]
    for unknown in range(UNKNOWNS):
        a = b = c = d = e = f = splat(0)
        for at in range(0, size, LANES):
            effects = _effects(points, at, lever)
            weighted = effects[unknown] * load(seen, TRUST * size + at) * load(points, WEIGHT * size + at)
            a, b, c = a + weighted * effects[0], b + weighted * effects[1], c + weighted * effects[2]
            d, e, f = d + weighted * effects[3], e + weighted, f + weighted * load(seen, OFFSET * size + at)
        for other, sums in enumerate((a, b, c, d, e, f)):
            system[unknown, other] = total(sums)


@compiled
def _solve(system: np.ndarray, damping: float, swelling: float, holds: Holds, out: np.ndarray) -> None:
    """Leave the inverse of the system's matrix in `out`, and the solution in its last column.

    `swelling` is what the pose has so far. This is Gauss and Jordan's elimination.
    """
    weight = system[_SWELLING, _SWELLING] + 1e-30
    for row in range(UNKNOWNS):
        for col in range(UNKNOWNS + 1):
            out[row, col] = system[row, col]
        out[row, row] += weight * (_SWELLING_PRIOR if row == _SWELLING else damping)
    out[_SWELLING, UNKNOWNS] -= weight * _SWELLING_PRIOR * swelling
    for pivot in range(UNKNOWNS):
        inverse = 0.0 if pivot >= _TURN and holds[pivot - _TURN] else 1 / out[pivot, pivot]
        out[pivot, pivot] = 1
        for col in range(UNKNOWNS + 1):
            out[pivot, col] *= inverse
        for row in range(UNKNOWNS):
            if row != pivot:
                factor, out[row, pivot] = out[row, pivot], 0
                for col in range(UNKNOWNS + 1):
                    out[row, col] -= factor * out[pivot, col]


@inlined
def fixed(limit: np.ndarray) -> Holds:
    return limit[0] == limit[1], limit[2] == limit[3], False


@compiled
def move(pose: np.ndarray, limit: np.ndarray, lever: float, longest: float, work: np.ndarray) -> float:
    """Move a pose within its limits by the solution of the system in `work[0]`, and return how far."""
    system, solved, step = work[0], work[1], work[1, :, UNKNOWNS]
    _solve(system, _DAMPING, pose[SWELLING], fixed(limit), solved)
    pushes = (
        pose[ANGLE] >= limit[1] if step[_TURN] > 0 else pose[ANGLE] <= limit[0],
        pose[SCALE] >= limit[3] if step[_ENLARGEMENT] > 0 else pose[SCALE] <= limit[2],
        pose[SWELLING] >= limit[5] if step[_SWELLING] > 0 else pose[SWELLING] <= limit[4],
    )
    if pushes != fixed(limit):
        _solve(system, _DAMPING, pose[SWELLING], pushes, solved)
    far = math.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2 + step[3] ** 2 + step[4] ** 2)
    if not far < np.inf:
        return 0.0
    share, cos, sin = longest / max(far, longest), math.cos(pose[ANGLE]), math.sin(pose[ANGLE])
    pose[ROW] += share * (step[0] * cos - step[1] * sin)
    pose[COL] += share * (step[0] * sin + step[1] * cos)
    pose[ANGLE] = min(max(pose[ANGLE] + share * step[_TURN] / (lever * pose[SCALE]), limit[0]), limit[1])
    pose[SCALE] = min(max(pose[SCALE] + share * step[_ENLARGEMENT] / lever, limit[2]), limit[3])
    pose[SWELLING] = min(max(pose[SWELLING] + share * step[_SWELLING], limit[4]), limit[5])
    return far


@compiled
def _residual_variance(points: np.ndarray, seen: np.ndarray) -> float:
    """What turns the inverse of the normal equations into a covariance.

    Neighbouring points see the same pixels and the same flaws, so each stretch counts as one observation.
    """
    squares = weights = squared_weights = stretch_sum = stretch_weight = 0.0
    for point in range(points.shape[1]):
        weight = points[WEIGHT, point] * seen[TRUST, point]
        stretch_sum += weight * seen[OFFSET, point]
        stretch_weight += weight
        if point + 1 == points.shape[1] or points[STRETCH, point + 1] != points[STRETCH, point]:
            squares += stretch_sum**2
            weights += stretch_weight
            squared_weights += stretch_weight**2
            stretch_sum = stretch_weight = 0.0
    stretches = weights**2 / (squared_weights + 1e-300)
    return squares / (weights + 1e-300) * stretches / max(stretches - 4, 1)


@compiled
def standard_errors(
    points: np.ndarray, seen: np.ndarray, lever: float, pose: np.ndarray, holds: Holds, work: np.ndarray
) -> None:
    """Write them into a pose that has been fitted with the system in `work[0]`.

    They have two parts. Noise is independent from stretch to stretch, and shows in the residuals. Uneven
    light moves a whole side at once, and shows in how far the fit goes when each sector is left out.
    """
    solved, variance = work[1], _residual_variance(points, seen)
    _solve(work[0], 1e-9, pose[SWELLING], holds, solved)
    cos, sin = math.cos(pose[ANGLE]), math.sin(pose[ANGLE])
    mixed = 2 * cos * sin * solved[0, 1]
    rows = variance * abs(cos**2 * solved[0, 0] + sin**2 * solved[1, 1] - mixed)
    cols = variance * abs(sin**2 * solved[0, 0] + cos**2 * solved[1, 1] + mixed)
    turns = variance * abs(solved[_TURN, _TURN])
    for point in range(points.shape[1]):
        seen[SPARE, point] = seen[TRUST, point]
    for sector in range(SECTORS):
        for point in range(points.shape[1]):
            seen[TRUST, point] = seen[SPARE, point] * (points[SECTOR, point] != sector)
        normal_equations(points, seen, lever, work[0])
        _solve(work[0], _DAMPING, pose[SWELLING], holds, solved)
        down, right = solved[0, UNKNOWNS], solved[1, UNKNOWNS]
        rows, cols = rows + (down * cos - right * sin) ** 2, cols + (down * sin + right * cos) ** 2
        turns += solved[_TURN, UNKNOWNS] ** 2
    pose[ROW_SE], pose[COL_SE], pose[ANGLE_SE] = rows, cols, turns
    for column in range(ROW_SE, ANGLE_SE + 1):
        pose[column] = math.sqrt(_HIDDEN_SCATTER**2 * pose[column] + _GRID_ERROR**2)
    pose[ANGLE_SE] *= (not holds[0]) / (lever * pose[SCALE])
