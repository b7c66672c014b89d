"""Lazy maps of a rotation basis's responses and scores."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import DataNode, TaskRef

from ..geometry.square_view import SquareView
from ..imaging.bands import check_bands, luminance
from ..imaging.operand import Operand
from ..io.images.image import as_image, image_coordinates, view_of
from ..kernels.correlation import Correlator
from ..kernels.harmonics import harmonics
from ..kernels.normalised import Family, SteeredScore, mask_family
from ..matchers.stencil import unit_rotations
from ..templates.template import Template
from ..tiling.blocks import from_blocks, layer
from ..tiling.maps import map_chunks, map_windows
from ..tiling.window import Window
from .rotations import rotation_basis

# Windows with less than this share of their tile's variance are scored in float64.
_TOLERANCE = 3e-4
_ANGLES_IN_A_CHUNK = 24


class _Scorer:
    """The work on one chunk for each of the maps."""

    def __init__(
        self, template: Family, masks: np.ndarray, angles: np.ndarray, frequency: int, error: float
    ) -> None:
        self.kernels = Correlator(template.kernels)
        # The variance must be finer than the template for the score to stay within its error.
        mask = mask_family(masks, angles, (error / 3) ** 2)
        self.score = SteeredScore(template, mask, leak=min(2 * error**2, 0.5))
        self.support = masks.max(axis=0) > 0
        self.angles = angles
        # The sweep needs about three angles for each period of the top frequency.
        fitting = [
            step
            for step in range(1, 6)
            if len(angles) % (2 * step) == 0 and len(angles) >= 3 * frequency * step
        ]
        self.stride = max(fitting, default=1)

    def operand(self, block: np.ndarray, window: Window) -> Operand:
        return Operand.of(
            luminance(block) if len(block) != self.score.bands else block, window.shape, self.support
        )


def _response(block: np.ndarray, window: Window, scorer: _Scorer) -> np.ndarray:
    operand = scorer.operand(block, window)
    return operand.blank(scorer.kernels(operand.pixels))


def _moments(block: np.ndarray, window: Window, scorer: _Scorer) -> np.ndarray:
    operand = scorer.operand(block, window)
    out = np.empty((scorer.score.planes, *window.shape), np.float32)
    for rows, cols, moments in scorer.score.moments(operand.pixels, _TOLERANCE):
        out[:, rows, cols] = moments
    return operand.blank(out)


def _score(moments: np.ndarray, angles: slice, scorer: _Scorer) -> np.ndarray:
    return scorer.score.scores(moments, scorer.score.tables(angles))


def _lazy_scores(moments: da.Array, scorer: _Scorer) -> da.Array:
    source, key = moments.name, f"scorer-{moments.name}"

    def recipe(part: int, row: int, col: int) -> tuple[Any, ...]:
        angles = slice(part * _ANGLES_IN_A_CHUNK, (part + 1) * _ANGLES_IN_A_CHUNK)
        return _score, TaskRef((source, 0, row, col)), angles, TaskRef(key)

    chunks = da.core.normalize_chunks(_ANGLES_IN_A_CHUNK, scorer.angles.shape) + moments.chunks[1:]
    shared = {key: DataNode(key, scorer)}
    return from_blocks(f"score-{source}", chunks, np.float32, recipe, [moments], shared)


def _best(block: np.ndarray, window: Window, scorer: _Scorer) -> np.ndarray:
    operand = scorer.operand(block, window)
    best = scorer.score.best(operand.pixels, scorer.stride, _TOLERANCE)
    best[1] *= 360 / len(scorer.angles)
    return operand.blank(best)


def _scorer(basis: xr.Dataset, view: SquareView) -> _Scorer:
    template = Template.from_planes(
        basis["template"].to_numpy(), basis["mask"].to_numpy(), resolution=basis.attrs.get("resolution")
    )
    angles, frequencies = basis["angle"].to_numpy(), basis["frequency"].to_numpy()
    stencil = template.stencil.resized(view.zoom_for(template.resolution))
    if view.is_identity and stencil is template.stencil:
        _, gains, masks = unit_rotations(stencil, angles)
        kernels = basis["kernel"].to_numpy().reshape(len(frequencies), len(stencil.planes), *masks.shape[1:])
        weights, error = basis["weight"].transpose("angle", "basis").to_numpy(), float(basis["error"].min())
    else:
        # The maps stay on the image's grid, so the rotations are drawn as that grid shows the ground.
        stack, gains, masks = unit_rotations(stencil, angles, None if view.is_identity else view.matrix)
        found = harmonics(stack, count=len(frequencies))
        kernels, frequencies, weights, error = (
            found.kernels,
            found.frequencies,
            found.weights(angles),
            found.errors[-1],
        )
    family = Family(kernels, weights * gains[:, None], frequencies % 2 == 1)
    return _Scorer(family, masks, angles, int(frequencies.max()), error)


def correlate(image: Any, basis: xr.Dataset | Template) -> xr.Dataset:
    """Lazy maps of an image against a template at every angle.

    All are NaN where the turning template would touch nodata or leave the image, and a flat window scores 0.
    Pixel (y, x) holds the window that starts at `y - height // 2`, as in scikit-image's `match_template`.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array.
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
    image = as_image(image)
    view = view_of(image)
    check_bands(basis.sizes["template_band"], len(image))
    scorer = _scorer(basis, view)
    if any(np.greater(basis["mask"].shape, image.shape[1:])):
        raise ValueError(
            "The template ({} x {} pixels) is larger than the image ({} x {}).".format(
                *basis["mask"].shape, *image.shape[1:]
            )
        )
    halo = max(scorer.support.shape) // 2

    def lazy(function: Any, layers: int, largest: int) -> da.Array:
        chunks = map_chunks(image.data, halo, largest)
        options = {
            "halo": halo,
            "boundary": "nan",
            "dtype": np.float32,
            "arguments": (scorer,),
            "chunks": chunks,
        }
        return map_windows(function, image.data, layers=(layers,), **options)

    best = lazy(_best, 2, 1024)
    score = _lazy_scores(lazy(_moments, scorer.score.planes, 512), scorer)
    return xr.Dataset(
        {
            "response": (("basis", "y", "x"), lazy(_response, basis.sizes["basis"], 512)),
            "score": (("angle", "y", "x"), score),
            "best_score": (("y", "x"), layer(best, 0)),
            "best_angle": (("y", "x"), layer(best, 1), {"units": "degree"}),
        },
        {"basis": basis["basis"], "angle": basis["angle"], **image_coordinates(image)},
        {"error": float(basis["error"].min())}
        | {key: image.attrs[key] for key in ("source",) if key in image.attrs},
    )
