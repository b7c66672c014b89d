"""Where GDAL says that a file lies, and the georeferencing that it passes over in silence."""

import re
import warnings
from pathlib import Path
from xml.etree import ElementTree

import rasterio

from ...geometry.georeference import UNPLACED, Georeference
from ...geometry.square_view import ground_steps

_NUMBER = re.compile(rb"[-+]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+]?\d+)?(\s.*)?")


def placement_of(dataset: rasterio.DatasetReader, name: str) -> Georeference | None:
    """Where the file lies. Georeferencing that cannot be right is dropped, with a warning."""
    try:
        placed = _placement(dataset)
        _check_world_file(dataset, is_placed=placed is not None)
        if placed is not None:
            ground_steps(placed, dataset.shape)
    except ValueError as error:
        warnings.warn(
            f"Ignoring the georeferencing of {Path(name).name}, so results are in pixels only: {error}",
            stacklevel=2,
        )
        return None
    return placed


def _placement(dataset: rasterio.DatasetReader) -> Georeference | None:
    crs = dataset.crs.to_wkt(version="WKT2_2019") if dataset.crs else _implied_crs(dataset)
    points, points_crs = dataset.gcps
    geotransform = dataset.transform.to_gdal()
    if geotransform not in (UNPLACED, (0, 1, 0, 0, 0, -1)) or (crs and dataset.transform.e < 0):
        return Georeference.from_geotransform(geotransform, crs)
    if not points:
        return None
    if dataset.crs and points_crs and points_crs != dataset.crs:
        raise ValueError(
            f"its control points are in {points_crs.to_string()[:60]}, which contradicts "
            f"its declared CRS, {dataset.crs.to_string()[:60]}."
        )
    table = [(point.row - 0.5, point.col - 0.5, point.x, point.y) for point in points]
    return Georeference.from_points(table, points_crs.to_wkt(version="WKT2_2019") if points_crs else crs)


def _implied_crs(dataset: rasterio.DatasetReader) -> str | None:
    if dataset.driver == "netCDF" and {"degrees_north", "degrees_east"} <= {*dataset.tags().values()}:
        return "EPSG:4326"
    if dataset.driver == "Zarr":
        # GDAL 3.10 writes the CRS of several bands beside their array, and does not read it back.
        notes = Path(dataset.files[0]).parent.with_name("pam.aux.xml")
        if notes.is_file():
            return ElementTree.parse(notes).findtext("Array/SRS")
    return None


def _check_world_file(dataset: rasterio.DatasetReader, *, is_placed: bool) -> None:
    """GDAL takes a line that is no number for zero. It then ignores the file, or misplaces a rotated one."""
    path = Path(dataset.name)
    if not (kind := path.suffix[1:]):
        return
    endings = (f".{kind[0]}{kind[-1]}w", f".{kind}w", ".wld")
    for world in (
        path.with_suffix(cased) for ending in endings for cased in (ending.lower(), ending.upper())
    ):
        is_used = world in map(Path, dataset.files)
        if (is_used or not is_placed) and world.is_file():
            lines = [line.strip() for line in world.read_bytes().splitlines() if line.strip()]
            if not is_used or not all(map(_NUMBER.fullmatch, lines[:6])):
                raise ValueError(
                    f"GDAL cannot read its world file, {world.name}. That must be six numbers, one on each "
                    "line, in plain text with no byte-order mark."
                )
            return
