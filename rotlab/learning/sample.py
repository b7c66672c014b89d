"""The bounded sample of an image that `learn` looks at: first round the marks, then across the rest."""

import math
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import shapely

from ..geometry.boxes import Footprint
from ..geometry.poses import NO_POSES, Poses
from ..imaging.pyramid import Pyramid
from ..imaging.scene import Scene
from ..kernels.features import CHANNELS
from ..matchers.learned.appearance import POOLING
from ..matchers.learned.detector import size_penalty
from ..matchers.learned.field import Field, Filter
from ..matchers.learned.screen import SCALE_STEP, FeatureScreen
from ..matchers.query import Angles, Query
from ..tiling.scheduler import map_here
from ..tiling.window import Window
from . import settings
from .layout import Layout
from .marks import MOST_MARKS, Marks, poses_of
from .optics import optics_for, palette_for

# An image of more cells than this is sampled by tiles.
_WHOLE_CELLS = 500_000
_TILE_CELLS, _NEAR_TILES, _FAR_TILES = 176, 9, 12
# For very large objects it is pixels that must be bounded.
_MOST_PIXELS, _LONGEST_TILE = 100_000_000, 2560
# Fewer poses than this are not worth a thread. Each batch costs the interpreter about a millisecond.
_BATCH, _MOST_BATCHES = 600, 4


def _cores(shape: tuple[int, int], cell: float, reach: int, centres: np.ndarray) -> list[Window]:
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


