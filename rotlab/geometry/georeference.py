"""Where an array's pixels lie on the map, and how xarray coordinates record it.

An upright grid has map coordinates in `y` and `x`. A rotated grid, or one placed by control points, has
GDAL's line and pixel numbers there (the first centre is 0.5), and its `spatial_ref` coordinate says where
those lie. Either way the coordinates follow any cropping, striding or flipping.
"""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
lazy import pyproj

GRID_MAPPING = "spatial_ref"
# The coordinates, in metres along y and x, of an image whose pixel size the user gave.
RULERS = {"y_m": "y", "x_m": "x"}
UNPLACED = (0.0, 1.0, 0.0, 0.0, 0.0, 1.0)  # the geotransform that GDAL reports when there is none
type Pair = tuple[np.ndarray, np.ndarray]


@lru_cache(maxsize=32)
def parse_crs(text: str) -> pyproj.CRS:
    try:
        return pyproj.CRS.from_user_input(text)
    except pyproj.exceptions.CRSError as error:
        raise ValueError(f"The image's CRS, {text!r}, is not one that PROJ knows.") from error


@dataclass(frozen=True)
class Georeference:
    """A map from (row, col), with pixel centres at integers, to (x, y).

    `terms` holds the (x, y) coefficients of 1, row and col and, if control points bend the grid, of row²,
    row·col and col². `points` holds those control points as (row, col, x, y).
    """

    terms: tuple[tuple[float, float], ...]
    crs_text: str | None = None
    points: tuple[tuple[float, float, float, float], ...] = ()

    @classmethod
    def from_geotransform(cls, geotransform: ArrayLike, crs_text: str | None) -> Georeference:
        """From GDAL's six numbers, which measure from the first pixel's corner."""
        x, x_col, x_row, y, y_col, y_row = np.asarray(geotransform, float).tolist()
        centre = (x + (x_col + x_row) / 2, y + (y_col + y_row) / 2)
        return cls((centre, (x_row, y_row), (x_col, y_col)), crs_text)

    @classmethod
    def from_points(cls, points: ArrayLike, crs_text: str | None) -> Georeference:
        """The least-squares fit that a GIS makes: of order 2 from six points on, else affine."""
        rows, cols, x, y = np.asarray(points, float).reshape(-1, 4).T
        if crs_text and parse_crs(crs_text).is_geographic and len(x) and np.ptp(x) > 180:
            wrapped = x % 360
            x = wrapped if np.ptp(wrapped) < 90 else x  # a scene across the antimeridian
        for count in (6, 3):
            design = _monomials(rows, cols, count)
            scale = np.abs(design).max(axis=0, initial=1)
            terms, _, rank, _ = np.linalg.lstsq(design / scale, np.column_stack([x, y]), rcond=1e-8)
            if rank == count:
                kept = np.column_stack([rows, cols, x, y])
                return cls(_tuples(terms / scale[:, None]), crs_text, _tuples(kept))
        raise ValueError(f"the {len(x)} control points do not include three that are off one line")

    @property
    def crs(self) -> pyproj.CRS | None:
        return parse_crs(self.crs_text) if self.crs_text else None

    @property
    def geotransform(self) -> tuple[float, ...]:
        (x, y), (x_row, y_row), (x_col, y_col) = self.terms[:3]
        return x - (x_col + x_row) / 2, x_col, x_row, y - (y_col + y_row) / 2, y_col, y_row

    @property
    def is_upright(self) -> bool:
        """Whether x depends on the column alone and y on the row alone."""
        return not self.points and self.terms[1][0] == 0 and self.terms[2][1] == 0

    def to_map(self, rows: ArrayLike, cols: ArrayLike) -> Pair:
        position = _monomials(rows, cols, len(self.terms)) @ np.array(self.terms)
        return position[..., 0], position[..., 1]

    def to_pixels(self, x: ArrayLike, y: ArrayLike) -> Pair:
        """The inverse of `to_map`, by Newton's method, whose first step is exact on an affine grid.

        GDAL's transformer for control points goes forwards alike, but fits a second polynomial to go back.
        Its round trip is 0.01 px off on a real radar scene, and it cannot be sent to a worker.
        """
        x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        rows, cols = np.zeros(x.shape), np.zeros(x.shape)
        terms = np.zeros((6, 2))
        terms[: len(self.terms)] = self.terms
        for _ in range(1 if len(self.terms) == 3 else 8):
            at_x, at_y = self.to_map(rows, cols)
            x_row, y_row = (terms[1, i] + 2 * terms[3, i] * rows + terms[4, i] * cols for i in (0, 1))
            x_col, y_col = (terms[2, i] + 2 * terms[5, i] * cols + terms[4, i] * rows for i in (0, 1))
            determinant = x_row * y_col - x_col * y_row
            rows = rows + (y_col * (x - at_x) - x_col * (y - at_y)) / determinant
            cols = cols + (x_row * (y - at_y) - y_row * (x - at_x)) / determinant
        return rows, cols

    def to_lonlat(self, x: ArrayLike, y: ArrayLike) -> Pair | None:
        """WGS 84 degrees, or None if the map is not tied to the Earth."""
        transformer = _to_wgs84(self.crs_text) if self.crs_text else None
        if transformer is None:
            return None
        # PROJ's wrapper takes a one-element array for a scalar, with a warning; lists keep their length.
        lon, lat = transformer.transform(np.ravel(x).tolist(), np.ravel(y).tolist())
        return np.reshape(lon, np.shape(x)), np.reshape(lat, np.shape(x))

    def metres_between(self, start: Pair, end: Pair) -> Pair | None:
        """The bearing, in degrees clockwise from true north, and the metres between (x, y) positions.

        They are measured on the CRS's own body. On a site's grid, north is the map's y axis. None if the
        map's units are unknown.
        """
        if self.crs_text and (globe := _globe(self.crs_text)):
            transformer, ellipsoid = globe
            first, last = (
                transformer.transform(*(np.ravel(part).tolist() for part in at)) for at in (start, end)
            )
            bearing, _, metres = ellipsoid.inv(*first, *last)
            return np.reshape(bearing, np.shape(start[0])), np.reshape(metres, np.shape(start[0]))
        if self.crs is None or self.crs.is_geographic or not self.crs.axis_info:
            return None
        bearing, length = planar_step(start, end)
        return bearing, length * self.crs.axis_info[0].unit_conversion_factor

    def sliced(self, top: float, row_step: float, left: float, col_step: float) -> Georeference:
        """For the array whose pixel (row, col) is this one's (top + row_step·row, left + col_step·col)."""
        if self.points:
            points = [((r - top) / row_step, (c - left) / col_step, x, y) for r, c, x, y in self.points]
            return self.from_points(points, self.crs_text)
        terms = np.array(self.terms)
        return replace(
            self, terms=_tuples([self.to_map(top, left), terms[1] * row_step, terms[2] * col_step])
        )

    def coordinates(self, shape: tuple[int, ...]) -> dict[str, Any]:
        """The xarray coordinates of a (…, y, x) array, in the form that rioxarray and GDAL read."""
        y, x = np.arange(shape[-2]) + 0.5, np.arange(shape[-1]) + 0.5
        attrs: dict[str, Any] = {}
        if self.crs is not None:
            attrs["crs_wkt"] = attrs["spatial_ref"] = self.crs.to_wkt()
        if self.points:
            features = [
                {
                    "type": "Feature",
                    "properties": {"id": str(number), "info": "", "row": row + 0.5, "col": col + 0.5},
                    "geometry": {"type": "Point", "coordinates": [*position, 0.0]},
                }
                for number, (row, col, *position) in enumerate(self.points, 1)
            ]
            attrs["gcps"] = json.dumps({"type": "FeatureCollection", "features": features})
        else:
            attrs["GeoTransform"] = " ".join(map(repr, self.geotransform))
        if self.is_upright:
            left, x_step, _, top, _, y_step = self.geotransform
            y, x = top + y * y_step, left + x * x_step
        return {"y": y, "x": x, GRID_MAPPING: xr.Variable((), 0, attrs)}


