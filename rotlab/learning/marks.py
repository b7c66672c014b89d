"""What the user has marked: read from any of its forms, checked, and turned into poses."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import geopandas
import numpy as np
import shapely
import xarray as xr

from ..geometry.boxes import BOX, ELLIPSE, Boxes, Footprint
from ..geometry.poses import NO_POSES, Poses
from ..geometry.square_view import SquareView
from ..imaging.scene import Scene
from ..io.images.image import view_of
from ..io.tables.columns import CLASS_COLUMNS, REJECTED, statuses_of
from ..io.tables.shapes import area_in_view, objects_on
from ..templates.region import Region
from . import settings

MOST_MARKS = 500
SHORTEST_EXAMPLE = 6
# Marks longer than this many times their width tell the object's axis.
_ELONGATED = 1.6


class Marks(NamedTuple):
    """All that is known about one class, in view pixels. The first example is the reference."""

    examples: list[Region]
    odd_examples: list[Region]  # which teach nothing, and are only remembered
    negatives: list[Region]
    complete: shapely.Geometry | None  # where every object is among the examples
    others: Boxes  # objects of other classes

    def is_refused(self, poses: Poses, examples: Boxes) -> np.ndarray:
        """Which poses cannot be objects of the class, though nobody marked them as negatives."""
        is_refused = self.others.any_covers(poses.row, poses.col)
        if self.complete is not None:
            # An object just outside may be found just inside.
            inner = self.complete.buffer(-0.3 * min(self.examples[0].height, self.examples[0].width))
            is_refused |= shapely.intersects_xy(inner, poses.col, poses.row)
        return is_refused & ~examples.any_covers(poses.row, poses.col)


def long_axis(region: Region) -> float | None:
    """The turn from a mark's upright to its long side, if it has one."""
    sides = region.height, region.width
    return 90.0 * (sides[1] > sides[0]) if max(sides) > _ELONGATED * min(sides) else None


def poses_of(regions: Sequence[Region], reference: Region, view: SquareView) -> Poses:
    """Marks as poses of the reference's box, in view pixels. Long sides are laid along each other."""
    own_axis, (short, long) = long_axis(reference), sorted([reference.height, reference.width])
    parts = [NO_POSES]
    for region in regions:
        row, col, angle, _ = region.pose(view)
        axis, length = long_axis(region), max(region.height, region.width) / long
        width = min(region.height, region.width) / short
        if axis is None or own_axis is None:
            # A square round a long object, or a long box round a cut one, tells only its length.
            parts.append(Poses.at(row, col, angle, math.sqrt(length * width) if axis == own_axis else length))
        else:
            stretch = (length / width) ** (-0.5 if own_axis else 0.5)
            parts.append(
                Poses.at(row, col, angle + axis - own_axis, math.sqrt(length * width), stretch=stretch)
            )
    return Poses.joined(parts)


def usable_first(examples: list[Region], scene: Scene) -> tuple[list[Region], list[Region]]:
    """The examples that can teach, and the odd ones: cut by the border, or far from the others' size.

    The first of those that can teach is of a usual size and aspect, since it sets the class's frame.
    """
    boxes = boxes_of_regions(examples, scene.view)
    is_whole = scene.bounds.holds(*boxes.points([-0.8, 0.8, 0, 0], [0, 0, -0.8, 0.8])).all(axis=1)
    # A box that was clipped to the image ends on its edge.
    is_clear = scene.bounds.grown(-2).holds(*boxes.points([-1, 1, 0, 0], [0, 0, -1, 1])).all(axis=1)
    trusted = next(flags for flags in (is_clear, is_whole, np.ones(len(boxes), bool)) if flags.any())
    sides = np.log(np.sort([boxes.height, boxes.width], axis=0))
    usual, median = sides[:, trusted.argmax()], np.median(sides[:, trusted], axis=1)
    # The first is usually chosen with care, and the next few are the odd objects that it missed.
    is_far_off = abs(usual - median).max() > math.log(settings.OUTVOTED_SIZE)
    if trusted.sum() >= (settings.SEVERAL if is_far_off else 2 * settings.SEVERAL):
        usual = median
    oddness = np.where(trusted, abs(sides - usual[:, None]).max(axis=0), np.inf)
    is_usable = oddness <= max(math.log(settings.ODD_SIZE if trusted.sum() > 2 else 5), oddness.min())
    first = int(np.argmax(oddness <= oddness.min() + 0.35))
    order = [first, *(number for number in np.flatnonzero(is_usable).tolist() if number != first)]
    odd = [one for number, one in enumerate(examples) if number not in order]
    return [examples[number] for number in order], odd


def boxes_of_regions(regions: Sequence[Region], view: SquareView) -> Boxes:
    parts = [region.footprint.at(Poses.at(*region.pose(view))) for region in regions]
    return Boxes.joined([Footprint(1, 1).at(NO_POSES), *parts])


