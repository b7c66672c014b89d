"""Feature cells read at a pose: as an upright descriptor, as a linear score, and climbed to the best pose.

A pose is (row, col, angle, scale, stretch) in cells and radians. `points` are float32 (down, right,
taper) rows in the template's frame.

A descriptor is the tapered, steered features at the points, scaled to nearly unit length:
`slack` is added to its squared length first, so that a nearly blank one stays short.
"""

import math

import numpy as np

from .compiling import compiled, inlined
from .features import CHANNELS, ORDERS
from .simd import (
    RECORD,
    Vector,
    floor,
    lane,
    load_record,
    load_record_columns,
    minimum,
    splat_record,
    store,
    total,
    where_greater,
)

# The first step of a climb moves the template's rim by about this many cells.
_FIRST_STEP, _SHRINKING, _LONGEST_MOVE = 0.6, 0.65, 1.5
# No climb of up to three rounds carries a pose further than this, in cells.
DRIFT = 3


@inlined
def _between(cells: np.ndarray, cell: int, down: float, right: float) -> Vector:
    """The bilinear features at fractions of a cell from the one of this number."""
    at, below = cell * CHANNELS, (cell + cells.shape[1]) * CHANNELS
    upper, lower = load_record(cells, at), load_record(cells, below)
    upper += right * (load_record(cells, at + CHANNELS) - upper)
    lower += right * (load_record(cells, below + CHANNELS) - lower)
    return upper + (lower - upper) * down


@inlined
def _sample(cells: np.ndarray, row: float, col: float) -> Vector:
    """The bilinear features at a point, which are zero off the cells."""
    height, width, _ = cells.shape
    if not (0 <= row < height - 1 and 0 <= col < width - 1):
        return splat_record(0)
    top, left = int(row), int(col)
    return _between(cells, top * width + left, row - top, col - left)


