"""`learn`: from marked regions to a template for their whole class."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...kernels.resampling import shrink
from ...raster.ground import Ground
from ...raster.image import as_image
from ...tiling.sources import Array
from ...tiling.window import Window
from .. import limits
from ..region import Region
from ..template import Template
from ..view import read_view, single_precision
from .field import Optics
from .knobs import K
from .layout import Layout
from .mining import Miner
from .survey import Survey

MOST_MARKS = 1000
_SHORTEST_SIDE, _MOST_ELONGATION = 3, 50


def learn(
    image: Any, examples: Region | Iterable[Region], negatives: Region | Iterable[Region] = ()
) -> Template:
    """A template for the whole class of object that the examples show."""
    image = as_image(image)
    ground = Ground.of(image)
    examples, negatives = _regions("examples", examples, ground), _regions("negatives", negatives, ground)
    if not examples:
        raise ValueError("examples is empty. Mark at least one object with a rotlab.Region.")
    first = examples[0]
    picture = Template.cut(image, first)
    marks = np.array([_pose(region, first, ground) for region in (*examples, *negatives)])
    optics = _optics(image.data, ground, marks[0], first)
    points = Layout.over(np.array([first.height, first.width]) / optics.cell, first.is_round).points
    survey = Survey(image.data, ground, optics, points, marks[: len(examples)], marks)
    model = Miner(survey, examples, marks[: len(examples)], marks[len(examples) :]).run()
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
        raise ValueError(f"{len(regions):,} {name} are past the limit of {MOST_MARKS:,}. A few are enough.")
    for region in regions:
        if not isinstance(region, Region):
            raise TypeError(f"{name} must be a list of rotlab.Region, but holds {region!r}.")
        if not Window.whole(ground.file_shape).holds(np.array(region.row), np.array(region.col)):
            raise ValueError(
                f"One of the {name} (row {region.row:g}, column {region.col:g}) is outside the image, "
                f"which has {ground.file_shape[0]} rows and {ground.file_shape[1]} columns."
            )
    return regions


def _pose(region: Region, first: Region, ground: Ground) -> list[float]:
    """A mark as a pose of the first example, in view pixels."""
    scale = math.sqrt(region.height * region.width / (first.height * first.width))
    return [*map(float, ground.to_view(region.row, region.col)), region.angle or 0, scale, 0, 1]


def _optics(array: Array, ground: Ground, mark: np.ndarray, region: Region) -> Optics:
    """The cell size, colour axes and contrast floors that suit an example and its surroundings."""
    factor = max(math.sqrt(region.height * region.width) / K.size, K.minf)
    window = Window.around(mark[0], mark[1], 0.6 * max(region.height, region.width))
    pixels = shrink(single_precision(read_view(array, ground, window)[0]), max(factor, 1))[0].astype(float)
    pixels[:, ~np.isfinite(pixels).all(axis=0)] = np.nan
    samples = pixels[:, np.isfinite(pixels[0])]
    means, bands = samples.mean(axis=1), len(samples)
    samples -= means[:, None]
    # The tint is the direction, apart from brightness, in which the colours round the example vary most.
    tints = samples - samples.mean(axis=0)
    tint = np.linalg.eigh(tints @ tints.T + np.eye(bands) - 1 / bands)[1][:, -1]
    mixing = np.stack([np.full(bands, bands**-0.5), tint * np.sign(tint[abs(tint).argmax()])])
    slopes = np.square(np.gradient(np.tensordot(mixing[0], pixels, 1))).sum(axis=0)
    slope = math.sqrt(np.nanmean(slopes)) * min(factor, 1)
    return Optics(2 * factor, mixing / slope, means, K.eps)
