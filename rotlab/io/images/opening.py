"""Opening files as lazy images."""

from __future__ import annotations

import glob
import numbers
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from dask.base import tokenize

from ...geometry.georeference import GRID_MAPPING
from ...tiling.sources import without_band_axis
from ..paths import ZARR_MARKERS, is_remote, without_secrets
from .arrays import DIMENSIONS, from_labelled, from_unlabelled, only_image
from .collar import has_collar
from .files import Bands, FileSource, band_numbers
from .labels import band_names, default_band_names
from .mosaic import MosaicSource
from .nodata import NodataRule, can_hold
from .reader import Reader

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
SIDECARS = (".xml", ".msk", ".ovr", ".prj", ".wld", ".tfw", ".jgw", ".pgw", ".j2w")


def open_image(path: Paths, *, bands: Bands = None, nodata: float | None = None) -> xr.DataArray:
    """Open an image lazily, with nodata as NaN.

    Parameters
    ----------
    path : path, URL or list
        Any raster that GDAL reads, the URL of a cloud-optimised GeoTIFF, a Zarr store, or a list or glob of
        adjoining tiles.
    bands : int, str or list, optional
        The bands to keep, by name or by number from 1. By default, all but an alpha band.
    nodata : float or False, optional
        A value to treat as nodata, in place of the declared one and of any guess about overexposed patches
        or a black collar. Alpha bands and masks still apply. `False` makes every pixel data.

    Returns
    -------
    xarray.DataArray
        (y, x) if it has one band, else (band, y, x). Integer images that can have no nodata keep their
        dtype; the others become floating point. Palettes are expanded, and complex values become their
        magnitude.

    Examples
    --------
    >>> path = rotlab.write(rotlab.samples.airfield(256)[0], "scene.tif")
    >>> rotlab.open_image(path, bands="green").shape
    (256, 256)
    """
    image = open_bands(path, bands=bands, nodata=nodata)
    if image.sizes["band"] > 1:
        return image
    flat = image.isel(band=0, drop=True)
    return flat.copy(deep=False, data=without_band_axis(image.data))


def open_bands(path: Paths, *, bands: Bands = None, nodata: float | None = None) -> xr.DataArray:
    """`open_image`, always with a band axis."""
    if nodata is True or not (nodata is None or isinstance(nodata, numbers.Real)):
        raise TypeError(f"nodata must be a number, or False for none, not {nodata!r}.")
    paths = _expand(path)
    if len(paths) == 1 and _is_zarr(paths[0]):
        image = _open_zarr(paths[0], bands, nodata)
    else:
        tiles = [FileSource(name, bands, nodata) for name in paths]
        image = _labelled(tiles[0] if len(tiles) == 1 else MosaicSource(tiles), nodata)
    names = [without_secrets(name) for name in paths]
    image.attrs["source"] = names[0] if len(names) == 1 else names
    if GRID_MAPPING in image.coords:
        # Results inherit this coordinate, and with it the knowledge of what `write` must not overwrite.
        image.coords[GRID_MAPPING].attrs["source"] = image.attrs["source"]
    return image


def _labelled(source: FileSource | MosaicSource, nodata: float | None) -> xr.DataArray:
    rule = _declared_rule(source) if nodata is None else _given_rule(source.nodata, source.dtype)
    data = Reader(source, rule).lazy(f"image-{tokenize(source, rule)}")
    coordinates: dict[str, Any] = {}
    if source.georeference is not None:
        coordinates = source.georeference.coordinates(source.shape)
    count = source.shape[0]
    is_expanded = count != len(source.bands)
    coordinates["band"] = np.arange(1, count + 1) if is_expanded else source.bands
    if count > 1 and not is_expanded and any(source.names):
        names = tuple(name or f"band {n}" for name, n in zip(source.names, source.bands, strict=True))
        if names != default_band_names(count):
            coordinates["band_name"] = ("band", list(names))
    return xr.DataArray(data, coordinates, DIMENSIONS).rename(None)


