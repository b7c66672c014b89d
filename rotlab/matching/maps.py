"""Lazy maps of a rotation basis's responses and scores."""

from __future__ import annotations

from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.task_spec import DataNode, TaskRef

from ..kernels.correlation import Correlator
from ..kernels.harmonics import harmonics
from ..kernels.nodata import touched
from ..kernels.normalised import Family, SteeredScore
from ..raster.ground import Ground
from ..raster.image import as_image, image_coordinates
from ..tiling.blocks import from_blocks, layer
from ..tiling.maps import map_chunks, map_windows
from ..tiling.window import Window
from .bands import check_bands, luminance
from .basis import rotation_basis, unit_rotations
from .screen import mask_family
from .template import Template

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

    def windows(self, block: np.ndarray, window: Window) -> np.ndarray:
        """The part of a haloed block whose valid correlation is aligned as `match_template` aligns it."""
        (height, width), halo = self.support.shape, (block.shape[1] - window.shape[0]) // 2
        top, left = halo - height // 2, halo - width // 2
        block = block[:, top : top + window.shape[0] + height - 1, left : left + window.shape[1] + width - 1]
        return luminance(block) if len(block) != self.score.bands else block

    def without_nodata(self, result: np.ndarray, block: np.ndarray) -> np.ndarray:
        if (spoilt := touched(block, self.support)) is not None:
            np.copyto(result, np.nan, where=spoilt)
        return result


def _response(block: np.ndarray, window: Window, scorer: _Scorer) -> np.ndarray:
    block = scorer.windows(block, window)
    return scorer.without_nodata(scorer.kernels(block), block)


def _evidence(block: np.ndarray, window: Window, scorer: _Scorer) -> np.ndarray:
    block = scorer.windows(block, window)
    out = np.empty((scorer.score.planes, *window.shape), np.float32)
    for rows, cols, evidence in scorer.score.evidence(block, _TOLERANCE):
        out[:, rows, cols] = evidence
    return scorer.without_nodata(out, block)


def _score(evidence: np.ndarray, angles: slice, scorer: _Scorer) -> np.ndarray:
    return scorer.score.scores(evidence, scorer.score.tables(angles))


def _lazy_scores(evidence: da.Array, scorer: _Scorer) -> da.Array:
    source, key = evidence.name, f"scorer-{evidence.name}"

    def recipe(part: int, row: int, col: int) -> tuple[Any, ...]:
        angles = slice(part * _ANGLES_IN_A_CHUNK, (part + 1) * _ANGLES_IN_A_CHUNK)
        return _score, TaskRef((source, 0, row, col)), angles, TaskRef(key)

    chunks = da.core.normalize_chunks(_ANGLES_IN_A_CHUNK, scorer.angles.shape) + evidence.chunks[1:]
    shared = {key: DataNode(key, scorer)}
    return from_blocks(f"score-{source}", chunks, np.float32, recipe, [evidence], shared)


def _best(block: np.ndarray, window: Window, scorer: _Scorer) -> np.ndarray:
    block = scorer.windows(block, window)
    best = scorer.score.best(block, scorer.stride, _TOLERANCE)
    best[1] *= 360 / len(scorer.angles)
    return scorer.without_nodata(best, block)


def _scorer(basis: xr.Dataset, ground: Ground) -> _Scorer:
    template = Template.from_planes(
        basis["template"].to_numpy(), basis["mask"].to_numpy(), resolution=basis.attrs.get("resolution")
    )
    angles, frequencies = basis["angle"].to_numpy(), basis["frequency"].to_numpy()
    stencil = template.stencil.resized(template.zoom(ground))
    if ground.is_identity and stencil is template.stencil:
        _, gains, masks = unit_rotations(stencil, angles)
        kernels = basis["kernel"].to_numpy().reshape(len(frequencies), len(stencil.planes), *masks.shape[1:])
        weights, error = basis["weight"].transpose("angle", "basis").to_numpy(), float(basis["error"].min())
    else:
        # The maps stay on the image's grid, so the rotations are drawn as that grid shows the ground.
        stack, gains, masks = unit_rotations(stencil, angles, None if ground.is_identity else ground.matrix)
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
    """Lazy maps of an image against a `rotation_basis` (or a template's default one).

    `response(basis, y, x)` is each kernel's correlation. `score(angle, y, x)` is zero-mean
    normalised correlation with the approximated template, and `best_score(y, x)` and
    `best_angle(y, x)` are its maximum, found without building it. All are NaN where the turning
    template would touch nodata or leave the image, and a flat window scores 0. Pixel (y, x) holds
    the window that starts at `y - height // 2`, as in scikit-image's `match_template`.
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
    ground = Ground.of(image)
    check_bands(basis.sizes["template_band"], len(image))
    scorer = _scorer(basis, ground)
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
    score = _lazy_scores(lazy(_evidence, scorer.score.planes, 512), scorer)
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
