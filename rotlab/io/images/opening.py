"""Opening files as lazy images."""

import numbers
import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from dask.base import tokenize

from ...checks import check_number
from ...geometry.georeference import GRID_MAPPING, georeference_of, rulers
from ...geometry.orientation import ORIENTATION
from ...tiling.sources import without_band_axis
from ..paths import PICTURE_SUFFIXES, without_secrets
from .animations import animation_frames, is_animated
from .arrays import DIMENSIONS, from_labelled, from_unlabelled, only_image
from .collar import has_collar
from .files import Bands, FileSource, band_numbers
from .footage import Footage, Frame, is_video, pictures_in
from .handles import OpenFile
from .idle import keeping_files_open
from .labels import STACK_DIMENSIONS, band_labels, band_names, stack_dimension
from .locating import Paths, expanded, is_folder, is_gdals_zarr, is_zarr
from .mosaic import MosaicSource
from .nodata import NodataRule, can_hold
from .orientation import TurnedSource, orientation_of
from .parts import frames_of, variables_of
from .reader import Reader
from .video import frame_count, video_frames
lazy from .stores import open_store


def open_image(
    path: Paths, *, bands: Bands = None, nodata: float | None = None, pixel_size: float | None = None
) -> xr.DataArray:
    """Open an image lazily, with nodata as NaN.

    Parameters
    ----------
    path : path, URL or list
        Any raster that GDAL reads, the URL of a cloud-optimised GeoTIFF, a Zarr store, a variable as in
        "scene.nc/red", or a list or glob of adjoining tiles.
    bands : int, str or list, optional
        The bands to keep, by name or by number from 1, or the variables to take as bands. By default, all
        but an alpha band.
    nodata : float or False, optional
        A value to treat as nodata, in place of the declared one and of any guess about overexposed patches
        or a black collar. Alpha bands and masks still apply. `False` makes every pixel data.
    pixel_size : float, optional
        The metres that a pixel spans, for an image that has no CRS. Hits then have their place and size
        in metres, and templates are resized to it. Their `geometry` is as it is without.

    Returns
    -------
    xarray.DataArray
        (y, x) if it has one band, else (band, y, x). A stack has `frame` or `time` before these. Integer
        images that can have no nodata, scale or offset keep their dtype; the others become floating point.
        Palettes are expanded, and complex values become their magnitude.

    Examples
    --------
    >>> path = rotlab.write(rotlab.samples.airfield(256)[0], "scene.tif")
    >>> rotlab.open_image(path, bands="green").shape
    (256, 256)
    """
    image = _with_pixel_size(open_bands(path, bands=bands, nodata=nodata), pixel_size)
    if image.sizes["band"] > 1:
        return image
    flat = image.isel(band=0, drop=True)
    if name := band_labels(image)[0]:
        flat.attrs = flat.attrs | {"long_name": name}
    return flat if stack_dimension(flat) else flat.copy(deep=False, data=without_band_axis(image.data))


@keeping_files_open()
def open_bands(path: Paths, *, bands: Bands = None, nodata: float | None = None) -> xr.DataArray:
    """`open_image`, always with a band axis."""
    paths = expanded(path)
    if is_video(paths[0]):
        raise ValueError(
            f"{without_secrets(paths[0])} is a video, but one image is needed here. "
            "rotlab.open_frames gives its frames."
        )
    frames = list(Opener(nodata).frames(paths, bands))
    along = "time" if "time" in frames[0].coords else "frame"
    image = _joined(frames, along) if len(frames) > 1 else frames[0].drop_vars(along, errors="ignore")
    names = [without_secrets(name) for name in paths]
    image.attrs["source"] = names[0] if len(names) == 1 else names
    if GRID_MAPPING in image.coords:
        # Results inherit this coordinate, and with it the knowledge of what `write` must not overwrite.
        image.coords[GRID_MAPPING].attrs["source"] = image.attrs["source"]
    return image


