"""A template's outline: points on the crests of its edges, with their normals and profiles."""

import copy
import math
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ...geometry.poses import Pose
from ...imaging.pyramid import Pyramid
from ...kernels import profiles as rows
from ...kernels.nodata import continued
from ...kernels.profiles import REACH, SAMPLES, sample_profiles
from ...kernels.simd import LANES
from ..stencil import Stencil
from .field import SMOOTHING, Field, smoothed

# The step, in pixels, for templates up to each radius. It grows more slowly than they do, so that a large
# part may be softer and less true to its template, but still shows its detail.
_STEPS = ((45, 1), (75, 1.5), (200, 2), (500, 3), (1000, 4), (math.inf, 6))
# A chain of edge points is kept if all reach the first share of the strong edges' gradient and some the
# second, and if it is so many steps long.
_WEAK, _STRONG, _SHORTEST = 0.15, 0.3, 5
# An edge counts in full from this share of the strong edges' gradient. Fainter ones differ more from part to
# part.
_FULL = 0.7
# An edge at the rim of the picture counts for this share, since its true crest may lie beyond that.
_AT_THE_RIM = 0.25
_MOST_POINTS = 3000
# A point is judged with so many round it, and is drawn joined to one within so many times the usual spacing.
_NEIGHBOURS, _LONGEST_LINK = 7, 3
# Points whose normals differ by a radian are as unlike as points that lie so many steps apart.
_TURN_AS_DISTANCE = 5
# Points in one square of so many steps, and of about one direction, form a stretch.
_STRETCH = 8
# The smoothing of each look, in steps. The first serves an image that is sharper than the template.
_LOOKS = (0.4, SMOOTHING, 0.95, 1.25, 1.6, 2.1, 2.7, 3.5)


