"""`write_dataset`: an image cut into labelled tiles."""

import math
import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import shapely
import xarray as xr
from rasterio import Affine
from rasterio.features import geometry_mask

from ..checks import check_count
from ..display import Stretch, shown_bands
from ..imaging.scene import Scene
from ..io.images.idle import keeping_files_open
from ..io.images.image import as_image, scene_of
from ..io.tables.reading import read
from ..io.tables.shapes import area_in_view, table_of
from ..io.tables.sources import rows_of
from ..io.writing.atomic import atomic_path
from ..searching.area import Area
from ..tiling.scheduler import map_here
from ..tiling.sources import reader_of
from ..tiling.window import Window
from .formats import FORMATS, IMAGES, Tile
from .labels import Labels

LARGEST_TILE = 8192
_BATCH = 64  # tiles that are handed to the threads at once


def write_dataset(
    image: Any,
    hits: Any,
    folder: str | os.PathLike[str],
    *,
    format: str = "yolo-obb",
    tile_size: int = 1024,
    area: Any = None,
) -> Path:
    """Cut an image into tiles with labels, on which a network can train.

    Parameters
    ----------
    image : path or array
        The image that the hits lie on. Only a few tiles of it are in memory at once.
    hits : GeoDataFrame or path
        Hits, or any polygons. `class`, or else `template`, names their classes. Rejected ones are left out.
    folder : path
        A folder that is new or empty. It is filled wholly or not at all.
    format : {"yolo-obb", "coco"}
        Oriented boxes as Ultralytics reads them, or COCO's `annotations.json`.
    tile_size : int
        The most pixels along a tile's side. Tiles overlap, so that an object of up to half of this is whole
        in one of them.
    area : geometry, GeoDataFrame or path, optional
        The ground on which every object is labelled; by default that of the search. The rest is left black,
        since its objects would be taught as background.

    Returns
    -------
    pathlib.Path
        The folder.

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> folder = rotlab.write_dataset(image, aircraft, "aircraft", format="coco")
    >>> sorted(path.name for path in folder.iterdir())
    ['annotations.json', 'images']
    """
    if format not in FORMATS:
        raise ValueError(f"format must be {' or '.join(map(repr, FORMATS))}, not {format!r}.")
    tile_size = check_count("tile_size", tile_size, 32, LARGEST_TILE)
    target = Path(folder).expanduser()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"Cannot write a training set to {folder}: give a folder that is new or empty.")
    if target.resolve() == Path.cwd():
        raise ValueError("A training set cannot take the place of the current folder. Name a new one.")
    image = as_image(image)
    scene, source = scene_of(image), image.attrs.get("source")
    is_file = isinstance(hits, str | os.PathLike)
    table = read(hits, image) if is_file else rows_of(table_of(hits), source)
    labels = Labels(table, scene.view)
    if area is None and isinstance(searched := table.attrs.get("area"), str):
        area = _searched_ground(searched, scene, labels)
    windows = _windows(scene.view.shape, tile_size, min(math.ceil(labels.widest) + 1, tile_size // 2))
    if not any(len(labels.within(window).classes) for window in windows):
        raise ValueError("None of the objects lies on the image.")
    # Sets of several scenes can then be poured together.
    stem = re.sub(r"[^\w-]", "_", Path(source).stem, flags=re.ASCII) if isinstance(source, str) else "tile"
    target.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(target.resolve()) as staged, keeping_files_open():
        (staged / IMAGES).mkdir(parents=True)
        ground = None if area is None else _ground(area, scene, labels)
        save = partial(_saved_tile, scene, _stretch(image), ground, staged / IMAGES / stem)
        FORMATS[format](staged, _tiles(windows, save, labels), labels.names.tolist())
    return target


def _searched_ground(wkt: str, scene: Scene, labels: Labels) -> Any:
    """The area that hits record. None if they have been moved to other coordinates since."""
    area = shapely.from_wkt(wkt)
    centres = shapely.centroid(labels.shapes)
    x, y = scene.view.view_to_map(shapely.get_y(centres) - 0.5, shapely.get_x(centres) - 0.5)
    return area if shapely.intersects_xy(area, x, y).any() else None


def _ground(area: Any, scene: Scene, labels: Labels) -> Area | None:
    """The area with the objects that reach out of it, from the view's corner. None for the whole image."""
    shape = shapely.transform(area_in_view(area, scene.view), lambda xy: xy + 0.5)
    rows, cols = scene.view.shape
    if shape.covers(shapely.box(0.5, 0.5, cols - 0.5, rows - 0.5)):
        return None
    shapely.prepare(shape)
    return Area(shapely.union_all([shape, *labels.shapes[~shapely.covers(shape, labels.shapes)]]))


def _windows(shape: tuple[int, int], size: int, overlap: int) -> list[Window]:
    """Tiles of about one size, row by row."""
    spans = []
    for length in shape:
        count = max(math.ceil((length - overlap) / (size - overlap)), 1)
        cuts = [(length - overlap) * number // count for number in range(count + 1)]
        spans.append([(start, end + overlap) for start, end in pairwise(cuts)])
    return [Window(top, left, bottom, right) for (top, bottom), (left, right) in product(*spans)]


def _stretch(image: xr.DataArray) -> Stretch:
    """Bytes stay as they are, since the network will meet them so."""
    bands = shown_bands(image)
    source = getattr(reader_of(image.data), "source", image)
    return (
        Stretch(bands, (0.0,) * len(bands), (255.0,) * len(bands))
        if source.dtype == np.uint8
        else Stretch.of(image)
    )


def _saved_tile(
    scene: Scene, stretch: Stretch, ground: Area | None, prefix: Path, window: Window
) -> str | None:
    """The name of the picture; None if it would be blank."""
    frame = shapely.box(window.left, window.top, window.right, window.bottom)
    if ground is not None and not ground.meets(np.array([frame]))[0]:
        return None
    rgba = stretch.rgba(scene.read(window))
    if ground is not None and (inside := ground.within(frame)).area < frame.area:
        rgba[geometry_mask([inside], window.shape, Affine.translation(window.left, window.top))] = 0
    if not rgba[..., 3].any():
        return None
    path = prefix.with_name(f"{prefix.name}_{window.top}_{window.left}.png")
    PIL.Image.fromarray(rgba[..., :3] * (rgba[..., 3:] > 0)).save(path, compress_level=1)
    return path.name


def _tiles(windows: list[Window], save: Callable[[Window], str | None], labels: Labels) -> Iterator[Tile]:
    for start in range(0, len(windows), _BATCH):
        batch = windows[start : start + _BATCH]
        for window, name in zip(batch, map_here(save, batch), strict=True):
            if name is not None:
                yield Tile(name, window, labels.within(window))