def georeference_of(image: xr.DataArray | xr.Dataset) -> Georeference | None:
    """Read the coordinates of an array with dimensions y and x. None if it is not on a map."""
    if GRID_MAPPING not in image.coords:
        return None
    attrs = image.coords[GRID_MAPPING].attrs
    crs_text = attrs.get("crs_wkt") or attrs.get("spatial_ref") or None
    stored = tuple(map(float, attrs["GeoTransform"].split())) if "GeoTransform" in attrs else None
    placed = None
    if "gcps" in attrs:
        collection = json.loads(attrs["gcps"]) if isinstance(attrs["gcps"], str) else attrs["gcps"]
        points = [
            (p["properties"]["row"] - 0.5, p["properties"]["col"] - 0.5, *p["geometry"]["coordinates"][:2])
            for p in collection["features"]
        ]
        placed = Georeference.from_points(points, crs_text)
    elif stored is not None and stored != UNPLACED:
        placed = Georeference.from_geotransform(stored, crs_text)
    if "y" not in image.coords or "x" not in image.coords:
        return placed
    if placed is not None and not placed.is_upright:
        (top, row_step), (left, col_step) = _spacing(image, "y", 1), _spacing(image, "x", 1)
        return placed.sliced(top - 0.5, row_step, left - 0.5, col_step)
    if placed is None and crs_text is None:
        return None
    y, y_step = _spacing(image, "y", stored[5] if stored else -1)
    x, x_step = _spacing(image, "x", stored[1] if stored else 1)
    if stored == UNPLACED and y % 1 == x % 1 == 0.5 and x_step % 1 == y_step % 1 == 0:
        return None
    return Georeference(((x, y), (0.0, y_step), (x_step, 0.0)), crs_text)


