"""From a click on a missed object to its outline."""

import numpy as np
import shapely
import xarray as xr

from ...learning.marks import SHORTEST_EXAMPLE
from ...searching.find import find
from .outlines import USUAL_OVERLAP, Outline, Outlines, on_map
from .work import Work

# The size ratios that are tried. Objects are often missed because they are outside the usual ones.
# Small tanks and aircraft lay at 0.3 to 0.5 of the median's size.
_SMALLEST, _LARGEST = 0.25, 3
# The click must lie in this middle share of a fit.
_MIDDLE = 0.6


def counted_at(work: Work, threshold: float, place: Outline) -> Outline | None:
    """The counted object on which a place lies."""
    counted = work.counted(threshold)
    offsets = np.abs(counted.offsets(np.array([place.row]), np.array([place.col])))[:, :, 0]
    distances = np.where(counted.is_round, np.hypot(*offsets), offsets.max(axis=0))
    # Where objects may lie across each other, only the middle of one is surely its own.
    reach = 1 if work.settings.max_overlap <= USUAL_OVERLAP else 1 - work.settings.max_overlap
    on = np.flatnonzero(distances < reach)
    return counted[on[np.argsort(distances[on])]].each()[0] if len(on) else None


def fitted(image: xr.DataArray, work: Work, stamp: Outline) -> Outline:
    """The template's best fit round the centre of a stamp of the example's size; else the stamp itself."""
    training, template = work.findings.training, work.findings.template
    if training is None or template is None:
        return stamp
    length = max(stamp.height, stamp.width)
    near = shapely.Point(stamp.col, stamp.row).buffer(length / 2)
    smallest = min(max(_SMALLEST, SHORTEST_EXAMPLE / length), 1)
    try:
        table = find(
            image,
            training.named(template),
            threshold=work.settings.floor,
            scales=slice(smallest, _LARGEST),
            area=on_map(near, work.view),
        )
    except ValueError:  # at the largest sizes the template may pass its limit
        return stamp
    fits = training.candidates(template, table, work.view).outlines
    fits = fits[fits.hold_centres_of(Outlines.of([stamp] * len(fits)), _MIDDLE)]
    if not len(fits):
        return stamp
    fit = fits.each()[0]._replace(score=1.0, label=stamp.label)
    return fit._replace(angle=stamp.angle, has_front=True) if stamp.has_front else fit
