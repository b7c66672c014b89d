"""`rotlab find --each`: unrelated images, searched one by one into one table."""

import glob
import warnings
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import geopandas
import xarray as xr

from ..io.images.locating import SIDECARS, images_in, is_zarr, natural_order
from ..io.paths import is_remote, without_secrets
from ..io.tables.sources import joined
from ..searching.plan import AreaMissed
from ..searching.running import Search
from .options import opened_frames
from .progress import finish


class Outcome(NamedTuple):
    """The hits, unless no image could be searched, and why each of the others could not."""

    hits: geopandas.GeoDataFrame | None
    failures: dict[str, str]


def named_images(options: Namespace) -> list[str]:
    """Each image once, as the user would name it. A template's picture among them is not one."""
    templates = {Path(name).resolve() for name in options.template}
    names: dict[object, str] = {}
    for given in options.image:
        path = Path(given).expanduser()
        if is_remote(given):
            names.setdefault(given, given)
            continue
        if path.exists() or not glob.has_magic(given):
            matches = [path]
        else:
            found = glob.glob(str(path), recursive=True)  # noqa: PTH207
            matches = sorted(map(Path, found), key=lambda match: (match.parent, natural_order(match)))
        images = [
            image
            for match in matches
            for image in (images_in(match) if match.is_dir() and not is_zarr(str(match)) else [match])
            if image == path or not (image.name.lower().endswith(SIDECARS) or image.resolve() in templates)
        ]
        if not images:
            deeper = path / "**" / "*.tif"
            advice = f' For those in its folders, give a pattern such as "{deeper}".' if path.is_dir() else ""
            raise FileNotFoundError(f"There are no images in {given}.{advice}")
        for image in images:
            names.setdefault(image.resolve(), str(image))
    return list(names.values())


def search_each(names: list[str], options: Namespace, start: Callable[[xr.DataArray], Search]) -> Outcome:
    tables, failures = {}, {}
    for number, name in enumerate(names, 1):
        shown = without_secrets(name)
        try:
            running = start(opened_frames(options, name))
            tables[shown] = finish(running, f"Searching {number} of {len(names)}")
        except AreaMissed:
            continue
        except Exception as error:  # a damaged file can raise anything, and must not cost the others' hits
            if options.traceback and not isinstance(error, OSError | ValueError):
                raise
            failures[shown] = str(error) or type(error).__name__
    if not tables and not failures:
        raise ValueError("The area covers no part of any image.")
    hits = joined(tables) if tables else None
    if hits is not None and len(unplaced := hits["source"][hits.geometry.isna()].unique()):
        warnings.warn(
            f"The table is on a map, and {len(unplaced):,} of the images are not, such as {unplaced[0]}. "
            "Their hits have a row and col, but no footprint.",
            stacklevel=2,
        )
    return Outcome(hits, failures)