def _declared_rule(source: FileSource | MosaicSource) -> NodataRule:
    rule = NodataRule.declared(source.nodata, source.dtype)
    if source.is_lossy and rule.value == 0:
        return replace(rule, collar="smeared")
    has_mask = source.has_mask and isinstance(source, FileSource)  # a mosaic's may be only its gaps
    if not source.declares_nodata and not has_mask and has_collar(source):
        return replace(rule, collar="smeared" if source.is_lossy else "exact")
    return rule


def _given_rule(nodata: float | None, dtype: np.dtype) -> NodataRule:
    if nodata is None or nodata is False or not np.isfinite(nodata):
        return NodataRule()
    if not can_hold(dtype, nodata):
        raise ValueError(f"nodata={nodata!r} cannot occur in an image of {dtype}. Give a value that can.")
    return NodataRule(nodata)


def _expand(path: Paths) -> list[str]:
    """Absolute paths, so that they hold on a worker and after a change of directory."""
    if isinstance(path, list | tuple):
        if not path:
            raise ValueError("The list of tiles is empty.")
        return list(dict.fromkeys(name for item in path for name in _expand(item)))
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"open_image takes a path, a URL or a list of them, not {type(path).__name__}.")
    if is_remote(os.fspath(path)):
        return [os.fspath(path)]
    local = Path(path).expanduser()
    if not local.exists():
        matches = sorted(glob.glob(str(local), recursive=True))  # noqa: PTH207
        tiles = [str(Path(name).absolute()) for name in matches if not name.lower().endswith(SIDECARS)]
        if not tiles:
            cause = "no file matches it" if glob.has_magic(str(local)) else "there is no such file"
            raise FileNotFoundError(f"Cannot open {path}: {cause}.")
        return tiles
    if local.is_dir() and not _is_zarr(str(local)):
        raise IsADirectoryError(
            f"Cannot open {path}: it is a folder. To join the tiles in it, give a pattern such as "
            f"'{local / '*.tif'}'."
        )
    if local.is_file() and not local.stat().st_size:
        raise OSError(f"Cannot open {path}: the file is empty.")
    return [str(local.absolute())]


def _is_zarr(path: str) -> bool:
    if is_remote(path):
        return path.rstrip("/").endswith(".zarr")
    return any((Path(path) / name).is_file() for name in ZARR_MARKERS)


def _open_zarr(path: str, bands: Bands, nodata: float | None) -> xr.DataArray:
    """A store that holds one image, one variable's folder in a store, or variables chosen as bands."""
    import zarr

    try:
        node = zarr.open(path, mode="r")
    except (ValueError, KeyError, TypeError) as error:
        raise OSError(without_secrets(f"Cannot open {path} as a Zarr store: {error}")) from None
    parent = str(Path(path).parent)
    if isinstance(node, zarr.Array) and not _is_zarr(parent):
        stored = from_unlabelled(node)
    else:
        dataset = xr.open_dataset(
            parent if isinstance(node, zarr.Array) else path,
            engine="zarr",
            consolidated=False,
            cache=False,
            mask_and_scale=False,
            decode_coords="all",
        )
        variables = [bands] if isinstance(bands, str) else bands
        if isinstance(node, zarr.Array):
            stored = dataset[Path(path).name]
        elif isinstance(variables, list | tuple) and variables and set(variables) <= set(dataset.data_vars):
            layers = [_open_zarr(f"{path}/{name}", None, nodata) for name in variables]
            if len(layers) == 1:
                return layers[0]
            joined = xr.concat(layers, "band")
            return joined.assign_coords(band=variables) if len(joined) == len(layers) else joined
        else:
            stored = only_image(dataset)
    stored.encoding["source"] = without_secrets(path)
    image = from_labelled(stored, None if nodata is None else _given_rule(nodata, stored.dtype))
    if bands is None:
        return image
    return image.isel(band=[number - 1 for number in band_numbers(bands, band_names(image), path)])
