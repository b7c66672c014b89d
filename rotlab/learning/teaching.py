"""`learn`: from marked regions to a template for their whole class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..geometry.poses import Poses
from ..geometry.square_view import SquareView
from ..io.images.image import as_image, scene_of
from ..kernels.threads import one_blas_thread
from ..templates.region import Region
from ..templates.template import Template
from .alignment import long_axis
from .layout import Layout
from .mining import Miner
from .optics import optics_for
from .survey import Survey
from .tightening import tightened

MOST_MARKS = 500
SHORTEST_EXAMPLE = 6
MOST_SIZE_RATIO = 5


def learn(
    image: Any, examples: Region | Iterable[Region], negatives: Region | Iterable[Region] = ()
) -> Template:
    """A template for the whole class of object that the examples show.

    It looks for more such objects, and for background that resembles them, in a bounded sample of the
    image. The same arguments always give the same template.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array.
    examples : Region or list of Region
        A mark round each of one or more objects. The first sets the template's upright and its size
        ratio 1. The others may lie at any angle to it, whether or not that is marked.
    negatives : list of Region
        Marks round things that must not be found, such as wrong hits of an earlier template.

    Returns
    -------
    Template
        Its scores lie in [0, 1], with its threshold at 0.5, and it has its own range of sizes.

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> one = aircraft.iloc[0]
    >>> region = rotlab.Region(one.row, one.col, one.height, one.width, angle=one.angle)
    >>> hits = rotlab.find(image, rotlab.learn(image, [region]))
    >>> abs(len(hits) - len(aircraft)) <= 1
    True
    """
    image = as_image(image)
    scene = scene_of(image)
    view = scene.view
    examples, negatives = _regions("examples", examples, view), _regions("negatives", negatives, view)
    _check_marks(examples, negatives, view)
    pictures = [Template.cut(image, region) for region in examples]
    for number, region in enumerate(examples):
        if number == 0 or long_axis(examples[0]) is not None:
            examples[number] = tightened(region, pictures[number], view)
    first = examples[0]
    picture, optics = Template.cut(image, first), optics_for(scene, first)
    marks, count = _poses([*examples, *negatives], view), len(examples)
    points = Layout.over(np.array([first.height, first.width]) / optics.cell, first.is_round).points
    survey = Survey(scene, optics, points, marks[:count], marks)
    with one_blas_thread():
        model = Miner(survey, examples, marks[:count], marks[count:]).run()
    return Template.from_planes(
        picture.pixels,
        picture.mask,
        resolution=picture.resolution,
        bands=picture.bands,
        has_front=picture.has_front,
        threshold=0.5,
        scales=survey.scales,
        model=model,
    )


def _regions(name: str, given: Any, view: SquareView) -> list[Region]:
    regions = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if len(regions) > MOST_MARKS:
        raise ValueError(f"{len(regions):,} {name} are past the limit of {MOST_MARKS}. A few are enough.")
    for region in regions:
        if not isinstance(region, Region):
            raise TypeError(f"Each of the {name} must be a rotlab.Region, not {region!r}.")
        region.check_inside(view, f"One of the {name}")
    return regions


def _check_marks(examples: list[Region], negatives: list[Region], view: SquareView) -> None:
    if not examples:
        raise ValueError("There are no examples. Mark at least one object with a rotlab.Region.")
    lengths = [max(region.height, region.width) for region in examples]
    if min(lengths) < SHORTEST_EXAMPLE:
        raise ValueError(f"An example must be at least {SHORTEST_EXAMPLE} pixels long, not {min(lengths):g}.")
    if max(lengths) > MOST_SIZE_RATIO * min(lengths):
        raise ValueError(
            f"The examples are from {min(lengths):g} to {max(lengths):g} pixels long, past the limit of "
            f"{MOST_SIZE_RATIO} times. Learn a template for each size, and give find a dict of them."
        )
    centres = _poses([*examples, *negatives], view).places
    for region, centre in zip(examples, centres, strict=False):
        if (np.hypot(*(centres[len(examples) :] - centre).T) < min(region.height, region.width) / 4).any():
            raise ValueError(
                f"The object at row {region.row:g}, column {region.col:g} is both an example and a "
                "negative. Remove one of them."
            )


def _poses(regions: list[Region], view: SquareView) -> Poses:
    """Marks as poses of the first, in view pixels."""
    rows, cols, angles, _ = np.transpose([region.pose(view) for region in regions])
    lengths = np.array([max(region.height, region.width) for region in regions])
    return Poses.at(rows, cols, angles, lengths / lengths[0])
