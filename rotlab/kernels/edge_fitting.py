"""Fitting an outline to an image's edges by robust least squares: to their crests, then their profiles."""

import numpy as np

from .compiling import compiled
from .directions import SCORE, SWELLING
from .edge_scoring import share_found, usual_value
from .least_squares import SNUGNESS, fixed, move, normal_equations, standard_errors
from .profiles import (
    CREDIT,
    GAIN,
    LENGTH,
    MISFIT,
    OFFSET,
    SENSITIVITY,
    SPARE,
    TRUST,
    WEIGHT,
    projections,
)
from .simd import LANES, load, maximum, minimum, splat, store, total, where_greater

# A residual has a quarter of the weight at this many times the usual squared residual.
_OUTLIER = 12.0
# Outliers are cut down to so many times the usual value. At 3 the error under a shadow's edge is twice as
# large.
_HARD_CUT = 1.7
# An edge that is so many steps off adds half as much to snugness.
_SNUG = 0.2
# Profiles that lose so much of the score are unlike the template's, as a solid part's are unlike its line
# drawing's. The crests then decide.
_MISLED = 0.1
_ROUGH_ROUNDS, _EXACT_ROUNDS = 4, 12
# A fit has settled when it moves by less than this many steps.
_ROUGHLY_SETTLED, _SETTLED = 0.1, 1e-3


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
            normal_equations(points, seen, lever, work[0])
            if move(pose, limits[index], lever, 2 * step, work) < _ROUGHLY_SETTLED * step:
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
        usual_value(points, seen, GAIN, TRUST, _HARD_CUT),
        usual_value(points, seen, MISFIT, TRUST, _HARD_CUT),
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
    doubt = _OUTLIER * usual_value(points, seen, SPARE, CREDIT, _HARD_CUT)
    for at in range(0, size, LANES):
        nearness = doubt / (load(seen, SPARE * size + at) + doubt)
        store(seen, TRUST * size + at, load(seen, TRUST * size + at) * nearness * nearness)


@compiled
def _snugness(points: np.ndarray, step: float, seen: np.ndarray) -> float:
    size, share = points.shape[1], splat(0)
    for at in range(0, size, LANES):
        offset = load(seen, OFFSET * size + at) * (1 / (_SNUG * step))
        credit = where_greater(load(seen, TRUST * size + at), 0, load(seen, CREDIT * size + at), 0)
        share += credit * load(points, WEIGHT * size + at) / (offset * offset + 1)
    return total(share)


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
            normal_equations(points, seen, lever, work[0])
            if move(pose, limit, lever, step / (number + 1), work) < _SETTLED * step and number:
                break
        if pose[SCORE] < start[SCORE] - _MISLED:
            for column in range(SWELLING + 1):
                pose[column] = start[column]
            share_found(plane, points, pose, step, polarity, seen)
            _distrust_outliers(points, seen)
            normal_equations(points, seen, lever, work[0])
        pose[SNUGNESS] = _snugness(points, step, seen)
        standard_errors(points, seen, lever, pose, fixed(limit), work)
