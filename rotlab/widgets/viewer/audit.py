"""Random quadrats and the objects that the user sees in them, which are no hits and never teach."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas as pd
import shapely
import xarray as xr

from ...geometry.square_view import SquareView
from ...io.images.image import view_of
from ...survey.counting import count
from ...survey.design import DESIGN_COLUMNS, Design
from ...survey.objects import Objects
from ...survey.quadrats import sample_quadrats
from .outlines import Outlines, frame_attrs, on_map


class Seen(NamedTuple):
    """An object in a quadrat: its centre in view pixels, and the number of its class."""

    row: float
    col: float
    label: int


class Quadrat(NamedTuple):
    """Its shape in view pixels, its values of `DESIGN_COLUMNS`, and the objects in it."""

    shape: shapely.Geometry
    design: tuple[Any, ...]
    objects: tuple[Seen, ...]
    is_checked: bool = False


class Audit(NamedTuple):
    """One draw of quadrats from the ground of these `areas`, for the classes with these `labels`."""

    quadrats: tuple[Quadrat, ...]
    areas: tuple[shapely.Geometry, ...]
    labels: frozenset[int]
    seed: int

    @property
    def is_complete(self) -> bool:
        return all(quadrat.is_checked for quadrat in self.quadrats)

    def corrected(self, number: int, objects: list[Seen], is_checked: bool) -> Audit:
        quadrats = list(self.quadrats)
        inside = (one for one in objects if shapely.intersects_xy(quadrats[number].shape, one.col, one.row))
        quadrats[number] = quadrats[number]._replace(objects=tuple(inside), is_checked=is_checked)
        return self._replace(quadrats=tuple(quadrats))

    def tables(self, view: SquareView, titles: Mapping[int, str]) -> dict[str, geopandas.GeoDataFrame]:
        """The `quadrats` and the `truth`, as `count` and `report` take them."""
        designs = pd.DataFrame([quadrat.design for quadrat in self.quadrats], columns=DESIGN_COLUMNS)
        shapes = [on_map(quadrat.shape, view) for quadrat in self.quadrats]
        seen = [one for quadrat in self.quadrats for one in quadrat.objects if one.label in titles]
        points = [on_map(shapely.Point(one.col, one.row), view) for one in seen]
        classes = {"class": [titles[one.label] for one in seen]}
        tables = {
            "quadrats": geopandas.GeoDataFrame(designs, geometry=shapes, crs=view.crs),
            "truth": geopandas.GeoDataFrame(classes, geometry=points, crs=view.crs),
        }
        for table in tables.values():
            table.attrs = frame_attrs(view)
        return tables


def drawn_quadrats(
    image: xr.DataArray, hits: geopandas.GeoDataFrame, counted: Outlines, n: int, seed: int
) -> tuple[Quadrat, ...]:
    """Each starts with the hits as its objects, for the user to correct."""
    table, view, quadrats = sample_quadrats(image, hits, n, seed), view_of(image), []
    designs = table[list(DESIGN_COLUMNS)].astype(object).to_numpy().tolist()
    for shape, design in zip(table.geometry, designs, strict=True):
        shape = shapely.transform(shape, lambda xy: np.column_stack(view.map_to_view(*xy.T)[::-1]))
        inside = tuple(Seen(one.row, one.col, one.label) for one in counted[counted.lie_in(shape)].each())
        quadrats.append(Quadrat(shape, tuple(design), inside))
    return tuple(quadrats)


def estimates(
    hits: geopandas.GeoDataFrame, quadrats: geopandas.GeoDataFrame, truth: geopandas.GeoDataFrame
) -> dict[str, Any]:
    """For the page: the `total`, its `classes`, and whether the hits are still those of the draw."""
    # Intervals do not add up, so the total is a count of its own.
    [total] = count(hits, quadrats=quadrats, truth=truth.drop(columns="class")).to_dict("records")
    return {
        "total": total,
        "classes": count(hits, quadrats=quadrats, truth=truth).to_dict("records"),
        "hasSameHits": Design.of(quadrats, Objects.of_hits(hits)).has_same_hits,
    }