def read_examples(given: Any, image: xr.DataArray) -> tuple[dict[str | None, list[Region]], list[Region]]:
    """The examples of each class, under None if they name none; and any negatives among them."""
    if isinstance(given, Mapping):
        parts = {str(name): _regions("examples", own, image) for name, own in given.items()}
        classes: dict[str | None, list[Region]] = {
            name: [mark.region for mark in marks if not mark.is_rejected] for name, marks in parts.items()
        }
        marks = [mark for own in parts.values() for mark in own]
    else:
        marks, classes = _regions("examples", given, image), {}
        for mark in marks:
            if not mark.is_rejected:
                classes.setdefault(mark.name, []).append(mark.region)
    if None in classes and len(classes) > 1:
        raise ValueError("Some examples have a class and some have none. Name the class of each.")
    return classes, [mark.region for mark in marks if mark.is_rejected]


def read_negatives(given: Any, image: xr.DataArray) -> list[Region]:
    return [mark.region for mark in _regions("negatives", given, image)]


def read_complete(given: Any, view: SquareView) -> shapely.Geometry | None:
    """The area in view pixels, from Regions or from anything that `find` takes for its `area`."""
    if given is None:
        return None
    if isinstance(given, Region | list | tuple):
        regions = [given] if isinstance(given, Region) else given
        if not all(isinstance(region, Region) for region in regions):
            raise TypeError("A list for complete must hold rotlab.Regions. Give other shapes as a GeoSeries.")
        outlines = (
            boxes_of_regions([one], view).points(*(ELLIPSE if one.is_round else BOX)) for one in regions
        )
        area = shapely.union_all(
            [shapely.Polygon(zip(cols[0], rows[0], strict=True)) for rows, cols in outlines]
        )
    else:
        area = area_in_view(given, view)
    area = area.intersection(shapely.box(-0.5, -0.5, view.shape[1] - 0.5, view.shape[0] - 0.5))
    if not area.area > 0:
        raise ValueError(
            "complete covers no part of the image. It must be a Region, or a polygon on the image's map."
        )
    return area


def check_marks(examples: list[Region], negatives: list[Region], view: SquareView) -> None:
    """Refuse examples that are too small to learn from, and marks that contradict each other."""
    longest = max(max(region.height, region.width) for region in examples)
    if longest < SHORTEST_EXAMPLE:
        raise ValueError(f"An example must be at least {SHORTEST_EXAMPLE} pixels long, not {longest:g}.")
    refused = boxes_of_regions(negatives, view)
    for region in examples:
        row, col = region.pose(view).place
        if (np.hypot(refused.row - row, refused.col - col) < min(region.height, region.width) / 4).any():
            raise ValueError(
                f"The object at row {region.row:g}, column {region.col:g} is both an example and a "
                "negative. Remove one of them."
            )


class _Mark(NamedTuple):
    region: Region
    name: str | None = None
    is_rejected: bool = False


def _regions(what: str, given: Any, image: xr.DataArray) -> list[_Mark]:
    view = view_of(image)
    if isinstance(given, os.PathLike) or (isinstance(given, str) and Path(given).suffix):
        marks = _shapes(objects_on(given, view), image, what, f" of {given}")
    elif isinstance(given, geopandas.GeoDataFrame | geopandas.GeoSeries):
        marks = _shapes(objects_on(given, view), image, what, "")
    else:
        regions = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        _check_count(what, len(regions))
        for region in regions:
            if not isinstance(region, Region):
                raise TypeError(f"Each of the {what} must be a rotlab.Region, not {region!r}.")
        marks = list(map(_Mark, regions))
    for mark in marks:
        mark.region.check_inside(view, f"One of the {what}")
    return marks


def _shapes(table: geopandas.GeoDataFrame, image: xr.DataArray, what: str, source: str) -> list[_Mark]:
    """A mark round each shape, with the class and status that its row gives."""
    shapes, places = shapely.get_parts(table.geometry.to_numpy(), return_index=True)
    _check_count(what, len(shapes))
    columns = {
        str(name).strip().lower(): table[name].astype(object).fillna("").astype(str).str.strip()
        for name in table
        if name != table.geometry.name
    }
    names = next((columns[name] for name in CLASS_COLUMNS if name in columns), None)
    statuses = statuses_of(table, may_be_foreign=True)
    marks = []
    for shape, place in zip(shapes, places, strict=True):
        try:
            region = Region.from_geometry(shape, image)
        except ValueError as error:
            raise ValueError(f"Shape {place + 1}{source}: {error}") from error
        is_rejected = statuses.iloc[place] == REJECTED
        marks.append(_Mark(region, None if names is None else names.iloc[place] or None, is_rejected))
    return marks


def _check_count(what: str, count: int) -> None:
    if count > MOST_MARKS:
        raise ValueError(f"{count:,} {what} are past the limit of {MOST_MARKS}. A few are enough.")