def rulers(shape: tuple[int, ...], pixel_size: float) -> dict[str, xr.Variable]:
    """Coordinates that give an array a scale but no place. Unlike an attribute, they follow strides."""
    return {
        name: xr.Variable(along, np.arange(length) * pixel_size, {"units": "m"})
        for (name, along), length in zip(RULERS.items(), shape[-2:], strict=True)
    }


def pixel_size_of(image: xr.DataArray) -> float | None:
    """The metres that `rulers` gave each pixel. None without them, or if the pixels are no longer square."""
    if not all(name in image.coords and image.coords[name].size > 1 for name in RULERS):
        return None
    height, width = (abs(float(np.diff(image.coords[name].values[:2])[0])) for name in RULERS)
    return float(f"{height:.9g}") if np.isclose(height, width, rtol=1e-6, atol=0) else None


def planar_step(start: Pair, end: Pair) -> Pair:
    """The bearing from the map's y axis and the length in map units."""
    east, north = end[0] - start[0], end[1] - start[1]
    return np.degrees(np.arctan2(east, north)), np.hypot(east, north)


def _spacing(image: xr.DataArray | xr.Dataset, name: str, stored_step: float) -> tuple[float, float]:
    """The first value and the step of an evenly spaced coordinate."""
    values = np.asarray(image.coords[name].values, float)
    if len(values) == 1:
        return float(values[0]), float(stored_step)
    step = float(values[-1] - values[0]) / (len(values) - 1)
    # Differences of large coordinates lose digits that the stored step still has.
    exact = round(step / stored_step) * stored_step if stored_step and np.isfinite(step) else 0
    if abs(exact - step) * len(values) < 1e-4 * abs(step):
        step = float(exact)
    rounding = np.spacing(np.abs(image.coords[name].values).max())
    if not step or not np.abs(values - values[0] - step * np.arange(len(values))).max() <= (
        0.1 * abs(step) + 2 * rounding
    ):
        raise ValueError(
            f"The image's {name} coordinate is not evenly spaced. Resample it to a regular grid."
        )
    return float(values[0]), step


def _monomials(rows: ArrayLike, cols: ArrayLike, count: int) -> np.ndarray:
    rows, cols = np.broadcast_arrays(np.asarray(rows, float), np.asarray(cols, float))
    curved = [rows * rows, rows * cols, cols * cols] if count == 6 else []
    return np.stack([np.ones(rows.shape), rows, cols, *curved], axis=-1)


def _tuples(table: Any) -> tuple[Any, ...]:
    return tuple(map(tuple, np.asarray(table, float).tolist()))


@lru_cache(maxsize=32)
def _to_wgs84(crs_text: str) -> pyproj.Transformer | None:
    try:
        return pyproj.Transformer.from_crs(parse_crs(crs_text), "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:  # a site grid, or another planet
        return None


@lru_cache(maxsize=32)
def _globe(crs_text: str) -> tuple[pyproj.Transformer, pyproj.Geod] | None:
    """The way to degrees east and north on the body that a CRS maps, and that body's ellipsoid."""
    if (transformer := _to_wgs84(crs_text)) is not None:
        return transformer, pyproj.Geod(ellps="WGS84")
    crs = parse_crs(crs_text)
    if crs.geodetic_crs is None or (ellipsoid := crs.get_geod()) is None:
        return None
    # A planet's own degrees may run westwards, or be seen from its centre. A geodesic needs these.
    degrees = pyproj.crs.GeographicCRS(datum=crs.geodetic_crs.datum)
    if crs.is_projected:
        return pyproj.Transformer.from_crs(crs, degrees, always_xy=True), ellipsoid
    # Where longitude runs westwards, `always_xy` leaves latitude first. GDAL's x is the longitude regardless.
    axes = crs.to_json_dict()
    axes["coordinate_system"]["axis"].sort(key=lambda axis: axis["direction"] in ("north", "south"))
    return pyproj.Transformer.from_crs(pyproj.CRS.from_json_dict(axes), degrees), ellipsoid