def thinned(points: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` of an outline's points, spread evenly, in whole vectors. Their weights sum to 1."""
    real = points[:, points[rows.WEIGHT] > 0]
    kept = min(count, real.shape[1])
    chosen = real[:, ((np.arange(kept) + 0.5) * (real.shape[1] / kept)).astype(int)]
    out = np.concatenate([chosen, chosen[:, -1:].repeat(-kept % LANES, axis=1)], axis=1)
    out[rows.WEIGHT, kept:] = 0
    out[rows.WEIGHT] /= out[rows.WEIGHT].sum()
    return np.ascontiguousarray(out, np.float32)


class Outline:
    """The edges of a stencil of one band. `points` are about its middle, as `kernels.profiles` lays them out.

    `field` shows the stencil itself as an image, in which it lies at `pose`.
    """

    def __init__(self, stencil: Stencil) -> None:
        self.step = next(step for radius, step in _STEPS if stencil.radius <= radius)
        # The picture runs on past its mask, as far as a profile reaches.
        margin = math.ceil((REACH + 2) * self.step)
        self._known = np.pad(stencil.weights > 0, margin)
        self._known_share = smoothed(self._known, self.step)
        planes = np.pad(stencil.planes, ((0, 0), (margin, margin), (margin, margin)))
        self.field = Field(Pyramid(continued(planes, self._known, margin)), self.step)
        self.pose = Pose(*((side - 1) / 2 for side in self._known.shape))
        self.points = thinned(self._edge_points(), _MOST_POINTS)
        radii = np.hypot(self.points[rows.DOWN], self.points[rows.RIGHT])
        self.radius = float(radii.max())
        self.lever = max(math.sqrt(self.points[rows.WEIGHT] @ radii**2), 1)

    def _edge_points(self) -> np.ndarray:
        """Canny's edges on a grid of about a step, placed between its pixels as Devernay does."""
        stride = int(self.step)
        surface = self.field.smoothed(SMOOTHING)
        down, right = (
            ndimage.correlate1d(
                ndimage.correlate1d(surface, [-0.5, 0, 0.5], axis), [1 / 6, 2 / 3, 1 / 6], 1 - axis
            )[::stride, ::stride]
            for axis in (0, 1)
        )
        strength, is_steep = np.nan_to_num(np.hypot(down, right)), abs(down) > abs(right)
        before, after = (
            np.where(is_steep, np.roll(strength, way, 0), np.roll(strength, way, 1)) for way in (1, -1)
        )
        # An edge midway between two pixels ties them, to within rounding. The second takes it.
        is_crest = (
            (strength * 1.0001 > before) & (strength > after * 1.0001) & self._known[::stride, ::stride]
        )
        is_crest &= strength > 1e-4
        if is_crest.any():
            heights = np.sort(strength[is_crest])
            # Weighted by height, so that the many crests of noise on a blank margin do not set it.
            strong = heights[np.searchsorted(heights.cumsum(), 0.75 * heights.sum())]
            is_crest &= strength > _WEAK * strong
            chains, _ = ndimage.label(is_crest, np.ones((3, 3)))
            is_kept = np.bincount(chains[is_crest], strength[is_crest] > _STRONG * strong) > 0
            is_kept &= np.bincount(chains[is_crest]) * stride >= _SHORTEST * self.step
            is_crest &= is_kept[chains]
        if is_crest.sum() < 8:
            raise ValueError("The template has no edges.")
        y, x = np.nonzero(is_crest)
        before, here, after, is_steep = (values[y, x] for values in (before, strength, after, is_steep))
        shift = (after - before) / (4 * here - 2 * before - 2 * after)
        points = np.zeros((rows.POINT_ROWS, len(y)), np.float32)
        points[rows.DOWN] = (y + shift * is_steep) * stride - self.pose.row
        points[rows.RIGHT] = (x + shift * ~is_steep) * stride - self.pose.col
        normals = np.array([down[y, x], right[y, x]]) / here
        points[rows.NORMAL_DOWN], points[rows.NORMAL_RIGHT] = normals
        # A slanted edge has a point on each row or column, and so fewer for its length.
        points[rows.WEIGHT], points[rows.STRENGTH] = 1 / abs(normals).max(axis=0), here
        side = _STRETCH * self.step / stride
        quadrant = 2 * is_steep + (np.where(is_steep, *normals) > 0)
        points[rows.STRETCH] = (y // side * (x.max() // side + 1) + x // side) * 4 + quadrant
        self.length = float(points[rows.WEIGHT].sum()) * stride
        points[rows.WEIGHT] *= np.minimum(here / (_FULL * strong), 1)
        known = self._known_share[y * stride, x * stride]
        points[rows.WEIGHT] *= np.interp(known, (0.8, 0.99), (_AT_THE_RIM, 1))
        clockwise = np.argsort(np.arctan2(y - y.mean(), x - x.mean()))
        passed = points[rows.WEIGHT, clockwise].cumsum() / points[rows.WEIGHT].sum()
        points[rows.SECTOR, clockwise] = np.minimum(passed * rows.SECTORS // 1, rows.SECTORS - 1)
        return points[:, np.argsort(points[rows.STRETCH], kind="stable")]

    def _keys(self, points: np.ndarray) -> np.ndarray:
        return (points[: rows.WEIGHT] * np.repeat([1 / self.step, _TURN_AS_DISTANCE], 2)[:, None]).T

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._keys(self.points[:, self.points[rows.WEIGHT] > 0]))

    def nearest(self, points: np.ndarray, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """For each of some points, the steps to its own nearest that face about the same way, and which."""
        return self._tree.query(self._keys(points), count)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(point, n) indices of the points round each, itself among them."""
        return self.nearest(self.points, _NEIGHBOURS)[1]

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Each point that has a next one along its edge, and that one."""
        down, right, by_down, by_right = self.points[: rows.WEIGHT, self.points[rows.WEIGHT] > 0]
        others = self.neighbours[: len(down)]
        rise, run = down[others] - down[:, None], right[others] - right[:, None]
        distances, ahead = np.hypot(rise, run), run * by_down[:, None] - rise * by_right[:, None]
        spacing = max(self.length / len(down), self.step)
        distances[(ahead <= 0.5 * distances) | (distances > _LONGEST_LINK * spacing)] = np.inf
        starts = np.flatnonzero(distances.min(axis=1) < np.inf)
        return starts, others[starts, distances[starts].argmin(axis=1)]

    def mirrored(self) -> Outline:
        """The outline with left and right exchanged. Its points keep their numbers."""
        mirrored = copy.copy(self)
        vars(mirrored).pop("_tree", None)
        mirrored.points = self.points.copy()
        mirrored.points[[rows.RIGHT, rows.NORMAL_RIGHT]] *= -1
        mirrored._known = self._known[:, ::-1]
        mirrored.field = Field(Pyramid(self.field.pyramid.pixels[..., ::-1]), self.step)
        return mirrored

    @cached_property
    def looks(self) -> np.ndarray:
        """(look, row, point): the points' profiles in the template itself, at each of several blurs."""
        points, nudge = self.points, 0.2 * self.step
        places, normals = points[rows.DOWN : rows.RIGHT + 1], points[rows.NORMAL_DOWN : rows.NORMAL_RIGHT + 1]
        nudged = np.tile(points, 3)
        nudged[:2] += np.concatenate([way * nudge * normals for way in (-1, 0, 1)], axis=1)
        seen = np.empty((len(_LOOKS), 2 * SAMPLES, nudged.shape[1]), np.float32)
        for smoothing, out in zip(_LOOKS, seen, strict=True):
            sample_profiles(
                self.field.smoothed(smoothing),
                nudged,
                np.array([*self.pose, 0, 0]),
                float(self.step),
                out,
            )
        behind, shape, ahead = np.split(seen[:, :SAMPLES], 3, axis=2)

        # What lies beyond the mask is unknown, and reaches into the samples beside it.
        steps = np.arange(-REACH, REACH + 1)[:, None]
        sampled = (
            places[:, None] + normals[:, None] * steps * self.step + np.reshape(self.pose.place, (2, 1, 1))
        )
        known = ndimage.map_coordinates(self._known_share, sampled, order=1)
        window = np.exp(-((steps / 3) ** 2)) * np.clip(4 * known - 3, 0.05, 1) ** 2
        shape, slope = shape * window, (ahead - behind) * window / (2 * nudge)
        length = np.linalg.norm(shape, axis=1, keepdims=True) + 1e-12
        shape /= length
        slope -= shape * (slope * shape).sum(axis=1, keepdims=True)
        change = np.linalg.norm(slope, axis=1, keepdims=True) + 1e-12
        parts = np.broadcast_to(window, shape.shape), shape, slope / change, length, change / length
        return np.ascontiguousarray(np.concatenate(parts, axis=1), np.float32)
