"""An orchard beside a wood: fruit trees that are easy to count, next to crowns that look much like them."""

import geopandas as gpd
import numpy as np
import shapely
import xarray as xr
from rasterio import Affine

from ..checks import check_count
from ..tiling.window import Window
from .drawing import Drawing, paint
from .mosaic import CRS, georeferenced, on_map
from .structures import BLACK, SUN, draw_trees
from .surfaces import GRASS, draw_road, grid, scatter

TRANSFORM = Affine(0.2, 0, 520_000, 0, -0.2, 5_380_000)
SIDE = 1200
# Each block's corners, the steps between its trees, and their usual radius, all in pixels.
_BLOCKS = {
    "old": (40 + 40j, 400 + 560j, 38 + 40j, 12),
    "young": (440 + 40j, 800 + 560j, 30 + 34j, 8),
    "south": (40 + 640j, 800 + 1160j, 36 + 38j, 10.5),
}
_LEAVES, _SOIL = np.array((72, 104, 50)), (146, 128, 96)
_GAPS, _STUNTED = 0.07, 0.06


def orchard(seed: int = 0) -> tuple[xr.DataArray, gpd.GeoDataFrame, gpd.GeoDataFrame]:
    """A generated drone photograph of an orchard beside a wood, its fruit trees, and its three blocks.

    Parameters
    ----------
    seed : int
        The same seed always gives the same picture.

    Returns
    -------
    image : xarray.DataArray
        (band, y, x) RGB uint8, of 1,200 pixels of 20 cm a side, in UTM zone 31N.
    trees : geopandas.GeoDataFrame
        The crown of each fruit tree, with the `row` and `col` of its centre and its `radius` in pixels.
    blocks : geopandas.GeoDataFrame
        The polygon and `name` of each block.

    Examples
    --------
    >>> image, trees, blocks = rotlab.samples.orchard()
    >>> blocks.name.tolist()
    ['old', 'young', 'south']
    """
    random, drawing = np.random.default_rng(check_count("seed", seed, 0, 2**63)), Drawing()
    drawing.box(0, 4 * SIDE, 4 * SIDE, GRASS, mottle=0.065, grain=0.035)
    draw_road(drawing, -20 + 600j, SIDE + 20 + 596j, 22)
    planted = [_plant(drawing, *block, random) for block in _BLOCKS.values()]
    centres, radii = map(np.concatenate, zip(*planted, strict=True))
    _draw_crowns(drawing, centres, radii, random)
    wood = np.concatenate(
        [scatter(900, SIDE + SIDE * 1j, 1500, random), scatter(830, 900 + SIDE * 1j, 45, random)]
    )
    draw_trees(drawing, wood[abs(wood.imag - 598) > 24], random)
    pixels = paint(drawing.table().astype(float), Window(0, 0, SIDE, SIDE))

    crowns = shapely.buffer(shapely.points(*on_map(centres, TRANSFORM)), radii * TRANSFORM.a, quad_segs=4)
    trees = {"row": centres.imag, "col": centres.real, "radius": radii}
    first, last = np.array([block[:2] for block in _BLOCKS.values()]).T
    return (
        georeferenced(pixels, TRANSFORM, "orchard"),
        gpd.GeoDataFrame(trees, geometry=crowns, crs=CRS),
        gpd.GeoDataFrame(
            {"name": list(_BLOCKS)},
            geometry=shapely.box(*on_map(first, TRANSFORM), *on_map(last, TRANSFORM)),
            crs=CRS,
        ),
    )


def _plant(
    drawing: Drawing, first: complex, last: complex, step: complex, radius: float, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a block's tilled rows and weeds, and give the centres and radii of its trees."""
    places = grid(first + 0.6 * step, last - 0.4 * step, step)
    drawing.line(places[0] - 16j, places[-1] + 16j, 0.5 * step.real, _SOIL, blur=6, ragged=1.5, mottle=0.07)
    weeds = scatter(first, last, places.size // 4, random)
    drawing.disc(
        weeds, random.uniform(4, 12, len(weeds)), (78, 106, 56), blur=5, ragged=2, opacity=0.8, grain=0.1
    )
    centres = places.ravel()[random.random(places.size) > _GAPS]
    vigour = np.where(random.random(len(centres)) < _STUNTED, 0.5, 1) * random.lognormal(
        0, 0.11, len(centres)
    )
    return centres + random.normal(0, 1.5, (len(centres), 2)) @ [1, 1j], radius * vigour


def _draw_crowns(
    drawing: Drawing, centres: np.ndarray, radii: np.ndarray, random: np.random.Generator
) -> None:
    """Each is a ring of boughs round a middle one."""
    turns = (
        np.arange(6)[:, None] / 6 + random.random(len(centres)) + random.normal(0, 0.03, (6, len(centres)))
    )
    boughs = np.vstack([centres + 0.55 * radii * np.exp(2j * np.pi * turns), centres])
    sizes = radii * random.uniform(0.35, 0.55, boughs.shape)
    leaves = (
        _LEAVES * random.uniform(0.8, 1.15, (len(centres), 1)) * random.uniform(0.9, 1.1, (*boughs.shape, 1))
    )
    drawing.disc(boughs + 0.6 * radii * SUN, sizes, BLACK, ragged=0.7, blur=2, shadow=1)
    drawing.disc(
        boughs, sizes, leaves, along=1j * SUN / abs(SUN), slope=0.3, ragged=0.7, blur=1.6, grain=0.14
    )
