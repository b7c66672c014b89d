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
def _mark_under(flags: np.ndarray, runs: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    height, width = out.shape
    for source in range(len(flags)):
        line, count, previous = flags[source], 0, False
        for col in range(len(line)):
            if line[col] != previous:
                ends[count], count, previous = col, count + 1, line[col]
        ends[count] = len(line)
        for run in range(len(runs)):
            row, done = source - runs[run, 0], 0
            for index in range(0, count if 0 <= row < height else 0, 2):
                start = max(ends[index] - runs[run, 2] + 1, done)
                done = max(min(ends[index + 1] - runs[run, 1], width), start)
                marked = out[row, start:done]
                for col in range(len(marked)):
                    marked[col] = True


def any_under(flags: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Whether a true flag lies under the boolean `support`, at each place where it fits."""
    out = np.zeros((flags.shape[0] - support.shape[0] + 1, flags.shape[1] - support.shape[1] + 1), bool)
    _mark_under(np.ascontiguousarray(flags), row_runs(support), np.empty(flags.shape[1] + 1, np.int64), out)
    return out


def touched(block: np.ndarray, support: np.ndarray) -> np.ndarray | None:
    """Which valid correlations with kernels of this (dy, dx) support touch nodata; None if none do."""
    flags = missing(block)
    return None if flags is None else any_under(flags, support)


@compiled
def _by_count(flags: np.ndarray, side: int, table: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(flags)):
        entering, leaving, is_full = flags[row], flags[max(row - side, 0)], np.int32(row >= side)
        for col in range(len(entering)):
            columns[col] += np.int32(entering[col]) - is_full * np.int32(leaving[col])
        if row >= side - 1:
            count, line, ahead = 0, out[row - side + 1], columns[side - 1 :]
            for col in range(side - 1):
                count += columns[col]
            for col in range(len(line)):
                count += ahead[col]
                line[col] = table[np.uint64(count)]
                count -= columns[col]


def by_count(flags: np.ndarray, side: int, table: np.ndarray) -> np.ndarray:
    """The float32 `table`'s entry for the number of true flags in each square of `side` that fits."""
    out = np.empty((flags.shape[0] - side + 1, flags.shape[1] - side + 1), np.float32)
    _by_count(np.ascontiguousarray(flags), side, table, np.zeros(flags.shape[1], np.int32), out)
    return out


@compiled
def _spread(planes: np.ndarray, known: np.ndarray, age: np.ndarray, ring: np.ndarray, distance: int) -> None:
    bands, height, width = planes.shape
    unknown, queued = 0, -1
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
    ring = np.empty(known.size - np.count_nonzero(known), np.int64)
    _spread(out, np.ascontiguousarray(known), known.astype(np.int32, order="C"), ring, distance)
    return out