@compiled
def describe(
    cells: np.ndarray,
    poses: np.ndarray,
    points: np.ndarray,
    slack: float,
    places: np.ndarray,
    out: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Write (point, channel) descriptors to `out[places]`, for `steer` to finish, and their lengths."""
    for index in range(len(poses)):
        row, col, angle = poses[index, 0], poses[index, 1], poses[index, 2]
        cos, sin, high, wide = (
            math.cos(angle),
            math.sin(angle),
            poses[index, 3] * poses[index, 4],
            poses[index, 3] / poses[index, 4],
        )
        squares, start = splat_record(0), places[index] * len(points) * CHANNELS
        for point in range(len(points)):
            down, right, taper = points[point, 0] * high, points[point, 1] * wide, points[point, 2]
            value = _sample(cells, row + down * cos - right * sin, col + down * sin + right * cos) * taper
            squares += value * value
            store(out, start + point * CHANNELS, value)
        lengths[places[index]] = length = math.sqrt(total(squares) + slack)
        factor = splat_record(1 / length)
        for at in range(start, start + len(points) * CHANNELS, CHANNELS):
            store(out, at, load_record(out, at) * factor)


def steer(features: np.ndarray, angles: np.typing.ArrayLike) -> np.ndarray:
    """Turn the orientations in (..., point, channel) features by one angle for each of (...), in place."""
    phases = np.exp(1j * np.multiply.outer(angles, ORDERS)).astype(np.complex64)
    features.view(np.complex64)[...] *= phases[..., None, :]
    return features


def scoring_table(weights: np.ndarray) -> np.ndarray:
    """(point, channel) weights as `climb` needs them: beside a copy with each pair swapped."""
    return np.concatenate([weights, weights[:, np.arange(CHANNELS) ^ 1]], axis=1, dtype=np.float32).copy("C")


@inlined
def _summed(sums: Vector, value: Vector, table: np.ndarray, point: int) -> Vector:
    """The sums of products with the weights, with their swapped pairs, and with itself, after a point."""
    return (
        sums[0] + value * load_record(table, 2 * point * CHANNELS),
        sums[1] + value * load_record(table, (2 * point + 1) * CHANNELS),
        sums[2] + value * value,
    )


@compiled
def _score(cells: np.ndarray, pose: np.ndarray, points: np.ndarray, table: np.ndarray, slack: float) -> float:
    """The weights times the descriptor. All points share a phase, so the sums are steered, not the points."""
    row, col, turn = pose[0], pose[1], complex(math.cos(pose[2]), math.sin(pose[2]))
    cos, sin, high, wide = turn.real, turn.imag, pose[3] * pose[4], pose[3] / pose[4]
    sums = splat_record(0), splat_record(0), splat_record(0)
    # Places are worked out for a vector of points at a time, from a cell nearby so that float32 holds them.
    # Loading a vector reads a little past its points, so the last few go one by one.
    height, width, _ = cells.shape
    top, left = min(max(int(row), 0), height - 2), min(max(int(col), 0), width - 2)
    whole = (len(points) - 1) // RECORD * RECORD
    for first in range(0, whole, RECORD):
        downs, rights, tapers, _ = load_record_columns(points, 3 * first, 3)
        rows = downs * (high * cos) - rights * (wide * sin) + (row - top)
        cols = downs * (high * sin) + rights * (wide * cos) + (col - left)
        y, x = floor(rows), floor(cols)
        inside = minimum(minimum(y + top, (height - 2 - top) - y), minimum(x + left, (width - 2 - left) - x))
        tapers, steps = where_greater(inside, -1, tapers, 0), where_greater(inside, -1, y * width + x, 0)
        rows, cols = rows - y, cols - x
        for at in range(RECORD):
            value = _between(cells, top * width + left + int(lane(steps, at)), lane(rows, at), lane(cols, at))
            sums = _summed(sums, value * lane(tapers, at), table, first + at)
    for point in range(whole, len(points)):
        down, right = points[point, 0] * high, points[point, 1] * wide
        value = _sample(cells, row + down * cos - right * sin, col + down * sin + right * cos)
        sums = _summed(sums, value * points[point, 2], table, point)
    dot, cross, squares = sums
    score = 0.0
    for pair in range(len(ORDERS)):
        phase = complex(1)
        for _ in range(ORDERS[pair]):
            phase *= turn
        score += (lane(dot, 2 * pair) + lane(dot, 2 * pair + 1)) * phase.real
        score += (lane(cross, 2 * pair + 1) - lane(cross, 2 * pair)) * phase.imag
    return score / math.sqrt(total(squares) + slack)


@compiled
def climb(
    cells: np.ndarray,
    poses: np.ndarray,
    limits: np.ndarray,
    points: np.ndarray,
    table: np.ndarray,
    slack: float,
    radius: float,
    first_round: int,
    last_round: int,
    scores: np.ndarray,
) -> None:
    """Move each pose uphill in place, by a parabola along each parameter in turn, and write the scores.

    `limits` is (pose, parameter, 2). Steps shrink from round to round, and no rounds at all only scores.
    """
    for index in range(len(poses)):
        pose = poses[index]
        best = _score(cells, pose, points, table, slack)
        for round_number in range(first_round, last_round):
            for axis in range(5):
                least, greatest, start = limits[index, axis, 0], limits[index, axis, 1], pose[axis]
                if least >= greatest:
                    continue
                step = _FIRST_STEP * _SHRINKING**round_number
                step *= 1.0 if axis < 2 else 1 / radius if axis == 2 else start / radius
                pose[axis] = start + step
                ahead = _score(cells, pose, points, table, slack)
                pose[axis] = start - step
                behind = _score(cells, pose, points, table, slack)
                slope, bend = (ahead - behind) / 2, max(2 * best - ahead - behind, 1e-9)
                move = min(max(slope / bend, -_LONGEST_MOVE), _LONGEST_MOVE)
                pose[axis] = min(max(start + move * step, least), greatest)
                move = (pose[axis] - start) / step
                if abs(move) < 1 and bend > 1e-9:
                    best += move * (slope - move * bend / 2)
                else:
                    best = _score(cells, pose, points, table, slack)
        scores[index] = _score(cells, pose, points, table, slack) if last_round > first_round else best


@compiled
def spread(
    weights: np.ndarray, points: np.ndarray, angles: np.ndarray, scale: float, out: np.ndarray
) -> None:
    """Add (angle, point, channel) weights to the (angle, channel, y, x) kernels that read the same points.

    This is the adjoint of bilinear sampling. The kernels' centre is `(side - 2) / 2`.
    """
    centre = (out.shape[2] - 2) / 2
    for index in range(len(angles)):
        cos, sin = math.cos(angles[index]) * scale, math.sin(angles[index]) * scale
        for point in range(len(points)):
            row = centre + points[point, 0] * cos - points[point, 1] * sin
            col = centre + points[point, 0] * sin + points[point, 1] * cos
            for y in range(int(row), int(row) + 2):
                for x in range(int(col), int(col) + 2):
                    share = (1 - abs(row - y)) * (1 - abs(col - x))
                    for channel in range(weights.shape[2]):
                        out[index, channel, y, x] += share * weights[index, point, channel]


@compiled
def _local_peaks(values: np.ndarray, floor: float, found: np.ndarray) -> int:
    (height, width), count = values.shape, 0
    for row in range(1, height - 1):
        for col in range(1, width - 1):
            if values[row, col] > floor:
                highest = values[row, col]
                for y in range(row - 1, row + 2):
                    highest = max(highest, values[y, col - 1], values[y, col], values[y, col + 1])
                found[count] = row * width + col
                count += highest == values[row, col]
    return count


def local_peaks(values: np.ndarray, floor: float) -> np.ndarray:
    """Flat indices of the values above `floor` that none of their eight neighbours exceeds."""
    found = np.empty(values.size, np.int64)
    return found[: _local_peaks(values, float(floor), found)]
