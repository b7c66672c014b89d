"""The mark that a user puts round an object."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import shapely

from ..checks import check_number
from ..geometry.boxes import Footprint
from ..geometry.poses import Pose
from ..geometry.square_view import SquareView
from ..io.images.image import view_of
from ..io.tables.shapes import shape_in_view
from ..tiling.window import Window
from .pictures import outline_svg


@dataclass(frozen=True)
class Region:
    """An oriented box whose top is the object's front.

    Parameters
    ----------
    row, col : float
        Its centre, in the image's pixels.
    height, width : float
        Its size towards the front and across that, in pixels of the square view.
    angle : float, optional
        Degrees counter-clockwise as displayed. Without it the box is upright and the front is unknown,
        so hits have no heading.
    is_round : bool
        Whether only the ellipse inside the box counts.
    has_front : bool
        False says that the front of a turned box is unknown.

    Examples
    --------
    >>> rotlab.Region(120, 80.5, 60, 40, angle=-90).angle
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
        """The pixels within `radius` of a centre.

        Parameters
        ----------
        row, col, radius : float
            In pixels.
        angle : float, optional
            Where the front points, in degrees counter-clockwise from straight up.

        Returns
        -------
        Region

        Examples
        --------
        >>> rotlab.Region.circle(120, 80, 24).shape
        (49, 49)
        """
        diameter = 2 * check_number("radius", radius, 1)
        return cls(row, col, diameter, diameter, angle, is_round=True)

    @classmethod
    def from_geometry(cls, shape: Any, image: Any) -> Region:
        """The circle, or else the smallest oriented box, round a shape drawn on the image.

        Parameters
        ----------
        shape : geometry, GeoSeries, GeoDataFrame or path
            A Shapely geometry is in the image's map coordinates (x = column and y = row if it has none).
            The others may be in any CRS.
        image : path or array
            A path, or a NumPy, Dask or xarray array.

        Returns
        -------
        Region
            Its front is unknown.

        Examples
        --------
        >>> import shapely
        >>> region = rotlab.Region.from_geometry(shapely.box(10, 20, 40, 80), np.zeros((100, 100)))
        >>> region.row, region.col, region.height, region.width
        (50.0, 25.0, 60.0, 30.0)
        """
        view = view_of(image)
        outline = shape_in_view(shape, view)
        if not outline.convex_hull.area > 0:
            raise ValueError(
                f"A region needs a shape with an area, not a {outline.geom_type}. Draw round the object."
            )
        x, y = shapely.get_coordinates(outline).T
        rows, cols = view.undistorted(y, x, np.zeros(len(x), int))
        outline = shapely.transform(outline, lambda _: np.column_stack([cols, rows]))
        radius = shapely.minimum_bounding_radius(outline)
        if outline.area > 0.9 * math.pi * radius**2:
            centre = shapely.minimum_bounding_circle(outline).centroid
            row, col = map(float, view.to_file(centre.y, centre.x))
            return cls.circle(row, col, radius)
        corners = shapely.get_coordinates(shapely.oriented_envelope(outline))[:4]
        # The side that runs more nearly along the rows is the width.
        across, down = sorted(np.diff(corners[:3], axis=0), key=lambda side: abs(side[1]) / np.hypot(*side))
        angle = round(-math.degrees(math.atan(across[1] / across[0])), 6)
        row, col = map(float, view.to_file(*corners.mean(axis=0)[::-1]))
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

    @property
    def footprint(self) -> Footprint:
        return Footprint(self.height, self.width, self.is_round)

    def pose(self, view: SquareView) -> Pose:
        """Its centre and angle in an image's square view."""
        row, col = map(float, view.to_view(self.row, self.col))
        return Pose(row, col, self.angle or 0.0)

    def check_inside(self, view: SquareView, name: str = "The region's centre") -> None:
        """Refuse a region whose centre is not on the image."""
        if not Window.whole(view.file_shape).holds(np.array(self.row), np.array(self.col)):
            raise ValueError(
                f"{name} (row {self.row:g}, column {self.col:g}) is outside the image, "
                f"which has {view.file_shape[0]} rows and {view.file_shape[1]} columns."
            )

    def _repr_svg_(self) -> str:
        lines = [
            f"row {self.row:g}, column {self.col:g}",
            f"radius {self.height / 2:g} px" if self.is_round else f"{self.height:g} x {self.width:g} px",
            f"front at {self.angle:g}°" if self.has_front else "front unknown",
        ]
        return outline_svg(self.footprint, self.angle or 0, self.has_front, lines)
