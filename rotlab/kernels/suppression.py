"""Keeping one pose for each object."""

import math

import numpy as np

from .compiling import compiled, inlined
from .poses import ANGLE, COL, ROW, SCALE, SCORE, ranking

_ROUND_CORNERS = 24
# Hits whose centres are closer than this share of the narrower footprint are one object.
_SAME_CENTRE = 0.2


def _cells(poses: np.ndarray, side: float) -> tuple[np.ndarray, np.ndarray]:
    """Each pose's grid cell, and the cells round it, numbered so that memory follows the poses."""
    rows, cols = np.floor(poses[:, [ROW, COL]].T / side).astype(np.int64)
    slots = 2 * len(poses) + 1
    steps = np.array([-1, 0, 1])
    around = ((rows * 7919)[:, None] + cols[:, None] + (steps[:, None] * 7919 + steps).ravel()) % slots
    return around, np.full(slots, -1)


@compiled
def _thin(
    poses: np.ndarray,
    around: np.ndarray,
    newest: np.ndarray,
    distance: float,
    turn: float,
    lead: float,
    slope: float,
) -> np.ndarray:
    kept, older = np.zeros(len(poses), np.bool_), np.empty(len(poses), np.int64)
    for index in range(len(poses)):
        keep = True
        for cell in around[index]:
            other = newest[cell]
            while keep and other >= 0:
                apart = (poses[index, ROW] - poses[other, ROW]) ** 2 + (
                    poses[index, COL] - poses[other, COL]
                ) ** 2
                if apart <= distance**2:
                    turned = abs((poses[index, ANGLE] - poses[other, ANGLE] + 180) % 360 - 180)
                    behind = poses[other, SCORE] - poses[index, SCORE]
                    keep = behind <= lead if turned > turn else not kept[other] and behind <= slope
                other = older[other]
        if keep or slope < np.inf:
            kept[index], older[index] = keep, newest[around[index, 4]]
            newest[around[index, 4]] = index
    return kept


def distinct(
    poses: np.ndarray, distance: float, turn: float = 180.0, lead: float = np.inf, *, slope: float = np.inf
) -> np.ndarray:
    """The poses, best first, less those within `distance` of a better one.

    A rival that is turned by more than `turn` degrees stays, unless it trails by more than `lead`.
    A pose that is dropped still drops those that trail it by more than `slope`. That clears the
    flanks of a peak, but leaves poses all along a level ridge.
    """
    if len(poses) < 2:
        return poses
    poses = poses[ranking(poses)]
    return poses[
        _thin(poses, *_cells(poses, distance), float(distance), float(turn), float(lead), float(slope))
    ]


@inlined
def _outline(pose: np.ndarray, shape: np.ndarray, out: np.ndarray) -> int:
    """Write a footprint's corners, all in one sense of rotation, and return their count."""
    corners = _ROUND_CORNERS if shape[2] else 4
    # Circles become polygons of the same area.
    reach = math.sqrt(2 * math.pi / corners / math.sin(2 * math.pi / corners) if shape[2] else 2.0) / 2
    cos, sin = math.cos(math.radians(pose[ANGLE])), math.sin(math.radians(pose[ANGLE]))
    for corner in range(corners):
        phase = (2 * corner + 1) * math.pi / corners
        down, right = reach * shape[0] * math.cos(phase), reach * shape[1] * math.sin(phase)
        out[corner, 0], out[corner, 1] = (
            pose[ROW] + down * cos - right * sin,
            pose[COL] + down * sin + right * cos,
        )
    return corners


@compiled
def _shared_area(clip: np.ndarray, sides: int, shape: np.ndarray, count: int, spare: np.ndarray) -> float:
    """The area common to two convex outlines, by Sutherland and Hodgman's clipping. It overwrites `shape`."""
    for side in range(sides):
        y, x = clip[side, 0], clip[side, 1]
        dy, dx, written = clip[(side + 1) % sides, 0] - y, clip[(side + 1) % sides, 1] - x, 0
        for corner in range(count):
            after = corner + 1 if corner + 1 < count else 0
            here = dy * (shape[corner, 1] - x) - dx * (shape[corner, 0] - y)
            there = dy * (shape[after, 1] - x) - dx * (shape[after, 0] - y)
            if here >= 0:
                spare[written, 0], spare[written, 1] = shape[corner, 0], shape[corner, 1]
                written += 1
            if here * there < 0:
                for axis in range(2):
                    along = (shape[after, axis] - shape[corner, axis]) * here / (here - there)
                    spare[written, axis] = shape[corner, axis] + along
                written += 1
        shape, spare, count = spare, shape, written
    area = 0.0
    for corner in range(1, count - 1):
        area += (shape[corner, 0] - shape[0, 0]) * (shape[corner + 1, 1] - shape[0, 1])
        area -= (shape[corner, 1] - shape[0, 1]) * (shape[corner + 1, 0] - shape[0, 0])
    return area / 2


@compiled
def _suppress(
    poses: np.ndarray, shapes: np.ndarray, around: np.ndarray, newest: np.ndarray, max_overlap: float
) -> np.ndarray:
    kept, older = np.zeros(len(poses), np.bool_), np.empty(len(poses), np.int64)
    work = np.empty((3, 4 * _ROUND_CORNERS, 2))
    for index in range(len(poses)):
        keep, sides = True, 0
        for cell in around[index]:
            other = newest[cell]
            while keep and other >= 0:
                apart = math.hypot(
                    poses[index, ROW] - poses[other, ROW], poses[index, COL] - poses[other, COL]
                )
                narrowest = min(shapes[index, 0], shapes[index, 1], shapes[other, 0], shapes[other, 1])
                if apart <= max(_SAME_CENTRE * narrowest, 1.0):
                    keep = False
                elif apart < shapes[index, 4] + shapes[other, 4]:
                    sides = sides or _outline(poses[index], shapes[index], work[0])
                    corners = _outline(poses[other], shapes[other], work[1])
                    shared = _shared_area(work[0], sides, work[1], corners, work[2])
                    keep = shared <= (max_overlap + 1e-9) * (shapes[index, 3] + shapes[other, 3] - shared)
                other = older[other]
        if keep:
            kept[index], older[index] = True, newest[around[index, 4]]
            newest[around[index, 4]] = index
    return kept


def survivors(poses: np.ndarray, footprints: np.typing.ArrayLike, max_overlap: float) -> np.ndarray:
    """Indices, best first, of the poses that no better survivor overlaps by more than `max_overlap`.

    `footprints` is (height, width, is round) at scale 1, for all poses or for each.
    Overlap is intersection over union.
    """
    order = ranking(poses)
    if len(poses) < 2:
        return order
    height, width, is_round = np.broadcast_to(footprints, (len(poses), 3))[order].T
    poses = np.ascontiguousarray(poses[order, :6])
    height, width = height * poses[:, SCALE], width * poses[:, SCALE]
    area = height * width * np.where(is_round, np.pi / 4, 1)
    radius = np.where(is_round, np.maximum(height, width), np.hypot(height, width)) / 2
    shapes = np.column_stack([height, width, is_round, area, radius])
    return order[_suppress(poses, shapes, *_cells(poses, 2 * radius.max()), float(max_overlap))]
