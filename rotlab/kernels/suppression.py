"""Keeping one pose for each object."""

import math

import numpy as np

from .compiling import compiled, inlined
from .poses import ANGLE, COL, ROW, SCALE, SCORE, ranking

_ROUND_CORNERS = 24
# Hits whose centres are closer than this share of the narrower footprint are one object.
_SAME_CENTRE = 0.2


def _grid(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room to file poses by place: the newest in each slot, the one before each, and which are kept.

    Cells share slots, so that memory follows the poses and not the area.
    """
    return np.full(2 << count.bit_length(), -1), np.empty(count, np.int64), np.zeros(count, bool)


@inlined
def _slot(poses: np.ndarray, index: int, side: float, neighbour: int, newest: np.ndarray) -> int:
    """The slot of one of the nine cells round a pose. The fifth is its own."""
    row, col = math.floor(poses[index, ROW] / side), math.floor(poses[index, COL] / side)
    return ((row + neighbour // 3) * 7919 + col + neighbour % 3) & (len(newest) - 1)


@compiled
def _thin(
    poses: np.ndarray, distance: float, turn: float, lead: float, slope: float, grid: tuple[np.ndarray, ...]
) -> None:
    newest, older, kept = grid
    for index in range(len(poses)):
        keep = True
        for neighbour in range(9):
            other = newest[_slot(poses, index, distance, (neighbour + 4) % 9, newest)] if keep else -1
            while keep and other >= 0:
                down, right = poses[index, ROW] - poses[other, ROW], poses[index, COL] - poses[other, COL]
                if down**2 + right**2 <= distance**2:
                    turned = poses[index, ANGLE] - poses[other, ANGLE]
                    turned = abs(turned - 360 * math.floor(turned / 360 + 0.5))
                    behind = poses[other, SCORE] - poses[index, SCORE]
                    keep = behind <= lead if turned > turn else not kept[other] and behind <= slope
                other = older[other]
        if keep or slope < np.inf:
            own = _slot(poses, index, distance, 4, newest)
            kept[index], older[index], newest[own] = keep, newest[own], index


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
    poses, grid = poses.take(np.argsort(-poses[:, SCORE]), axis=0), _grid(len(poses))
    _thin(poses, float(distance), float(turn), float(lead), float(slope), grid)
    return poses.compress(grid[2], axis=0)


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
    poses: np.ndarray,
    shapes: np.ndarray,
    side: float,
    max_overlap: float,
    grid: tuple[np.ndarray, ...],
    work: np.ndarray,
) -> None:
    newest, older, kept = grid
    for index in range(len(poses)):
        keep, sides = True, 0
        for neighbour in range(9):
            other = newest[_slot(poses, index, side, neighbour, newest)]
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
            own = _slot(poses, index, side, 4, newest)
            kept[index], older[index], newest[own] = True, newest[own], index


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
    grid, work = _grid(len(poses)), np.empty((3, 4 * _ROUND_CORNERS, 2))
    _suppress(poses, shapes, 2 * radius.max(), float(max_overlap), grid, work)
    return order[grid[2]]
