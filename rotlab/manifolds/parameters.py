"""A bank's parameters as a grid, and splines that give values between its members."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.interpolate import make_interp_spline

MAX_AXES = 4


def parameters_of(labelled: xr.DataArray | xr.Dataset) -> dict[str, xr.Variable]:
    """The numeric coordinates on `member` of a bank or manifold."""
    return {
        str(name): coordinate
        for name, coordinate in labelled.coords.variables.items()
        if coordinate.dims == ("member",) and name != "member" and coordinate.dtype.kind in "iuf"
    }


def angle_period(angles: np.ndarray, filters: np.ndarray) -> float | None:
    """180 or 360 if the (member, feature) `filters` close a loop when their `angles` go that far round."""
    values = np.unique(angles)
    if len(values) < 3:
        return None

    def gap(before: float, after: float) -> float:
        ours, theirs = filters[angles == before], filters[angles == after]
        return float(np.linalg.norm(theirs - ours[0], axis=1).min())

    if gap(values[-1], values[0]) > 1.25 * max(map(gap, values[:-1], values[1:], strict=False)):
        return None
    for period in (180.0, 360.0):
        if 1e-6 < period - np.ptp(values) < 1.01 * np.diff(values).max():
            return period
    return None


@dataclass(frozen=True)
class ParameterGrid:
    """The parameters that vary in a bank which has one member for each combination of their values.

    Any other bank, or one with more than `MAX_AXES` of them, has a grid with no axes:
    nothing is known between its members.
    """

    names: tuple[str, ...]
    axes: tuple[np.ndarray, ...]
    periods: tuple[float | None, ...]
    members: np.ndarray  # The member at each node.

    @classmethod
    def of(cls, labelled: xr.DataArray | xr.Dataset) -> ParameterGrid:
        varying = {name: value for name, value in parameters_of(labelled).items() if np.ptp(value.values) > 0}
        columns = [value.values.astype(float) for value in varying.values()]
        axes = tuple(np.unique(column) for column in columns)
        shape, n_members = tuple(map(len, axes)), labelled.sizes["member"]
        is_complete = math.prod(shape) == n_members == len(set(zip(*columns, strict=True)))
        if not is_complete or len(axes) > MAX_AXES:
            return cls((), (), (), np.arange(n_members))
        periods = tuple(value.attrs.get("period") for value in varying.values())
        return cls(tuple(varying), axes, periods, np.lexsort(columns[::-1]).reshape(shape))

    def interpolate(self, values: np.ndarray, axes: Sequence[np.ndarray]) -> np.ndarray:
        """Cubic splines through (member, feature) `values`, as (node, feature) on the grid of new `axes`."""
        table = values[self.members]
        for known, period, wanted in zip(self.axes, self.periods, axes, strict=True):
            if period is None:
                spline = make_interp_spline(known, table, k=min(3, len(known) - 1))
            else:
                loop = np.append(known, known[0] + period)
                spline = make_interp_spline(loop, np.concatenate([table, table[:1]]), bc_type="periodic")
            table = np.moveaxis(spline(wanted), 0, -2)
        return table.reshape(-1, values.shape[1])

    def neighbours(self, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The values before and after each one on an axis. An open axis repeats its ends."""
        known, period = self.axes[axis], self.periods[axis]
        first, last = (known[0], known[-1]) if period is None else (known[-1] - period, known[0] + period)
        return np.append(first, known[:-1]), np.append(known[1:], last)

    def links(self) -> np.ndarray:
        """The (link, 2) members that are neighbours in one parameter."""
        links = [np.empty((0, 2), int)]
        for axis, period in enumerate(self.periods):
            members = np.moveaxis(self.members, axis, 0)
            pairs = np.stack([members, np.roll(members, -1, axis=0)], axis=-1)
            links.append(pairs[: None if period else -1].reshape(-1, 2))
        return np.concatenate(links)

    def halfway(self) -> list[np.ndarray]:
        """The axes of the grid of points that are farthest from the members."""
        return [
            ((known + self.neighbours(axis)[1]) / 2)[: None if self.periods[axis] else -1]
            for axis, known in enumerate(self.axes)
        ]
