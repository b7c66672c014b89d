"""NumPy, Dask and xarray arrays as (band, y, x) DataArrays whose nodata is NaN."""

import uuid
from collections.abc import Hashable
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.array import overlap
lazy from PIL import ImageOps

from ... import limits
from ...geometry.georeference import GRID_MAPPING, RULERS
from ...tiling.dask_internals import empty_chunk
from ...tiling.sources import with_band_axis
from ...tiling.window import sample_windows
from ..xarray_internals import is_unread
from .alpha import SMALL_PICTURE, is_drawn_alpha, looks_like_alpha
from .labels import band_coordinates, map_coordinates, spatial_dimensions
from .nodata import NodataRule, with_nan, working_dtype
from .reader import ArraySource, Reader, split_alpha
from .scaling import SCALING_ATTRIBUTES, Scaling
lazy from .files import alpha_band_of

DIMENSIONS = ("band", "y", "x")
NODATA_ATTRIBUTES = ("_FillValue", "missing_value", "nodata", "nodatavals", "fill_value")
# What these say is in the pixels or the coordinates of the result, and must not be applied again.
_SPENT_ATTRIBUTES = (
    *NODATA_ATTRIBUTES,
    *SCALING_ATTRIBUTES,
    "grid_mapping",
    "transform",
    "_CRS",
    "long_name",
)
_PILLOW_BANDS = {"R": "red", "G": "green", "B": "blue", "A": "alpha"}


def only_image(dataset: xr.Dataset) -> xr.DataArray:
    """A Dataset's one variable that can be an image."""
    mappings = [
        name
        for name, variable in dataset.data_vars.items()
        if variable.ndim == 0
        and {"crs_wkt", "spatial_ref", "GeoTransform", "grid_mapping_name"} & {*variable.attrs}
    ]
    dataset = dataset.set_coords(mappings)
    names = [name for name, variable in dataset.data_vars.items() if variable.ndim >= 2]
    if len(names) != 1:
        raise ValueError(
            f"An image is one array, but this dataset has {len(names)}: {names}. "
            "Pick one, as in dataset[name], or stack them as bands with dataset.to_dataarray('band')."
        )
    return dataset[names[0]]


def from_labelled(
    image: xr.DataArray, rule: NodataRule | None = None, *, keep_alpha: bool = False
) -> xr.DataArray:
    """`as_image` for a DataArray. A `rule` overrides the nodata that its attributes declare."""
    if image.ndim > 3:
        spatial = spatial_dimensions(image) or ()
        image = image.squeeze(
            [name for name, size in image.sizes.items() if size == 1 and name not in spatial]
        )
    _check(image.shape, image.dtype, f" with dimensions {image.dims}")
    rows, cols = spatial_dimensions(image) or (
        image.dims[1:] if _bands_first(image.shape) else image.dims[:2]
    )
    bands = [name for name in image.dims if name not in (rows, cols)]
    coordinates = map_coordinates(image, rows, cols) | band_coordinates(image, bands)
    has_alpha = bool(bands) and not keep_alpha and _has_alpha(image, bands[0])
    if has_alpha:
        coordinates |= {name: coordinates[name][:-1] for name in ("band", "band_name") if name in coordinates}
    if rule is None:
        rule = NodataRule.declared(_declared_nodata(image), image.dtype)
    scaling = Scaling.declared(image, bands[0] if bands else "band", has_alpha)
    data = _labelled_data(image, (*bands, rows, cols), rule, scaling, has_alpha)
    attrs = {key: value for key, value in image.attrs.items() if key not in _SPENT_ATTRIBUTES}
    if isinstance(image.encoding.get("source"), str):
        attrs.setdefault("source", image.encoding["source"])
    return xr.DataArray(data, coordinates, DIMENSIONS, attrs=attrs).rename(image.name)


def _labelled_data(
    image: xr.DataArray,
    order: tuple[Hashable, ...],
    rule: NodataRule,
    scaling: Scaling | None,
    has_alpha: bool,
) -> Any:
    if is_unread(image):
        blocks = image.encoding.get("preferred_chunks", {})
        block_shape = blocks.get(order[-2], 1), blocks.get(order[-1], 1)
        source = ArraySource(image.variable, order, block_shape, has_alpha, image.encoding.get("source"))
        # xarray would load the whole array to make a token of it.
        return Reader(source, rule, scaling).lazy(f"image-{uuid.uuid4().hex}")
    data = image.variable.transpose(*order).data
    data = _masked(data if data.ndim == 3 else with_band_axis(data), rule, has_alpha)
    return scaling.applied(data) if scaling else data


def from_pillow(picture: Any) -> xr.DataArray:
    """A Pillow image as it is shown: upright, and in grey or RGB, with any transparency as a last band."""
    picture = ImageOps.exif_transpose(picture)
    if not picture.mode.startswith(("I", "F")):  # wide numbers, which Pillow would cut down to bytes
        colours = "L" if picture.mode in ("1", "L", "LA", "La") else "RGB"
        picture = picture.convert(colours + "A" * picture.has_transparency_data)
    names = [_PILLOW_BANDS.get(band, "") for band in picture.getbands()]
    return xr.DataArray(np.atleast_3d(picture), {"band": names}, ("y", "x", "band"))


