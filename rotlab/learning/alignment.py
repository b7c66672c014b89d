"""The frame in which a class is learned: the first example's box, or its axis of symmetry if it has one."""

import numpy as np

from ..geometry.boxes import Boxes
from ..geometry.poses import Pose, Poses
from ..geometry.suppression import survivors
from ..kernels.descriptors import steer
from ..kernels.features import CHANNELS, DOUBLED
from ..kernels.resampling import turning
from ..matchers.learned.field import Filter
from ..templates.region import Region
from . import settings
from .discriminant import Discriminant
from .layout import Layout
from .marks import long_axis
from .sample import Sample

# The least correlation between edges and their mirror image that counts as symmetry.
_SYMMETRIC = 0.45
# Objects whose edges correlate this well are exact copies, and must be nearly as symmetric.
_EXACT, _SYMMETRIC_COPIES = 0.94, 0.85


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine between each of some descriptors and each of others."""
    first, second = (part.reshape(-1, part.shape[1] * CHANNELS) for part in (first, second))
    return first @ second.T / (np.outer(np.linalg.norm(first, axis=1), np.linalg.norm(second, axis=1)) + 1e-9)


class Alignment:
    """Describes poses and fits filters. With an `axis`, in degrees from the mark, objects are symmetric."""

    def __init__(self, sample: Sample, region: Region, axis: float | None = None) -> None:
        self.sample, self.region, self.turn = sample, region, axis or 0.0
        self.sides = np.array([region.height, region.width])
        self.layout = Layout.over(self.sides / sample.optics.cell, region.is_round, axis)

    def describe(self, poses: Poses) -> np.ndarray:
        """(pose, point, channel) descriptors as fitting sees them."""
        return self.layout.folded(self.sample.describe(poses, self.layout.points))

    def filter_of(self, weights: np.ndarray, zero: float, channels: slice = slice(None)) -> Filter:
        """From flat weights on some channels of what `describe` gives."""
        table = np.zeros((len(self.layout.points) // (1 + self.layout.is_symmetric), CHANNELS), np.float32)
        table[:, channels] = weights.reshape(len(table), -1)
        return Filter(self.layout.points, self.layout.unfolded(table), zero)

    def fit_screen(self, objects: np.ndarray, weights: np.ndarray, background: np.ndarray) -> Filter:
        """The discriminant of descriptors on edge direction alone, for the dense stage."""
        fitted = Discriminant.fit(
            objects[..., DOUBLED],
            weights,
            background[..., DOUBLED],
            np.ones(len(background)),
            ridge=settings.SCREEN_RIDGE,
        )
        return self.filter_of(fitted.weights, fitted.zero, DOUBLED)

    def one_each(self, poses: Poses) -> Poses:
        """The best pose of each object, best first."""
        return poses[survivors(self.boxes(poses), poses.score, 0.3)]

    def boxes(self, poses: Poses) -> Boxes:
        return self.region.footprint.at(poses.moved(turn=-self.turn))

    def on_any(self, poses: Poses, objects: Poses, share: float = 0.8) -> np.ndarray:
        """Which poses are centred in the middle `share` of any of the objects."""
        return self.boxes(objects).any_covers(poses.row, poses.col, share)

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
        layout = Layout.over(sides / self.sample.optics.cell, self.region.is_round, axis=0, margin=1.0)

        def edges_at(poses: Poses) -> np.ndarray:
            edges = self.sample.describe(poses, layout.points)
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
    """The filter that reads at the pose `mark` what this one reads at `found`."""
    turn = found.angle - mark.angle
    shift = turning(-mark.angle) @ np.subtract(found.place, mark.place) / cell
    points = scorer.points.copy()
    points[:, :2] = points[:, :2] @ turning(turn).T * found.scale + shift
    return Filter(points, steer(scorer.weights.copy(), np.radians(turn)), scorer.zero)
