"""Fitting an outline to an image's edges by robust least squares, and the share of it that is there.

Each point's edge lies some way off along its normal. The unknowns that explain those offsets are all in
pixels: a shift down and right in the outline's own frame, a turn and an enlargement at the end of a lever,
and a swelling that moves every edge to its bright side, as exposure and focus do.
"""

import math

import numpy as np

from .compiling import compiled, inlined
from .directions import ANGLE, COL, ROW, SCALE, SCORE, SWELLING
from .profiles import (
    CREDIT,
    DOWN,
    GAIN,
    LENGTH,
    MISFIT,
    NORMAL_DOWN,
    NORMAL_RIGHT,
    OFFSET,
    RIGHT,
    SECTOR,
    SECTORS,
    SENSITIVITY,
    SIGN,
    SPARE,
    STRETCH,
    TRUST,
    WEIGHT,
    find_crests,
    projections,
    ramp,
    sample_profiles,
)
from .simd import LANES, Vector, load, maximum, minimum, splat, store, total, where_greater

# A table of poses goes on with the standard errors of row, column and angle, and a score with hardly any
# tolerance, which tells apart the turns of a part that is nearly symmetric.
ROW_SE, COL_SE, ANGLE_SE, SNUGNESS, POSE_COLUMNS = range(SWELLING + 1, SWELLING + 6)
UNKNOWNS = 5
_TURN, _ENLARGEMENT, _SWELLING = 2, 3, 4
# Whether each of those three must stay as it is.
type Holds = tuple[bool, bool, bool]
# An edge starts to count, and counts in full, at these shares of the contrast that is usual in its hit. That
# passes the shaded half of a part, and not the noise on what covers one.
_CONTRASTS = 0.15, 0.3
# A point starts to count, and counts in full, when these shares of its neighbours agree with it. Half do at
# the end of a stretch that is there.
_AGREEMENTS = 0.35, 0.65
# Where the outline cannot tell a swelling from a change of pose, this share of the weight holds it at 0.
_SWELLING_PRIOR = 0.02
# Keeps an unknown that nothing measures, such as a circle's angle, where it is.
_DAMPING = 1e-3
# A residual has a quarter of the weight at this many times the usual squared residual.
_OUTLIER = 12.0
# A usual value cuts outliers down to so many times itself. The hard cut halves the error under a shadow's
# edge.
_MILD_CUT, _HARD_CUT = 3.0, 1.7
# Weights that favour small residuals hide part of the scatter. With this factor, two standard errors hold 95%
# of the errors of planted parts. Without noise, the pixel grid still leaves an error of so many pixels.
_HIDDEN_SCATTER, _GRID_ERROR = 1.45, 0.002
# An edge that is so many steps off adds half as much to snugness.
_SNUG = 0.2
# Profiles that lose so much of the score are unlike the template's, as a solid part's are unlike its line
# drawing's. The crests then decide.
_MISLED = 0.1
_ROUGH_ROUNDS, _EXACT_ROUNDS = 4, 12
# A fit has settled when it moves by less than this many steps.
_ROUGHLY_SETTLED, _SETTLED = 0.1, 1e-3


@compiled
def _usual(points: np.ndarray, seen: np.ndarray, row: int, weights: int, cut: float) -> float:
    """The weighted mean of a row of positive values, with outliers cut down to `cut` times the result."""
    size, usual = points.shape[1], np.inf
    for _ in range(10):
        sums = counts = splat(0)
        for at in range(0, size, LANES):
            weight = load(points, WEIGHT * size + at) * load(seen, weights * size + at)
            sums += where_greater(weight, 0, weight * minimum(load(seen, row * size + at), cut * usual), 0)
            counts += weight
        usual = total(sums) / (total(counts) + 1e-30)
    return usual + 1e-30


@compiled
def share_found(
    plane: np.ndarray, points: np.ndarray, pose: np.ndarray, step: float, polarity: bool, seen: np.ndarray
) -> float:
    """The score at a pose. It leaves in `seen` what `find_crests` does, less the edges that are too faint.

    `SPARE` is the credit that each point would have if its edge were nearer.
    """
    sample_profiles(plane, points, pose, step, seen)
    find_crests(points, step * pose[SCALE], polarity, seen)
    size, usual, share = points.shape[1], _usual(points, seen, GAIN, CREDIT, _MILD_CUT), splat(0)
    for at in range(0, size, LANES):
        contrast = load(seen, GAIN * size + at) * (1 / usual)
        credit = load(seen, CREDIT * size + at) * ramp(contrast, _CONTRASTS)
        store(seen, CREDIT * size + at, credit)
        store(seen, SPARE * size + at, load(seen, TRUST * size + at) * ramp(contrast, _CONTRASTS))
        store(seen, TRUST * size + at, load(seen, TRUST * size + at) * minimum(maximum(contrast, 0), 1))
        share += credit * load(points, WEIGHT * size + at)
    return total(share)


