"""The maximum over a manifold at each pixel: equation 4 of Cai, Li and Zheng."""

import numpy as np
import xarray as xr
from scipy.spatial.distance import cdist

from ..kernels.correlation import Correlator
from ..kernels.family import STRIP, family_maximum, padded_weights
from ..kernels.peaks import folded_winners, refine_peaks
from ..kernels.simd import LANES, RECORD, aligned_empty
from .parameters import ParameterGrid, parameters_of
from .remembering import remembered

# How far a parameter may move from the best member, as a share of the way to the next. It passes a half
# because near the boundary the polynomial may prefer either member.
REACH = 0.75
# The steps are exact on the manifold but for this much noise, relative to a filter's norm.
NOISE = 0.01
# Unit filters this close count as mirror images.
SYMMETRY = 2e-3


class Maximiser:
    """A fitted manifold as the tables that turn its kernels' responses into the best filter."""

    def __init__(self, manifold: xr.Dataset) -> None:
        kernels = manifold["kernel"].values
        kernels = kernels if kernels.ndim == 4 else kernels[:, None]
        turned, axes = kernels[..., ::-1, ::-1], (1, 2, 3)
        is_even, is_odd = (np.abs(kernels - sign * turned).max(axes) < 1e-6 for sign in (1, -1))
        self.order = np.argsort(~is_even, kind="stable")
        self.correlator = Correlator(kernels[self.order])
        self.support = np.abs(kernels).max(axis=(0, 1)) > 1e-9
        self.weights = unit(manifold["weight"].values)[:, self.order]
        self.orbits = _orbits(self.weights, is_even.sum()) if (is_even | is_odd).all() else None
        if self.orbits is not None:
            halves = np.split(self.weights[self.orbits[:, 0, 0]], [is_even.sum()], axis=1)
            self.halves = [padded_weights(half) for half in halves]
        grid = ParameterGrid.of(manifold)
        self.table, self.n_refined = self._table(manifold, grid), len(grid.names)
        others = {name: value for name, value in parameters_of(manifold).items() if name not in grid.names}
        self.names = (*grid.names, *others)
        self.looked_up = [value.values.astype(np.float32) for value in others.values()]

    def maps(self, responses: np.ndarray) -> np.ndarray:
        """What `write` gives, in a new array."""
        out = np.empty((2 + len(self.names), *responses.shape[1:]), np.float32)
        self.write(responses, out)
        return out

    def write(self, responses: np.ndarray, out: np.ndarray) -> None:
        """Turn the `correlator`'s responses into (layer, y, x): the member, its strength and the `names`."""
        planes, shape = responses.reshape(len(responses), -1), responses.shape[1:]
        size = planes.shape[1]
        winners = np.zeros(size + -size % LANES, np.int32)
        if self.orbits is None:
            winners[:size] = family_maximum(planes, self.weights)[1]
        else:
            even, odd = self.halves
            workspace = aligned_empty(len(planes), STRIP), aligned_empty(2 * len(even), STRIP)
            folded_winners(planes, even, odd, self.orbits, *workspace, winners)
        peaks = np.empty((1 + self.n_refined, len(winners)), np.float32)
        refine_peaks(planes, winners, self.table, np.empty((LANES, RECORD), np.float32), peaks)
        out[0] = members = winners[:size].reshape(shape)
        out[1 : 1 + len(peaks)] = peaks[:, :size].reshape(-1, *shape)
        for layer, values in zip(out[1 + len(peaks) :], self.looked_up, strict=True):
            layer[:] = values[members]

    def _table(self, manifold: xr.Dataset, grid: ParameterGrid) -> np.ndarray:
        """The table of `refine_peaks`."""
        n_members, n_kernels = self.weights.shape
        table = np.zeros((n_members, n_kernels + 4, RECORD), np.float32)
        table[:, :n_kernels, 0] = self.weights
        nodes = grid.members.ravel()
        for axis, stepper in enumerate(_steppers(manifold, grid) if grid.names else ()):
            known, place = grid.axes[axis], np.indices(grid.members.shape)[axis].ravel()
            least, greatest = REACH * (np.array(grid.neighbours(axis)) - known)
            period = grid.periods[axis] or 0
            limits = np.column_stack(
                [known % period if period else known, least, greatest, 0 * known + period]
            )
            table[nodes, :, 1 + axis] = np.hstack([stepper[:, self.order], limits[place]])
        return table


@remembered
def maximiser_of(manifold: xr.Dataset) -> Maximiser:
    """The manifold's tables, made once."""
    return Maximiser(manifold)


def unit(weights: np.ndarray) -> np.ndarray:
    norms = np.linalg.norm(weights, axis=-1, keepdims=True)
    return weights / np.where(norms > 1e-9 * norms.max(), norms, np.inf)


def _orbits(weights: np.ndarray, n_even: int) -> np.ndarray | None:
    """The (orbit, even sign, odd sign) members, if changing the sign of either part always gives a member."""
    images = []
    for signs in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        distances = cdist(weights * np.repeat(signs, (n_even, weights.shape[1] - n_even)), weights)
        if distances.min(axis=1).max() > SYMMETRY:
            return None
        images.append(distances.argmin(axis=1))
    orbits = np.stack(images, axis=1)
    return orbits[np.unique(orbits.min(axis=1))].reshape(-1, 2, 2).astype(np.int32)


def _shifted(grid: ParameterGrid, axis: int, share: float) -> np.ndarray:
    """An axis moved by a share of the way to the next value, or for a negative share to the one before."""
    known = grid.axes[axis]
    return known + abs(share) * (grid.neighbours(axis)[int(share > 0)] - known)


def _steppers(manifold: xr.Dataset, grid: ParameterGrid) -> np.ndarray:
    """(axis, node, basis) weights whose response, over the member's score, is the step to the true filter.

    The polynomial's own peak lies to one side of the filter that it answers to. So these are regressed on
    the kernels' responses to the bank's filters, interpolated over each member's reach.
    """
    count = len(grid.axes)
    shares = np.linspace(-REACH, REACH, {1: 7, 2: 5, 3: 3}.get(count, 2))
    moved = [np.array([_shifted(grid, axis, share) for share in shares]) for axis in range(count)]

    def by_node(samples: np.ndarray) -> np.ndarray:
        interleaved = samples.reshape(*(size for values in moved for size in values.shape), -1)
        ordered = interleaved.transpose(*range(1, 2 * count, 2), *range(0, 2 * count, 2), -1)
        return ordered.reshape(grid.members.size, len(shares) ** count, -1)

    samples = unit(by_node(grid.interpolate(manifold["projection"].values, [v.ravel() for v in moved])))
    steps = [(values - known).ravel() for values, known in zip(moved, grid.axes, strict=True)]
    scores = samples @ unit(manifold["weight"].values)[grid.members.ravel(), :, None]
    targets = by_node(np.stack(np.meshgrid(*steps, indexing="ij"), axis=-1)) * scores
    gram = samples @ samples.mT + NOISE**2 * len(shares) ** count * np.eye(samples.shape[1])
    return np.moveaxis(samples.mT @ np.linalg.solve(gram, targets), -1, 0)
