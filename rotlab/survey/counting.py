"""`count`: hits by zone and class, and with checked quadrats how many objects there truly are."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shapely

from . import estimation
from .design import Design
from .frames import names_of, zones_in_frame_of
from .objects import Objects, shared_classes
from .tallies import Tallies, tally, zone_pairs

MOST_ROWS = 10_000_000


def count(hits: Any, zones: Any = None, *, quadrats: Any = None, truth: Any = None) -> pd.DataFrame:
    """How many objects there are of each class in each zone. An object lies where its centre does.

    Parameters
    ----------
    hits : GeoDataFrame or path
        As `find` gives them, or a review. Rejected hits do not count.
    zones : GeoDataFrame, geometry or path, optional
        Polygons, named by a column `zone`, `name` or `id`, or else by their index. They may overlap.
    quadrats : GeoDataFrame or path, optional
        From `sample_quadrats`. Each must have been checked in full.
    truth : GeoDataFrame or path, optional
        A point or shape for every object in the quadrats, with a `class` column if there are several.
        Objects elsewhere are ignored.

    Returns
    -------
    pandas.DataFrame
        A row for each `zone` and `class`, and for each `source` or `frame` if there are several. `found`
        counts the hits. `estimate` is unbiased, and `low` and `high` bound its 95% interval; none is
        under the number of objects that were seen in the quadrats. Without quadrats these three are NaN.

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> hits = aircraft.iloc[2:]  # as if two were missed
    >>> quadrats = rotlab.sample_quadrats(image, hits)
    >>> row = rotlab.count(hits, quadrats=quadrats, truth=aircraft).iloc[0]
    >>> bool(row.low <= len(aircraft) <= row.high)
    True
    """
    if (quadrats is None) != (truth is None):
        raise ValueError("An estimate needs both the quadrats and the truth: every object that is in them.")
    found = Objects.of_hits(hits)
    labels = None if truth is None else Objects.of_labels(truth, found)
    classes, hit_classes, label_classes = shared_classes(found, labels)
    places = None if zones is None else zones_in_frame_of(zones, found.table)
    outlines = None if places is None else np.asarray(places.geometry.array)
    if quadrats is not None:
        found.check_one_scene()
    scenes, scene_of_hit = found.scenes(with_empty=quadrats is None)
    shape = len(scenes), 1 if places is None else len(places), len(classes)
    if np.prod(shape) > MOST_ROWS:
        raise ValueError(f"The table would have {np.prod(shape):,} rows, past the limit of {MOST_ROWS:,}.")

    zone, hit = zone_pairs(found, outlines)
    counts = tally(shape, scene_of_hit[hit], zone, hit_classes[hit])
    scene, zone, kind = np.indices(shape).reshape(3, -1)
    table = scenes.iloc[scene].reset_index(drop=True)
    if places is not None:
        table["zone"] = names_of(places)[zone]
    table["class"], table["found"] = np.array(classes, object)[kind], counts.ravel()
    if labels is None:
        return table.assign(estimate=np.nan, low=np.nan, high=np.nan)

    design = Design.of(quadrats, found)
    _check_truth(labels, design)
    seen = Tallies.of(labels, label_classes, len(classes), outlines, design)
    differences, start = seen, np.zeros(shape[1:])
    # Hits that were corrected in the quadrats are right there, and would hide the mistakes elsewhere.
    if design.has_same_hits:
        differences, start = (
            seen.less(Tallies.of(found, hit_classes, len(classes), outlines, design)),
            counts[0],
        )
    shares = _shares(counts[0], np.bincount(hit_classes, minlength=len(classes)), outlines, design)
    variances = differences.by_zone(partial(estimation.variances, design=design))
    below, above = estimation.margins(variances, differences.by_class, seen.by_class, shares, design)
    least = seen.by_zone(lambda counts: counts.sum(axis=1))
    estimate = np.maximum(start + differences.by_zone(partial(estimation.totals, design=design)), least)
    low, high = np.maximum(estimate - below, least), estimate + above
    return table.assign(estimate=estimate.ravel(), low=low.ravel(), high=high.ravel())


def _shares(
    counts: np.ndarray, totals: np.ndarray, outlines: np.ndarray | None, design: Design
) -> np.ndarray:
    """The (zone, class) share of the mistakes: some go with the hits, and the others with the ground."""
    if outlines is None:
        return np.ones(counts.shape)
    of_ground = np.minimum(shapely.area(outlines) / design.ground_area, 1)[:, None]
    return (np.where(totals > 0, counts / np.maximum(totals, 1), of_ground) + of_ground) / 2


def _check_truth(labels: Objects, design: Design) -> None:
    """Labels far from every quadrat, as on another scene, would make them all look empty."""
    ground = shapely.box(*shapely.total_bounds(design.shapes))
    surroundings = ground.buffer(np.sqrt(design.ground_area))
    if len(labels.table) and not len(labels.within(np.array([surroundings]))[0]):
        raise ValueError(
            "No object of the truth lies near the quadrats. Is it of this image, and in its CRS?"
        )
