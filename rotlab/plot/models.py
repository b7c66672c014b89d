"""Figures of a rotation basis and of a fitted manifold."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import MaxNLocator

from ..manifolds.parameters import parameters_of
from .figure import ReportFigure
from .galleries import draw_signed

KERNELS_A_ROW, MOST_KERNELS = 10, 20


def basis(basis: xr.Dataset) -> Figure:
    """The strongest kernels of a `rotation_basis`, with its autocorrelation, eigenvalues and error.

    Parameters
    ----------
    basis : Dataset
        The result of `rotation_basis`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> rotlab.plot.basis(rotlab.rotation_basis(rotlab.samples.chip())).savefig("basis.png")
    """
    _check(
        basis, {"kernel", "autocorrelation", "eigenvalue", "frequency", "error"}, "rotation_basis(template)"
    )
    labels = [f"frequency {frequency:g}" for frequency in basis["frequency"].values]
    figure, below = _with_kernels(basis["kernel"], labels)
    kept, angles = basis.sizes["basis"], basis.sizes["angle"]
    error = basis["error"].values
    figure.suptitle(f"K = {kept} kernels stand for P = {angles} rotations, with an error of {error[-1]:.3f}")

    likeness, spectrum, truncation = below.subplots(1, 3)
    likeness.plot(basis["angle"], basis["autocorrelation"])
    likeness.set(title="Autocorrelation", xlabel="angle (degrees)", xticks=range(0, 361, 90), xlim=(0, 360))
    spectrum.vlines(basis["frequency"], 0, basis["eigenvalue"], linewidth=2)
    spectrum.set(title="Eigenvalues", xlabel="frequency (cycles a turn)", ylim=(0, None))
    truncation.plot(np.arange(1, kept + 1), error, marker=".")
    truncation.set(title="Relative error", xlabel="kernels kept", ylim=(0, None))
    for axes in spectrum, truncation:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    for axes in likeness, spectrum, truncation:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def manifold(manifold: xr.Dataset) -> Figure:
    """The strongest kernels of a `fit_manifold` model, with the unfolded bank and the model's errors.

    Parameters
    ----------
    manifold : Dataset
        The result of `fit_manifold`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> rotlab.plot.manifold(rotlab.fit_manifold(rotlab.banks.gabor())).savefig("gabor.png")
    """
    _check(manifold, {"kernel", "embedding", "error", "error_between", "error_optimum"}, "fit_manifold(bank)")
    kernels = manifold.sizes["basis"]
    figure, below = _with_kernels(manifold["kernel"], [str(number + 1) for number in range(kernels)])
    figure.suptitle(
        f"D = {manifold.dimension}, O = {manifold.order}: {manifold.n_terms} terms, "
        f"and {kernels} kernels for {manifold.sizes['member']} filters"
    )

    points = manifold["embedding"].values[:, : min(manifold.dimension_used, 3)]
    points = np.pad(points, ((0, 0), (0, max(2 - points.shape[1], 0))))
    unfolded: Any = below.add_subplot(1, 2, 1, projection="3d" if points.shape[1] == 3 else None)
    name, values = _colouring(manifold)
    dots = unfolded.scatter(*points.T, c=values, cmap="hsv" if name == "angle" else "viridis", s=16)
    unfolded.set(title="The unfolded bank", aspect="equal")
    unfolded.locator_params(nbins=3)
    below.colorbar(dots, ax=unfolded, shrink=0.8, pad=0.1).set_label(name, parse_math=False)

    errors = {"on the members": "error", "between them": "error_between", "best possible": "error_optimum"}
    axes = below.add_subplot(1, 2, 2)
    bars = axes.barh(
        list(errors), [float(manifold[key]) for key in errors.values()], 0.55, color=["C0", "C1", "0.6"]
    )
    axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.set(title=f"Relative error with {kernels} kernels", xmargin=0.15)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _check(model: object, variables: set[str], maker: str) -> None:
    if not isinstance(model, xr.Dataset) or not variables <= set(model.variables):
        raise TypeError(f"Expected the result of rotlab.{maker}, not this {type(model).__name__}.")


def _colouring(manifold: xr.Dataset) -> tuple[str, np.ndarray]:
    """The bank's parameter that takes the most values, or else each member's number."""
    parameters = {name: values.values for name, values in parameters_of(manifold).items()}
    parameters = parameters or {"member": np.arange(manifold.sizes["member"])}
    return max(parameters.items(), key=lambda parameter: len(np.unique(parameter[1])))


def _with_kernels(kernels: xr.DataArray, labels: list[str]) -> tuple[Figure, SubFigure]:
    """A figure with a gallery of kernels on top, and its empty lower part."""
    shown = kernels.transpose("basis", ..., "dy", "dx").values[:MOST_KERNELS]
    rows = -(-len(shown) // KERNELS_A_ROW)
    heights = [1.2 * rows + 0.35, 3.2]
    figure = ReportFigure(figsize=(10, sum(heights) + 0.4), layout="constrained")
    layout = figure.add_gridspec(2, height_ratios=heights)
    above, below = figure.add_subfigure(layout[0]), figure.add_subfigure(layout[1])
    if len(shown) < len(labels):
        above.supxlabel(f"The first {len(shown)} of {len(labels)} kernels", fontsize="small")
    cells = above.subplots(rows, KERNELS_A_ROW).ravel()
    for cell, kernel, label in zip(cells, shown, labels, strict=False):
        draw_signed(cell, kernel, label)
    for cell in cells:
        cell.set_axis_off()
    return figure, below
