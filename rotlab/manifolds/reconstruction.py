"""An image from its decomposition alone: section 3.2 of Cai, Li and Zheng."""

from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from ..io.images.framewise import described, frames_along, joined, units_of
from ..tiling.blocks import layer
from ..tiling.maps import map_windows
from ..tiling.window import Window
from .decomposition import BLOCK, Manifolds, fingerprint, named_manifolds
from .dual import AnalysisOperator, Measurements, solve
from .maximum import unit

# Tiles are anchored at pixel (0, 0), so the result does not depend on chunks.
TILE = 512
OVERLAP = 32
MAX_EXACT_VALUES = 2**28


def reconstruct(parts: xr.Dataset, manifold: Manifolds, *, exact: bool = False) -> xr.DataArray:
    """The image that gave a decomposition.

    By default it is lazy and approximate, and uses only `strength`, `best_member` and `block_mean`: it finds
    an image on which each pixel's chosen filter gives that pixel's strength.

    Parameters
    ----------
    parts : Dataset
        The result of `decompose(image, manifold)`.
    manifold : Dataset, list or dict
        The same as there.
    exact : bool
        Invert `response` and `block_mean` in memory, to rounding. Kernels that lose some frequency are
        refused.

    Returns
    -------
    xarray.DataArray
        (y, x), after any bands and frames, in the image's units. Pixels near nodata, which have no
        strength, are NaN.

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    section 3.2, equations 5 and 7.

    Examples
    --------
    >>> image = np.zeros((32, 32))
    >>> image[:, 16:] = 1
    >>> manifold = rotlab.fit_manifold(rotlab.banks.step_edges(3))
    >>> rebuilt = rotlab.reconstruct(rotlab.decompose(image, manifold), manifold, exact=True)
    >>> np.allclose(rebuilt, image, atol=1e-4)
    True
    """
    manifolds = list(named_manifolds(manifold).values())
    parts = _checked(parts, manifolds, ("response",) if exact else ("strength", "best_member"))
    operators = [AnalysisOperator(one["kernel"].values) for one in manifolds]
    # Each band of each frame is an image of its own.
    sizes = {name: parts.sizes[name] for name in parts["block_mean"].dims[:-2]}
    if exact:
        if parts["response"].size > MAX_EXACT_VALUES:
            raise ValueError(
                f"exact=True holds all {parts['response'].size:,} responses in memory, past the limit of "
                f"{MAX_EXACT_VALUES:,}. Decompose a part of the image, or use exact=False."
            )
        images: list[Any] = [_from_responses(one, operators) for one in frames_along(parts.compute(), sizes)]
    else:
        weights = [unit(one["weight"].values).astype(np.float32) for one in manifolds]
        images = [_from_maxima(one, operators, weights) for one in frames_along(parts, sizes)]
    label = described("reconstruction", units_of(parts["block_mean"]))
    rebuilt = joined([xr.Variable(("y", "x"), image, label) for image in images], sizes)
    coordinates = {
        name: value for name, value in parts.coords.items() if set(value.dims) <= set(rebuilt.dims)
    }
    return xr.DataArray(rebuilt, coordinates).rename("reconstruction")


