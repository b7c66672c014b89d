"""A georeferenced mosaic of airports, painted a window at a time, and its true aircraft."""

from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral

import geopandas as gpd
import numpy as np
import pyproj
import rioxarray  # noqa: F401 (registers the `rio` accessor)
import shapely
import xarray as xr
from rasterio import Affine

from ..tiling.sources import Array, lazy_array
from ..tiling.window import Window
from . import airport
from .aircraft import Fleet
from .drawing import Drawing, paint, shapes_near
from .surfaces import GRASS

CRS = "EPSG:32631"
PIXEL_METRES = 0.5
TRANSFORM = Affine(PIXEL_METRES, 0, 500_000, 0, -PIXEL_METRES, 5_400_000)
CHUNK = 2048
LARGEST_SIDE = 1_000_000
# From the plan to the picture: the runway falls to the right, as no real one follows the pixel grid.
TURN = np.exp(1j * np.radians(13))
PLAN_ORIGIN = -10 + 50j
# How far, in pixels, an airport's trees and shadows may overhang its rectangle, with a tile to spare.
OVERHANG = 256


def airfield(size: int | tuple[int, int] = 2048, seed: int = 0) -> tuple[xr.DataArray, gpd.GeoDataFrame]:
    """A generated aerial photograph of an airfield, and the aircraft in it.

    Parameters
    ----------
    size : int or (int, int)
        The side in pixels, or height and width. Beyond about 3,000 px there is farmland, and then further
        airfields.
    seed : int
        The same size and seed always give the same picture.

    Returns
    -------
    image : xarray.DataArray
        Lazy (band, y, x) RGB uint8, of 50 cm pixels in UTM zone 31N. Nothing is painted until it is read,
        so it may be far larger than memory.
    aircraft : geopandas.GeoDataFrame
        Each lies wholly inside the image. `row` and `col` are its centre, `height` its length and `width`
        its span, in pixels. `angle` is in degrees counter-clockwise, 0 with the nose up, and `heading` in
        degrees clockwise from true north.

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> one = aircraft.iloc[0]
    >>> region = rotlab.Region(one.row, one.col, one.height, one.width, angle=one.angle)
    >>> image.shape
    (3, 1024, 1024)
    """
    sides = tuple(size) if isinstance(size, tuple | list) else (size, size)
    if len(sides) != 2 or not all(isinstance(side, Integral) and 1 <= side <= LARGEST_SIDE for side in sides):
        raise ValueError(
            f"size must be a whole number of pixels from 1 to {LARGEST_SIDE:,}, or two of them, not {size!r}"
        )
    if not isinstance(seed, Integral) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")
    scene = _Scene(int(sides[0]), int(sides[1]), int(seed))
    pixels = lazy_array(scene, (CHUNK, CHUNK), f"airfield-{scene.height}-{scene.width}-{scene.seed}")
    return georeferenced(pixels, TRANSFORM, "airfield"), _truth(scene)


def georeferenced(pixels: Array, transform: Affine, name: str) -> xr.DataArray:
    """RGB pixels on the samples' map."""
    coords = {
        "band": [1, 2, 3],
        "y": transform.f + transform.e * (np.arange(pixels.shape[1]) + 0.5),
        "x": transform.c + transform.a * (np.arange(pixels.shape[2]) + 0.5),
    }
    image = xr.DataArray(pixels, dims=("band", "y", "x"), coords=coords, name=name)
    return image.rio.write_crs(CRS).rio.write_transform(transform)


@dataclass(frozen=True)
class _Scene:
    """A reader of the picture. An airport is known by its (column, row) in the lattice of airports."""

    height: int
    width: int
    seed: int
    dtype = np.dtype(np.uint8)
    is_generated = True  # so a checkpoint need not paint it again to know that it is the same

    @property
    def shape(self) -> tuple[int, int, int]:
        return 3, self.height, self.width

    def read(self, window: Window) -> np.ndarray:
        grass = Drawing()
        grass.box(0, 4 * LARGEST_SIDE, 4 * LARGEST_SIDE, GRASS, mottle=0.065, grain=0.035)
        tables = [
            shapes_near(_shapes(self, site), TURN * _origin(site), window) for site in _sites_near(window)
        ]
        return paint(np.concatenate([grass.table(), *tables], dtype=np.float64), window)

    def seed_of(self, site: tuple[int, int]) -> tuple[int, ...]:
        return self.seed, site[0] % 2**16, site[1] % 2**16

    def aircraft(self, sites: list[tuple[int, int]]) -> tuple[Fleet, Fleet, np.ndarray]:
        """Every (airport, place)'s aircraft on the plan and in the picture, and whether it is there."""
        planned, present = airport.fleets([self.seed_of(site) for site in sites])
        origins = np.array([_origin(site) for site in sites])[:, None]
        placed = planned._replace(centre=TURN * (planned.centre + origins), forward=TURN * planned.forward)
        corners = _corners(placed)
        inside = Window.whole(self.shape).holds(corners.imag, corners.real).all(axis=-1)
        return planned, placed, present & inside


def _origin(site: tuple[int, int]) -> complex:
    return PLAN_ORIGIN + complex(site[0] * airport.EXTENT.real, site[1] * airport.EXTENT.imag)


def _sites_near(window: Window) -> list[tuple[int, int]]:
    top, left, bottom, right = window.grown(OVERHANG)
    corners = (
        (np.array([left, right]) + 1j * np.array([[top], [bottom]])) / TURN - PLAN_ORIGIN - airport.CORNER
    )
    cols, rows = corners.real // airport.EXTENT.real, corners.imag // airport.EXTENT.imag
    return [
        (col, row)
        for row in range(int(rows.min()), int(rows.max()) + 1)
        for col in range(int(cols.min()), int(cols.max()) + 1)
    ]


@lru_cache(maxsize=12)
def _shapes(scene: _Scene, site: tuple[int, int]) -> np.ndarray:
    planned, _, present = scene.aircraft([site])
    return airport.draw_airport(planned.subset(np.array(0)), present[0], scene.seed_of(site)).table(TURN)


def _corners(fleet: Fleet) -> np.ndarray:
    shares = (0.5, 0.5), (0.5, -0.5), (-0.5, -0.5), (-0.5, 0.5)
    return np.stack([fleet.at(ahead, right) for ahead, right in shares], axis=-1)


def on_map(points: np.ndarray, transform: Affine = TRANSFORM) -> tuple[np.ndarray, np.ndarray]:
    return transform.c + transform.a * (points.real + 0.5), transform.f + transform.e * (points.imag + 0.5)


def _truth(scene: _Scene) -> gpd.GeoDataFrame:
    _, placed, present = scene.aircraft(_sites_near(Window.whole(scene.shape)))
    fleet = placed.subset(present)
    x, y = on_map(fleet.centre)
    projection = pyproj.Proj(CRS)
    lon, lat = projection(x, y, inverse=True)
    nose = projection(*on_map(fleet.at(0.5)), inverse=True)
    heading = pyproj.Geod(ellps="WGS84").inv(lon, lat, *nose)[0]
    columns = {
        "row": fleet.centre.imag,
        "col": fleet.centre.real,
        "angle": -np.angle(1j * fleet.forward, deg=True) % 360,
        "height": fleet.length,
        "width": fleet.span,
        "x": x,
        "y": y,
        "lon": lon,
        "lat": lat,
        "heading": heading % 360,
    }
    footprints = shapely.polygons(np.stack(on_map(_corners(fleet)), axis=-1))
    return gpd.GeoDataFrame(columns, geometry=footprints, crs=CRS)