def open_frames(
    path: str | os.PathLike[str],
    *,
    bands: Bands = None,
    nodata: float | None = None,
    pixel_size: float | None = None,
) -> Footage:
    """Open a video or a folder of pictures, to be read one frame at a time.

    `find` and `track` take such a path as it is. This adds the options, and lets you loop over the frames.

    Parameters
    ----------
    path : path or URL
        A video, which needs the extra `video`; a folder of pictures, which are taken in natural order
        (2.png before 10.png); or a file of several frames.
    bands, nodata, pixel_size
        As for `open_image`.

    Returns
    -------
    iterable of xarray.DataArray
        (band, y, x) frames. Each loop over it reads them anew.

    Examples
    --------
    >>> from pathlib import Path
    >>> Path("frames").mkdir()
    >>> for number in range(3):
    ...     _ = rotlab.write(rotlab.samples.airfield(256, seed=number)[0], f"frames/{number}.tif")
    >>> [frame.shape for frame in rotlab.open_frames("frames", bands="green")]
    [(1, 256, 256), (1, 256, 256), (1, 256, 256)]
    """
    pictures = [str(picture.absolute()) for picture in pictures_in(path)]
    if not pictures and is_folder(path):
        raise ValueError(f"{path} holds no frames: no name in it ends in {', '.join(PICTURE_SUFFIXES)}.")
    files, opener = pictures or expanded(path), Opener(nodata)

    def read() -> Iterator[Frame]:
        for file in files:
            name = without_secrets(file)
            labels = {"file": Path(file).name} if pictures else {}
            for image in opener.frames(expanded(file), bands):
                times = {"seconds": float(image.time)} if is_video(file) else {}
                image = image.drop_vars(STACK_DIMENSIONS, errors="ignore").assign_attrs(source=name)
                yield Frame(_with_pixel_size(image, pixel_size), labels | times)

    count = frame_count(files[0]) if is_video(files[0]) else len(pictures) or None
    return Footage(read, count, pictures or without_secrets(files[0]))


def _with_pixel_size(image: xr.DataArray, metres: float | None) -> xr.DataArray:
    if metres is None:
        return image
    metres = check_number("pixel_size", metres, 1e-12)
    georeference = georeference_of(image)
    if georeference is None or georeference.crs is None:
        return image.assign_coords(rulers(image.shape, metres))
    warnings.warn(
        f"{image.attrs['source']} is on a map, which gives its pixel size. Ignoring {metres:g} m.",
        stacklevel=3,
    )
    return image


class Opener:
    """Opens the frames of one image or sequence. What it must guess, it guesses from the first."""

    def __init__(self, nodata: float | None = None) -> None:
        if nodata is True or not (nodata is None or isinstance(nodata, numbers.Real)):
            raise TypeError(f"nodata must be a number, or False for none, not {nodata!r}.")
        self._nodata = nodata
        self._has_collar: bool | None = None

    def frames(self, paths: list[str], bands: Bands = None) -> Iterator[xr.DataArray]:
        """Each (band, y, x) frame of a file or store, or of a mosaic of files."""
        if len(paths) == 1 and is_zarr(paths[0]) and not is_gdals_zarr(paths[0]):
            return self._stored_frames(paths[0], bands)
        if is_video(paths[0]):
            return self._video_frames(paths[0], bands)
        if len(paths) == 1 and is_animated(paths[0]):
            return (_chosen(frame, bands, paths[0]) for frame in animation_frames(paths[0]))
        files = [OpenFile(path) for path in paths]
        if variables_of(files[0]):
            return self._variables(files, bands)
        if frames_of(files[0]):
            return self._pages(files, bands)
        return iter([self._labelled([FileSource(file, bands, self._nodata) for file in files])])

    def _video_frames(self, path: str, bands: Bands) -> Iterator[xr.DataArray]:
        for pixels, seconds in video_frames(path):
            rule = _given_rule(self._nodata, pixels.dtype)
            image = from_labelled(xr.DataArray(pixels, dims=DIMENSIONS), rule)
            yield _chosen(image, bands, without_secrets(path)).assign_coords(time=seconds)

    def _variables(self, files: list[OpenFile], bands: Bands) -> Iterator[xr.DataArray]:
        listed = [variables_of(file) for file in files]
        shared = [name for name in listed[0] if all(name in variables for variables in listed)]
        if not (names := _named_variables(bands, shared)):
            raise ValueError(
                f"{files[0].name} holds several images: {', '.join(shared)}. Choose one or more with bands=."
            )
        return _as_bands({name: self.frames([variables[name] for variables in listed]) for name in names})

    def _pages(self, files: list[OpenFile], bands: Bands) -> Iterator[xr.DataArray]:
        layouts = [frames_of(file) or [] for file in files]
        if len({np.shape([[part.path for part in frame] for frame in layout]) for layout in layouts}) > 1:
            raise ValueError(f"The tiles beside {files[0].name} do not all have its frames and channels.")
        place = None
        for frame in zip(*layouts, strict=True):
            channels = []
            for parts in zip(*frame, strict=True):
                own = (OpenFile(part.path, file.options) for part, file in zip(parts, files, strict=True))
                tiles = [FileSource(file, parts[0].bands, self._nodata) for file in own]
                # Often only the first page says where all of them lie.
                place = place or [tile.georeference for tile in tiles]
                for tile, georeference in zip(tiles, place, strict=True):
                    tile.georeference = tile.georeference or georeference
                channels.append(self._labelled(tiles))
            image = _side_by_side(channels, [part.name for part in frame[0]])
            yield _chosen(image.assign_coords(band=np.arange(1, len(image) + 1)), bands, files[0].name)

    def _stored_frames(self, path: str, bands: Bands) -> Iterator[xr.DataArray]:
        stored = open_store(path)
        if not isinstance(stored, xr.Dataset):
            whole = stored if isinstance(stored, xr.DataArray) else from_unlabelled(stored)
        elif names := _named_variables(bands, list(map(str, stored.data_vars))):
            return _as_bands({name: self._array_frames(stored[name], path) for name in names})
        else:
            whole = only_image(stored)
        return (_chosen(frame, bands, without_secrets(path)) for frame in self._array_frames(whole, path))

    def _array_frames(self, stored: xr.DataArray, path: str) -> Iterator[xr.DataArray]:
        stored.encoding["source"] = without_secrets(path)
        rule = None if self._nodata is None else _given_rule(self._nodata, stored.dtype)
        if not (along := stack_dimension(stored)):
            yield from_labelled(stored, rule)
            return
        for number, label in enumerate(stored[along].values):
            yield from_labelled(stored.isel({along: number}, drop=True), rule).assign_coords({along: label})

    def _labelled(self, tiles: list[FileSource]) -> xr.DataArray:
        source = tiles[0] if len(tiles) == 1 else MosaicSource(tiles)
        rule = self._rule(source)
        orientation = orientation_of(tiles[0])
        shown = source if orientation is None else TurnedSource(tiles[0], orientation)
        data = Reader(shown, rule, source.scaling).lazy(f"image-{tokenize(source, rule)}")
        coordinates: dict[str, Any] = {}
        if source.georeference is not None:
            coordinates = source.georeference.coordinates(source.shape)
        count = source.shape[0]
        coordinates["band"] = source.bands if count == len(source.bands) else np.arange(1, count + 1)
        if any(source.names):
            coordinates["band_name"] = ("band", source.names)
        attrs = {} if orientation is None else {ORIENTATION: orientation.record}
        return xr.DataArray(data, coordinates, DIMENSIONS, attrs=attrs).rename(None)

    def _rule(self, source: FileSource | MosaicSource) -> NodataRule:
        if self._nodata is not None:
            return _given_rule(source.nodata, source.dtype)
        rule = NodataRule.declared(source.nodata, source.dtype)
        if source.is_lossy and rule.value == 0:
            return replace(rule, collar="smeared")
        if source.declares_nodata or (source.has_mask and isinstance(source, FileSource)):
            return rule  # a mosaic's mask may be only its gaps
        if self._has_collar is None:
            self._has_collar = has_collar(source)
            if self._has_collar:
                warnings.warn(
                    "The image declares no nodata, but seems to have a black collar, so wide black areas "
                    "are taken for nodata. If they are data, use open_image(path, nodata=False), or "
                    "--nodata none.",
                    stacklevel=2,
                )
        return replace(rule, collar="smeared" if source.is_lossy else "exact") if self._has_collar else rule


