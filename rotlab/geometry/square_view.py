"""The square, unmirrored view of the ground in which objects turn."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
lazy import pyproj

from .boxes import Boxes
from .georeference import Georeference, Pair, georeference_of, pixel_size_of, planar_step
from .orientation import ORIENTATION, Orientation

SQUARE_TOLERANCE = 0.01
LARGEST_ASPECT = 50
# Towards a pole a map's distortion knows no bounds. It is followed up to this many times the centre's.
LARGEST_DISTORTION = 8
# Map projections stretch by this much from place to place, and it is not worth a resampling.
_SAME_SIZE = 0.005
# Across so much ground, even Web Mercator at 80 degrees of latitude keeps its scale to half a percent.
_ONE_SCALE_METRES = 10_000


@dataclass(frozen=True)
class SquareView:
    """Converts between view pixels, the array's own ("file") pixels and map coordinates.

    File (row, col) = `matrix` @ view (row, col) + `offset`, with pixel centres at integers. `resolution` is
    the true ground size of a view pixel at the image's centre, in metres, or None if that is unknown.
    Without georeferencing, map coordinates are x = col and y = row.
    """

    file_shape: tuple[int, int]
    shape: tuple[int, int]
    resolution: float | None = None
    georeference: Georeference | None = None
    _matrix: tuple[float, ...] = (1.0, 0.0, 0.0, 1.0)
    _offset: tuple[float, ...] = (0.0, 0.0)
    orientation: Orientation | None = None  # if the array is a whole picture that is stored turned

    @classmethod
    def of(cls, image: xr.DataArray) -> SquareView:
        """The view of a (band, y, x) array. It reads no pixels."""
        file_shape = image.shape[1], image.shape[2]
        georeference = georeference_of(image)
        if georeference is None:
            turned = Orientation.of(image.attrs.get(ORIENTATION))
            return cls(
                file_shape,
                file_shape,
                pixel_size_of(image),
                orientation=turned if turned and turned.shape == file_shape else None,
            )
        steps, in_metres = ground_steps(georeference, file_shape)
        matrix = _squaring_matrix(steps)
        corners = np.linalg.solve(matrix, np.array([[0, 0, 1, 1], [0, 1, 0, 1]]) * (np.c_[[*file_shape]] - 1))
        rows, cols = np.floor(np.ptp(corners, axis=1) + 1e-6).astype(int) + 1
        resolution: float | None
        if in_metres:
            resolution = float(np.sqrt(np.linalg.det(steps @ matrix)))
        else:
            resolution = (given := pixel_size_of(image)) and given * float(
                np.sqrt(abs(np.linalg.det(matrix)))
            )
        return cls(
            file_shape,
            (int(rows), int(cols)),
            resolution,
            georeference,
            tuple(matrix.ravel().tolist()),
            tuple((matrix @ corners.min(axis=1) + 0.0).tolist()),
        )

    @property
    def matrix(self) -> np.ndarray:
        return np.array(self._matrix).reshape(2, 2)

    @property
    def offset(self) -> np.ndarray:
        return np.array(self._offset)

    @property
    def is_identity(self) -> bool:
        """Whether the view is the array itself."""
        return self._matrix == (1, 0, 0, 1)

    @property
    def is_georeferenced(self) -> bool:
        """Whether there are map coordinates. A world file gives them without a CRS."""
        return self.georeference is not None

    @property
    def crs(self) -> pyproj.CRS | None:
        return None if self.georeference is None else self.georeference.crs

    def to_file(self, rows: ArrayLike, cols: ArrayLike) -> Pair:
        rows, cols = np.asarray(rows, float), np.asarray(cols, float)
        a, b, c, d = self._matrix
        return a * rows + b * cols + self._offset[0], c * rows + d * cols + self._offset[1]

    def to_view(self, rows: ArrayLike, cols: ArrayLike) -> Pair:
        rows, cols = np.asarray(rows, float) - self._offset[0], np.asarray(cols, float) - self._offset[1]
        a, b, c, d = self._matrix
        determinant = a * d - b * c
        return (d * rows - b * cols) / determinant, (a * cols - c * rows) / determinant

    def file_to_map(self, rows: ArrayLike, cols: ArrayLike) -> Pair:
        """(x, y) of file pixels."""
        if self.georeference is None:
            return np.asarray(cols, float), np.asarray(rows, float)
        return self.georeference.to_map(rows, cols)

    def map_to_file(self, x: ArrayLike, y: ArrayLike) -> Pair:
        """File (rows, cols) of map positions."""
        if self.georeference is None:
            return np.asarray(y, float), np.asarray(x, float)
        if self.crs is not None and self.crs.is_geographic:
            # Longitudes may run from 0 to 360, or past the antimeridian.
            middle, _ = self.georeference.to_map(*(np.array(self.file_shape) - 1) / 2)
            x = np.asarray(x, float) - 360 * np.round((np.asarray(x, float) - middle) / 360.001)
        return self.georeference.to_pixels(x, y)

    def pixels_at(self, rows: ArrayLike, cols: ArrayLike) -> Pair:
        """At some places, view pixels' ground height over `resolution`, and their width over their height.

        On a map of many degrees, neither stays 1. The second is exactly 1 where pixels are square enough.
        """
        if self.is_uniform:
            return np.ones(np.shape(rows)), np.ones(np.shape(rows))
        return self._measured_pixels(rows, cols)

    def widened(self, widening: float) -> SquareView:
        """The view that is square where this one's pixels are so many times as wide as they are high."""
        if widening == 1:
            return self
        shape = self.shape[0], int((self.shape[1] - 1) * widening) + 1
        return replace(self, shape=shape, _matrix=tuple((self.matrix / [1, widening]).ravel().tolist()))

    @cached_property
    def is_uniform(self) -> bool:
        """Whether pixels have one size and shape on the ground all over the image."""
        if (
            self.crs is None
            or self.resolution is None
            or self.resolution * max(self.shape) < _ONE_SCALE_METRES
        ):
            return True
        heights, widenings = self._measured_pixels(
            *np.meshgrid(*(np.linspace(0, n - 1, 5) for n in self.shape))
        )
        return bool((abs(heights - 1) < _SAME_SIZE).all() and (widenings == 1).all())

    def _measured_pixels(self, rows: ArrayLike, cols: ArrayLike) -> Pair:
        assert self.georeference is not None and self.resolution is not None
        steps = _steps_at(self.georeference, *self.to_file(rows, cols))[0] @ self.matrix
        heights, widths = np.moveaxis(np.linalg.norm(steps, axis=-2), -1, 0) / self.resolution
        with np.errstate(divide="ignore", invalid="ignore"):
            is_square = abs(np.log(widths / heights)) < 1.25 * SQUARE_TOLERANCE
            ratios = (
                np.where(is_square, np.sqrt(heights * widths), heights),
                np.where(is_square, 1, widths / heights),
            )
        heights, widenings = np.clip(np.nan_to_num(ratios, nan=1), 1 / LARGEST_DISTORTION, LARGEST_DISTORTION)
        return heights, widenings

    def zoom_for(self, resolution: float | None, stretch: float = 1) -> float:
        """View pixels for each pixel of a picture of so many metres a pixel; 1 if either is unknown.

        That is at the centre, or where the map draws the ground `stretch` times as large as there.
        """
        if resolution is None or self.resolution is None:
            return 1.0
        ratio = stretch * resolution / self.resolution
        return 1.0 if abs(ratio - 1) < _SAME_SIZE else ratio

    def outlines_to_map(self, boxes: Boxes, down: ArrayLike, right: ArrayLike) -> Pair:
        """The (x, y) of `boxes.points`, for boxes that keep their shape on the ground wherever they lie."""
        rows, cols = boxes.points(down, right)
        if not self.is_uniform:
            middles, widenings = boxes.col[:, None], self.pixels_at(boxes.row, boxes.col)[1][:, None]
            cols = middles + (cols - middles) / widenings
        return self.view_to_map(rows, cols)

    def undistorted(self, rows: np.ndarray, cols: np.ndarray, owner: np.ndarray) -> Pair:
        """The points of shapes in the view, each shape as the ground shows it about its own middle.

        `owner` numbers the shapes from 0, in the order of their points.
        """
        if self.is_uniform or not len(owner):
            return rows, cols
        firsts = np.flatnonzero(np.diff(owner, prepend=-1))
        middles = [
            (np.minimum.reduceat(at, firsts) + np.maximum.reduceat(at, firsts)) / 2 for at in (rows, cols)
        ]
        middle, widening = middles[1][owner], self.pixels_at(*middles)[1][owner]
        return rows, middle + (cols - middle) * widening

    def view_to_map(self, rows: ArrayLike, cols: ArrayLike) -> Pair:
        return self.file_to_map(*self.to_file(rows, cols))

    def map_to_view(self, x: ArrayLike, y: ArrayLike) -> Pair:
        return self.to_view(*self.map_to_file(x, y))


