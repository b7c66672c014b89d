"""Filters and maps side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..checks import check_count
from ..display import preview
from ..manifolds.bank import as_bank
from ..manifolds.parameters import parameters_of
from .figure import ReportFigure

WIDTH = 10
MOST_PICTURES = 400
# Past this many columns there is no room for a title over each filter.
MOST_TITLED = 12
MAPS_A_ROW = 4


def filters(bank: Any, *, columns: int | None = None) -> Figure:
    """The filters of a bank in rows, red above zero and blue below, each under its parameters.

    Parameters
    ----------
    bank : array, list, Template or path
        Anything that `fit_manifold` takes, such as some `rotations` or a model's `kernel`. Up to 400 filters.
    columns : int, optional
        How many go in a row.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> len(rotlab.plot.filters(rotlab.banks.gabor(n_angles=6)).axes)
    6
    """
    bank = as_bank(bank)
    count = check_count("The number of filters to draw", len(bank), 1, MOST_PICTURES)
    if columns is None:
        columns = min(count, max(6, round((3 * count) ** 0.5)))
    rows = -(-count // check_count("columns", columns, 1, MOST_PICTURES))
    varying = {name: value.values for name, value in parameters_of(bank).items() if np.ptp(value.values)}
    titled = varying if columns <= MOST_TITLED else {}
    side, title = min(WIDTH / columns, 2), 0.2 * len(titled)
    figure = ReportFigure(figsize=(side * columns, (side + title) * rows))
    for member, values in enumerate(bank.values):
        row, column = divmod(member, columns)
        share = side / (side + title)
        box = (
            (column + 0.04) / columns,
            (rows - row - 1 + 0.04 * share) / rows,
            0.92 / columns,
            0.92 * share / rows,
        )
        label = "\n".join(f"{name} {own[member]:.4g}" for name, own in titled.items())
        draw_signed(figure.add_axes(box), values, label)
    return figure


def maps(pictures: Mapping[str, Any]) -> Figure:
    """Images and maps of any size under their titles, each with its own contrast stretch.

    Parameters
    ----------
    pictures : dict
        Titles, and anything that is an image. A boolean map is black where it is true.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> chip = rotlab.samples.chip()
    >>> len(rotlab.plot.maps({"Image": chip, "Edges": rotlab.detect_edges(chip).edge}).axes)
    2
    """
    if not isinstance(pictures, Mapping):
        raise TypeError(f"Expected a dict of titles and images, not this {type(pictures).__name__}.")
    count = check_count("The number of maps", len(pictures), 1, MOST_PICTURES)
    rows = -(-count // MAPS_A_ROW)
    columns = -(-count // rows)
    side = min(WIDTH / columns, 4.5)
    figure = ReportFigure(figsize=(side * columns, (side + 0.3) * rows), layout="constrained")
    for place, (title, picture) in enumerate(pictures.items(), 1):
        is_mask = isinstance(picture, np.ndarray | xr.DataArray) and picture.dtype == bool
        axes = figure.add_subplot(rows, columns, place, xticks=[], yticks=[])
        axes.imshow(preview(~picture if is_mask else picture).rgba)
        axes.set_title(str(title), fontsize="medium", parse_math=False)
    return figure


def draw_signed(axes: Axes, values: np.ndarray, title: str, limit: float | None = None) -> None:
    """A (dy, dx) or (band, dy, dx) filter, red above zero and blue below."""
    bands = values.reshape(-1, *values.shape[-2:])
    # Bands of opposite signs would cancel in a mean. This is their RMS, with the sign of the strongest band.
    strongest = bands[(bands**2).sum(axis=(1, 2)).argmax()]
    signed = np.copysign(np.sqrt((bands**2).mean(axis=0)), strongest)
    limit = limit or abs(signed).max() or 1
    axes.imshow(signed, cmap="RdBu_r", vmin=-limit, vmax=limit)
    axes.set_title(title, fontsize="small", pad=3, parse_math=False)
    axes.set_axis_off()
