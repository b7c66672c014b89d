"""A template at evenly spaced angles, as a labelled stack."""

from typing import Any

import numpy as np
import xarray as xr

from .. import limits
from ..checks import check_count
from ..io.images.framewise import described
from ..matchers.stencil import unit_rotations, whole_turn
from .template import Template, as_template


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
    turned.attrs = described("turned template")
    # Encoding travels with the array but is left out of files.
    turned.encoding["template"] = template
    return turned
