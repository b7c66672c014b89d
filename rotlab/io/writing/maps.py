"""Lazy maps to tiled GeoTIFF and Zarr, in one graph, so that shared chunks are computed once."""

import threading
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import rasterio
import xarray as xr
from rasterio.control import GroundControlPoint
from rasterio.errors import NotGeoreferencedWarning, RasterioError
lazy import zarr

from ...geometry.georeference import GRID_MAPPING, georeference_of
from ...imaging.bands import RGB
from ...tiling.scheduler import Scheduler, joined_threads
from ..images.handles import bound_block_cache
from ..images.labels import map_coordinates, spatial_dimensions
from ..xarray_internals import is_unread
from .atomic import atomic_path
from .metadata import storable

TILE = 256
MOST_BANDS = 65535  # the format's limit
# GDAL keeps in the first what TIFF cannot hold, such as some CRSs. It would apply old ones to the new file.
SIDECARS = (".aux.xml", ".msk", ".ovr")


def write_maps(result: xr.DataArray | xr.Dataset, target: Path) -> None:
    if target.suffix.lower() == ".zarr":
        with atomic_path(target) as temporary:
            _write_zarr(result, temporary)
    else:
        with atomic_path(target, SIDECARS) as temporary, rasterio.Env(GDAL_PAM_ENABLED="YES"):
            _write_geotiff(result, temporary, target)


def _as_maps(result: xr.DataArray | xr.Dataset, spatial: tuple[Hashable, Hashable] | None) -> xr.Dataset:
    """A Dataset in which the `spatial` dimensions, if given, are y and x, with up-to-date georeferencing."""
    if isinstance(result, xr.DataArray):
        name = "image" if result.name is None or result.name in result.coords else result.name
        maps = result.to_dataset(name=name).assign_attrs(result.attrs)
    else:
        maps = result.copy()
    if spatial:
        coordinates = map_coordinates(result, *spatial)
        names = {old: new for old, new in zip(spatial, "yx", strict=True) if old != new}
        maps = maps.drop_vars([*spatial, "xc", "yc", GRID_MAPPING], errors="ignore").rename_dims(names)
        maps = maps.assign_coords(coordinates)
        if georeference := georeference_of(maps):
            maps = maps.assign_coords(georeference.coordinates((maps.sizes["y"], maps.sizes["x"])))
    for name, variable in maps.data_vars.items():
        if is_unread(variable) and variable.ndim > 1:
            maps[name] = variable.chunk("auto")
    return maps


def _write_zarr(result: xr.DataArray | xr.Dataset, temporary: Path) -> None:
    maps = _as_maps(result, ("y", "x") if {"y", "x"} <= set(result.dims) else None).drop_encoding()
    maps.attrs = storable(maps.attrs)
    for name, variable in list(maps.variables.items()):
        variable.attrs = storable(variable.attrs)
        if variable.dtype.kind in "UT":  # Zarr 3 specifies only text of variable length
            maps[name] = variable.astype(object)
    for name, array in maps.data_vars.items():
        if array.chunks is not None:
            # Zarr needs equal chunks, and then no two tasks share one.
            maps[name] = array.variable.chunk(
                {d: max(c) for d, c in zip(array.dims, array.chunks, strict=True)}
            )
        if GRID_MAPPING in maps.coords and array.ndim > 1:
            maps[name].attrs["grid_mapping"] = GRID_MAPPING
    _check_workers_reach(temporary.parent)
    with joined_threads() as options:
        maps.to_zarr(temporary, mode="w-", consolidated=False, chunkmanager_store_kwargs=options)


def _write_geotiff(result: xr.DataArray | xr.Dataset, temporary: Path, target: Path) -> None:
    """Every (y, x) layer of every variable becomes one named band."""
    maps = _as_maps(result, spatial_dimensions(result))
    kept = [
        name for name, v in maps.data_vars.items() if {"y", "x"} <= set(v.dims) and v.dtype.kind in "biufc"
    ]
    if not kept or not all(maps[name].size for name in kept):
        raise ValueError(f"A GeoTIFF needs numbers along y and x, but the sizes are {dict(maps.sizes)}.")
    if others := [name for name in maps.data_vars if name not in kept]:
        warnings.warn(
            f"{target.name} leaves out {others}, which are not maps. Zarr keeps them.", stacklevel=4
        )
    arrays = [maps[name].transpose(..., "y", "x") for name in kept]
    names = [name for array in arrays for name in _band_descriptions(array, alone=len(arrays) == 1)]
    if len(names) > MOST_BANDS:
        raise ValueError(f"A GeoTIFF holds {MOST_BANDS} bands, not {len(names)}. Write a .zarr store.")
    data = [
        da.asarray(array.data) if array.chunks else da.from_array(array.data, name=False) for array in arrays
    ]
    if not Scheduler.active().is_local:
        data = _staged(data, temporary.with_name("staged.zarr"))
    has_crs = (georeference := georeference_of(maps)) is not None and georeference.crs is not None
    try:
        with _created(maps, temporary, names, np.result_type(*(array.dtype for array in data))) as dataset:
            lock, first = threading.Lock(), 1
            targets: list[Any] = []
            for array in data:
                count = int(np.prod(array.shape[:-2]))
                targets.append(
                    _Bands(dataset, lock, np.arange(first, first + count).reshape(array.shape[:-2]))
                )
                first += count
            with joined_threads(even_beside_a_cluster=True) as options:
                da.store([_on_tiles(array) for array in data], targets, lock=False, **options)
        _check_complete(temporary, has_crs)
    except RasterioError as error:
        raise OSError(f"Cannot write {target}; is the disk full? ({error.__cause__ or error})") from error


