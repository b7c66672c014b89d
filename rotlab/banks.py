"""Banks of oriented filters, ready for `fit_manifold`.

A bank is a (member, dy, dx) DataArray of zero-mean, unit-norm filters, with its parameters as coordinates on
`member`. `angle` is the direction across the edge or stripes, in degrees counter-clockwise as the array is
displayed, with 0 towards higher columns. Lengths are in pixels.
"""

import math
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from .checks import check_count
from .manifolds.filters import FORMULAS, centred_axis
from .manifolds.limits import MAX_MEMBERS, check_bank_size

__all__ = ["gabor", "log_gabor", "step_edges"]

MAX_SIZE = 1023


def step_edges(
    size: int = 13, *, n_angles: int = 18, offsets: ArrayLike | None = None, taper: float | None = None
) -> xr.DataArray:
    """Straight steps at every direction and offset.

    Parameters
    ----------
    size : int
        The odd side of the filters, in pixels.
    n_angles : int
        The number of normals, from dark to bright, over 360 degrees.
    offsets : sequence of float, optional
        How far along the normal the edge lies from the centre, in pixels. The default is five, from -2 to 2
        at `size` 13, from -0.5 to 0.5 at 3, and in proportion at other sizes.
    taper : float, optional
        The standard deviation, in pixels, of a round Gaussian window. By default steps fill their square.

    Returns
    -------
    xarray.DataArray
        (member, dy, dx), each zero-mean and unit-norm, with `angle` in degrees and `offset` on `member`.

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    Figure 4.

    Examples
    --------
    >>> rotlab.banks.step_edges().shape
    (90, 13, 13)
    """
    _check_size(size)
    if offsets is None:
        offsets = np.linspace(-1, 1, 5) * max((size - 1) / 6, 0.5)
    settings = {} if taper is None else {"taper": _positive("taper", taper)}
    return _bank(
        "step_edges", size, settings, angle=_angles(n_angles, 360), offset=_values("offsets", offsets)
    )


def gabor(
    size: int | None = None,
    *,
    part: Literal["even", "odd"] = "even",
    wavelengths: ArrayLike = 6,
    n_angles: int = 36,
    bandwidth: float = 1.5,
) -> xr.DataArray:
    """Gabor filters at every direction and wavelength, all on one round support.

    Parameters
    ----------
    size : int, optional
        The odd side of the filters, in pixels. The default holds two of the longest waves.
    part : {"even", "odd"}
        The even (real) part answers to bright lines and repeats after 180 degrees. The odd (imaginary) part
        answers to edges, with `angle` from dark to bright over 360 degrees.
    wavelengths : float or sequence
        In pixels.
    n_angles : int
        The number of directions.
    bandwidth : float
        In octaves, at half height.

    Returns
    -------
    xarray.DataArray
        (member, dy, dx), each zero-mean and unit-norm, with `angle` in degrees and `wavelength` on `member`.

    Examples
    --------
    >>> rotlab.banks.gabor(wavelengths=[4, 8]).shape
    (72, 17, 17)
    """
    return _wave_bank("gabor", size, part, wavelengths, n_angles, bandwidth=bandwidth)


def log_gabor(
    size: int | None = None,
    *,
    part: Literal["even", "odd"] = "even",
    wavelengths: ArrayLike = 6,
    n_angles: int = 36,
    bandwidth: float = 2.0,
    spread: float = 60.0,
) -> xr.DataArray:
    """Log-Gabor filters at every direction and wavelength, all on one round support.

    Parameters
    ----------
    size, part, wavelengths, n_angles, bandwidth
        As for `gabor`.
    spread : float
        The width in degrees, at half height, of the range of directions that one filter passes.

    Returns
    -------
    xarray.DataArray
        (member, dy, dx), each zero-mean and unit-norm, with `angle` in degrees and `wavelength` on `member`.

    Examples
    --------
    >>> rotlab.banks.log_gabor(part="odd").shape
    (36, 13, 13)
    """
    return _wave_bank("log_gabor", size, part, wavelengths, n_angles, bandwidth=bandwidth, spread=spread)


def _wave_bank(
    formula: str, size: int | None, part: str, wavelengths: ArrayLike, n_angles: int, **widths: float
) -> xr.DataArray:
    if part not in ("even", "odd"):
        raise ValueError(f"part must be 'even' or 'odd', not {part!r}.")
    lengths = _values("wavelengths", wavelengths)
    if lengths[0] <= 2:
        raise ValueError(f"Pixels cannot hold a wavelength of {lengths[0]:g}: give wavelengths above 2.")
    size = 2 * math.ceil(lengths[-1]) + 1 if size is None else size
    _check_size(size)
    settings = {"part": part} | {name: _positive(name, width) for name, width in widths.items()}
    angles = _angles(n_angles, 180 if part == "even" else 360)
    return _bank(formula, size, settings, angle=angles, wavelength=lengths)


def _bank(formula: str, size: int, settings: dict[str, Any], **axes: np.ndarray) -> xr.DataArray:
    check_bank_size(math.prod(map(len, axes.values())), size**2)
    grids = np.meshgrid(*axes.values(), indexing="ij")
    parameters = {name: grid.ravel() for name, grid in zip(axes, grids, strict=True)}
    coordinates = {
        name: ("member", values, {"units": "degree" if name == "angle" else "pixel"})
        for name, values in parameters.items()
    }
    return xr.DataArray(
        FORMULAS[formula](size, **parameters, **settings),
        dims=("member", "dy", "dx"),
        coords={**coordinates, "dy": centred_axis(size), "dx": centred_axis(size)},
        name=formula,
        attrs={"formula": formula, **settings},
    )


def _angles(n_angles: int, period: float) -> np.ndarray:
    check_count("n_angles", n_angles, 1, MAX_MEMBERS)
    return np.arange(n_angles) * period / n_angles


def _check_size(size: int) -> None:
    check_count("size", size, 3, MAX_SIZE)
    if size % 2 == 0:
        raise ValueError(f"size={size} has no centre pixel: give an odd size, such as {size + 1}.")


def _values(name: str, values: ArrayLike) -> np.ndarray:
    distinct = np.unique(np.asarray(values, dtype=float))
    if distinct.size == 0 or not np.isfinite(distinct).all():
        raise ValueError(f"{name} must be one or more finite numbers, not {values!r}.")
    return distinct


def _positive(name: str, value: float) -> float:
    if not 0 < value < math.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}.")
    return float(value)
