"""Distances on and between manifolds: Figures 2 and 3 of Cai, Li and Zheng."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from ..manifolds.distance import Approach, closest_approach
from ..manifolds.expansion import expansion_errors
from ..manifolds.parameters import ParameterGrid
from .figure import ReportFigure
from .galleries import draw_signed

# Errors run from rounding at the centre to thousands far from it. Those outside this range say nothing more.
ERROR_RANGE = (1e-4, 10)


def taylor(
    bank: Any,
    dimension: int = 3,
    orders: Sequence[int] = (1, 2, 3),
    *,
    centre: int | Mapping[str, float] | None = None,
) -> Figure:
    """Each filter's error against its distance from a Taylor expansion's centre, beside least squares.

    Parameters
    ----------
    bank, dimension, centre
        As for `fit_manifold`.
    orders : sequence of int
        The polynomial's degrees. Each has a panel.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    equation 2 and Figure 2.

    Examples
    --------
    >>> len(rotlab.plot.taylor(rotlab.banks.gabor(), 1, [1, 2], centre={"angle": 45}).axes)
    2
    """
    errors = expansion_errors(bank, dimension, np.atleast_1d(orders).tolist(), centre)
    figure = ReportFigure(figsize=(10, 3.6), layout="constrained")
    panels = figure.subplots(1, errors.sizes["order"], sharey=True, squeeze=False)[0]
    for axes, order in zip(panels, range(len(panels)), strict=True):
        own = errors.isel(order=order)
        for name, label in {"taylor": "Taylor", "least_squares": "Least squares"}.items():
            axes.plot(own["distance"], own[name].clip(*ERROR_RANGE), ".", label=label, clip_on=False)
        axes.set_title(f"Order {own['order'].item()}", pad=10)
        axes.set(yscale="log", ylim=ERROR_RANGE)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="relative error")
    figure.legend(handles=panels[0].lines, loc="outside upper right", ncols=2, frameon=False)
    figure.supxlabel(f"distance along the manifold from member {errors.centre}", fontsize="medium")
    return figure


def manifold_distance(a: xr.Dataset, b: xr.Dataset, *, names: Sequence[str] = ("first", "second")) -> Figure:
    """Two manifolds, the shortest line between them, and the filters at its ends.

    The line runs straight up, at its true length. The level axes are those in which the members spread most.

    Parameters
    ----------
    a, b : Dataset
        Results of `fit_manifold`.
    names : (str, str)
        What to call them.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    Figure 3.

    Examples
    --------
    >>> even, odd = (rotlab.fit_manifold(rotlab.banks.gabor(part=part)) for part in ("even", "odd"))
    >>> rotlab.plot.manifold_distance(even, odd).get_suptitle()
    'The manifolds are 1.41 apart'
    """
    if isinstance(names, str) or len(names) != 2:
        raise ValueError(f"names must be two names, not {names!r}.")
    approach = closest_approach(a, b)
    view = _view(approach)
    figure = ReportFigure(figsize=(10, 4.6), layout="constrained")
    figure.suptitle(f"The manifolds are {approach.distance:.2f} apart")
    cells = figure.add_gridspec(1, 4, width_ratios=[4, 1, 1, 1])
    space: Any = figure.add_subplot(cells[0], projection="3d", proj_type="ortho")
    for manifold, members, colour in zip((a, b), approach.members, ("C0", "C1"), strict=True):
        points = members @ view
        space.scatter(*points.T, color=colour, s=8)
        if len(links := ParameterGrid.of(manifold).links()):
            space.add_collection(Line3DCollection(points[links], colors=colour, linewidths=0.7, alpha=0.6))
    space.plot(*(approach.closest @ view).T, "o-", color="black", zorder=10)
    space.set(aspect="equal")
    space.locator_params(nbins=3)
    space.view_init(elev=15)
    keys = [Line2D([], [], color=colour) for colour in ("C0", "C1")]
    for text in figure.legend(keys, list(map(str, names)), loc="upper left", frameon=False).get_texts():
        text.set_parse_math(False)

    first, second = np.tensordot(approach.closest, approach.kernels, 1)
    titles, limit = [*map(str, names), "difference"], max(abs(first).max(), abs(second).max())
    for cell, (title, values) in enumerate(zip(titles, (first, second, second - first), strict=True), 1):
        draw_signed(figure.add_subplot(cells[cell]), values, title, limit)
    return figure


def _view(approach: Approach) -> np.ndarray:
    """Three orthogonal (direction, axis) columns, the last along the shortest line."""
    points = np.concatenate(approach.members)
    points -= points.mean(axis=0)
    gap = approach.closest[1] - approach.closest[0]
    up = gap / approach.distance if approach.distance > 1e-9 else np.linalg.svd(points, False)[2][0]
    level = np.linalg.svd(points - np.outer(points @ up, up), full_matrices=False)[2][:2]
    return np.vstack([level, np.zeros((2 - len(level), len(up))), up]).T
