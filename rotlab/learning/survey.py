"""The bounded sample of an image that `learn` looks at: first round the marks, then across the rest."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from ..geometry.poses import Poses
from ..imaging.pyramid import Pyramid
from ..imaging.scene import Scene
from ..kernels.features import CHANNELS
from ..matchers.learned.field import Field, Filter, Optics
from ..matchers.learned.matcher import size_penalty
from ..matchers.learned.screen import SCALE_STEP, FeatureScreen
from ..matchers.query import Angles, Query
from ..tiling.scheduler import map_here
from ..tiling.window import Window

# An image of more cells than this is sampled by tiles.
_WHOLE_CELLS = 500_000
_TILE_CELLS, _NEAR_TILES, _FAR_TILES = 176, 9, 12
# For very large objects it is pixels that must be bounded.
_MOST_PIXELS, _LONGEST_TILE = 100_000_000, 2560
# The size ratios of a class, from those of its examples. Learning screens only the middle of them.
_SMALLEST, _LARGEST, _SCREENED = 0.6, 1.75, 1.35


def sample_windows(shape: tuple[int, int], cell: float, reach: int, centres: np.ndarray) -> list[Window]:
    """The whole view if it is small; else the tiles nearest the (row, col) centres, and some far apart."""
    whole = Window.whole(shape)
    if math.prod(shape) <= min(_WHOLE_CELLS * cell**2, _MOST_PIXELS):
        return [whole]
    side = min(math.ceil(_TILE_CELLS * cell), _LONGEST_TILE)
    counts = -(-np.array(shape) // side)
    around = (centres // side)[:, None] + np.mgrid[-4:5, -4:5].reshape(2, -1).T
    near = np.unique(np.clip(around.reshape(-1, 2), 0, counts - 1), axis=0)
    distances = np.linalg.norm((near[:, None] + 0.5) * side - centres, axis=2).min(axis=1)
    near = near[np.argsort(distances, kind="stable")[:_NEAR_TILES]]
    # Multiples of the plastic number's inverse powers cover a square evenly, however few are taken.
    far = np.outer(np.arange(1, 8 * _FAR_TILES), [0.7548776662, 0.5698402910]) % 1 * shape // side
    places = list(dict.fromkeys(map(tuple, np.concatenate([near, far]).astype(int).tolist())))
    tiles = [Window(row * side, col * side, (row + 1) * side, (col + 1) * side) for row, col in places]
    affordable = max(_MOST_PIXELS // (side + 2 * reach) ** 2, 1)
    return [tile.clipped(whole) for tile in tiles[: min(_NEAR_TILES + _FAR_TILES, affordable)]]


class Survey:
    """The features of the sample, read at poses anywhere in it."""

    def __init__(
        self,
        scene: Scene,
        optics: Optics,
        points: np.ndarray,
        examples: Poses,
        marks: Poses,
    ) -> None:
        self.optics = optics
        self.sizes = float(examples.scale.min()), float(examples.scale.max())
        self.scales = scales = self.sizes[0] * _SMALLEST, self.sizes[1] * _LARGEST
        self.query = Query(scales=(scales,))
        reach = optics.reach(points, scales[1])

        def field(core: Window) -> Field:
            window = core.grown(reach).clipped(scene.bounds)
            made = Field(Pyramid(scene.read(window), window[:2]), core, reach, optics)
            made.settle(*scales)
            return made

        cores = sample_windows(scene.bounds.shape, optics.cell, reach, examples.places)
        self.searched = map_here(field, cores)
        self.fields = list(self.searched)
        for row, col in marks.places:
            if not any(other.core.holds(row, col) for other in self.fields):
                self.fields.append(field(Window.around(row, col, 4 * optics.cell)))
        self.areas = np.array([math.prod(field.core.shape) for field in self.searched])
        self.share = float(self.areas.sum() / math.prod(scene.bounds.shape))

    def textured_poses(self, wanted: int, points: np.ndarray, generator: np.random.Generator) -> Poses:
        """Random poses, mostly where there are edges, since blank background teaches nothing."""
        count = 3 * wanted
        cores = generator.choice(
            [field.core for field in self.searched], count, p=self.areas / self.areas.sum()
        )
        rows, cols = generator.uniform(cores[:, :2], cores[:, 2:]).T - 0.5
        poses = Poses.at(rows, cols, generator.uniform(0, 360, count))
        edges = self.describe(poses, points[::5].copy())[..., 2:]
        texture = np.square(edges).sum(axis=(1, 2), dtype=float) ** 2 + 1e-12
        return poses[generator.choice(count, wanted, replace=False, p=texture / texture.sum())]

    def candidates(self, screen: Filter, count: int) -> Poses:
        """The screen's highest peaks, best first."""
        sizes = Query(scales=((self.sizes[0] / _SCREENED, self.sizes[1] * _SCREENED),)).scale_steps(
            SCALE_STEP
        )
        screens = [FeatureScreen(screen, self.optics, scale, Angles()) for _, scale, _ in sizes]
        pairs = list(product(self.searched, screens))
        poses = Poses.joined(map_here(lambda pair: pair[1].candidates(pair[0], pair[0].core, 0.0), pairs))
        return poses.best_first()[:count]

    def describe(self, poses: Poses, points: np.ndarray) -> np.ndarray:
        """Upright (pose, point, channel) descriptors."""
        if len(self.fields) == 1:
            return self.fields[0].describe(poses, points)[0]
        out = np.empty((len(poses), len(points), CHANNELS), np.float32)
        for field, chosen in self._by_field(poses):
            out[chosen] = field.describe(poses[chosen], points)[0]
        return out

    def respond(self, poses: Poses, screen: Filter) -> np.ndarray:
        """What a screen gives at the poses. It does not scale descriptors to unit length."""
        out = np.empty(len(poses))
        for field, chosen in self._by_field(poses):
            described, lengths = field.describe(poses[chosen], screen.points)
            out[chosen] = np.tensordot(described, screen.weights) * lengths
        return out

    def climb(self, poses: Poses, discriminant: Filter, rounds: range) -> Poses:
        """The poses after some rounds of climbing, with their evidence as the score."""
        for field, chosen in self._by_field(poses):
            poses = poses.updated(chosen, field.climb(poses[chosen], discriminant, self.query, rounds))
        return poses.replace(score=poses.score - size_penalty(poses.scale, self.sizes))

    def _by_field(self, poses: Poses) -> Iterator[tuple[Field, np.ndarray]]:
        cores = np.array([field.core for field in self.fields])
        places = poses.places[:, None] + 0.5
        nearest = np.maximum(cores[:, :2] - places, places - cores[:, 2:]).max(axis=2).argmin(axis=1)
        for number in np.unique(nearest):
            yield self.fields[number], np.flatnonzero(nearest == number)
