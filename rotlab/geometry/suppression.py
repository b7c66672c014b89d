"""Non-maximum suppression: keeping one pose for each peak, and one box for each object."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..kernels.claims import claim_edges
from ..kernels.suppression import ROUND_CORNERS, empty_grid, suppress, thin
from .boxes import Boxes
from .poses import TRACED_POINTS, Poses


class Trace(NamedTuple):
    """Points along a template's outline. Lengths are in heights of its footprint."""

    points: np.ndarray  # rows of down and right, of the two parts of the normal, and of weights
    spacing: float  # between points
    tolerance: float  # within which two edges are one


def distinct(
    poses: Poses, *, distance: float, turn: float = 180.0, lead: float = np.inf, slope: float = np.inf
) -> np.ndarray:
    """Indices, best first, of the poses that are not within `distance` pixels of a better one.

    A rival that is turned by more than `turn` degrees stays, unless its score trails by more than `lead`.
    A pose that is dropped still drops those that trail it by more than `slope`. That clears the
    flanks of a peak, but leaves poses all along a level ridge.
    """
    order = np.argsort(-poses.score)
    if len(order) < 2:
        return order
    table = np.column_stack([poses.row, poses.col, poses.angle, poses.score]).take(order, axis=0)
    *_, kept = grid = empty_grid(len(order))
    thin(table, float(distance), float(turn), float(lead), float(slope), grid)
    return order[kept]


def survivors(boxes: Boxes, scores: np.ndarray, max_overlap: float, groups: ArrayLike = -1) -> np.ndarray:
    """Indices, best first, of the boxes that no better survivor overlaps by more than `max_overlap`.

    Overlap is intersection over union. Between boxes with the same number in `groups`, unless that is
    negative, the larger counts as no larger than the smaller, so that one cannot lie inside another,
    and long boxes may overlap far less end to end.
    Boxes whose number is `SETTLED` never suppress each other. Equal scores are ordered by row, then column.
    """
    order = _best_first(boxes, scores)
    if len(order) < 2:
        return order
    boxes = boxes[order]
    height, width, is_round = boxes.height, boxes.width, boxes.is_round
    area = height * width * np.where(is_round, np.pi / 4, 1)
    radius = np.where(is_round, np.maximum(height, width), np.hypot(height, width)) / 2
    poses = np.column_stack([boxes.row, boxes.col, boxes.angle])
    footprints = np.column_stack(
        [height, width, is_round, area, radius, np.broadcast_to(groups, len(order))[order]]
    )
    # The sides of the grid's cells fall by fours from the largest box, and some box needs each.
    largest = max(2 * radius.max(), 2)
    tiers = np.log(largest / np.maximum(2 * radius * (1 + 1e-9), 2)).clip(0) // np.log(4)
    sides = largest / 4.0 ** np.flatnonzero(np.bincount(tiers.astype(int)))[::-1]
    *_, kept = grid = empty_grid(len(order))
    suppress(poses, footprints, sides, float(max_overlap), grid, np.empty((3, 4 * ROUND_CORNERS, 2)))
    return order[kept]


def unexplained(
    boxes: Boxes,
    scores: np.ndarray,
    max_overlap: float,
    traces: dict[int, Trace],
    numbers: np.ndarray,
    found_bits: np.ndarray,
) -> np.ndarray:
    """Indices, best first, of the hits of whose edges better survivors explain no more than `max_overlap`.

    Each hit has the footprint in `boxes`, the trace that `numbers` names, and a bit for each point it found.
    """
    order = _best_first(boxes, scores)
    if len(order) < 2:
        return order
    points, lengths = (
        np.zeros((max(traces) + 1, 5, TRACED_POINTS), np.float32),
        np.zeros((max(traces) + 1, 2)),
    )
    for number, trace in traces.items():
        points[number, :, : trace.points.shape[1]], lengths[number] = trace.points, trace[1:]
    table = np.column_stack([boxes.row, boxes.col, boxes.angle, boxes.height, boxes.width])[order]
    *_, kept = grid = empty_grid(len(order))
    side, work = np.hypot(boxes.height, boxes.width).max(), np.empty((2, 5, TRACED_POINTS), np.float32)
    claim_edges(
        table, numbers[order], found_bits[order], points, lengths, side, float(max_overlap), grid, work
    )
    return order[kept]


def _best_first(boxes: Boxes, scores: np.ndarray) -> np.ndarray:
    return np.lexsort((boxes.col, boxes.row.round(1), -scores))
