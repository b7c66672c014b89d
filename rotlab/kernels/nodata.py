"""Where nodata reaches, and what to put in its place."""

import numpy as np

from .compiling import compiled


def missing(block: np.ndarray) -> np.ndarray | None:
    """The (y, x) pixels of a (band, y, x) block that lack any band, or None when all are there."""
    if block.dtype.kind != "f":
        return None
    finite = np.isfinite(block)
    return None if finite.all() else ~finite.all(axis=0)


def row_runs(support: np.ndarray) -> np.ndarray:
    """(row, first column, end column) of each run of true pixels."""
    rows, cols = np.nonzero(np.diff(support, axis=1, prepend=False, append=False))
    return np.column_stack([rows[::2], cols[::2], cols[1::2]])


@compiled
def _count_under(flags: np.ndarray, runs: np.ndarray, out: np.ndarray) -> None:
    height, width = out.shape
    before = np.zeros(flags.shape[1] + 1, np.int32)
    for source in range(flags.shape[0]):
        for col in range(flags.shape[1]):
            before[col + 1] = before[col] + flags[source, col]
        if before[-1] == 0:
            continue
        for run in range(len(runs)):
            row = source - runs[run, 0]
            if 0 <= row < height:
                starts, ends, counts = before[runs[run, 1] :], before[runs[run, 2] :], out[row]
                for col in range(width):
                    counts[col] += ends[col] - starts[col]


def count_under(flags: np.ndarray, support: np.ndarray) -> np.ndarray:
    """How many true `flags` lie under the boolean `support`, at each place where it fits."""
    out = np.zeros((flags.shape[0] - support.shape[0] + 1, flags.shape[1] - support.shape[1] + 1), np.int32)
    _count_under(np.ascontiguousarray(flags), row_runs(support), out)
    return out


def touched(block: np.ndarray, support: np.ndarray) -> np.ndarray | None:
    """Which valid correlations with kernels of this (dy, dx) support touch nodata; None if none do."""
    flags = missing(block)
    return None if flags is None else count_under(flags, support) > 0


@compiled
def _spread(planes: np.ndarray, known: np.ndarray, distance: int) -> None:
    bands, height, width = planes.shape
    unknown, queued = 0, -1
    ring = np.empty(known.size - known.sum(), np.int64)
    age = np.empty((height, width), np.int32)
    for row in range(height):
        for col in range(width):
            age[row, col] = known[row, col]
    count = 0
    for row in range(height):
        for col in range(width):
            if not known[row, col] and (
                known[max(row - 1, 0), col]
                or known[min(row + 1, height - 1), col]
                or known[row, max(col - 1, 0)]
                or known[row, min(col + 1, width - 1)]
            ):
                ring[count], age[row, col] = row * width + col, queued
                count += 1
    start = 0
    for step in range(2, distance + 2):
        end = count
        for index in range(start, end):
            row, col = ring[index] // width, ring[index] % width
            for band in range(bands):
                total, neighbours = 0.0, 0
                for y in range(max(row - 1, 0), min(row + 2, height)):
                    for x in range(max(col - 1, 0), min(col + 2, width)):
                        if 0 < age[y, x] < step:
                            total += planes[band, y, x]
                            neighbours += 1
                        elif age[y, x] == unknown:
                            ring[count], age[y, x] = y * width + x, queued
                            count += 1
                planes[band, row, col] = total / neighbours
            age[row, col] = step
        start = end


def continued(planes: np.ndarray, known: np.ndarray, distance: int) -> np.ndarray:
    """A float32 copy of (band, y, x) planes whose `known` pixels run on for `distance` more, ring by ring.

    Pixels further out are NaN.
    """
    out = np.where(known, planes, np.float32(np.nan)).astype(np.float32, order="C", copy=False)
    _spread(out, np.ascontiguousarray(known), distance)
    return out
