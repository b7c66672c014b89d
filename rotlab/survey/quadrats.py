"""`sample_quadrats`: random squares whose full check makes a count honest."""

import math
from typing import Any

import geopandas
import numpy as np
import shapely

from ..checks import check_count, check_number
from ..geometry.square_view import SquareView
from ..io.images.image import as_image, view_of
from ..io.tables.pictures import IN_PIXELS, orientation_attrs
from ..io.tables.shapes import area_in_view, objects_on
from .design import signatures
from .ground import Grid, valid_ground
from .objects import Objects
from .strata import strata_of

MOST_QUADRATS, MOST_CELLS = 10_000, 4_000_000
# By default all quadrats cover at most this share of the ground, and one with hits has about so many.
_MOST_COVERED, _HANDFUL = 0.25, 8


def sample_quadrats(
    image: Any, hits: Any, n: int = 20, seed: int = 0, *, area: Any = None, side: float | None = None
) -> geopandas.GeoDataFrame:
    """Random squares of the searched ground, in which to mark every object for `count`.

    They are drawn from a grid, without replacement, and most often where the hits are many or doubtful.
    Every cell can be drawn, so that what the detector missed is counted too.

    Parameters
    ----------
    image : path or array
        The image that was searched.
    hits : GeoDataFrame or path
        The final hits. Draw quadrats after all teaching and review.
    n : int
        The number of quadrats, from 2. Four times as many halve the interval, if they are as large.
    seed : int
        The same seed gives the same quadrats.
    area : geometry, GeoDataFrame or path, optional
        The ground to count on. By default the area that was searched, which only a GeoPackage keeps.
    side : float, optional
        The side of a quadrat in pixels. By default it holds a handful of objects, and all together cover
        at most a quarter of the valid ground.

    Returns
    -------
    geopandas.GeoDataFrame
        `quadrat` numbers them, and `found` counts the hits in each. `count` needs `stratum`, `cells`,
        `drawn` and `signature`. A quadrat is cut where it leaves the area.

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> len(rotlab.sample_quadrats(image, aircraft, n=12))
    12
    """
    n, seed = check_count("n", n, 2, MOST_QUADRATS), check_count("seed", seed, 0, 2**63)
    side = None if side is None else check_number("side", side, 1)
    image = as_image(image)
    view = view_of(image)
    found = Objects.of_hits(hits)
    found.check_one_scene()
    if area is None and (searched := found.table.attrs.get("area")):
        area = shapely.from_wkt(searched)
    found = Objects.of_hits(objects_on(found.table, view))
    bounds = shapely.box(-0.5, -0.5, view.shape[1] - 0.5, view.shape[0] - 0.5)
    outline = None if area is None else area_in_view(area, view)
    ground = valid_ground(image, view) if outline is None else valid_ground(image, view) & outline
    if not ground.area >= n:
        raise ValueError(f"The area has too few valid pixels for {n} quadrats. Is it on this image?")
    rows, cols = view.map_to_view(*found.centres.T)
    if len(rows) and not shapely.intersects_xy(bounds, cols, rows).any():
        raise ValueError("No hit lies on this image. Give the image that was searched.")
    grid = _grid_for(ground, rows, cols, n) if side is None else _grid_of_side(ground, side)
    is_ground = grid.touching(ground)
    if is_ground.sum() < n:
        raise ValueError(f"Only {is_ground.sum()} quadrats of side {side:g} fit, not {n}. Ask for fewer.")

    doubts = np.clip(1 - found.scores, 0.01, 1)
    strata = strata_of(grid.sums(rows, cols), grid.sums(rows, cols, doubts), is_ground, n)
    generator = np.random.default_rng(seed)
    cells = np.concatenate([generator.choice(own, drawn, replace=False) for own, drawn in strata])
    sizes, draws = np.transpose([(len(own), drawn) for own, drawn in strata])
    squares = grid.squares(cells)
    if outline is not None and not outline.buffer(1e-3).covers(bounds):
        squares = np.where(shapely.covers(outline.buffer(1e-3), squares), squares, _cut(squares, outline))
    # Reading order spares the checker a walk to and fro, and hides which quadrats are expected to be empty.
    order = np.argsort(cells)
    shapes, stratum = _on_map(squares[order], view), np.repeat(np.arange(len(strata)), draws)[order]
    quadrats = geopandas.GeoDataFrame(
        {
            "quadrat": np.arange(1, n + 1),
            "found": np.bincount(found.within(shapes)[0], minlength=n),
            "stratum": stratum + 1,
            "cells": sizes[stratum],
            "drawn": draws[stratum],
            "signature": signatures(found, shapes),
        },
        geometry=shapes,
        crs=view.crs,
    )
    quadrats.attrs = {"source": image.attrs.get("source")}
    if not view.is_georeferenced:
        quadrats.attrs |= {IN_PIXELS: True} | orientation_attrs(view)
    return quadrats


def _grid_for(ground: shapely.Geometry, rows: np.ndarray, cols: np.ndarray, n: int) -> Grid:
    """The largest cells that keep to the share of the ground, and in which a hit has a handful round it."""
    side, finest = math.sqrt(_MOST_COVERED * ground.area / n), _finest_side(ground)
    if side < finest:
        raise ValueError(
            "The area is too thin a part of its bounds for quadrats. Count its parts one by one."
        )
    while True:
        grid = Grid.over(ground, side)
        counts = grid.sums(rows, cols)
        # The mean over the hits of the others in their cell, which grows as the cell's area does.
        crowding = (counts * (counts - 1)).sum() / max(counts.sum(), 1)
        if crowding <= _HANDFUL or side <= finest:
            return grid
        side = max(side * min(math.sqrt(_HANDFUL / crowding), 0.95), finest)


def _grid_of_side(ground: shapely.Geometry, side: float) -> Grid:
    if side < (finest := _finest_side(ground)):
        raise ValueError(
            f"side must be at least {math.ceil(finest)} pixels on so large an image, not {side:g}."
        )
    return Grid.over(ground, side)


def _finest_side(ground: shapely.Geometry) -> float:
    return math.sqrt(ground.envelope.area / MOST_CELLS)


def _cut(squares: np.ndarray, outline: shapely.Geometry) -> np.ndarray:
    """The parts of squares inside an outline, without the lines along which they only meet it."""
    return shapely.buffer(shapely.intersection(squares, outline), 0)


def _on_map(shapes: np.ndarray, view: SquareView) -> np.ndarray:
    return shapely.transform(shapes, lambda xy: np.column_stack(view.view_to_map(*xy.T[::-1])))
