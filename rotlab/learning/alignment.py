"""The frame in which a class is learned: the first example's box, or its axis of symmetry if it has one."""

from __future__ import annotations

import numpy as np

from ..geometry.boxes import Boxes
from ..geometry.poses import Pose, Poses
from ..geometry.suppression import survivors
from ..kernels.descriptors import steer
from ..kernels.features import CHANNELS, DOUBLED
from ..kernels.resampling import turning
from ..matchers.learned.field import Filter
from ..templates.region import Region
from .discriminant import fisher_discriminant
from .layout import Layout
from .survey import Survey

# Marks longer than this many times their width tell the object's axis.
_ELONGATED = 1.6
# The least correlation between edges and their mirror image that counts as symmetry.
_SYMMETRIC = 0.45
# Objects whose edges correlate this well are exact copies, and must be nearly as symmetric.
_EXACT, _SYMMETRIC_COPIES = 0.94, 0.85
# Shares of the background's variance. The screen is hardly whitened, which keeps its basis small.
_RIDGE, _SCREEN_RIDGE = 1 / 300, 1 / 15


def long_axis(region: Region) -> float | None:
    """The turn from a mark's upright to its long side, if it has one."""
    sides = region.height, region.width
    return 90.0 * (sides[1] > sides[0]) if max(sides) > _ELONGATED * min(sides) else None


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine between each of some descriptors and each of others."""
    first, second = (part.reshape(-1, part.shape[1] * CHANNELS) for part in (first, second))
    return first @ second.T / (np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1)) + 1e-9)


class Alignment:
    """Describes poses and fits filters. With an `axis`, in degrees from the mark, objects are symmetric."""

    def __init__(self, survey: Survey, region: Region, axis: float | None = None) -> None:
        self.survey, self.region, self.turn = survey, region, axis or 0.0
        self.sides = np.array([region.height, region.width])
        self.layout = Layout.over(self.sides / survey.optics.cell, region.is_round, axis)

    def describe(self, poses: Poses) -> np.ndarray:
        """(pose, point, channel) descriptors as fitting sees them."""
        return self.layout.folded(self.survey.describe(poses, self.layout.points))

    def fit(
        self,
        target: np.ndarray,
        background: np.ndarray,
        weights: np.ndarray,
        ridge: float = _RIDGE,
        channels: slice = slice(None),
    ) -> Filter:
        """The discriminant of one descriptor against weighted ones of the background."""
        direction, zero = fisher_discriminant(
            target[:, channels].ravel(),
            background[..., channels].reshape(len(background), -1),
            weights,
            ridge,
        )
        table = np.zeros((len(target), CHANNELS), np.float32)
        table[:, channels] = direction.reshape(len(target), -1)
        return Filter(self.layout.points, self.layout.unfolded(table), zero)

    def fit_screen(self, target: np.ndarray, background: np.ndarray) -> Filter:
        """The same on edge direction alone, for the dense stage."""
        return self.fit(target, background, np.ones(len(background)), _SCREEN_RIDGE, DOUBLED)

    def one_each(self, poses: Poses) -> Poses:
        """The best pose of each object, best first."""
        return poses[survivors(self._boxes(poses), poses.score, 0.3)]

    def _boxes(self, poses: Poses) -> Boxes:
        return self.region.footprint.at(poses.moved(turn=-self.turn))

    def on_any(self, poses: Poses, objects: Poses, share: float = 0.8) -> np.ndarray:
        """Which poses are centred in the middle `share` of any of the objects."""
        return (
            np.maximum(*np.abs(self._boxes(objects).offsets(poses.row, poses.col))).min(0, initial=np.inf)
            < share
        )

    def beside(self, poses: Poses, count: int, generator: np.random.Generator) -> Poses:
        """Poses that miss the objects by about half their size, as between two buses in a row."""
        directions = turning(generator.uniform(0, 360, count))[:, 0]
        offsets = directions * self.sides * generator.uniform(0.3, 0.6, (count, 1))
        return poses[generator.choice(len(poses), count)].moved(*(offsets @ turning(self.turn)).T)

    def mirror_axis(self, objects: Poses) -> tuple[np.ndarray, float] | None:
        """The shift and turn to the axis about which the objects' mean edges are symmetric, if any."""
        along = long_axis(self.region)
        # The cut across the middle of a long object would be a false axis.
        turns = np.arange(-90, 90, 5.0) if along is None else along + np.arange(-9, 10, 1.5)
        sides = self.sides if along is None else np.sort(self.sides)[::-1]
        layout = Layout.over(sides / self.survey.optics.cell, self.region.is_round, axis=0, margin=1.0)

        def edges_at(poses: Poses) -> np.ndarray:
            edges = self.survey.describe(poses, layout.points)
            edges[..., :2] = 0
            return edges - edges.mean(axis=1, keepdims=True) * layout.points[:, 2:]

        def best(turns: np.ndarray, shifts: np.ndarray) -> tuple[float, float, float]:
            turns, shifts = (grid.ravel() for grid in np.meshgrid(turns, shifts))
            offsets = turning(turns)[:, :, 1] * shifts[:, None]
            copies = (objects[np.full(len(turns), index)] for index in range(len(objects)))
            edges = np.sum(
                [edges_at(poses.moved(offsets[:, 0], offsets[:, 1], turns)) for poses in copies], axis=0
            )
            edges, mirrored = edges.reshape(len(turns), -1), layout.mirrored(edges).reshape(len(turns), -1)
            symmetry = np.vecdot(edges, mirrored) / (np.vecdot(edges, edges) + 1e-9)
            return symmetry.max(), turns[symmetry.argmax()], shifts[symmetry.argmax()]

        _, turn, shift = best(turns, np.linspace(-0.2, 0.2, 11) * sides.min())
        fine = np.linspace(-0.5, 0.5, 5)
        symmetry, turn, shift = best(turn + fine * (turns[1] - turns[0]), shift + fine * 0.04 * sides.min())
        # A lopsidedness that an exact copy shares is the object's shape, and not its shadow or a neighbour.
        edges = edges_at(objects.moved(turn=turn))
        needed = _SYMMETRIC_COPIES if (likeness(edges[1:], edges[:1]) > _EXACT).any() else _SYMMETRIC
        return (turning(turn)[:, 1] * shift, float(turn)) if symmetry > needed else None


def reframed(scorer: Filter, found: Pose, mark: Pose, cell: float) -> Filter:
    """The filter that reads at the pose `mark` what this one reads at `found`. Sizes are left to the cell."""
    turn = found.angle - mark.angle
    shift = turning(-mark.angle) @ np.subtract(found.place, mark.place) / (cell * found.scale)
    points = scorer.points.copy()
    points[:, :2] = points[:, :2] @ turning(turn).T + shift
    return Filter(points, steer(scorer.weights.copy(), np.radians(turn)), scorer.zero)
