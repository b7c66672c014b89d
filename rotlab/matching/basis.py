"""The optimal basis of a template's rotations (Uenohara and Kanade), as labelled arrays."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.fft
import xarray as xr

from ..checks import check_count, check_number
from ..kernels.harmonics import harmonics
from . import limits
from .stencil import Stencil
from .template import Template


def as_template(template: Any) -> Template:
    return template if isinstance(template, Template) else Template(template)


def whole_turn(count: int) -> np.ndarray:
    return np.arange(count) * (360 / count)


def unit_rotations(
    stencil: Stencil, angles: np.ndarray, distortion: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unit-norm (angle, band, dy, dx) rotations, the gain that makes each give a score, and their masks."""
    shape = stencil.turned_shape(distortion)
    pixels = len(angles) * len(stencil.planes) * shape[0] * shape[1]
    if pixels > limits.STACK_PIXELS:
        raise ValueError(
            f"{len(angles)} rotations of {shape[0]} x {shape[1]} pixels are past the limit of "
            f"{limits.STACK_PIXELS:,} values. Lower n_angles; find itself needs no such stack."
        )
    kernels, masks = stencil.turned(angles, shape, distortion)
    flat = kernels.reshape(len(angles), -1)
    gains = np.sqrt(np.vecdot(flat, flat))
    flat /= np.maximum(gains, 1e-20)[:, None]
    return kernels, gains, masks


def rotations(template: Template | Any, n_angles: int = 360) -> xr.DataArray:
    """The template at `n_angles` evenly spaced angles: (angle, dy, dx), each zero-mean and unit-norm.

    Angles are degrees, counter-clockwise as displayed. Several bands add a `band` axis after `angle`.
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

    Without `n_basis`, K is the fewest that hold the share `energy`, with each cosine kept beside
    its sine. `template` may also be the stack that `rotations` gave. There is no SVD: the kernels
    are the stack's Fourier components along `angle`.

    The result has `kernel(basis, dy, dx)` and `weight(angle, basis)`, whose product approximates
    the rotations; `eigenvalue(basis)` of their inner-product matrix, which sum to P;
    `frequency(basis)` in cycles a turn; `autocorrelation(angle)`; and `error(basis)`, the relative
    L2 error when the kernels up to that one are kept. `template` and `mask` serve `correlate`.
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
        attrs |= {} if source.resolution is None else {"resolution": source.resolution}
    return xr.Dataset(variables, {**turned.coords, "basis": np.arange(len(found.kernels))}, attrs)