@compiled
def score_runs(
    plane: np.ndarray,
    points: np.ndarray,
    step: float,
    polarity: bool,
    poses: np.ndarray,
    seen: np.ndarray,
    neighbours: np.ndarray,
    reported: np.ndarray,
    found: np.ndarray,
) -> None:
    """Score a table of poses in place, and flag which of the `reported` points each has `found`.

    Any texture has an edge that suits one point or another. So a point counts only as far as its (point, n)
    `neighbours` along the outline have edges too, with the same side bright.
    """
    size = points.shape[1]
    for index in range(len(poses)):
        share_found(plane, points, poses[index], step, polarity, seen)
        for point in range(size):
            agreeing = np.float32(0)
            for other in neighbours[point]:
                agreeing += seen[CREDIT, other] * (seen[SIGN, other] == seen[SIGN, point])
            seen[SPARE, point] = agreeing / neighbours.shape[1]
        share = splat(0)
        for at in range(0, size, LANES):
            credit = load(seen, CREDIT * size + at) * ramp(load(seen, SPARE * size + at), _AGREEMENTS)
            store(seen, SPARE * size + at, credit)
            share += credit * load(points, WEIGHT * size + at)
        poses[index, SCORE] = total(share)
        for place in range(len(reported)):
            found[index, place] = seen[SPARE, reported[place]] > 0.5


@inlined
def _effects(points: np.ndarray, at: int, lever: float) -> Vector:
    """How far each unknown moves a vector of points along their normals."""
    size = points.shape[1]
    down, right = load(points, DOWN * size + at) * (1 / lever), load(points, RIGHT * size + at) * (1 / lever)
    by_down, by_right = load(points, NORMAL_DOWN * size + at), load(points, NORMAL_RIGHT * size + at)
    return by_down, by_right, by_right * down - by_down * right, by_down * down + by_right * right, splat(1)


@compiled
def _normal_equations(points: np.ndarray, seen: np.ndarray, lever: float, system: np.ndarray) -> None:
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
def _fixed(limit: np.ndarray) -> Holds:
    return limit[0] == limit[1], limit[2] == limit[3], False


@compiled
def _move(pose: np.ndarray, limit: np.ndarray, lever: float, longest: float, work: np.ndarray) -> float:
    """Move a pose within its limits by the solution of the system in `work[0]`, and return how far."""
    system, solved, step = work[0], work[1], work[1, :, UNKNOWNS]
    _solve(system, _DAMPING, pose[SWELLING], _fixed(limit), solved)
    pushes = (
        pose[ANGLE] >= limit[1] if step[_TURN] > 0 else pose[ANGLE] <= limit[0],
        pose[SCALE] >= limit[3] if step[_ENLARGEMENT] > 0 else pose[SCALE] <= limit[2],
        pose[SWELLING] >= limit[5] if step[_SWELLING] > 0 else pose[SWELLING] <= limit[4],
    )
    if pushes != _fixed(limit):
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
def fit_to_crests(
    plane: np.ndarray,
    points: np.ndarray,
    step: float,
    lever: float,
    polarity: bool,
    poses: np.ndarray,
    limits: np.ndarray,
    seen: np.ndarray,
    work: np.ndarray,
    floor: float,
) -> None:
    """Move each of a table of poses to the edges within two steps of its points, and score it.

    `limits` has each pose's least and greatest angle, scale and swelling. `seen` is (MEASURES, point)
    workspace, and `work` is (3, UNKNOWNS, UNKNOWNS + 1). A pose stops when it has no hope of `floor`.
    """
    size = points.shape[1]
    for index in range(len(poses)):
        pose = poses[index]
        for number in range(_ROUGH_ROUNDS):
            pose[SCORE] = share_found(plane, points, pose, step, polarity, seen)
            # Far edges pull at first, and then less and less.
            doubt, hope = (2.5 * step / (number + 1)) ** 2, splat(0)
            for at in range(0, size, LANES):
                offset, trust = load(seen, OFFSET * size + at), load(seen, TRUST * size + at)
                hope += maximum(load(seen, SPARE * size + at), load(seen, CREDIT * size + at)) * load(
                    points, WEIGHT * size + at
                )
                nearness = doubt / (offset * offset + doubt)
                store(seen, TRUST * size + at, trust * nearness * nearness)
            if number == _ROUGH_ROUNDS - 1 or total(hope) < floor:
                break
            _normal_equations(points, seen, lever, work[0])
            if _move(pose, limits[index], lever, 2 * step, work) < _ROUGHLY_SETTLED * step:
                break


@compiled
def _likest_look(points: np.ndarray, looks: np.ndarray, seen: np.ndarray) -> int:
    size, best, chosen = points.shape[1], -1.0, 0
    for index in range(len(looks)):
        likeness = splat(0)
        for at in range(0, size, LANES):
            shape, slope, energy = projections(looks[index], seen, at)
            misfit = maximum(1 - (shape * shape + slope * slope) / energy, 0)
            weight = load(points, WEIGHT * size + at) * load(seen, CREDIT * size + at)
            # Profiles that something else has spoiled fit no look, and must not choose one.
            likeness += weight / (misfit + 0.02)
        if total(likeness) > best:
            best, chosen = total(likeness), index
    return chosen


