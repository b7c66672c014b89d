"""Finding the windows that equal a pattern, from a few pixels of each."""

import numpy as np

from .compiling import compiled
from .simd import LANES, all_greater, lane, load, load_one, maximum, where_greater


@compiled
def _probe(plane: np.ndarray, steps: np.ndarray, values: np.ndarray, slack: float, out: np.ndarray) -> int:
    """Write `pixel * patterns + pattern` wherever the pixels so many `steps` on have the `values`."""
    count, anchor, last = 0, load_one(values, 0), len(plane) - LANES
    for first in range(0, len(plane), LANES):
        at = min(first, last)
        # Nodata is infinitely far from any value.
        gap = abs(load(plane, at) - anchor)
        gap = where_greater(np.inf, gap, gap, np.inf)
        if all_greater(gap, slack):
            continue
        for pattern in range(len(steps)):
            worst = gap
            for point in range(1, len(values)):
                # A pixel that cannot be loaded refuses nothing, and nor does nodata.
                if 0 <= at + steps[pattern, point] <= last:
                    worst = maximum(
                        abs(load(plane, at + steps[pattern, point]) - load_one(values, point)), worst
                    )
                    if all_greater(worst, slack):
                        break
            else:
                for index in range(first - at, LANES):
                    if lane(worst, index) <= slack:
                        out[count] = (at + index) * len(steps) + pattern
                        count += 1
    return count


def equal_windows(
    plane: np.ndarray, places: np.ndarray, values: np.ndarray, slack: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, column and pattern of each window of a float32 (y, x) plane that may equal a pattern.

    Patterns have the same `values`, to within `slack`, at their own (pattern, point, 2) `places`. A window's
    position is that of its first point, whose value should be rare. No equal window is left out.
    """
    flat = plane.ravel() if plane.size >= LANES else np.resize(plane, LANES)
    steps, out = (places - places[:, :1]) @ (plane.shape[1], 1), np.empty(len(flat) * len(places), np.int64)
    pixel, pattern = np.divmod(out[: _probe(flat, steps, values, slack, out)], len(places))
    return *np.divmod(pixel, plane.shape[1]), pattern
