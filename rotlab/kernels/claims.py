"""Suppression by edges: each edge of an image belongs to the best hit that explains it."""

import math

import numpy as np

from .compiling import compiled, inlined
from .simd import LANES, all_greater, load, maximum, minimum, splat
from .suppression import ANGLE, COL, ROW, SAME_CENTRE, slot

# A table of hits goes on with the size of each footprint.
_HEIGHT, _WIDTH = 3, 4
# The rows of an outline's points.
_DOWN, _RIGHT, _NORMAL_DOWN, _NORMAL_RIGHT, _WEIGHT = range(5)
# Normals whose cosine is under this belong to different edges, as those of two parts that touch do.
_SAME_WAY = 0.8
# At any size, edges within so many pixels are one, as are the two sides of a pen's line.
_LEAST_TOLERANCE = 4.5
# Hits with one centre are one object if they share this much of their edges, whatever overlap is allowed.
_SAME_OBJECT = 0.5


@compiled
def _lay_out(
    hit: np.ndarray, origin: np.ndarray, points: np.ndarray, bits: np.ndarray, out: np.ndarray
) -> float:
    """Write a hit's points about another's centre, weightless unless found, and return their weight."""
    cos, sin, total = math.cos(math.radians(hit[ANGLE])), math.sin(math.radians(hit[ANGLE])), 0.0
    for point in range(points.shape[1]):
        down, right = points[_DOWN, point] * hit[_HEIGHT], points[_RIGHT, point] * hit[_HEIGHT]
        out[_DOWN, point] = down * cos - right * sin + (hit[ROW] - origin[ROW])
        out[_RIGHT, point] = down * sin + right * cos + (hit[COL] - origin[COL])
        is_found = (bits[point // 8] >> (point % 8)) & 1
        down, right = points[_NORMAL_DOWN, point] * is_found, points[_NORMAL_RIGHT, point] * is_found
        out[_NORMAL_DOWN, point], out[_NORMAL_RIGHT, point] = (
            down * cos - right * sin,
            down * sin + right * cos,
        )
        out[_WEIGHT, point] = points[_WEIGHT, point] * is_found
        total += out[_WEIGHT, point]
    return total


@inlined
def _lies_on(own: np.ndarray, point: int, theirs: np.ndarray, spacing: float, tolerance: float) -> bool:
    """Whether a point lies on the short stretch of edge that any of the others stands for."""
    size, best = theirs.shape[1], splat(-1)
    for at in range(0, size, LANES):
        down = load(theirs, _DOWN * size + at) - own[_DOWN, point]
        right = load(theirs, _RIGHT * size + at) - own[_RIGHT, point]
        by_down, by_right = load(theirs, _NORMAL_DOWN * size + at), load(theirs, _NORMAL_RIGHT * size + at)
        facing = by_down * own[_NORMAL_DOWN, point] + by_right * own[_NORMAL_RIGHT, point] - _SAME_WAY
        across, along = abs(down * by_down + right * by_right), abs(down * by_right - right * by_down)
        best = maximum(minimum(facing, minimum(tolerance - across, (spacing + tolerance) - along)), best)
    return not all_greater(0, best)


@compiled
def claim_edges(
    hits: np.ndarray,
    numbers: np.ndarray,
    bits: np.ndarray,
    outlines: np.ndarray,
    lengths: np.ndarray,
    side: float,
    max_overlap: float,
    grid: tuple[np.ndarray, ...],
    work: np.ndarray,
) -> None:
    """Mark the hits that `geometry.suppression.unexplained` keeps.

    `outlines` is (number, row, point), and `lengths` holds each one's spacing and tolerance.
    """
    (newest, older, kept), own, theirs = grid, work[0], work[1]
    for index in range(len(hits)):
        hit, explained = hits[index], 0.0
        found = _lay_out(hit, hit, outlines[numbers[index]], bits[index], own)
        keep = found > 0
        for neighbour in range(9):
            other = newest[slot(hits, index, side, (neighbour + 4) % 9, newest)]
            while keep and other >= 0:
                rival, number, shared = hits[other], numbers[other], 0.0
                apart = math.hypot(hit[ROW] - rival[ROW], hit[COL] - rival[COL])
                if 2 * apart < math.hypot(hit[_HEIGHT], hit[_WIDTH]) + math.hypot(
                    rival[_HEIGHT], rival[_WIDTH]
                ):
                    _lay_out(rival, hit, outlines[number], bits[other], theirs)
                    spacing = lengths[number, 0] * rival[_HEIGHT]
                    tolerance = max(lengths[number, 1] * rival[_HEIGHT], _LEAST_TOLERANCE)
                    for point in range(own.shape[1]):
                        if own[_WEIGHT, point] > 0 and _lies_on(own, point, theirs, spacing, tolerance):
                            shared, own[_WEIGHT, point] = shared + own[_WEIGHT, point], 0
                explained += shared
                narrowest = min(hit[_HEIGHT], hit[_WIDTH], rival[_HEIGHT], rival[_WIDTH])
                is_same = apart <= max(SAME_CENTRE * narrowest, 1.0) and shared > _SAME_OBJECT * found
                keep = explained <= (max_overlap + 1e-6) * found and not is_same
                other = older[other]
        if keep:
            place = slot(hits, index, side, 4, newest)
            kept[index], older[index], newest[place] = True, newest[place], index