@compiled
def _compare_profiles(points: np.ndarray, look: np.ndarray, step: float, seen: np.ndarray) -> None:
    """Set `OFFSET` to the shift that lays the look on each profile, and `TRUST` to one over its variance."""
    size = points.shape[1]
    for at in range(0, size, LANES):
        shape, slope, energy = projections(look, seen, at)
        offset = -slope / (shape * load(look, SENSITIVITY * size + at))
        credit = where_greater(1.5 * step, abs(offset), load(seen, CREDIT * size + at), 0)
        store(seen, OFFSET * size + at, where_greater(credit, 0, offset, 0))
        store(seen, GAIN * size + at, abs(shape) / load(look, LENGTH * size + at))
        store(seen, MISFIT * size + at, maximum(energy - shape * shape - slope * slope, energy * 1e-5))
        store(seen, TRUST * size + at, credit)
    gain, misfit = (
        _usual(points, seen, GAIN, TRUST, _HARD_CUT),
        _usual(points, seen, MISFIT, TRUST, _HARD_CUT),
    )
    for at in range(0, size, LANES):
        # An edge far stronger than the rest is likelier to be something else's than to be more exact.
        signal = minimum(load(seen, GAIN * size + at), 1.5 * gain) * load(look, LENGTH * size + at)
        signal *= load(look, SENSITIVITY * size + at)
        # A profile that fits worse than most is spoiled, not just noisy, so its misfit counts twice.
        signal *= 1 / (load(seen, MISFIT * size + at) + misfit)
        trust = load(seen, TRUST * size + at) * signal * signal * misfit
        store(seen, TRUST * size + at, maximum(trust, 0))


@compiled
def _distrust_outliers(points: np.ndarray, seen: np.ndarray) -> None:
    size = points.shape[1]
    for at in range(0, size, LANES):
        residual = load(seen, OFFSET * size + at)
        store(seen, SPARE * size + at, residual * residual * load(seen, TRUST * size + at))
    doubt = _OUTLIER * _usual(points, seen, SPARE, CREDIT, _HARD_CUT)
    for at in range(0, size, LANES):
        nearness = doubt / (load(seen, SPARE * size + at) + doubt)
        store(seen, TRUST * size + at, load(seen, TRUST * size + at) * nearness * nearness)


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
def _snugness(points: np.ndarray, step: float, seen: np.ndarray) -> float:
    size, share = points.shape[1], splat(0)
    for at in range(0, size, LANES):
        offset = load(seen, OFFSET * size + at) * (1 / (_SNUG * step))
        credit = where_greater(load(seen, TRUST * size + at), 0, load(seen, CREDIT * size + at), 0)
        share += credit * load(points, WEIGHT * size + at) / (offset * offset + 1)
    return total(share)


@compiled
def _standard_errors(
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
        _normal_equations(points, seen, lever, work[0])
        _solve(work[0], _DAMPING, pose[SWELLING], holds, solved)
        down, right = solved[0, UNKNOWNS], solved[1, UNKNOWNS]
        rows, cols = rows + (down * cos - right * sin) ** 2, cols + (down * sin + right * cos) ** 2
        turns += solved[_TURN, UNKNOWNS] ** 2
    pose[ROW_SE], pose[COL_SE], pose[ANGLE_SE] = rows, cols, turns
    for column in range(ROW_SE, ANGLE_SE + 1):
        pose[column] = math.sqrt(_HIDDEN_SCATTER**2 * pose[column] + _GRID_ERROR**2)
    pose[ANGLE_SE] *= (not holds[0]) / (lever * pose[SCALE])


@compiled
def fit_to_profiles(
    plane: np.ndarray,
    points: np.ndarray,
    step: float,
    lever: float,
    polarity: bool,
    poses: np.ndarray,
    limits: np.ndarray,
    seen: np.ndarray,
    work: np.ndarray,
    looks: np.ndarray,
) -> None:
    """Go on from `fit_to_crests` to the exact poses, with their scores and standard errors.

    A crest moves with blur, and with the edges beside it. So each profile is compared with the template's
    own, in whichever of the (look, LOOK_ROWS, point) `looks` is as blurred as the image is there.
    """
    for index in range(len(poses)):
        pose, limit, look, start = poses[index], limits[index], 0, work[2, 0]
        for number in range(_EXACT_ROUNDS):
            pose[SCORE] = share_found(plane, points, pose, step, polarity, seen)
            for column in range(0 if number else SWELLING + 1):
                start[column] = pose[column]
            if number < 2:
                look = _likest_look(points, looks, seen)
            _compare_profiles(points, looks[look], step, seen)
            _distrust_outliers(points, seen)
            _normal_equations(points, seen, lever, work[0])
            if _move(pose, limit, lever, step / (number + 1), work) < _SETTLED * step and number:
                break
        if pose[SCORE] < start[SCORE] - _MISLED:
            for column in range(SWELLING + 1):
                pose[column] = start[column]
            share_found(plane, points, pose, step, polarity, seen)
            _distrust_outliers(points, seen)
            _normal_equations(points, seen, lever, work[0])
        pose[SNUGNESS] = _snugness(points, step, seen)
        _standard_errors(points, seen, lever, pose, _fixed(limit), work)
