"""Climbing from a rough pose to the nearest peak of the exact score.

The score is weighted zero-mean normalised correlation between a pattern's points and the image
sampled under them. Its exact gradient drives a quasi-Newton ascent that starts from the
Gauss-Newton Hessian, so weak matches reach their true peak as well as strong ones.
"""

import math
from typing import NamedTuple

import numpy as np

from .compiling import compiled, inlined
from .resampling import sample
from .simd import LANES, Vector, load, splat, store, total, where_greater

# Float32 sums are emptied into float64 ones this often, so that large patterns lose no precision.
_RUN = 64 * LANES
_MOST_STEPS = 24
# A last step under this many pixels is taken without scoring it, since the quadratic model holds that near.
_SURE_STEP = 0.1
_GOLDEN = (math.sqrt(5) - 1) / 2


class Pattern(NamedTuple):
    """Weighted points about a centre, padded with weightless ones to whole vectors."""

    points: np.ndarray  # down, right, weight, then one row for each band
    lever: float  # the RMS radius, which turns angle and scale into pixels moved

    @classmethod
    def of(cls, planes: np.ndarray, weights: np.ndarray) -> Pattern:
        """The pixels of (band, dy, dx) planes that have weight, about the planes' middle."""
        counts = weights > 0
        rows, cols = np.nonzero(counts)
        points = np.zeros((3 + len(planes), -(-len(rows) // LANES) * LANES), np.float32)
        down, right, weight, *values = points[:, : len(rows)]
        down[:], right[:] = rows - (weights.shape[0] - 1) / 2, cols - (weights.shape[1] - 1) / 2
        weight[:] = weights[counts]
        for value, plane in zip(values, planes, strict=True):
            value[:] = plane[counts]
        return cls(points, max(math.sqrt(np.vecdot(weight, down**2 + right**2) / weight.sum()), 0.5))

    def thinned(self, count: int) -> Pattern:
        """About `count` of the points, spread evenly but on no grid that a texture could beat against."""
        count = count // LANES * LANES
        steps = np.arange(count)
        chosen = (steps + steps * _GOLDEN % 1) * (self.points.shape[1] / count)
        return self._replace(points=self.points.take(chosen.astype(int), axis=1))


@compiled
def _sample_under(
    planes: np.ndarray, points: np.ndarray, state: np.ndarray, lever: float, seen: np.ndarray
) -> None:
    """Fill `seen` with the points' places and visible weights, then each band's values and slopes."""
    size = points.shape[1]
    top, left = math.floor(state[0]), math.floor(state[1])
    scale = math.exp(state[3] / lever)
    cos, sin = splat(scale * math.cos(state[2] / lever)), splat(scale * math.sin(state[2] / lever))
    for at in range(0, size, LANES):
        down = load(points, at) * cos - load(points, size + at) * sin
        right = load(points, at) * sin + load(points, size + at) * cos
        store(seen, at, down * (1 / lever))
        store(seen, size + at, right * (1 / lever))
        down, right, weight = down + (state[0] - top), right + (state[1] - left), load(points, 2 * size + at)
        for band in range(len(planes)):
            value, slope_down, slope_right = sample(planes, band, top, left, down, right)
            weight = where_greater(np.inf, abs(value), weight, 0)
            store(seen, (3 + 3 * band) * size + at, where_greater(np.inf, abs(value), value, 0))
            store(seen, (4 + 3 * band) * size + at, slope_down)
            store(seen, (5 + 3 * band) * size + at, slope_right)
        store(seen, 2 * size + at, weight)


@inlined
def _slopes(seen: np.ndarray, band: int, at: int) -> Vector:
    """How the values under a vector of points change with row, column, angle and scale."""
    size = seen.shape[1]
    down, right = load(seen, at), load(seen, size + at)
    by_row, by_col = load(seen, (4 + 3 * band) * size + at), load(seen, (5 + 3 * band) * size + at)
    return by_row, by_col, by_col * down - by_row * right, by_row * down + by_col * right


@inlined
def _accumulate(sums: Vector, factor: Vector, slopes: Vector) -> Vector:
    return (
        sums[0] + factor * slopes[0],
        sums[1] + factor * slopes[1],
        sums[2] + factor * slopes[2],
        sums[3] + factor * slopes[3],
    )


@inlined
def _empty_into(out: np.ndarray, row: int, sums: Vector) -> None:
    for index in range(4):
        out[row, index] += total(sums[index])


@compiled
def _score(points: np.ndarray, seen: np.ndarray, sums: np.ndarray) -> tuple[float, float, float]:
    """The score, the visible weight and the image's energy. The gradient is left in `sums[0]`."""
    size, zeros = points.shape[1], (splat(0), splat(0), splat(0), splat(0))
    for index in range(4):
        sums[0, index] = sums[1, index] = sums[2, index] = 0
    area = brightness = 0.0
    for band in range(len(points) - 3):
        area = pattern_mean = image_mean = 0.0
        pattern_at, image_at = (3 + band) * size, (3 + 3 * band) * size
        for start in range(0, size, _RUN):
            a, b, c, _ = zeros
            for at in range(start, min(start + _RUN, size), LANES):
                weight = load(seen, 2 * size + at)
                a, b = a + weight, b + weight * load(points, pattern_at + at)
                c += weight * load(seen, image_at + at)
            area, pattern_mean, image_mean = area + total(a), pattern_mean + total(b), image_mean + total(c)
        pattern_mean, image_mean = pattern_mean / area, image_mean / area
        brightness += area * image_mean**2
        for start in range(0, size, _RUN):
            with_pattern = with_image = zeros
            a, b, c, d = zeros
            for at in range(start, min(start + _RUN, size), LANES):
                weight, slopes = load(seen, 2 * size + at), _slopes(seen, band, at)
                pattern, image = (
                    load(points, pattern_at + at) - pattern_mean,
                    load(seen, image_at + at) - image_mean,
                )
                with_pattern = _accumulate(with_pattern, weight * pattern, slopes)
                with_image = _accumulate(with_image, weight * image, slopes)
                a, b, c = (
                    a + weight * pattern * pattern,
                    b + weight * image * image,
                    c + weight * pattern * image,
                )
            _empty_into(sums, 0, with_pattern)
            _empty_into(sums, 1, with_image)
            _empty_into(sums, 2, (a, b, c, d))
    pattern_energy, energy, product = sums[2, 0], sums[2, 1], sums[2, 2]
    # Less contrast than float32 rounding leaves is a flat window.
    if not (energy > 1e-12 * brightness and pattern_energy > 1e-9 * area):
        return 0.0, area, 0.0
    norm = math.sqrt(pattern_energy * energy)
    for index in range(4):
        sums[0, index] = (sums[0, index] - product / energy * sums[1, index]) / norm
    return product / norm, area, energy


@compiled
def _gauss_newton(seen: np.ndarray, scale: float, hessian: np.ndarray) -> None:
    size = seen.shape[1]
    a = b = c = d = (splat(0), splat(0), splat(0), splat(0))
    for band in range(len(seen) // 3 - 1):
        for at in range(0, size, LANES):
            weight, slopes = load(seen, 2 * size + at) * scale, _slopes(seen, band, at)
            a, b = _accumulate(a, weight * slopes[0], slopes), _accumulate(b, weight * slopes[1], slopes)
            c, d = _accumulate(c, weight * slopes[2], slopes), _accumulate(d, weight * slopes[3], slopes)
    for row, sums in enumerate((a, b, c, d)):
        for col in range(4):
            hessian[row, col] = total(sums[col])


@inlined
def _solve(system: np.ndarray, step: np.ndarray) -> None:
    """Gaussian elimination on a positive definite 4 x 4 system, in place."""
    for pivot in range(4):
        for row in range(pivot + 1, 4):
            ratio = system[row, pivot] / system[pivot, pivot]
            for col in range(pivot + 1, 4):
                system[row, col] -= ratio * system[pivot, col]
            step[row] -= ratio * step[pivot]
    for row in range(3, -1, -1):
        for col in range(row + 1, 4):
            step[row] -= system[row, col] * step[col]
        step[row] /= system[row, row]


@inlined
def _learn_curvature(hessian: np.ndarray, step: np.ndarray, change: np.ndarray, product: np.ndarray) -> None:
    """The BFGS update, damped as Powell does so that the Hessian stays positive definite."""
    expected = found = 0.0
    for row in range(4):
        product[row] = 0
        for col in range(4):
            product[row] += hessian[row, col] * step[col]
        expected, found = expected + product[row] * step[row], found + change[row] * step[row]
    if expected > 1e-14:
        mix = min(0.8 * expected / (expected - found), 1.0) if found < expected else 1.0
        found = mix * found + (1 - mix) * expected
        for row in range(4):
            change[row] = mix * change[row] + (1 - mix) * product[row]
        for row in range(4):
            for col in range(4):
                hessian[row, col] += (
                    change[row] * change[col] / found - product[row] * product[col] / expected
                )


@compiled
def ascend(
    planes: np.ndarray,
    points: np.ndarray,
    lever: float,
    states: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    floor: float,
    tolerance: float,
    least_rise: float,
    seen: np.ndarray,
    work: np.ndarray,
    scores: np.ndarray,
    areas: np.ndarray,
) -> None:
    """Move each state uphill in place, between its bounds, and write its score and its visible weight.

    A state is (row, col, angle, log scale), the last two times `lever`, so that all four are in pixels moved.
    """
    hessian, system, sums = work[:4], work[4:8], work[8:11]
    gradient, step, trial, change, product = work[11], work[12], work[13], work[14], work[15]
    for index in range(len(states)):
        state, low, high = states[index], lows[index], highs[index]
        best, stride = -np.inf, 1.0
        for axis in range(4):
            trial[axis] = state[axis]
        for attempt in range(_MOST_STEPS):
            _sample_under(planes, points, trial, lever, seen)
            score, area, energy = _score(points, seen, sums)
            if attempt and energy:
                for axis in range(4):
                    change[axis] = gradient[axis] - sums[0, axis]
                _learn_curvature(hessian, step, change, product)
            if score > best:
                best = scores[index] = score
                areas[index] = area
                for axis in range(4):
                    state[axis], gradient[axis] = trial[axis], sums[0, axis]
            else:
                stride = 0.4 * math.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2 + step[3] ** 2)
            if attempt == 0:
                if energy == 0 or tolerance == np.inf:
                    break
                # Only the part of the image that resembles the pattern curves the score.
                _gauss_newton(seen, max(score, 0.3) / energy, hessian)
            damping = 1e-4 * (hessian[0, 0] + hessian[1, 1]) + 1e-9
            for axis in range(4):
                is_held = state[axis] >= high[axis] if gradient[axis] > 0 else state[axis] <= low[axis]
                step[axis] = gradient[axis]
                for col in range(4):
                    system[axis, col] = hessian[axis, col]
                system[axis, axis] += 1e12 if is_held else damping
            _solve(system, step)
            length = math.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2 + step[3] ** 2)
            shortened, gain = min(stride / length, 1.0), 0.0
            for axis in range(4):
                gain += gradient[axis] * step[axis]
                trial[axis] = min(max(state[axis] + shortened * step[axis], low[axis]), high[axis])
                step[axis] = trial[axis] - state[axis]
            # `gain` is twice the rise that the quadratic model expects.
            if best + 2 * gain + 0.01 < floor:
                break
            # Noise moves a poor match's peak by more than the last steps towards it would.
            wanted = max(least_rise, 4e-4 * (1 - best)) if least_rise else 0.0
            if not length * shortened > tolerance or gain * shortened < 2 * wanted:
                # So short a step is sure to help, and too slight to be worth scoring.
                for axis in range(4 if length < _SURE_STEP else 0):
                    state[axis] = trial[axis]
                break
