"""The frame in which a class is learned: the first example's box, or its axis of symmetry if it has one."""

from __future__ import annotations

import numpy as np

from ...kernels.descriptors import steer
from ...kernels.features import CHANNELS, DOUBLED
from ...kernels.poses import ANGLE, COL, ROW, SCALE
from ...kernels.resampling import turning
from ...kernels.suppression import survivors
from ..region import Region
from .discriminant import discriminant
from .field import Filter
from .layout import Layout
from .survey import Survey

# Marks longer than this many times their width tell the object's axis.
_ELONGATED = 1.6
# The least correlation between edges and their mirror image that counts as symmetry.
_SYMMETRIC = 0.45
# Objects whose edges correlate this well are exact copies, and must be nearly as symmetric.
_EXACT, _SYMMETRIC_COPIES = 0.94, 0.85
# Shares of the ground's variance. The screen is hardly whitened, which keeps it smooth and its basis small.
_RIDGE, _SCREEN_RIDGE = 1 / 300, 1 / 15


def moved(
    poses: np.ndarray, offsets: np.typing.ArrayLike = (0, 0), turns: np.typing.ArrayLike = 0
) -> np.ndarray:
    """Poses shifted by (down, right) pixel offsets in their own frames, and then turned by degrees."""
    poses = poses.copy()
    poses[:, ROW : COL + 1] += (
        np.vecdot(turning(poses[:, ANGLE]), np.asarray(offsets)[..., None, :]) * poses[:, SCALE, None]
    )
    poses[:, ANGLE] += turns
    return poses


def long_axis(region: Region) -> float | None:
    """The turn from a mark's upright to its long side, if it has one."""
    sides = region.height, region.width
    return 90.0 * (sides[1] > sides[0]) if max(sides) > _ELONGATED * min(sides) else None


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine between each of some descriptors and each of others."""
    first, second = (part.reshape(-1, part.shape[1] * CHANNELS) for part in (first, second))
    return first @ second.T / (np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1)) + 1e-9)


class Frame:
    """Describes poses and fits filters. With an `axis`, in degrees from the mark, objects are symmetric."""

    def __init__(self, survey: Survey, region: Region, axis: float | None = None) -> None:
        self.survey, self.region, self.turn = survey, region, axis or 0.0
        self.sides = np.array([region.height, region.width])
        self.layout = Layout.over(self.sides / survey.optics.cell, region.is_round, axis)

    def describe(self, poses: np.ndarray) -> np.ndarray:
        """(pose, point, channel) descriptors as fitting sees them."""
        return self.layout.folded(self.survey.describe(poses, self.layout.points))

    def fit(
        self,
        target: np.ndarray,
        ground: np.ndarray,
        weights: np.ndarray,
        ridge: float = _RIDGE,
        channels: slice = slice(None),
    ) -> Filter:
        """The discriminant of one descriptor against weighted ones of the ground."""
        direction, zero = discriminant(
            target[:, channels].ravel(), ground[..., channels].reshape(len(ground), -1), weights, ridge
        )
        table = np.zeros((len(target), CHANNELS), np.float32)
        table[:, channels] = direction.reshape(len(target), -1)
        return Filter(self.layout.points, self.layout.unfolded(table), zero)

    def fit_screen(self, target: np.ndarray, ground: np.ndarray) -> Filter:
        """The same on edge direction alone, for the dense stage."""
        return self.fit(target, ground, np.ones(len(ground)), _SCREEN_RIDGE, DOUBLED)

    def one_each(self, poses: np.ndarray) -> np.ndarray:
        """The best pose of each object, best first."""
        footprint = (*self.sides, self.region.is_round)
        return poses[survivors(moved(poses, turns=-self.turn), footprint, 0.3)]

    def on_any(self, poses: np.ndarray, objects: np.ndarray, share: float = 0.8) -> np.ndarray:
        """Which poses are centred in the middle `share` of any of the objects."""
        offsets = (poses[None, :, :2] - objects[:, None, :2]) @ turning(objects[:, ANGLE] - self.turn)
        return (abs(offsets) < share / 2 * objects[:, SCALE, None, None] * self.sides).all(axis=2).any(axis=0)

    def beside(self, poses: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
        """Poses that miss the objects by about half their size, as between two buses in a row."""
        directions = turning(generator.uniform(0, 360, count))[:, 0]
        offsets = directions * self.sides * generator.uniform(0.3, 0.6, (count, 1))
        return moved(generator.choice(poses, count), offsets @ turning(self.turn))

    def mirror_axis(self, objects: np.ndarray) -> tuple[np.ndarray, float] | None:
        """The shift and turn to the axis about which the objects' mean edges are symmetric, if any."""
        along = long_axis(self.region)
        # The cut across the middle of a long object would be a false axis.
        turns = np.arange(-90, 90, 5.0) if along is None else along + np.arange(-9, 10, 1.5)
        sides = self.sides if along is None else np.sort(self.sides)[::-1]
        layout = Layout.over(sides / self.survey.optics.cell, self.region.is_round, axis=0, margin=1.0)

        def edges_at(poses: np.ndarray) -> np.ndarray:
            edges = self.survey.describe(poses, layout.points)
            edges[..., :2] = 0
            return edges - edges.mean(axis=1, keepdims=True) * layout.points[:, 2:]

        def best(turns: np.ndarray, shifts: np.ndarray) -> tuple[float, float, float]:
            turns, shifts = (grid.ravel() for grid in np.meshgrid(turns, shifts))
            offsets = turning(turns)[:, :, 1] * shifts[:, None]
            edges = edges_at(moved(np.tile(objects[0], (len(turns), 1)), offsets, turns))
            for pose in objects[1:]:
                edges += edges_at(moved(np.tile(pose, (len(turns), 1)), offsets, turns))
            edges, mirrored = edges.reshape(len(turns), -1), layout.mirrored(edges).reshape(len(turns), -1)
            symmetry = np.vecdot(edges, mirrored) / (np.vecdot(edges, edges) + 1e-9)
            return symmetry.max(), turns[symmetry.argmax()], shifts[symmetry.argmax()]

        _, turn, shift = best(turns, np.linspace(-0.2, 0.2, 11) * sides.min())
        fine = np.linspace(-0.5, 0.5, 5)
        symmetry, turn, shift = best(turn + fine * (turns[1] - turns[0]), shift + fine * 0.04 * sides.min())
        # A lopsidedness that an exact copy shares is the object's shape, and not its shadow or a neighbour.
        edges = edges_at(moved(objects, turns=turn))
        needed = _SYMMETRIC_COPIES if (likeness(edges[1:], edges[:1]) > _EXACT).any() else _SYMMETRIC
        return (turning(turn)[:, 1] * shift, float(turn)) if symmetry > needed else None


def reframed(scorer: Filter, found: np.ndarray, mark: np.ndarray, cell: float) -> Filter:
    """The filter that reads at the pose `mark` what this one reads at `found`. Sizes are left to the cell."""
    turn = found[ANGLE] - mark[ANGLE]
    shift = turning(-mark[ANGLE]) @ (found[:2] - mark[:2]) / (cell * found[SCALE])
    points = scorer.points.copy()
    points[:, :2] = points[:, :2] @ turning(turn).T + shift
    return Filter(points, steer(scorer.weights.copy(), np.radians(turn)), scorer.zero)
