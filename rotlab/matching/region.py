"""The mark that a user puts round an object."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ..checks import check_number


@dataclass(frozen=True)
class Region:
    """An oriented box whose top is the object's front.

    `row` and `col` are its centre in the image's pixels. `height` (along the front) and `width`
    are in pixels of the square ground view. `angle` is in degrees, counter-clockwise as displayed.
    Without an angle the box is upright and the front is unknown, so hits have no heading;
    `has_front=False` says the same of a turned box.

    >>> Region(120, 80.5, 60, 40, angle=-90).angle
    270.0
    """

    row: float
    col: float
    height: float
    width: float
    angle: float | None = None
    _: KW_ONLY
    is_round: bool = False
    has_front: bool = True

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {name: check_number(name, getattr(self, name)) for name in ("row", "col")}
        for name in ("height", "width"):
            checked[name] = check_number(f"A region's {name}", getattr(self, name), 1)
        if self.angle is not None:
            checked["angle"] = check_number("angle", self.angle) % 360
        checked["has_front"] = bool(self.has_front) and self.angle is not None
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def circle(cls, row: float, col: float, radius: float, angle: float | None = None) -> Region:
        """The pixels within `radius` of a centre: a radius of 24 is 49 pixels across."""
        diameter = 2 * check_number("radius", radius, 1)
        return cls(row, col, diameter, diameter, angle, is_round=True)

    @classmethod
    def from_geometry(cls, shape: Any, image: Any) -> Region:
        """The circle, or else the smallest oriented box, round a shape drawn on the image.

        `shape` is a Shapely geometry in the image's map coordinates (x = column and y = row if it
        has none), or a GeoSeries, GeoDataFrame or vector file in any CRS. The front is unknown.
        """
        import shapely

        from ..raster.ground import Ground

        ground = Ground.of(image)
        outline = ground.geometry_to_view(shape)
        if not outline.convex_hull.area > 0:
            raise ValueError(
                f"A region needs a shape with an area, not a {outline.geom_type}. Draw round the object."
            )
        radius = shapely.minimum_bounding_radius(outline)
        if outline.area > 0.9 * math.pi * radius**2:
            centre = shapely.minimum_bounding_circle(outline).centroid
            row, col = map(float, ground.to_file(centre.y, centre.x))
            return cls.circle(row, col, radius)
        corners = shapely.get_coordinates(shapely.oriented_envelope(outline))[:4]
        # The side that runs more nearly along the rows is the width.
        across, down = sorted(np.diff(corners[:3], axis=0), key=lambda side: abs(side[1]) / np.hypot(*side))
        angle = round(-math.degrees(math.atan(across[1] / across[0])), 6)
        row, col = map(float, ground.to_file(*corners.mean(axis=0)[::-1]))
        return cls(row, col, float(np.hypot(*down)), float(np.hypot(*across)), angle or None, has_front=False)

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of a template cut from this region."""
        if self.is_round:
            return 2 * int(self.height / 2) + 1, 2 * int(self.width / 2) + 1
        return int(self.height + 0.5), int(self.width + 0.5)

    @property
    def mask(self) -> np.ndarray:
        """Which pixels of `shape` lie in the region."""
        if not self.is_round:
            return np.ones(self.shape, bool)
        down, right = (np.arange(side) - side // 2 for side in self.shape)
        return (down[:, None] / self.height) ** 2 + (right / self.width) ** 2 <= 0.25 + 1e-12

    def _repr_svg_(self) -> str:
        from .pictures import region_svg

        return region_svg(self)
