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
from ..io.images.framewise import described, framewise, joined, units_of
from ..io.images.image import with_bands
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

type Manifolds = xr.Dataset | Sequence[xr.Dataset] | Mapping[str, xr.Dataset]


def decompose(image: Any, manifold: Manifolds) -> xr.Dataset:
    """The best filter of a fitted manifold at every pixel, lazily.

    The image is reflected at its border. Where the filters touch nodata the maps are NaN and `best_member`
    is -1.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array. Each band is decomposed alone, along a leading
        `band` dimension, unless the filters have bands themselves. A stack's further dimensions, such
        as `time`, are kept before all others.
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
    manifolds, is_single = named_manifolds(manifold), isinstance(manifold, xr.Dataset)
    parts = framewise(image, lambda frame: _decomposed(frame, manifolds, is_single))
    corners = {
        f"block_{name}": (
            f"block_{name}",
            parts[name].values[::BLOCK],
            {"long_name": f"block's first {name}"},
        )
        for name in "yx"
    }
    return parts.assign_coords(corners).assign_attrs(
        image_shape=[parts.sizes["y"], parts.sizes["x"]],
        manifold_fingerprints=[fingerprint(one) for one in manifolds.values()],
    )


def _decomposed(image: xr.DataArray, manifolds: dict[Any, xr.Dataset], is_single: bool) -> xr.Dataset:
    for one in manifolds.values():
        image = with_bands_of(one, image)
    parts = [_maps(image, one) for one in manifolds.values()]
    variables = parts[0] if is_single else _stacked(parts)
    means, label = _lazy_block_means(image.data), described("block's mean", units_of(image))
    coordinates: dict[str, Any] = {} if is_single else {"manifold": list(manifolds)}
    if len(means) > 1:
        variables["block_mean"] = xr.Variable(("band", "block_y", "block_x"), means, label)
        coordinates |= {name: image[name].variable for name in ("band", "band_name") if name in image.coords}
    else:
        variables["block_mean"] = xr.Variable(("block_y", "block_x"), layer(means, 0, float), label)
    return xr.Dataset(variables, coordinates)


def with_bands_of(manifold: xr.Dataset, image: xr.DataArray) -> xr.DataArray:
    """The image's bands in the order of the filters' own, if those have any."""
    if "band" in manifold.coords and manifold["band"].dtype.kind in "OUT":
        names = list(map(str, manifold["band"].values))
        image = with_bands(image, matched_bands(names, band_labels(image), ("the filters", "the image")))
    if (n_channels := manifold.sizes.get("band", 1)) not in (1, len(image)):
        raise ValueError(
            f"The filters have {n_channels} bands and the image has {len(image)}. "
            "Use grey filters, or select the same bands."
        )
    return image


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


def _maps(image: xr.DataArray, manifold: xr.Dataset) -> dict[str, xr.Variable]:
    pixels, maximiser = image.data, maximiser_of(manifold)
    n_kernels, n_channels, *size = maximiser.correlator.kernels.shape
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
    dims, units = (*bands, "y", "x"), units_of(image)
    maps: dict[str, xr.Variable] = {
        "response": xr.Variable(
            (*bands, "basis", "y", "x"), responses, described("kernel's response", units)
        ),
        "strength": xr.Variable(dims, layer(best, 1), described("best filter's strength", units)),
        "best_member": xr.Variable(dims, layer(best, 0, np.int32), described("best member")),
    }
    for index, name in enumerate(maximiser.names, 2):
        label = described(f"best {name}", manifold[name].attrs.get("units", "1"))
        maps[f"best_{name}"] = xr.Variable(dims, layer(best, index), label)
    return maps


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
    stacked = {}
    for name, example in {name: maps for part in parts for name, maps in part.items()}.items():
        each = [part[name] if name in part else xr.full_like(example, np.nan) for part in parts]
        stacked[name] = joined(each, {"manifold": len(parts)})
    return stacked


def band_groups(block: np.ndarray, window: Window, maximiser: Maximiser) -> list[Operand]:
    """The pixels under the filters, for each group of as many bands as the filters have."""
    groups = block.reshape(-1, maximiser.correlator.kernels.shape[1], *block.shape[1:])
    return [Operand.of(group, window.shape, maximiser.support) for group in groups]


def _best(block: np.ndarray, window: Window, maximiser: Maximiser, layers: tuple[int, ...]) -> np.ndarray:
    groups = band_groups(block, window, maximiser)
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
    groups = band_groups(block, window, maximiser)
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