class _Bands:
    """Some bands of an open GeoTIFF, which Dask assigns chunks to."""

    def __init__(self, dataset: Any, lock: threading.Lock, numbers: np.ndarray) -> None:
        self.dataset, self.lock, self.numbers = dataset, lock, numbers

    def __dask_tokenize__(self) -> Any:
        return self.dataset.name, self.numbers.tolist()

    def __setitem__(self, index: tuple[slice, ...], chunk: np.ndarray) -> None:
        *layers, rows, cols = index
        pixels = np.asarray(chunk, self.dataset.dtypes[0]).reshape(-1, *chunk.shape[-2:])
        numbers = np.ravel(self.numbers[tuple(layers)]).tolist()
        with self.lock, rasterio.Env():
            self.dataset.write(pixels, numbers, window=((rows.start, rows.stop), (cols.start, cols.stop)))


@contextmanager
def _created(maps: xr.Dataset, path: Path, names: list[str], dtype: np.dtype) -> Iterator[Any]:
    bound_block_cache()
    dtype = np.dtype({"bool": "uint8", "float16": "float32"}.get(dtype.name, dtype.name))
    profile: dict[str, Any] = {}
    if georeference := georeference_of(maps):
        profile["crs"] = georeference.crs_text
        if georeference.points:
            profile["crs"] = profile["crs"] or rasterio.CRS()
            profile["gcps"] = [
                GroundControlPoint(r + 0.5, c + 0.5, x, y) for r, c, x, y in georeference.points
            ]
        else:
            profile["transform"] = rasterio.Affine.from_gdal(*georeference.geotransform)
    declared = next(iter(maps.data_vars.values())).attrs.get("_FillValue") if len(maps) == 1 else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        dataset = rasterio.open(
            path,
            "w",
            driver="GTiff",
            height=maps.sizes["y"],
            width=maps.sizes["x"],
            count=len(names),
            dtype=dtype.name,
            nodata=np.nan if declared is None and dtype.kind == "f" else declared,
            photometric="RGB" if tuple(names) == RGB else "MINISBLACK",
            tiled=True,
            blockxsize=TILE,
            blockysize=TILE,
            interleave="band",  # so that each variable's tiles are written once, whenever they are ready
            compress="deflate",
            zlevel=1,
            predictor={"f": 3, "c": 1}.get(dtype.kind, 2),
            bigtiff="IF_SAFER",
            **profile,
        )
    with dataset:
        dataset.descriptions = names
        yield dataset


def _band_descriptions(array: xr.DataArray, *, alone: bool) -> list[str]:
    layers = array.dims[:-2]
    if alone and layers == ("band",):
        for labels in ("band_name", "band"):
            if labels in array.coords and array[labels].dtype.kind in "OUT":
                return list(map(str, array[labels].values))
        return list(RGB) if len(array) == 3 else [""] * len(array)
    axes = [[f"{name}={value}" for value in _labels(array[name].values)] for name in layers]
    return [" ".join([str(array.name), *labels]) for labels in product(*axes)]


def _labels(values: np.ndarray) -> list[Any]:
    """As Python objects, NumPy's dates would be counts of nanoseconds."""
    return (np.datetime_as_string(values, "auto") if values.dtype.kind == "M" else values).tolist()


def _on_tiles(array: da.Array) -> da.Array:
    """Chunks of whole tiles: a compressed tile that is written in parts is stored again for each part."""
    sizes = {
        axis: max(max(array.chunks[axis]) // TILE, 1) * TILE
        for axis in (array.ndim - 2, array.ndim - 1)
        if any(size % TILE for size in array.chunks[axis][:-1])
    }
    return array.rechunk(sizes) if sizes else array


def _check_complete(path: Path, has_crs: bool) -> None:
    """GDAL's last flush, on closing, can fail without a word."""
    size = path.stat().st_size
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        dataset = rasterio.open(path)
    with dataset:
        if has_crs and not (dataset.crs or dataset.gcps[1]):
            raise RasterioError("the CRS was not stored")
        rows, cols = (range(-(-side // TILE)) for side in dataset.shape)
        for band, row, col in product(dataset.indexes, rows, cols):
            start, length = (
                dataset.get_tag_item(f"BLOCK_{x}_{col}_{row}", "TIFF", band) for x in ("OFFSET", "SIZE")
            )
            if not start or not length or int(start) + int(length) > size:
                raise RasterioError(f"tile ({row}, {col}) of band {band} was not stored")


def _staged(arrays: list[da.Array], folder: Path) -> list[da.Array]:
    """The arrays, computed into a Zarr store. Processes can share that, where they cannot share a GeoTIFF."""
    _check_workers_reach(folder.parent)
    regular: list[Any] = [array.rechunk(array.chunksize) for array in map(_on_tiles, arrays)]
    stores: list[Any] = [
        zarr.create_array(
            str(folder / str(number)), shape=array.shape, chunks=array.chunksize, dtype=array.dtype
        )
        for number, array in enumerate(regular)
    ]
    da.store(regular, stores, lock=False)
    return [da.from_array(store, store.chunks, name=False) for store in stores]


def _check_workers_reach(folder: Path) -> None:
    """A worker that cannot see the folder would make its own, and the output would silently be empty."""
    client = Scheduler.active().client
    if client and not all(client.run(Path.is_dir, folder).values()):
        raise OSError(f"Some workers cannot see {folder.parent}. Write to a folder that they all share.")
