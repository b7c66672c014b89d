"""What a search allows: angles, scales and how much of an object must be visible."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..checks import check_count, check_number

type Intervals = tuple[tuple[float, float], ...]


def _intervals(name: str, allowed: Any, low: float = -np.inf) -> Intervals:
    """A slice as one (start, stop) interval; a list, or a slice with a step, as intervals of no width."""
    if isinstance(allowed, slice):
        start, stop = (check_number(f"Each end of {name}", end, low) for end in (allowed.start, allowed.stop))
        if allowed.step is None:
            return ((start, stop),)
        step = check_number(f"The step of {name}", allowed.step, 1e-3)
        steps = ((stop - start) % 360 if stop < start and name == "angles" else stop - start) / step
        allowed = start + step * np.arange(min(steps + 1e-9, limits.ANGLES + 1))
    values = np.ravel(list(allowed) if isinstance(allowed, set) else allowed).tolist()
    check_count(f"The number of {name}", len(values), 1, limits.ANGLES)
    return tuple(
        (value, value) for value in sorted({check_number(f"Each of {name}", v, low) for v in values})
    )


@dataclass(frozen=True)
class Angles:
    """Allowed angles, as intervals in degrees that start in [0, 360). No intervals means every angle."""

    intervals: Intervals = ()

    @classmethod
    def of(cls, angles: Any) -> Angles:
        """From None, a list, or a slice that runs counter-clockwise from its start to its stop, inclusive."""
        if angles is None or (isinstance(angles, slice) and angles == slice(None)):
            return cls()
        intervals = _intervals("angles", angles)
        if any(stop - start >= 360 for start, stop in intervals):
            return cls()
        return cls(
            tuple(sorted({(start % 360, start % 360 + (stop - start) % 360) for start, stop in intervals}))
        )

    @property
    def is_all(self) -> bool:
        return not self.intervals

    def joined(self, gap: float) -> Angles:
        """The same, with gaps of up to `gap` degrees allowed too."""
        runs: list[list[float]] = []
        for start, stop in self.intervals:
            if runs and start - runs[-1][1] <= gap:
                runs[-1][1] = stop
            else:
                runs.append([start, stop])
        if runs and runs[0][0] + 360 - runs[-1][1] <= gap:
            first = runs.pop(0)
            if runs:
                runs[-1][1] = first[1] + 360
        return Angles(tuple((start, stop) for start, stop in runs))

    def nearest(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The allowed angle nearest to each, and the ends of the interval that it lies in."""
        if self.is_all:
            return angles, np.full(len(angles), -np.inf), np.full(len(angles), np.inf)
        starts, stops = np.array(self.intervals).T
        before = np.searchsorted(starts, angles % 360, side="right") - 1
        after = (before + 1) % len(starts)
        into = (angles - starts[before]) % 360
        is_before = into - (stops - starts)[before] <= (starts[after] - angles) % 360
        chosen = np.where(is_before, before, after)
        moved = np.where(is_before, np.minimum(starts[before] + into, stops[before]), starts[after])
        return moved, starts[chosen], stops[chosen]

    def distance(self, angles: np.ndarray) -> np.ndarray:
        """Degrees from each angle to the nearest allowed one."""
        return abs((self.nearest(angles)[0] - angles + 180) % 360 - 180)


def scale_intervals(scales: Any) -> Intervals:
    """Allowed size ratios, from a slice or a list."""
    intervals = _intervals("scales", scales, 1e-3)
    low, high = intervals[0][0], intervals[-1][1]
    if not 1 <= high / low <= limits.SCALE_RATIO:
        raise ValueError(
            f"scales must rise, by at most the limit of {limits.SCALE_RATIO} times, "
            f"not go from {low:g} to {high:g}."
        )
    return intervals


class Encoding(NamedTuple):
    """How an image's values relate to a template's: times `gain`, plus `offset`, they are in its units."""

    gain: float = 1.0
    offset: float = 0.0
    lacks_colour: bool = False  # whether the image is grey and the template is not


SAME_ENCODING = Encoding()


@dataclass(frozen=True)
class Query:
    """One template's part of a search. It is hashable, so that preparation can be kept."""

    angles: Angles = Angles()
    scales: Intervals = ((1.0, 1.0),)
    zoom: float = 1.0  # view pixels for each template pixel at size ratio 1
    min_visible: float = 0.7
    prefers_own_size: bool = True  # false if the user asked for sizes beyond the template's own range
    encoding: Encoding = SAME_ENCODING

    def within(self, scales: tuple[float, float]) -> Query:
        """The query for a class that has only some of its template's sizes, unless others were asked for."""
        if not self.prefers_own_size:
            return self
        clipped = ((max(low, scales[0]), min(high, scales[1])) for low, high in self.scales)
        return replace(self, scales=tuple((low, high) for low, high in clipped if low <= high))

    def nearest_scales(self, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The allowed size ratio nearest to each, and the ends of the interval that it lies in."""
        intervals = np.array(self.scales)
        low, high = intervals[abs(np.clip(scales[:, None], *intervals.T) - scales[:, None]).argmin(axis=1)].T
        return np.clip(scales, low, high), low, high

    def scale_steps(self, ratio: float) -> list[tuple[float, float, float]]:
        """(low, middle, high) of pieces of the allowed scales, none wider than `ratio`."""
        steps = []
        for low, high in self.scales:
            edges = np.geomspace(
                low, high, 1 + max(int(np.ceil(np.log(high / low) / np.log(ratio))), 1)
            ).tolist()
            steps += [(a, (a * b) ** 0.5 if a < b else a, b) for a, b in pairwise(edges)]
        return steps

    def scales_beside(self, low: float, middle: float, high: float, ratio: float) -> tuple[float, float]:
        """The allowed scales within `ratio` of one of the `scale_steps`, relative to its middle."""
        start, stop = next(interval for interval in self.scales if interval[0] <= middle <= interval[1])
        return max(start, low / ratio) / middle, min(stop, high * ratio) / middle
