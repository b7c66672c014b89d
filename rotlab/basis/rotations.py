"""The optimal basis of a template's rotations (Uenohara and Kanade), as labelled arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.fft
import xarray as xr

from .. import limits
from ..checks import check_count, check_number
from ..kernels.harmonics import harmonics
from ..matchers.stencil import unit_rotations, whole_turn
from ..templates.template import Template, as_template


def rotations(template: Template | Any, n_angles: int = 360) -> xr.DataArray:
    """The template at evenly spaced angles, each zero-mean and unit-norm.

    Parameters
    ----------
    template : Template or array
        A template, or its pixels.
    n_angles : int
        P, the number of angles in a whole turn.

    Returns
    -------
    xarray.DataArray
        (angle, dy, dx), with `angle` in degrees counter-clockwise. Several bands add `band` after `angle`.

    Examples
    --------
    >>> rotlab.rotations(rotlab.samples.chip(), 4).angle.values.tolist()
    [0.0, 90.0, 180.0, 270.0]
    """
    template = as_template(template)
    angles = whole_turn(check_count("n_angles", n_angles, 1, limits.ANGLES))
    stack = unit_rotations(template.stencil, angles)[0]
    rows, cols = (np.arange(side) - (side - 1) / 2 for side in stack.shape[2:])
    coordinates = {"angle": ("angle", angles, {"units": "degree"}), "dy": rows, "dx": cols}
    if len(template.bands) == 1:
        turned = xr.DataArray(stack[:, 0], coordinates, ("angle", "dy", "dx"), "rotation")
    else:
        turned = xr.DataArray(
            stack, coordinates | {"band": list(template.bands)}, ("angle", "band", "dy", "dx"), "rotation"
        )
    # Encoding travels with the array but is left out of files.
    turned.encoding["template"] = template
    return turned


def rotation_basis(
    template: Template | Any, n_angles: int = 360, n_basis: int | None = None, energy: float = 0.95
) -> xr.Dataset:
    """The `n_basis` (K) kernels that best approximate the template at `n_angles` (P) angles.

    There is no SVD: the rotations' inner-product matrix is circulant, so the best kernels are the
    stack's Fourier components along `angle`.

    Parameters
    ----------
    template : Template, array or DataArray
        A template, its pixels, or the stack that `rotations` gave.
    n_angles : int
        P, the number of angles in a whole turn.
    n_basis : int, optional
        K. By default the fewest kernels that hold `energy`, with each cosine kept beside its sine.
    energy : float
        The share of the rotations' squared norm to keep.

    Returns
    -------
    xarray.Dataset
        `kernel(basis, dy, dx)` and `weight(angle, basis)`, whose product approximates the rotations;
        `eigenvalue(basis)` of their inner-product matrix, which sum to P; `frequency(basis)` in cycles a
        turn; `autocorrelation(angle)`; and `error(basis)`, the relative L2 error when the kernels up to
        that one are kept. `template` and `mask` serve `correlate`.

    References
    ----------
    M. Uenohara and T. Kanade (1998), "Optimal approximation of uniformly rotated images", equations 9 to
    15. Equation 12 gives the eigenvalues, and equation 13 the kernels, to whose cosines this adds the sines.

    Examples
    --------
    >>> basis = rotlab.rotation_basis(rotlab.samples.chip(), energy=0.96)
    >>> float(basis.error[-1]) <= 0.2
    True
    """
    energy = check_number("energy", energy, 1e-9, 1)
    if isinstance(template, xr.DataArray) and "angle" in template.dims:
        turned = template.transpose("angle", ...)
    else:
        turned = rotations(template, n_angles)
    angles = turned["angle"].to_numpy()
    if not np.allclose(angles, whole_turn(len(angles))):
        raise ValueError(
            "The stack's angles must start at 0 and divide a whole turn evenly, as rotations() gives them."
        )
    if n_basis is not None and check_count("n_basis", n_basis, 1, limits.ANGLES) > len(angles):
        raise ValueError(f"n_basis ({n_basis}) cannot exceed n_angles ({len(angles)}).")
    found = harmonics(turned.to_numpy(), count=n_basis, energy=energy)
    variables: dict[str, Any] = {
        "kernel": (("basis", *turned.dims[1:]), found.kernels),
        "weight": (("angle", "basis"), found.weights(angles)),
        "eigenvalue": ("basis", found.eigenvalues[found.frequencies]),
        "frequency": ("basis", found.frequencies),
        "error": ("basis", found.errors),
        "autocorrelation": ("angle", scipy.fft.irfft(found.eigenvalues, len(angles))),
    }
    attrs = {"n_angles": len(angles), "n_basis": len(found.kernels)}
    if (source := turned.encoding.get("template")) is not None:
        variables["template"] = (("template_band", "template_y", "template_x"), source.pixels)
        variables["mask"] = (("template_y", "template_x"), source.mask)
        if any(source.band_labels):
            variables["template_band"] = ("template_band", list(source.band_labels))
        attrs |= {} if source.resolution is None else {"resolution": source.resolution}
    return xr.Dataset(variables, {**turned.coords, "basis": np.arange(len(found.kernels))}, attrs)
