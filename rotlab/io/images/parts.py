"""Files that hold more than one raster: which pages, variables or bands are the bands of which frame."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
lazy import fsspec
lazy import tifffile

from ..paths import without_secrets
from .handles import OpenFile
from .labels import STACK_DIMENSIONS
from .remote import fsspec_arguments

_NOT_A_FRAME = 0b101  # the bits of NewSubfileType that mark an overview and a mask
# The beginning of GDAL's name for a part of a file, as in NETCDF:"scene.nc":red. A drive has one letter.
_DRIVER_PREFIX = re.compile(r"[A-Za-z]\w+:(?!//)")
_VARIABLE_NAMES = {
    **dict.fromkeys((".nc", ".nc4", ".cdf"), 'NETCDF:"{}":/{}'),
    **dict.fromkeys((".h5", ".hdf5", ".he5", ".hdf"), 'HDF5:"{}"://{}'),
}
_VARIABLE_PATH = re.compile(rf"(.+({'|'.join(map(re.escape, _VARIABLE_NAMES))}))[/\\]([^?]+)(\?.*)?", re.I)


class Part(NamedTuple):
    """What GDAL opens as one raster, and which of its bands count; all by default."""

    path: str
    bands: tuple[int, ...] | None = None
    name: str = ""


type Frames = list[list[Part]]


def part_name(path: str) -> str | None:
    """GDAL's name for a path that is such a name already, or like "scene.nc/red". Its file is absolute."""
    if _DRIVER_PREFIX.match(path):
        for piece in (*re.findall(r'"(.+?)"', path), *path.split(":")[1:]):
            if piece and Path(piece).exists():
                head, _, tail = path.partition(":")
                return f"{head}:{tail.replace(piece, str(Path(piece).absolute()), 1)}"
        return path
    if found := _VARIABLE_PATH.fullmatch(path):
        file, suffix, variable, query = found.groups("")
        name, variable = _VARIABLE_NAMES[suffix.lower()], variable.replace("\\", "/")
        if (local := Path(file).expanduser()).is_file():
            return name.format(local.absolute(), variable)
        if "://" in file:
            return name.format(
                re.sub(r"^s3://", "/vsis3/", re.sub(r"^(?=http)", "/vsicurl/", file)) + query, variable
            )
    return None


def variables_of(file: OpenFile) -> dict[str, str]:
    """The variables of a file that is no raster itself, each with GDAL's name for it."""
    with file.handle() as dataset:
        listed = {} if dataset.count else dataset.tags(ns="SUBDATASETS")
    return {
        name.rsplit(":", 1)[-1].lstrip("/"): name for key, name in listed.items() if key.endswith("_NAME")
    }


def frames_of(file: OpenFile) -> Frames | None:
    """The parts of each frame. None if the file is one image, as nearly all are."""
    with file.handle() as dataset:
        if dataset.driver == "netCDF":
            return _time_steps(file.path, dataset)
        if dataset.driver != "GTiff" or _DRIVER_PREFIX.match(file.path):
            return None
        # Past 4 GB, ImageJ lists only the first of its pages.
        is_stack = re.search(r"^images=(?!1$)", dataset.tags().get("TIFFTAG_IMAGEDESCRIPTION", ""), re.M)
        return _pages(file, dataset.files[0]) if is_stack or dataset.subdatasets else None


def _time_steps(path: str, dataset: Any) -> Frames | None:
    """GDAL makes a band of each step of every further dimension."""
    extra = dataset.tags().get("NETCDF_DIM_EXTRA", "").strip("{}").split(",")
    times = [name for name in extra if name.lower().endswith(STACK_DIMENSIONS)]
    steps: dict[tuple[str, ...], list[int]] = {}
    for band in dataset.indexes:
        steps.setdefault(tuple(dataset.tags(band)[f"NETCDF_DIM_{name}"] for name in times), []).append(band)
    return [[Part(path, tuple(bands))] for bands in steps.values()] if len(steps) > 1 else None


def _pages(file: OpenFile, gdal_path: str) -> Frames | None:
    """tifffile knows the dialects that say what the pages are. GDAL decodes them, as it does every file."""
    address, options = fsspec_arguments(file.path)
    try:
        with fsspec.open(address, expand=False, **options) as stream, tifffile.TiffFile(stream) as tiff:
            count, first_offset = len(tiff.pages), tiff.pages.first.offset
            # The last page ends the chain with a zero, unless the rest of the file is missing.
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
                raise OSError(f"it is cut short after page {count}")
            offsets, names = _page_offsets(tiff, file.name), _channel_names(tiff)
    except (OSError, ImportError, tifffile.TiffFileError) as error:
        raise OSError(without_secrets(f"Cannot read the pages of {file.name}: {error}.")) from None
    names = names if len(names) == offsets.shape[1] else [""] * offsets.shape[1]
    frames = [
        [
            Part(f"GTIFF_DIR:off:{offset}:{gdal_path}", None, name)
            for offset, name in zip(row, names, strict=True)
        ]
        for row in offsets
    ]
    return None if offsets.tolist() == [[first_offset]] else frames


def _page_offsets(tiff: Any, name: str) -> np.ndarray:
    """Where each (frame, channel) page begins. Overviews, masks and thumbnails are left out."""
    advice = "Read it with tifffile, and pass one image or one stack of frames."
    full = [series for series in tiff.series if not series.keyframe.subfiletype & _NOT_A_FRAME] or tiff.series
    areas = [series.keyframe.imagelength * series.keyframe.imagewidth for series in full]
    first, *others = (series for series, area in zip(full, areas, strict=True) if 4 * area > max(areas))
    if odd := [series.shape for series in others if series.shape != first.shape]:
        raise ValueError(f"{name} holds images of different shapes, {first.shape} and {odd[0]}. {advice}")
    depth = first.ndim - first.keyframe.ndim
    axes, shape = "I" + first.axes[:depth], (1 + len(others), *first.shape[:depth])
    pages = [page for series in (first, *others) for page in series.pages]
    if len(pages) != math.prod(shape) or any(page is None or page.parent is not tiff for page in pages):
        raise ValueError(f"{name} does not have a page for each plane of its shape, {first.shape}. {advice}")
    if sum(size > 1 for axis, size in zip(axes, shape, strict=True) if axis != "C") > 1:
        raise ValueError(
            f"The pages of {name} run along several axes besides channels: it has {shape[0]} series of "
            f"{dict(zip(first.axes, first.shape, strict=True))}. {advice}"
        )
    offsets = np.reshape([page.offset for page in pages], shape)
    channels = np.moveaxis(offsets, axes.index("C"), -1) if "C" in axes else offsets[..., None]
    return channels.reshape(-1, channels.shape[-1])


def _channel_names(tiff: Any) -> list[str]:
    pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels") if tiff.is_ome else None
    return [] if pixels is None else [channel.get("Name", "") for channel in pixels.findall("{*}Channel")]
