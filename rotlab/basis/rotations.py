"""The optimal basis of a template's rotations (Uenohara and Kanade), as labelled arrays."""

from typing import Any

import numpy as np
import scipy.fft
import xarray as xr

from .. import limits
from ..checks import check_count, check_number
from ..io.images.framewise import described
from ..kernels.harmonics import harmonics
from ..matchers.stencil import whole_turn
from ..templates.rotations import rotations
from ..templates.template import Template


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
        turn, and `is_sine(basis)`; `autocorrelation(angle)`; and `error(basis)`, the relative L2 error when
        the kernels up to that one are kept. `template` and `mask` serve `correlate`.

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
    autocorrelation = scipy.fft.irfft(found.eigenvalues, len(angles))
    variables: dict[str, Any] = {
        "kernel": (("basis", *turned.dims[1:]), found.kernels, described("kernel")),
        "weight": (("angle", "basis"), found.weights(angles), described("kernel's weight")),
        "eigenvalue": ("basis", found.eigenvalues[found.frequencies], described("eigenvalue")),
        "frequency": ("basis", found.frequencies, described("frequency", "cycles a turn")),
        "is_sine": ("basis", found.is_sine, described("whether the weight is a sine")),
        "error": ("basis", found.errors, described("relative error")),
        "autocorrelation": ("angle", autocorrelation, described("autocorrelation")),
    }
    attrs = {"n_angles": len(angles), "n_basis": len(found.kernels)}
    if (source := turned.encoding.get("template")) is not None:
        grid = ("template_y", "template_x")
        variables["template"] = (
            ("template_band", *grid),
            source.pixels,
            described("template", "pixel value"),
        )
        variables["mask"] = (grid, source.mask, described("template's mask"))
        if any(source.band_labels):
            variables["template_band"] = ("template_band", list(source.band_labels))
        attrs |= {} if source.resolution is None else {"resolution": source.resolution}
    return xr.Dataset(variables, {**turned.coords, "basis": np.arange(len(found.kernels))}, attrs)