def ground_steps(georeference: Georeference, shape: tuple[int, ...]) -> tuple[np.ndarray, bool]:
    """The matrix from a (row, col) step at the centre to (south, east), and whether it is in metres."""
    row, col = (shape[-2] - 1) / 2, (shape[-1] - 1) / 2
    steps, in_metres = _steps_at(georeference, row, col)
    if not np.isfinite(steps).all():
        x, y = georeference.to_map(row, col)
        raise ValueError(
            f"The image's georeferencing contradicts itself: its centre, ({x:g}, {y:g}), "
            "is no place in its CRS. Correct the CRS or the coordinates."
        )
    if not np.linalg.cond(steps) <= LARGEST_ASPECT:
        raise ValueError(
            f"The image's georeferencing makes its pixels over {LARGEST_ASPECT} times as long as they are "
            "wide on the ground. Correct it, or reproject the image."
        )
    return steps, in_metres


def _steps_at(georeference: Georeference, rows: ArrayLike, cols: ArrayLike) -> tuple[np.ndarray, bool]:
    """The (..., 2, 2) `ground_steps` at any places in the array."""
    rows, cols = np.asarray(rows, float)[..., None], np.asarray(cols, float)[..., None]
    start = georeference.to_map(rows + np.zeros(4), cols + np.zeros(4))
    end = georeference.to_map(rows + np.array([0.5, 0, -0.5, 0]), cols + np.array([0, 0.5, 0, -0.5]))
    measured = georeference.metres_between(start, end)
    bearing, length = planar_step(start, end) if measured is None else measured
    halves = np.stack([-length * np.cos(np.radians(bearing)), length * np.sin(np.radians(bearing))], axis=-2)
    return halves[..., :2] - halves[..., 2:], measured is not None


def _squaring_matrix(steps: np.ndarray) -> np.ndarray:
    """The least distortion that makes pixels square and unmirrored, keeping the finer pixel size."""
    sizes = np.hypot(*steps)
    metric = steps.T @ steps
    if abs(metric[0, 1]) > SQUARE_TOLERANCE * sizes.prod():
        values, vectors = np.linalg.eigh(metric)
        matrix = sizes.min() * (vectors / np.sqrt(values)) @ vectors.T
    elif sizes.max() > (1 + SQUARE_TOLERANCE) * sizes.min():
        matrix = np.diag(sizes.min() / sizes)
    else:
        matrix = np.eye(2)
    if np.linalg.det(steps) < 0:
        # Of the two flips, the one that leaves north nearer the top.
        matrix = matrix * ([-1, 1] if steps[0, 0] / sizes[0] <= steps[1, 1] / sizes[1] + 1e-6 else [1, -1])
    return matrix + 0.0
