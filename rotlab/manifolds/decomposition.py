"""Decomposing an image on elementary manifolds: equations 4 and 8 of Cai, Li and Zheng."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from ..imaging.bands import matched_bands
from ..imaging.fill import without_fill
from ..imaging.operand import Operand
from ..io.images.image import as_image, image_coordinates, with_bands
from ..io.images.labels import band_labels
from ..kernels.blocks import block_means
from ..tiling.blocks import layer
from ..tiling.maps import map_chunks, map_windows
from ..tiling.sources import Array
from ..tiling.window import Window
from .fitting import check_manifold
from .maximum import Maximiser, maximiser_of

BLOCK = 8
# The responses of one chunk are kept near this many values, unless that would make very many chunks.
CHUNK_VALUES = 2**25
MANY_CHUNKS = 2**14

Manifolds = xr.Dataset | Sequence[xr.Dataset] | Mapping[str, xr.Dataset]


def decompose(image: Any, manifold: Manifolds) -> xr.Dataset:
    """The best filter of a fitted manifold at every pixel, lazily.

    The image is reflected at its border. Where the filters touch nodata the maps are NaN and `best_member`
    is -1.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array. Each band is decomposed alone, along a leading
        `band` dimension, unless the filters have bands themselves.
    manifold : Dataset, list or dict
        The result of `fit_manifold`. Several add a leading `manifold` dimension.

    Returns
    -------
    xarray.Dataset
        - `response(basis, y, x)`, the correlation with each of the manifold's kernels.
        - `strength(y, x)`, the greatest correlation with the model of any member at unit norm, in the
          image's units, and `best_member(y, x)`, that member's position in the bank.
        - `best_<parameter>(y, x)` for each of the bank's parameters. They are continuous where the bank has
          a member for every combination of their values, and otherwise are those of the best member.
        - `block_mean(block_y, block_x)`, the image's means over 8 x 8 blocks, which `reconstruct` needs.

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    equations 4 and 8.

    Examples
    --------
    >>> image = np.zeros((32, 32))
    >>> image[:, 16:] = 1
    >>> parts = rotlab.decompose(image.T, rotlab.fit_manifold(rotlab.banks.step_edges()))
    >>> round(float(parts.best_angle[16, 16]), -1)
    270.0
    """
    image = as_image(image)
    manifolds = named_manifolds(manifold)
    for one in manifolds.values():
        if "band" in one.coords and one["band"].dtype.kind in "OUT":
            names = list(map(str, one["band"].values))
            image = with_bands(image, matched_bands(names, band_labels(image), ("the filters", "the image")))
    parts = [_maps(image.data, one) for one in manifolds.values()]
    variables = parts[0] if isinstance(manifold, xr.Dataset) else _stacked(parts)
    means = _lazy_block_means(image.data)
    variables["block_mean"] = (
        xr.Variable(("band", "block_y", "block_x"), means)
        if len(means) > 1
        else xr.Variable(("block_y", "block_x"), layer(means, 0, float))
    )
    coordinates = image_coordinates(image)
    if len(means) > 1:
        coordinates |= {name: image[name].variable for name in ("band", "band_name") if name in image.coords}
    if not isinstance(manifold, xr.Dataset):
        coordinates["manifold"] = list(manifolds)
    fingerprints = [fingerprint(one) for one in manifolds.values()]
    attrs = {"image_shape": list(image.shape[1:]), "manifold_fingerprints": fingerprints}
    return xr.Dataset(variables, coordinates, attrs)


def fingerprint(manifold: xr.Dataset) -> float:
    """A number that tells models apart, yet survives saving one or fitting it again on another machine."""
    weights, kernels = manifold["weight"].values, manifold["kernel"].values
    members, pixels = (np.sin(np.arange(1.0, count + 1) ** 2) for count in (len(weights), kernels[0].size))
    return float(members @ weights @ (kernels.reshape(len(kernels), -1) @ pixels))


def named_manifolds(manifold: Manifolds) -> dict[Any, xr.Dataset]:
    """One manifold, a list or a dict of them, checked and as a dict."""
    if isinstance(manifold, list | tuple):
        named: dict[Any, Any] = dict(enumerate(manifold))
    else:
        named = dict(manifold) if isinstance(manifold, dict) else {0: manifold}
    if not named:
        raise ValueError("No manifold was given. Pass at least one result of rotlab.fit_manifold(bank).")
    for one in named.values():
        check_manifold(one)
    return named


def _maps(pixels: Array, manifold: xr.Dataset) -> dict[str, xr.Variable]:
    maximiser = maximiser_of(manifold)
    n_kernels, n_channels, *size = maximiser.correlator.kernels.shape
    if n_channels not in (1, len(pixels)):
        raise ValueError(
            f"The filters have {n_channels} bands and the image has {len(pixels)}. "
            "Use grey filters, or select the same bands."
        )
    n_groups = len(pixels) // n_channels
    bands = {"band": n_groups} if n_groups > 1 else {}
    halo = max(size) // 2
    area = max(CHUNK_VALUES / n_kernels / n_groups, math.prod(pixels.shape[1:]) / MANY_CHUNKS)
    chunks = map_chunks(pixels, halo, min(max(math.isqrt(int(area)), 256), 2048))
    shared = {"halo": halo, "boundary": "reflect", "dtype": np.float32, "chunks": chunks}
    layers = (2 + len(maximiser.names), *bands.values())
    best = map_windows(_best, pixels, layers=layers, arguments=(maximiser, layers), **shared)
    layers = (*bands.values(), n_kernels)
    responses = map_windows(_responses, pixels, layers=layers, arguments=(maximiser, layers), **shared)
    dims = (*bands, "y", "x")
    return {
        "response": xr.Variable((*bands, "basis", "y", "x"), responses),
        "strength": xr.Variable(dims, layer(best, 1)),
        "best_member": xr.Variable(dims, layer(best, 0, np.int32)),
    } | {f"best_{name}": xr.Variable(dims, layer(best, 2 + n)) for n, name in enumerate(maximiser.names)}


def _stacked(parts: list[dict[str, xr.Variable]]) -> dict[str, xr.Variable]:
    """The maps along `manifold`, with NaN for a parameter or kernel that one of them lacks."""
    if len({part["strength"].dims for part in parts}) > 1:
        raise ValueError(
            "Grey and colour filters give maps of different shapes. Decompose them one at a time."
        )
    most = max(part["response"].sizes["basis"] for part in parts)
    for part in parts:
        if lacking := most - part["response"].sizes["basis"]:
            part["response"] = part["response"].pad(basis=(0, lacking))
    return {
        name: xr.Variable.concat(
            [part[name] if name in part else xr.full_like(part["strength"], np.nan) for part in parts],
            "manifold",
        )
        for name in dict.fromkeys(name for part in parts for name in part)
    }


def _groups(block: np.ndarray, window: Window, maximiser: Maximiser) -> list[Operand]:
    """The pixels under the filters, for each group of as many bands as the filters have."""
    groups = block.reshape(-1, maximiser.correlator.kernels.shape[1], *block.shape[1:])
    return [Operand.of(group, window.shape, maximiser.support) for group in groups]


def _best(block: np.ndarray, window: Window, maximiser: Maximiser, layers: tuple[int, ...]) -> np.ndarray:
    groups = _groups(block, window, maximiser)
    out = np.empty((layers[0], len(groups), *window.shape), np.float32)
    for (pixels, unknown), maps in zip(groups, out.swapaxes(0, 1), strict=True):
        if unknown is None or not unknown.all():
            for rows, cols, responses in maximiser.correlator.tiles(pixels):
                maximiser.write(responses, maps[:, rows, cols])
        if unknown is not None:
            np.copyto(maps[0], -1, where=unknown)
            np.copyto(maps[1:], np.nan, where=unknown)
    return out.reshape(*layers, *window.shape)


def _responses(
    block: np.ndarray, window: Window, maximiser: Maximiser, layers: tuple[int, ...]
) -> np.ndarray:
    groups = _groups(block, window, maximiser)
    out = np.empty((len(groups), layers[-1], *window.shape), np.float32)
    for operand, maps in zip(groups, out, strict=True):
        for rows, cols, responses in maximiser.correlator.tiles(operand.pixels):
            maps[maximiser.order, rows, cols] = responses
        operand.blank(maps)
    return out.reshape(*layers, *window.shape)


def _lazy_block_means(pixels: Array) -> da.Array:
    rows, cols = da.core.normalize_chunks(2048, pixels.shape[1:])
    means = map_windows(
        _means, pixels, halo=0, boundary="nan", layers=(len(pixels),), dtype=float, chunks=(rows, cols)
    )
    chunks = [tuple(-(-size // BLOCK) for size in sizes) for sizes in (rows, cols)]
    return da.Array(means.dask, means.name, (means.chunks[0], *chunks), meta=np.empty((0, 0, 0)))


def _means(block: np.ndarray, window: Window) -> np.ndarray:
    """NaN for a block that holds nodata."""
    with np.errstate(invalid="ignore"):
        means = block_means(without_fill(block), BLOCK)
    return np.where(np.isfinite(means), means, np.nan)
