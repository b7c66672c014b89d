"""The loops of non-maximum suppression. Each goes through its rows best first, and files them in a grid."""

import math

import numpy as np

from .compiling import compiled, inlined

# The columns of a table of poses. `suppress` needs no score.
ROW, COL, ANGLE, SCORE = range(4)
# The columns of a table of footprints. The radius is that of the circle round one.
HEIGHT, WIDTH, IS_ROUND, AREA, RADIUS, GROUP = range(6)

# The group of boxes whose rivalry with each other has been settled in another way.
SETTLED = -2

ROUND_CORNERS = 24
# Hits whose centres are closer than this share of the narrower footprint are one object.
SAME_CENTRE = 0.2
# Boxes this many times as long as they are wide have two ends that can lie at any distance, as a bus's do.
LONG = 2.5
# Loose boxes round neighbours overlap side by side, but two halves of one long object overlap end to end. So
# between solid objects that overlap counts this many times over.
_END_TO_END = 3.0


def empty_grid(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Room to file poses by place: the newest in each slot, the one before each, and which are kept.

    Cells share slots, so that memory follows the poses and not the area.
    """
    return np.full(2 << count.bit_length(), -1), np.empty(count, np.int64), np.zeros(count, bool)


@inlined
def _cell_slot(row: int, col: int, side: float, newest: np.ndarray) -> int:
    return (row * 7919 + col + int(side) * 1009) & (len(newest) - 1)


@inlined
def slot(poses: np.ndarray, index: int, side: float, neighbour: int, newest: np.ndarray) -> int:
    """The slot of one of the nine cells round a pose. The fifth is its own."""
    row, col = math.floor(poses[index, ROW] / side), math.floor(poses[index, COL] / side)
    return _cell_slot(row + neighbour // 3, col + neighbour % 3, side, newest)


@compiled
def thin(
    poses: np.ndarray, distance: float, turn: float, lead: float, slope: float, grid: tuple[np.ndarray, ...]
) -> None:
    """Mark the poses that `geometry.suppression.distinct` keeps."""
    newest, older, kept = grid
    for index in range(len(poses)):
        keep = True
        for neighbour in range(9):
            other = newest[slot(poses, index, distance, (neighbour + 4) % 9, newest)] if keep else -1
            while keep and other >= 0:
                down, right = poses[index, ROW] - poses[other, ROW], poses[index, COL] - poses[other, COL]
                if down**2 + right**2 <= distance**2:
                    turned = poses[index, ANGLE] - poses[other, ANGLE]
                    turned = abs(turned - 360 * math.floor(turned / 360 + 0.5))
                    behind = poses[other, SCORE] - poses[index, SCORE]
                    keep = behind <= lead if turned > turn else not kept[other] and behind <= slope
                other = older[other]
        if keep or slope < np.inf:
            own = slot(poses, index, distance, 4, newest)
            kept[index], older[index], newest[own] = keep, newest[own], index


@inlined
def _outline(pose: np.ndarray, shape: np.ndarray, out: np.ndarray) -> int:
    """Write a footprint's corners, all in one sense of rotation, and return their count."""
    corners = ROUND_CORNERS if shape[IS_ROUND] else 4
    # Circles become polygons of the same area.
    reach = math.sqrt(2 * math.pi / corners / math.sin(2 * math.pi / corners) if shape[IS_ROUND] else 2.0) / 2
    cos, sin = math.cos(math.radians(pose[ANGLE])), math.sin(math.radians(pose[ANGLE]))
    for corner in range(corners):
        phase = (2 * corner + 1) * math.pi / corners
        down, right = reach * shape[HEIGHT] * math.cos(phase), reach * shape[WIDTH] * math.sin(phase)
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


@inlined
def _are_in_line(poses: np.ndarray, shapes: np.ndarray, index: int, other: int) -> bool:
    """Whether the other box is long, and this one's centre lies on the line of its length."""
    height, width, angle = shapes[other, HEIGHT], shapes[other, WIDTH], math.radians(poses[other, ANGLE])
    rows, cols = poses[index, ROW] - poses[other, ROW], poses[index, COL] - poses[other, COL]
    down, right = (
        rows * math.cos(angle) + cols * math.sin(angle),
        cols * math.cos(angle) - rows * math.sin(angle),
    )
    return max(height, width) > LONG * min(height, width) and abs(
        right if height > width else down
    ) < 0.4 * min(height, width)


@inlined
def _are_one(
    poses: np.ndarray, shapes: np.ndarray, index: int, other: int, max_overlap: float, work: np.ndarray
) -> bool:
    """Whether two footprints are of one object."""
    if shapes[index, GROUP] == shapes[other, GROUP] == SETTLED:
        return False
    apart = math.hypot(poses[index, ROW] - poses[other, ROW], poses[index, COL] - poses[other, COL])
    narrowest = min(shapes[index, HEIGHT], shapes[index, WIDTH], shapes[other, HEIGHT], shapes[other, WIDTH])
    if apart <= max(SAME_CENTRE * narrowest, 1.0):
        return True
    if apart >= shapes[index, RADIUS] + shapes[other, RADIUS]:
        return False
    sides, corners = (
        _outline(poses[index], shapes[index], work[0]),
        _outline(poses[other], shapes[other], work[1]),
    )
    shared = _shared_area(work[0], sides, work[1], corners, work[2])
    both = shapes[index, AREA] + shapes[other, AREA]
    if 0 <= shapes[index, GROUP] == shapes[other, GROUP]:
        both = 2 * min(shapes[index, AREA], shapes[other, AREA])
        shared *= _END_TO_END if _are_in_line(poses, shapes, index, other) else 1
    return shared > (max_overlap + 1e-9) * (both - shared)


@compiled
def suppress(
    poses: np.ndarray,
    shapes: np.ndarray,
    sides: np.ndarray,
    max_overlap: float,
    grid: tuple[np.ndarray, ...],
    work: np.ndarray,
) -> None:
    """Mark the poses that `geometry.suppression.survivors` keeps.

    Each is filed in cells of the first of the rising `sides` that holds it. With one size of cell, a single
    large box would put thousands of small ones in each.
    """
    newest, older, kept = grid
    for index in range(len(poses)):
        keep, row, col = True, poses[index, ROW], poses[index, COL]
        for side in sides:
            reach = shapes[index, RADIUS] + side / 2
            for down in range(math.floor((row - reach) / side), math.floor((row + reach) / side) + 1):
                for right in range(math.floor((col - reach) / side), math.floor((col + reach) / side) + 1):
                    other = newest[_cell_slot(down, right, side, newest)]
                    while keep and other >= 0:
                        keep, other = (
                            not _are_one(poses, shapes, index, other, max_overlap, work),
                            older[other],
                        )
        if keep:
            tier = 0
            while sides[tier] < 2 * shapes[index, RADIUS]:
                tier += 1
            side = sides[tier]
            own = _cell_slot(math.floor(row / side), math.floor(col / side), side, newest)
            kept[index], older[index], newest[own] = True, newest[own], index