class Sample:
    """The features of the sample, read at poses anywhere in it."""

    def __init__(self, scene: Scene, marks: Marks) -> None:
        reference = marks.examples[0]
        examples = poses_of(marks.examples, reference, scene.view)
        self.optics = optics = optics_for(scene, reference)
        # One example in ten may have any size without widening the search.
        low, high = np.quantile(
            examples.scale, settings.SIZE_QUANTILES if len(examples) > 2 else [0, 1]
        ).tolist()
        self.resize(min(low, 1), max(high, 1))
        points = Layout.over(np.array(reference.footprint[:2]) / optics.cell, reference.is_round).points
        reach = optics.reach(points, self.scales[1])

        def field(core: Window) -> Field:
            window = core.grown(reach).clipped(scene.bounds)
            return Field(Pyramid(scene.read(window), window[:2]), core, reach, optics)

        places = examples.places
        if marks.complete is not None:
            centres = shapely.get_coordinates(shapely.point_on_surface(shapely.get_parts(marks.complete)))
            places = np.vstack([places, centres[:MOST_MARKS, ::-1]])
        self.searched = map_here(field, _cores(scene.bounds.shape, optics.cell, reach, places))
        self.fields = list(self.searched)
        for row, col in poses_of([*marks.examples, *marks.negatives], reference, scene.view).places:
            if not any(other.core.holds(row, col) for other in self.fields):
                self.fields.append(field(Window.around(row, col, 4 * optics.cell)))
        self.areas = np.array([math.prod(field.core.shape) for field in self.searched])
        self.share = float(self.areas.sum() / math.prod(scene.bounds.shape))
        self.palette = palette_for(self.searched, scene, marks.examples)
        map_here(lambda field: field.settle(*self.scales, self.palette), self.fields)

    def resize(self, smallest: float, largest: float) -> None:
        """Set the size ratios that are usual in the class, and with them those that are searched."""
        self.sizes = smallest, largest
        self.scales = smallest * settings.SMALLEST, largest * settings.LARGEST
        self.query = Query(scales=(self.scales,))

    def random_poses(self, count: int, generator: np.random.Generator) -> Poses:
        cores = generator.choice(
            [field.core for field in self.searched], count, p=self.areas / self.areas.sum()
        )
        rows, cols = generator.uniform(cores[:, :2], cores[:, 2:]).T - 0.5
        return Poses.at(rows, cols, generator.uniform(0, 360, count))

    def textured_poses(self, wanted: int, points: np.ndarray, generator: np.random.Generator) -> Poses:
        """Random poses, mostly where there are edges, since blank background teaches nothing."""
        count = 3 * wanted
        poses = self.random_poses(count, generator)
        edges = self.describe(poses, points[::5].copy())[..., 2:]
        texture = np.square(edges).sum(axis=(1, 2), dtype=float) ** 2 + 1e-12
        return poses[generator.choice(count, wanted, replace=False, p=texture / texture.sum())]

    def candidates(self, screen: Filter, count: int) -> Poses:
        """The screen's highest peaks, best first."""
        sizes = Query(
            scales=((self.sizes[0] / settings.SCREENED, self.sizes[1] * settings.SCREENED),)
        ).scale_steps(SCALE_STEP)
        screens = [FeatureScreen(screen, self.optics, scale, Angles()) for _, scale, _ in sizes]
        pairs = list(product(self.searched, screens))
        poses = Poses.joined(map_here(lambda pair: pair[1].candidates(pair[0], pair[0].core, 0.0), pairs))
        return poses.best_first()[:count]

    def describe(self, poses: Poses, points: np.ndarray) -> np.ndarray:
        """Upright (pose, point, channel) descriptors."""
        if len(self.fields) == 1:
            return self.fields[0].describe(poses, points)[0]
        out = np.empty((len(poses), len(points), CHANNELS), np.float32)
        for field, chosen in self.by_field(poses):
            out[chosen] = field.describe(poses[chosen], points)[0]
        return out

    def respond(self, poses: Poses, screen: Filter) -> np.ndarray:
        """What a screen gives at the poses. It does not scale descriptors to unit length."""
        out = np.empty(len(poses))
        for field, chosen in self.by_field(poses):
            described, lengths = field.describe(poses[chosen], screen.points)
            out[chosen] = np.tensordot(described, screen.weights) * lengths
        return out

    def climb(self, poses: Poses, discriminant: Filter, rounds: range) -> Poses:
        """The poses after some rounds of climbing, with their evidence as the score."""
        for chosen, climbed in self.shared_out(
            poses, lambda field, own: field.climb(own, discriminant, self.query, rounds)
        ):
            poses = poses.updated(chosen, climbed)
        return poses.replace(score=poses.score - size_penalty(poses.scale, self.sizes))

    def pooled(self, poses: Poses, footprint: Footprint) -> tuple[np.ndarray, np.ndarray]:
        """The (pose, channel, kernel) appearance under the rings and under the harmonics."""
        rings, shading = (
            np.empty((len(poses), self.palette.channels, len(part)), np.float32) for part in POOLING
        )
        poses = poses.replace(scale=poses.scale.clip(*self.scales))
        for field, chosen in self.by_field(poses):
            rings[chosen], shading[chosen] = field.pooled(poses[chosen], self.palette, footprint)
        return rings, shading

    def shared_out[Result](
        self, poses: Poses, work: Callable[[Field, Poses], Result]
    ) -> list[tuple[np.ndarray, Result]]:
        """The indices of each batch of poses, and what some work gives for it. Threads share the batches."""
        batches = [
            (field, batch)
            for field, chosen in self.by_field(poses)
            for batch in np.array_split(chosen, min(len(chosen) // _BATCH + 1, _MOST_BATCHES))
        ]
        results = map_here(lambda pair: work(pair[0], poses[pair[1]]), batches)
        return [(batch, result) for (_, batch), result in zip(batches, results, strict=True)]

    def each_field(self, poses: Poses, work: Callable[[Field, Poses], Poses]) -> Poses:
        """What some work makes of the poses, given all those of a field at once."""
        parts = map_here(lambda pair: work(pair[0], poses[pair[1]]), list(self.by_field(poses)))
        return Poses.joined([NO_POSES, *parts])

    def by_field(self, poses: Poses) -> Iterator[tuple[Field, np.ndarray]]:
        cores = np.array([field.core for field in self.fields])
        places = poses.places[:, None] + 0.5
        nearest = np.maximum(cores[:, :2] - places, places - cores[:, 2:]).max(axis=2).argmin(axis=1)
        for number in np.unique(nearest):
            yield self.fields[number], np.flatnonzero(nearest == number)