def from_unlabelled(image: Any, *, keep_alpha: bool = False) -> xr.DataArray:
    given = type(image).__name__
    if not isinstance(image, np.ndarray) and hasattr(image, "chunks") and hasattr(image, "dtype"):
        image = da.asanyarray(image)  # Dask itself, Zarr or HDF5
        if isinstance(empty_chunk(image), np.ma.MaskedArray):
            image = image.map_blocks(_filled, meta=np.empty((), _filled(empty_chunk(image)).dtype))
    elif isinstance(image, np.ma.MaskedArray):
        image = _filled(image) if np.ma.is_masked(image) else image.data
    else:
        image = np.asarray(image)
    if image.ndim == 0:
        raise TypeError(f"An image must be a NumPy, Dask or xarray array or a path, not {given}.")
    _check(image.shape, image.dtype)
    if image.ndim == 2:
        image = with_band_axis(image)
    elif not _bands_first(image.shape):
        image = image.transpose(2, 0, 1)
    has_alpha = len(image) == 4 and not keep_alpha and _is_rgba(image)
    return xr.DataArray(_masked(image, NodataRule(), has_alpha), dims=DIMENSIONS)


def is_ready(image: xr.DataArray) -> bool:
    """Whether `from_labelled` would change nothing."""
    return (
        image.dims == DIMENSIONS
        and image.size > 0
        and image.dtype.kind in "iuf"
        and image.dtype == working_dtype(image.dtype, can_mask=False)
        and not image.encoding
        and image.attrs.keys().isdisjoint(_SPENT_ATTRIBUTES)
        and ("crs" not in image.attrs or GRID_MAPPING in image.coords)
        and set(image.coords) <= {*DIMENSIONS, *RULERS, "band_name", GRID_MAPPING}
        and not is_unread(image)
        and not _is_named_alpha(image, "band")
    )


def _check(shape: tuple[int, ...], dtype: np.dtype, described: str = "") -> None:
    if dtype.kind not in "biufc":
        raise TypeError(f"An image must hold numbers, not {dtype}.")
    if len(shape) not in (2, 3):
        raise ValueError(
            f"An image has rows, columns and at most one axis of bands, but this array's shape is {shape}"
            f"{described}. Select one image from it."
        )
    if 0 in shape:
        raise ValueError(f"The image is empty: its shape is {shape}.")


def _bands_first(shape: tuple[int, ...]) -> bool:
    """Whether a shape is rasterio's (band, y, x), and not (y, x, channel)."""
    if len(shape) != 3 or shape[2] <= 4:
        return False
    first, middle, last = shape
    if first <= 4 or (first != middle == last and first <= max(last, limits.TEMPLATE_BANDS)):
        return True
    if first >= min(middle, last):
        return False
    if first <= 16 or 2 * first <= min(middle, last) or first <= limits.TEMPLATE_BANDS < last:
        return True
    raise ValueError(
        f"An array of shape {shape} could have {first} bands or {last}. Name its axes, as in "
        "xarray.DataArray(array, dims=('band', 'y', 'x'))."
    )


def _filled(pixels: np.ma.MaskedArray) -> np.ndarray:
    return with_nan(pixels.data, np.ma.getmaskarray(pixels), working_dtype(pixels.dtype, can_mask=True))


def _declared_nodata(image: xr.DataArray) -> float | None:
    for name in NODATA_ATTRIBUTES:
        values = np.ravel(image.attrs.get(name, ()))
        if values.size and values.dtype.kind in "iufc":
            return values[0].real.item()
    return None


def _is_named_alpha(image: xr.DataArray, bands: Hashable) -> bool:
    if image.sizes[bands] == 1 or bands not in image.coords:
        return False
    return str(image.coords[bands].values[-1]).lower() in ("a", "alpha")


def _has_alpha(image: xr.DataArray, bands: Hashable) -> bool:
    if _is_named_alpha(image, bands):
        return True
    if image.sizes[bands] > 1 and "rasterio_dtype" in image.encoding and bands in image.coords:
        # rioxarray drops the colour interpretation, but says which file it read.
        return alpha_band_of(image.encoding.get("source", "")) == image.coords[bands].values[-1]
    is_rgba = image.dims[-1] == bands and image.sizes[bands] == 4 and bands not in image.coords
    return is_rgba and _is_rgba(image.variable.transpose(bands, ...))


def _is_rgba(pixels: Any) -> bool:
    """Whether the fourth of four unnamed (band, y, x) channels is alpha."""
    windows = sample_windows(pixels.shape, 3, 64)
    if looks_like_alpha(np.concatenate([np.ravel(np.asarray(pixels[3, *w.slices()])) for w in windows])):
        return True
    return max(pixels.shape) <= SMALL_PICTURE and is_drawn_alpha(np.asarray(pixels))


def _masked(data: Any, rule: NodataRule, has_alpha: bool) -> Any:
    """NumPy or Dask (band, y, x) data in its working dtype, with nodata as NaN."""
    can_mask = has_alpha or rule.can_mask
    dtype = working_dtype(data.dtype, can_mask=can_mask)
    if not can_mask:
        if data.dtype.kind == "b" and isinstance(data, np.ndarray):
            return data.view(np.uint8)
        data = abs(data) if data.dtype.kind == "c" else data
        return data if data.dtype == dtype else data.astype(dtype)
    if isinstance(data, np.ndarray):
        return _masked_block(data, rule, has_alpha, dtype)
    depth = {0: 0, 1: min(rule.reach, data.shape[1]), 2: min(rule.reach, data.shape[2])}
    data = data.rechunk({0: -1})
    if rule.reach:
        data = overlap.overlap(data, depth, "none")
    chunks = ((data.shape[0] - has_alpha,), *data.chunks[1:])
    data = data.map_blocks(
        _masked_block, rule, has_alpha, dtype, chunks=chunks, meta=np.empty((0, 0, 0), dtype)
    )
    return overlap.trim_internal(data, depth, "none") if rule.reach else data


def _masked_block(pixels: np.ndarray, rule: NodataRule, has_alpha: bool, dtype: np.dtype) -> np.ndarray:
    pixels, masked = split_alpha(pixels, has_alpha)
    return with_nan(pixels, rule.missing(pixels, masked), dtype)
