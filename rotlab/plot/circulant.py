"""The inner products of a template's rotations: Figures 2 and 4 of Uenohara and Kanade."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ..checks import check_count
from ..templates.rotations import rotations
from .figure import ReportFigure

QUARTERS = range(0, 361, 90)
PAIRS_A_ROW = 3


def inner_products(template: Any, n_angles: int = 360) -> Figure:
    """The matrix of inner products between a template's rotations, as a surface and from above.

    Parameters
    ----------
    template : Template or array
        A template, or its pixels.
    n_angles : int
        P, the number of angles in a whole turn.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    M. Uenohara and T. Kanade (1998), "Optimal approximation of uniformly rotated images", Figure 2.

    Examples
    --------
    >>> rotlab.plot.inner_products(rotlab.samples.chip(), 36).savefig("matrix.png")
    """
    matrix = _matrix(template, n_angles)
    figure = ReportFigure(figsize=(10, 4), layout="constrained")
    labels = {
        "xticks": QUARTERS,
        "yticks": QUARTERS,
        "xlabel": "angle (degrees)",
        "ylabel": "angle (degrees)",
    }
    surface: Any = figure.add_subplot(1, 2, 1, projection="3d", **labels)
    grid = np.meshgrid(matrix["angle"], matrix["angle"])
    surface.plot_surface(*grid, matrix.values, rcount=90, ccount=90, cmap="viridis")
    surface.view_init(elev=40, azim=-120)
    surface.xaxis.labelpad = surface.yaxis.labelpad = 10
    surface.locator_params("z", nbins=3)
    first, last = -180 / n_angles, 360 - 180 / n_angles
    flat = figure.add_subplot(1, 2, 2, **labels).imshow(matrix.values, extent=(first, last, last, first))
    figure.colorbar(flat, label="inner product")
    return figure


def eigenvectors(template: Any, n_angles: int = 360, *, n_pairs: int = 3) -> Figure:
    """The strongest eigenvectors of that matrix, from a general solver that knows nothing of rotation.

    As in the paper, the mean of the rotations is taken off first.

    Parameters
    ----------
    template, n_angles
        As for `inner_products`.
    n_pairs : int
        How many pairs of them to draw.

    Returns
    -------
    matplotlib.figure.Figure

    References
    ----------
    M. Uenohara and T. Kanade (1998), "Optimal approximation of uniformly rotated images", Figure 4.

    Examples
    --------
    >>> len(rotlab.plot.eigenvectors(rotlab.samples.chip(), 36).axes)
    3
    """
    matrix = _matrix(template, n_angles)
    check_count("n_pairs", n_pairs, 1, min(n_angles // 2, 30))
    centring = np.eye(n_angles) - 1 / n_angles
    vectors = np.linalg.eigh(centring @ matrix.values @ centring)[1][:, ::-1]
    rows = -(-n_pairs // PAIRS_A_ROW)
    figure = ReportFigure(figsize=(10, 2.5 * rows), layout="constrained")
    for pair in range(n_pairs):
        own = vectors[:, 2 * pair : 2 * pair + 2]
        frequency = np.abs(np.fft.rfft(own[:, 0])).argmax()
        axes = figure.add_subplot(rows, min(n_pairs, PAIRS_A_ROW), pair + 1)
        axes.plot(matrix["angle"], own)
        axes.set(xlabel="angle (degrees)", xticks=QUARTERS, xlim=(0, 360))
        axes.set_title(f"{2 * pair + 1} and {2 * pair + 2}: frequency {frequency}", fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _matrix(template: Any, n_angles: int) -> xr.DataArray:
    turned = rotations(template, n_angles)
    rows = turned.values.reshape(n_angles, -1)
    return xr.DataArray((rows @ rows.T).astype(float), {"angle": turned["angle"]}, ("angle", "other"))
