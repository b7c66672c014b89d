"""The share of an outline that an image shows at a pose."""

import numpy as np

from .compiling import compiled
from .directions import SCALE, SCORE
from .profiles import (
    CREDIT,
    GAIN,
    SIGN,
    SPARE,
    TRUST,
    WEIGHT,
    find_crests,
    ramp,
    sample_profiles,
)
from .simd import LANES, load, maximum, minimum, splat, store, total, where_greater

# An edge starts to count, and counts in full, at these shares of the contrast that is usual in its hit. That
# passes the shaded half of a part, and not the noise on what covers one.
_CONTRASTS = 0.15, 0.3
# A point starts to count, and counts in full, when these shares of its neighbours agree with it. Half do at
# the end of a stretch that is there.
_AGREEMENTS = 0.35, 0.65
# Contrasts are cut down to so many times the usual one, so that a few strong edges do not set it.
_MILD_CUT = 3.0


@compiled
def usual_value(points: np.ndarray, seen: np.ndarray, row: int, weights: int, cut: float) -> float:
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
    size, usual, share = points.shape[1], usual_value(points, seen, GAIN, CREDIT, _MILD_CUT), splat(0)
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
