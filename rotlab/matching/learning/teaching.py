"""`learn`: from marked regions to a template for their whole class."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...kernels.poses import COL, ROW, SCALE
from ...kernels.threads import one_blas_thread
from ...raster.ground import Ground
from ...raster.image import as_image
from ...tiling.window import Window
from ..region import Region
from ..template import Template
from .frame import long_axis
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

    It looks for more such objects, and for ground that resembles them, in a bounded sample of the image.
    The same arguments always give the same template.

    Parameters
    ----------
    image
        A path, or a NumPy, Dask or xarray array.
    examples
        A `Region` round each of one or more objects. The first sets the template's upright and its size
        ratio 1. The others may lie at any angle to it, whether or not that is marked.
    negatives
        Regions round things that must not be found, such as wrong hits of an earlier template.

    Returns
    -------
    A `Template` whose scores lie in [0, 1], with its threshold at 0.5 and its own range of sizes.
    """
    image = as_image(image)
    ground = Ground.of(image)
    examples, negatives = _regions("examples", examples, ground), _regions("negatives", negatives, ground)
    _check_marks(examples, negatives, ground)
    pictures = [Template.cut(image, region) for region in examples]
    for number, region in enumerate(examples):
        if number == 0 or long_axis(examples[0]) is not None:
            examples[number] = tightened(region, pictures[number], ground)
    first = examples[0]
    picture, optics = Template.cut(image, first), optics_for(image.data, ground, first)
    marks, count = _poses([*examples, *negatives], ground), len(examples)
    points = Layout.over(np.array([first.height, first.width]) / optics.cell, first.is_round).points
    survey = Survey(image.data, ground, optics, points, marks[:count], marks)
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


def _regions(name: str, given: Any, ground: Ground) -> list[Region]:
    regions = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if len(regions) > MOST_MARKS:
        raise ValueError(f"{len(regions):,} {name} are past the limit of {MOST_MARKS}. A few are enough.")
    for region in regions:
        if not isinstance(region, Region):
            raise TypeError(f"Each of the {name} must be a rotlab.Region, not {region!r}.")
        if not Window.whole(ground.file_shape).holds(np.array(region.row), np.array(region.col)):
            raise ValueError(
                f"One of the {name} (row {region.row:g}, column {region.col:g}) is outside the image, "
                f"which has {ground.file_shape[0]} rows and {ground.file_shape[1]} columns."
            )
    return regions


def _check_marks(examples: list[Region], negatives: list[Region], ground: Ground) -> None:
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
    centres = _poses([*examples, *negatives], ground)[:, ROW : COL + 1]
    for region, centre in zip(examples, centres, strict=False):
        if (np.hypot(*(centres[len(examples) :] - centre).T) < min(region.height, region.width) / 4).any():
            raise ValueError(
                f"The object at row {region.row:g}, column {region.col:g} is both an example and a "
                "negative. Remove one of them."
            )


def _poses(regions: list[Region], ground: Ground) -> np.ndarray:
    """Marks as poses of the first, in view pixels."""
    poses = np.array(
        [
            [*ground.to_view(one.row, one.col), one.angle or 0, max(one.height, one.width), 0, 1]
            for one in regions
        ]
    )
    poses[:, SCALE] /= poses[0, SCALE]
    return poses
