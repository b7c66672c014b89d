"""Tables that hold the objects of several images, and name each one's in a column."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from ...geometry.orientation import ORIENTATION, Orientation
from ..paths import IMAGE_SUFFIXES
from .pictures import IN_PIXELS, from_gis, to_gis

SOURCE = "source"


def joined(tables: Mapping[str, geopandas.GeoDataFrame]) -> geopandas.GeoDataFrame:
    """The hits of one or more images, by name, as one table. Where their CRSs differ, it is in WGS 84.

    Beside images that are on a map, the hits of the others have no footprints.
    """
    systems = {table.crs for table in tables.values()} - {None}
    crs = systems.pop() if len(systems) == 1 else "EPSG:4326" if systems else None
    are_pictures = all(table.attrs.get(IN_PIXELS) for table in tables.values())
    parts = []
    for name, table in tables.items():
        shapes = np.asarray(table.geometry.array)
        if table.crs is not None and (table.crs == crs or table["lon"].notna().all()):
            shapes = np.asarray(table.geometry.to_crs(crs).array) if len(table) else shapes
        elif crs is not None:
            shapes = np.full(len(table), None)
        elif table.attrs.get(IN_PIXELS):
            # A table has one orientation at most, so each picture's shapes go where a GIS shows them.
            shapes = to_gis(shapes, Orientation.of(table.attrs.get(ORIENTATION)))
            shapes = from_gis(shapes) if are_pictures else shapes
        part = pd.DataFrame(table).assign(geometry=shapes)
        part.attrs = {}
        part.insert(0, SOURCE, pd.Series(name, part.index, "str"))
        parts.append(part)
    columns = pd.concat(parts, ignore_index=True)
    hits = geopandas.GeoDataFrame(columns, geometry=np.asarray(columns.pop("geometry"), object), crs=crs)
    first = next(iter(tables.values())).attrs
    hits.attrs = {key: first[key] for key in ("template", "threshold")} | {SOURCE: list(tables)}
    hits.attrs |= {IN_PIXELS: True} if are_pictures else {}
    return hits


def rows_of(table: geopandas.GeoDataFrame, source: Any) -> geopandas.GeoDataFrame:
    """The rows of the image that has this source. A column that does not name image files is the user's."""
    if SOURCE not in table:
        return table
    # Images without hits are listed only in `attrs`.
    searched = table.attrs[SOURCE] if isinstance(table.attrs.get(SOURCE), list) else []
    names = {str(name) for name in table[SOURCE].dropna().unique()}
    are_images = names <= set(searched) or all(name.lower().endswith(IMAGE_SUFFIXES) for name in names)
    if not names or not are_images or (len(names) == 1 and len(searched) < 2):
        return table  # what was found on one image serves for another of the place
    chosen = matching_source(sorted(names | set(searched)), source, "The table")
    return table[table[SOURCE] == chosen].reset_index(drop=True)


def matching_source(names: Iterable[str], source: Any, owner: object) -> str | None:
    """The name that ends most like an image's path, since folders get moved. None if no file name is its."""
    if not isinstance(source, str):
        raise ValueError(f"{owner} is of several images. Give the path of one, or choose its rows yourself.")

    def backwards(path: str) -> tuple[str, ...]:
        return PurePosixPath(path.replace("\\", "/")).parts[::-1]

    def likeness(name: str) -> tuple[int, bool]:
        """How many of the last parts agree, and whether that is all of the name."""
        agree = [one == other for one, other in zip(backwards(name), own, strict=False)]
        return [*agree, False].index(False), all(agree)

    own = backwards(source)
    ranks = {name: likeness(name) for name in names}
    best = max(ranks.values())
    if not best[0]:
        return None
    if len(alike := [name for name, rank in ranks.items() if rank == best]) > 1:
        raise ValueError(f"{owner} has both {alike[0]} and {alike[1]}, and either may be {source}.")
    return alike[0]
