"""One search of one image: its checked options, its tiles, and the work on each."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from ..checks import check_count, check_number
from ..kernels.poses import ANGLE, COL, ROW, SCALE, SCORE, VISIBLE
from ..kernels.suppression import survivors
from ..raster.ground import Ground
from ..tiling.window import Window
from . import limits
from .bands import check_bands
from .basis import as_template
from .hits import hit_table
from .matcher import Matcher
from .pyramid import Pyramid
from .query import Angles, Query, scale_intervals
from .template import Template
from .view import to_view

# Poses carry their template's number in one more column.
TEMPLATE = 6
# An exact copy can score this much under 1.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Target:
    """One template of a search."""

    name: str
    description: str
    matcher: Matcher
    bands: int
    threshold: float
    footprint: tuple[float, float, bool]  # in view pixels at size ratio 1
    has_front: bool
    is_learned: bool


@dataclass(frozen=True)
class Job:
    """All that a worker needs to search a tile."""

    ground: Ground
    targets: tuple[Target, ...]
    top: int | None
    has_threshold: bool
    max_overlap: float
    area: shapely.Geometry | None  # in view pixels

    @classmethod
    def of(
        cls,
        ground: Ground,
        bands: int,
        templates: Any,
        *,
        threshold: float | None = None,
        top: int | None = None,
        angles: Any = None,
        scales: Any = None,
        area: Any = None,
        max_overlap: float = 0.3,
        min_visible: float = 0.7,
    ) -> Job:
        named = dict(templates) if isinstance(templates, Mapping) else {"template": templates}
        if not named:
            raise ValueError("The dict of templates is empty.")
        threshold = None if threshold is None else check_number("threshold", threshold, -1, 1)
        top = None if top is None else check_count("top", top, 1, limits.HITS)
        max_overlap = check_number("max_overlap", max_overlap, 0, 1)
        min_visible = check_number("min_visible", min_visible, 0, 1)
        allowed, targets = Angles.of(angles), []
        for name, template in named.items():
            template = as_template(template)
            check_bands(len(template.pixels), bands)
            sizes = scale_intervals(slice(*template.scales) if scales is None else scales)
            query = Query(allowed, sizes, template.zoom(ground), min_visible, max_overlap)
            _check_fit(template, query, ground)
            height, width, is_round = template.footprint
            target = Target(
                str(name),
                repr(template),
                template.matcher(query),
                len(template.pixels),
                min(template.threshold if threshold is None else threshold, 1 - _ROUNDING),
                (height * query.zoom, width * query.zoom, is_round),
                template.has_front,
                template.model is not None,
            )
            targets.append(target)
        within = None if area is None else ground.geometry_to_view(area)
        if within is not None and not within.intersection(shapely.box(-1, -1, *ground.shape[::-1])).area > 0:
            raise ValueError(
                "The area covers no part of the image. It must be a polygon in the image's map coordinates."
            )
        return cls(ground, tuple(targets), top, threshold is not None or top is None, max_overlap, within)

    def halo(self, floors: tuple[float, ...]) -> int:
        return max(target.matcher.reach(floor) for target, floor in zip(self.targets, floors, strict=True))

    def tiles(self, halo: int, first: Window | None = None) -> list[Window]:
        """Cores that cover the area, those nearest `first` leading. They never follow the chunks."""
        bounds = Window.whole(self.ground.shape)
        side = max(1024 if math.prod(bounds.shape) <= 4096**2 else 2048, min(4 * halo, 2048))
        side = min(side, *(target.matcher.longest_tile for target in self.targets))
        # Small images are cut evenly, so that no thread is left with a sliver.
        steps = [
            math.ceil(length / max(round(length / side), 1)) if length < 4 * side else side
            for length in bounds.shape
        ]
        if self.area is not None:
            left, top, right, bottom = self.area.bounds
            bounds = Window.around([top, bottom], [left, right], halo).clipped(bounds)
        tiles = bounds.split(*steps)
        if self.area is not None:
            top, left, bottom, right = np.array(tiles).T
            boxes = shapely.box(left - halo, top - halo, right + halo, bottom + halo)
            tiles = [
                tile for tile, meets in zip(tiles, shapely.intersects(self.area, boxes), strict=True) if meets
            ]
        if first is not None:
            tiles.sort(
                key=lambda t: math.hypot(
                    t.top + t.bottom - first.top - first.bottom, t.left + t.right - first.left - first.right
                )
            )
        return tiles

    def patches(self) -> list[Window]:
        """A few small cores, far apart, that show what the ground scores."""
        shape = np.array(self.ground.shape)
        sides = np.clip(shape // 8, 1, 128)
        corners = (np.array([[1, 3], [3, 7], [5, 1], [7, 5]]) / 8 * shape - sides / 2).astype(int)
        return list({Window(*corner.tolist(), *(corner + sides).tolist()): None for corner in corners})

    def search_tile(
        self, pixels: np.ndarray, window: Window, core: Window, floors: tuple[float, ...]
    ) -> np.ndarray:
        """The poses that belong to a core, from the image's pixels for the view's `window` round it."""
        found = [np.empty((0, TEMPLATE + 1))]
        if pixels.dtype.kind == "f" and not np.isfinite(pixels[0, 0, 0]) and not np.isfinite(pixels[0]).any():
            return found[0]
        pyramid = Pyramid(to_view(self.ground, pixels, window), (window.top, window.left))
        # Hits outside the area, and those that other templates beat, must not use up a tile's `top`.
        top = self.top if self.area is None else None
        for number, (target, floor) in enumerate(zip(self.targets, floors, strict=True)):
            source = pyramid.grey if target.bands != len(pixels) else pyramid
            poses = target.matcher.match(source, core, floor, top)
            if self.has_threshold and not target.is_learned:
                poses = poses[_is_significant(poses, target.threshold)]
            found.append(np.column_stack([poses, np.full(len(poses), number)]))
        poses = np.concatenate(found)
        poses[:, SCORE] = np.clip(poses[:, SCORE], -1, 1).round(6)
        # An upright object is at 0 degrees, not a rounding error short of 360.
        poses[poses[:, ANGLE] % 360 > 359.98, ANGLE] = 0
        if self.area is not None:
            poses = poses[shapely.intersects_xy(self.area, poses[:, COL], poses[:, ROW])]
        return poses

    def survivors(self, poses: np.ndarray) -> np.ndarray:
        """One pose for each object, best first."""
        footprints = np.array([target.footprint for target in self.targets])[poses[:, TEMPLATE].astype(int)]
        return poses[survivors(poses, footprints, self.max_overlap)]

    def table(self, poses: np.ndarray) -> Any:
        """The hits for surviving poses."""
        numbers = poses[:, TEMPLATE].astype(int)
        height, width, is_round = np.array([target.footprint for target in self.targets])[numbers].T
        return hit_table(
            self.ground,
            row=poses[:, ROW],
            col=poses[:, COL],
            angle=poses[:, ANGLE],
            size_ratio=poses[:, SCALE],
            score=poses[:, SCORE],
            visible=np.minimum(poses[:, VISIBLE], 1).round(6),
            template=np.array([target.name for target in self.targets], object)[numbers],
            height=height * poses[:, SCALE],
            width=width * poses[:, SCALE],
            is_round=is_round,
            has_front=np.array([target.has_front for target in self.targets])[numbers],
        )


def _is_significant(poses: np.ndarray, threshold: float) -> np.ndarray:
    """Whether partly hidden poses are as unlikely by chance as a whole one at the threshold.

    Fewer pixels correlate more easily. Fisher's transform of a chance correlation has a spread
    that goes as one over the root of their number.
    """
    if not 0 < threshold < 1 - _ROUNDING:
        return np.ones(len(poses), bool)
    return (
        poses[:, SCORE]
        >= np.tanh(np.arctanh(threshold) / np.sqrt(np.clip(poses[:, VISIBLE], 0.01, 1))) - 1e-9
    )


def _check_fit(template: Template, query: Query, ground: Ground) -> None:
    smallest, largest = (
        np.array(template.shape) * query.zoom * scale for scale in (query.scales[0][0], query.scales[-1][1])
    )
    if (np.sort(smallest) > np.sort(ground.shape) + 0.5).any():
        raise ValueError(
            f"The template ({smallest[0]:.0f} x {smallest[1]:.0f} pixels) is larger than the image "
            f"({ground.shape[0]} x {ground.shape[1]})."
        )
    if largest.max() > limits.TEMPLATE_SIDE:
        raise ValueError(
            f"At this image's resolution and these scales the template is {largest.max():.0f} pixels long, "
            f"past the limit of {limits.TEMPLATE_SIDE}. Reduce the image."
        )
