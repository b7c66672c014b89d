"""Non-maximum suppression: keeping one pose for each peak, and one box for each object."""

import numpy as np
from numpy.typing import ArrayLike

from ..kernels.suppression import ROUND_CORNERS, empty_grid, suppress, thin
from .boxes import Boxes
from .poses import Poses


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
    Equal scores are ordered by row, then column.
    """
    order = np.lexsort((boxes.col, boxes.row.round(1), -scores))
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
    *_, kept = grid = empty_grid(len(order))
    suppress(
        poses, footprints, 2 * radius.max(), float(max_overlap), grid, np.empty((3, 4 * ROUND_CORNERS, 2))
    )
    return order[kept]
