"""Lazy maps of a rotation basis's responses and scores."""

from typing import Any

import numpy as np
import xarray as xr

from ..geometry.square_view import SquareView
from ..imaging.bands import check_bands, matched_bands
from ..io.images.framewise import described, framewise, units_of
from ..io.images.image import view_of, with_bands
from ..io.images.labels import band_labels
from ..kernels.harmonics import harmonics
from ..kernels.normalised import Family
from ..matchers.stencil import unit_rotations
from ..templates.template import Template
from ..tiling.blocks import layer
from .rotations import rotation_basis
from .scorers import DiscScorer, Scorer, TurningScorer


def _scorer(basis: xr.Dataset, view: SquareView) -> Scorer:
    template = Template.from_planes(
        basis["template"].to_numpy(), basis["mask"].to_numpy(), resolution=basis.attrs.get("resolution")
    )
    angles, frequencies = basis["angle"].to_numpy(), basis["frequency"].to_numpy()
    stencil = template.stencil.resized(view.zoom_for(template.resolution))
    # The maps stay on the image's grid, so the rotations are drawn as that grid shows the ground.
    stack, gains, masks = unit_rotations(stencil, angles, None if view.is_identity else view.matrix)
    if view.is_identity and stencil is template.stencil:
        kernels = basis["kernel"].to_numpy().reshape(len(frequencies), *stack.shape[1:])
        weights = basis["weight"].transpose("angle", "basis").to_numpy()
    else:
        found = harmonics(stack, count=len(frequencies))
        kernels, frequencies, weights = found.kernels, found.frequencies, found.weights(angles)
    family = Family(kernels, weights * gains[:, None], frequencies % 2 == 1)
    if len(masks) == 1:
        return DiscScorer(family, masks, int(frequencies.max()))
    stack *= gains[:, None, None, None]
    return TurningScorer(family, masks, stack, float(basis["error"].min()))


def correlate(image: Any, basis: xr.Dataset | Template) -> xr.Dataset:
    """Lazy maps of an image against a template at every angle.

    All are NaN where the turning template would touch nodata or leave the image, and a flat window scores 0.
    Pixel (y, x) holds the window that starts at `y - height // 2`, as in scikit-image's `match_template`.
    A disc costs K correlations. Any other mask costs three for each angle, to keep the background out.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array. A stack's further dimensions, such as `time`, are kept.
    basis : Dataset or Template
        A `rotation_basis`, or a template for its default one.

    Returns
    -------
    xarray.Dataset
        `response(basis, y, x)`, each kernel's correlation; `score(angle, y, x)`, zero-mean normalised
        correlation with the approximated template; and its maximum, found without building it, as
        `best_score(y, x)` and `best_angle(y, x)` in degrees.

    References
    ----------
    M. Uenohara and T. Kanade (1998), "Optimal approximation of uniformly rotated images", equation 13:
    each rotation is a weighted sum of the kernels, and so is its correlation.

    Examples
    --------
    >>> chip = rotlab.samples.chip()
    >>> image = np.pad(np.rot90(chip), 40, "edge")
    >>> maps = rotlab.correlate(image, rotlab.rotation_basis(chip))
    >>> float(maps.best_angle[72, 72])
    90.0
    """
    if isinstance(basis, Template):
        basis = rotation_basis(basis)
    if not isinstance(basis, xr.Dataset) or not {"kernel", "weight", "template", "mask"} <= set(basis):
        raise TypeError("correlate needs the Dataset that rotation_basis(template) returns.")
    if basis.sizes.get("angle") != basis.attrs["n_angles"]:
        raise ValueError(
            "The basis must keep all of its angles. Select angles from the resulting score instead."
        )
    # The frames of a stack share one view, and so one scorer.
    scorers: list[Scorer] = []

    def maps_of(frame: xr.DataArray) -> xr.Dataset:
        frame = _with_bands_of(basis, frame)
        if not scorers:
            scorers.append(_scorer(basis, view_of(frame)))
        return _maps(frame, basis, scorers[0])

    return framewise(image, maps_of)


def _with_bands_of(basis: xr.Dataset, image: xr.DataArray) -> xr.DataArray:
    names = (
        basis["template_band"].values if "template_band" in basis.coords else [""] * len(basis["template"])
    )
    image = with_bands(image, matched_bands(list(map(str, names)), band_labels(image)))
    check_bands(basis.sizes["template_band"], len(image))
    return image


def _maps(image: xr.DataArray, basis: xr.Dataset, scorer: Scorer) -> xr.Dataset:
    if any(np.greater(basis["mask"].shape, image.shape[1:])):
        raise ValueError(
            "The template ({} x {} pixels) is larger than the image ({} x {}).".format(
                *basis["mask"].shape, *image.shape[1:]
            )
        )
    best, response = scorer.best(image.data), described("kernel's response", units_of(image))
    return xr.Dataset(
        {
            "response": (("basis", "y", "x"), scorer.responses(image.data), response),
            "score": (("angle", "y", "x"), scorer.scores(image.data), described("normalised correlation")),
            "best_score": (("y", "x"), layer(best, 0), described("best normalised correlation")),
            "best_angle": (("y", "x"), layer(best, 1), described("best angle", "degree")),
        },
        {"basis": basis["basis"], "angle": basis["angle"]},
        {"error": float(basis["error"].min())}
        | {key: image.attrs[key] for key in ("source",) if key in image.attrs},
    )
