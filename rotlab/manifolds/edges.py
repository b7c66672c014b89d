"""Edges as the linked crests of a filter family's strength: section 3.3 of Cai, Li and Zheng."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..checks import check_number
from ..io.images.framewise import described, framewise, units_of
from ..tiling.blocks import layer
from .fitting import check_manifold
from .hysteresis import linked_edges
from .model_edges import EdgeModel
from .steered_edges import steered_measures
from .thresholds import FOR_DETAIL, FOR_OUTLINES, ThresholdRule

DEFAULT_SCALES = (2, 6)
SCALE_LIMITS = (0.5, 32.0)
MAX_SCALES = 4
# Images up to this many pixels are measured once and held. Larger ones are measured again for each pass.
HELD_PIXELS = 2**22
HELD_PIXELS_IN_MEMORY = 2**25


def detect_edges(
    image: Any,
    *,
    manifold: xr.Dataset | None = None,
    scales: ArrayLike | None = None,
    low: float | None = None,
    high: float | None = None,
) -> xr.Dataset:
    """Thin, linked edges with their direction and sub-pixel position, lazily.

    Where the finest filter touches nodata there is no edge, and the other maps are NaN.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array. All bands count, so an edge between colours of equal
        brightness is found. Each frame of a stack is treated alone, and its dimensions are kept.
    manifold : Dataset, optional
        A result of `fit_manifold`, whose strength is suppressed and linked as in the paper. Without it,
        built-in steps at `scales` are used.
    scales : float or sequence, optional
        The standard deviations, in pixels, of the windows on the step filters. With several, an edge must
        show at all of them, and texture round it counts against it. One is quicker and keeps thin lines.
        The default is (2, 6).
    low, high : float, optional
        A crest of the strength is an edge if it passes `low` and is joined, through such crests, to one
        that passes `high`. Either follows from the other, and by default both follow from the whole image.

    Returns
    -------
    xarray.Dataset
        - `edge(y, x)`, boolean.
        - `strength`, in the image's units: a lone grey step of height h has a strength near h. With a
          `manifold` it is the strength of `decompose`, in the band where that is greatest.
        - `best_angle`, the normal from dark to bright, in degrees counter-clockwise from higher columns.
        - `best_offset`, on crests, the pixels along that normal from the pixel's centre to the edge.

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    section 3.3. The built-in steps add colour and several scales.

    Examples
    --------
    >>> image = np.zeros((32, 32))
    >>> image[:, 16:] = 1
    >>> int(rotlab.detect_edges(image, scales=2).edge.sum())
    32
    >>> int(rotlab.detect_edges(image, manifold=rotlab.fit_manifold(rotlab.banks.step_edges())).edge.sum())
    32
    """
    _check_thresholds(low, high)
    measure: Callable[[xr.DataArray], da.Array]
    if manifold is None:
        widths = _checked_scales(DEFAULT_SCALES if scales is None else scales)
        measure, rule = partial(steered_measures, scales=widths), FOR_OUTLINES
    elif scales is None:
        check_manifold(manifold)
        measure, rule = EdgeModel(manifold).measures, FOR_DETAIL
    else:
        raise ValueError("A manifold's filters have their own size. Give either manifold or scales.")
    return framewise(image, lambda frame: _maps(frame, measure(frame), low, high, rule))


def _maps(
    image: xr.DataArray, measures: da.Array, low: float | None, high: float | None, rule: ThresholdRule
) -> xr.Dataset:
    most_held = HELD_PIXELS_IN_MEMORY if isinstance(image.data, np.ndarray) else HELD_PIXELS
    edge = linked_edges(measures, low, high, hold=math.prod(image.shape[1:]) <= most_held, rule=rule)
    maps = {
        "edge": (edge, described("edge")),
        "strength": (layer(measures, 0), described("edge strength", units_of(image))),
        "best_angle": (layer(measures, 1), described("edge's normal", "degree")),
        "best_offset": (layer(measures, 2), described("offset to the edge", "pixel")),
    }
    return xr.Dataset({name: (("y", "x"), *labelled) for name, labelled in maps.items()})


def _checked_scales(scales: ArrayLike) -> tuple[float, ...]:
    widths = np.unique(np.asarray(scales, dtype=float))
    least, most = SCALE_LIMITS
    if not (1 <= len(widths) <= MAX_SCALES and least <= widths[0] and widths[-1] <= most):
        raise ValueError(
            f"scales must be 1 to {MAX_SCALES} numbers from {least:g} to {most:g}, not {scales!r}."
        )
    return tuple(widths.tolist())


def _check_thresholds(low: float | None, high: float | None) -> None:
    for name, value in {"low": low, "high": high}.items():
        if value is not None:
            check_number(name, value, 0)
    if low is not None and high is not None and low > high:
        raise ValueError(f"low={low} is above high={high}. Swap them.")