def _checked(parts: xr.Dataset, manifolds: list[xr.Dataset], names: tuple[str, ...]) -> xr.Dataset:
    """The variables that are needed, with a `manifold` dimension."""
    if not isinstance(parts, xr.Dataset):
        raise TypeError(f"Expected the result of rotlab.decompose, not this {type(parts).__name__}.")
    if lacking := [name for name in (*names, "block_mean") if name not in parts]:
        raise ValueError(f"The decomposition lacks {lacking}. Keep these variables of rotlab.decompose.")
    if any("band" in one.dims for one in manifolds):
        raise ValueError(
            "Filters that sum over bands cannot give the bands back. Decompose with grey filters."
        )
    shape = [parts.sizes.get(name) for name in "yx"]
    if shape != list(parts.attrs.get("image_shape", shape)):
        raise ValueError(
            f"The maps were cut from {parts.attrs['image_shape']} to {shape}, so they no longer line up with "
            "block_mean. Reconstruct the whole decomposition, which is lazy, and cut the result."
        )
    given = [fingerprint(one) for one in manifolds]
    made_with = np.ravel(parts.attrs.get("manifold_fingerprints", given))
    if len(given) != parts.sizes.get("manifold", 1) or not all(
        np.isclose(made_with, one, rtol=1e-3).any() for one in given
    ):
        raise ValueError("The decomposition was made with other manifolds. Pass the same ones to both.")
    if len(given) == len(made_with) and not np.allclose(made_with, given, rtol=1e-3):
        raise ValueError(
            "The manifolds are in another order than in the decomposition. Pass them in the same."
        )
    maps = parts[list(names)]
    maps = maps if "manifold" in maps.dims else maps.expand_dims("manifold")
    return maps.assign(block_mean=parts["block_mean"].variable).transpose(..., "y", "x", "block_y", "block_x")


def _from_responses(parts: xr.Dataset, operators: list[AnalysisOperator]) -> np.ndarray:
    measured = [
        Measurements(operator, responses[: len(operator.kernels)])
        for operator, responses in zip(operators, parts["response"].values, strict=True)
    ]
    known = np.any([one.known for one in measured], axis=0)
    return np.where(known, solve(measured, parts["block_mean"].values), np.nan)


def _from_maxima(parts: xr.Dataset, operators: list[AnalysisOperator], weights: list[np.ndarray]) -> da.Array:
    strength, members, means = (
        da.asarray(parts[name].data) for name in ("strength", "best_member", "block_mean")
    )
    shape = strength.shape[1:]
    sizes = [
        (*(BLOCK * size for size in blocks[:-1]), length - BLOCK * sum(blocks[:-1]))
        for blocks, length in zip(means.chunks, shape, strict=True)
    ]
    spread_means = means.map_blocks(_enlarged, chunks=tuple(sizes), meta=np.empty((0, 0)))
    radius = max(max(operator.kernels.shape[1:]) for operator in operators) // 2
    halo = OVERLAP + BLOCK * -(-2 * radius // BLOCK)
    image = map_windows(
        _solve_tile,
        da.concatenate([strength, members, spread_means[None]]),
        halo=halo,
        boundary="nan",
        layers=(1,),
        dtype=float,
        arguments=(Window.whole(shape), halo, operators, weights),
        chunks=da.core.normalize_chunks(TILE, shape),
    )
    return layer(image, 0, float)


def _enlarged(means: np.ndarray, block_info: dict) -> np.ndarray:
    height, width = block_info[None]["chunk-shape"]
    return means.repeat(BLOCK, 0).repeat(BLOCK, 1)[:height, :width]


def _solve_tile(
    block: np.ndarray,
    window: Window,
    whole: Window,
    halo: int,
    operators: list[AnalysisOperator],
    weights: list[np.ndarray],
) -> np.ndarray:
    solved = window.grown(halo).clipped(whole)
    block = block[:, *solved.slices(window.grown(halo))]
    strengths, members = np.split(block[:-1], 2)
    is_known = np.isfinite(strengths[:, *window.slices(solved)]).any(axis=0)
    if not is_known.any():
        return np.full((1, *window.shape), np.nan)
    measured = []
    for operator, table, strength, member in zip(operators, weights, strengths, members, strict=True):
        # Near a cut the filters saw pixels beyond it, not the reflection that the operator assumes.
        trusted = window.grown(halo - max(operator.kernels.shape[1:]) // 2).clipped(whole).slices(solved)
        values = np.full(solved.shape, np.nan)
        values[trusted] = strength[trusted]
        measured.append(Measurements(operator, values, table.T[:, np.nan_to_num(member).astype(int)]))
    image = solve(measured, block[-1, ::BLOCK, ::BLOCK])
    return np.where(is_known, image[window.slices(solved)], np.nan)[None]