def _named_variables(bands: Bands, variables: list[str]) -> list[str]:
    """The variables that `bands` names; none if it is no list of them."""
    names = [bands] if isinstance(bands, str) else bands if isinstance(bands, list | tuple) else []
    return list(map(str, names)) if set(names) <= set(variables) else []


def _as_bands(variables: dict[str, Iterator[xr.DataArray]]) -> Iterator[xr.DataArray]:
    """The frames of several variables, each of which is a band."""
    for layers in zip(*variables.values(), strict=True):
        image = _side_by_side(list(layers), list(variables))
        yield image.assign_coords(band=list(variables)) if len(image) == len(layers) else image


def _side_by_side(layers: list[xr.DataArray], names: list[str]) -> xr.DataArray:
    """One image with the bands of all. Layers of one band lend it their names."""
    if len(layers) == 1:
        return layers[0]
    if len({layer.shape[1:] for layer in layers}) > 1:
        raise ValueError(f"{', '.join(names)} differ in size, so they cannot be the bands of one image.")
    image = _joined([layer.drop_vars(["band", "band_name"], errors="ignore") for layer in layers], "band")
    return (
        image.assign_coords(band_name=("band", names)) if len(image) == len(layers) and any(names) else image
    )


def _joined(images: list[xr.DataArray], along: str) -> xr.DataArray:
    return xr.concat(images, along, coords="minimal", compat="override", join="exact")


def _chosen(image: xr.DataArray, bands: Bands, source: str) -> xr.DataArray:
    if bands is None:
        return image
    return image.isel(band=[number - 1 for number in band_numbers(bands, band_names(image), source)])


def _given_rule(nodata: float | None, dtype: np.dtype) -> NodataRule:
    if nodata is None or nodata is False or not np.isfinite(nodata):
        return NodataRule()
    if not can_hold(dtype, nodata):
        raise ValueError(f"nodata={nodata!r} cannot occur in an image of {dtype}. Give a value that can.")
    return NodataRule(nodata)
