"""`report`: one page that tells a client the count and the evidence for it."""

import datetime
import os
import re
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import geopandas
import jinja2
import numpy as np
import pandas as pd
import shapely
import xarray as xr

from ..display import Stretch
from ..imaging.scene import Scene
from ..io.images.image import as_image, scene_of
from ..io.tables.hits import boxes_of, placed_on
from ..io.writing.atomic import atomic_path
from ..io.writing.outputs import REPORT_FORMATS, checked_output
from ..io.writing.provenance import inputs_of
from ..version import __version__
from .counting import count
from .design import Design
from .evaluation import evaluate
from .frames import names_of, zones_in_frame_of
from .illustrations import Chip, Histogram, chips, hit_map
from .objects import Objects, shared_classes

ZONE_COLOUR, QUADRAT_COLOUR = "#ffffff", "#ffd400"
# Longer tables and galleries are cut, so that the page stays quick to open and to read.
_MOST_ZONE_ROWS, _MOST_GALLERIES, _CHIPS = 500, 12, 8


class Gallery(NamedTuple):
    name: str
    typical: list[Chip]
    doubtful: list[Chip]


def report(
    image: Any,
    hits: Any,
    path: str | os.PathLike[str],
    *,
    zones: Any = None,
    quadrats: Any = None,
    truth: Any = None,
    area: Any = None,
    title: str | None = None,
    notes: str | None = None,
) -> Path:
    """Write one HTML file with the map, counts, sizes, a gallery of hits, their accuracy and the method.

    It needs no other file and no network, and names the image without its folder.

    Parameters
    ----------
    image : path or array
        The image that was searched.
    hits : GeoDataFrame or path
        As `find` gives them, or a review.
    path : path
        A name that ends in `.html`.
    zones, quadrats, truth : optional
        As for `count`. With `truth` and no `quadrats`, it must label every object, and gives the accuracy.
    area : optional
        The ground that such a `truth` labels in full, if that is not the whole image.
    title, notes : str, optional
        The heading, and plain text to follow it.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> rotlab.report(image, aircraft, "aircraft.html", title="Aircraft on the apron").name
    'aircraft.html'
    """
    image, given = as_image(image), Objects.of_hits(hits)
    target = checked_output(path, REPORT_FORMATS, inputs_of(image))
    given.check_one_scene()
    if "angle" not in given.table:
        raise ValueError("This is not a table of hits: it has no column angle.")
    scene = scene_of(image)
    found = Objects.of_hits(placed_on(given.table, scene.view))
    found.table.attrs.pop("source", None)  # it lists the other images of a search of many
    audit = {} if quadrats is None else {"quadrats": quadrats, "truth": truth}
    totals = count(found.table, **audit)
    design = None if quadrats is None else Design.of(quadrats, found)
    places = None if zones is None else zones_in_frame_of(zones, found.table)
    outlines = {} if places is None else {ZONE_COLOUR: places.geometry.set_axis(names_of(places))}
    if design is not None:
        area = geopandas.GeoSeries(design.shapes)
        outlines[QUADRAT_COLOUR] = area.set_axis([""] * len(area))
    by_zone = None if zones is None else count(found.table, zones, **audit)
    names, classes, _ = shared_classes(found, None)
    sizes, unit = _sizes(found.table)
    charted = {f"Length ({unit})": sizes["length"], "Score": found.table.get("score", sizes["length"][:0])}
    page = _page().render(
        title=title or f"Objects in {_name_of(image)}",
        notes=notes,
        totals=totals.to_dict("records"),
        zones=None if by_zone is None else by_zone[:_MOST_ZONE_ROWS].to_dict("records"),
        zone_rows=None if by_zone is None else len(by_zone),
        design=design,
        checked_share=design and shapely.area(design.shapes).sum() / design.ground_area,
        map=hit_map(image, scene.view, found.table, outlines),
        colours={"zone": ZONE_COLOUR, "quadrat": QUADRAT_COLOUR},
        unit=unit,
        sizes=sizes.groupby(np.array(names)[classes]).describe([0.05, 0.5, 0.95]).to_dict("index"),
        histograms=[
            Histogram.of(name, own.dropna().to_numpy())
            for name, own in charted.items()
            if own.std() > 1e-6 * own.mean()
        ],
        galleries=_galleries(image, scene, found, names, classes),
        accuracy=None if truth is None else evaluate(found.table, truth, area=area).summary.to_dict("index"),
        is_partly_labelled=area is not None,
        settings=_settings(image, scene, given.table),
    )
    with atomic_path(target) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")
    return target


def _page() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["shown"] = lambda value, spec=",.0f": "n/a" if pd.isna(value) else format(value, spec)
    return environment.get_template("report.html")


def _sizes(hits: geopandas.GeoDataFrame) -> tuple[pd.DataFrame, str]:
    """The longer and the shorter side of each hit, and their unit."""
    in_metres = all(name in hits and hits[name].notna().all() for name in ("length_m", "width_m"))
    sides = hits[["length_m", "width_m"] if in_metres else ["height", "width"]].to_numpy(float)
    return pd.DataFrame(np.sort(sides), columns=["width", "length"]), "m" if in_metres else "px"


def _galleries(
    image: xr.DataArray, scene: Scene, hits: Objects, names: list[str], classes: np.ndarray
) -> list[Gallery]:
    """For each class, its weakest hits, and others from evenly along the ranking."""
    stretch, boxes, scores = Stretch.of(image), boxes_of(hits.table, scene.view), hits.scores

    def pictures(numbers: np.ndarray) -> list[Chip]:
        captions = [f"{score:.2f}" if "score" in hits.table else "" for score in scores[numbers]]
        return chips(scene, stretch, boxes[numbers], captions)

    galleries = []
    for number in np.argsort(-np.bincount(classes), kind="stable")[:_MOST_GALLERIES]:
        own = np.flatnonzero(classes == number)
        ranked = own[np.argsort(-scores[own], kind="stable")]
        weak = min(_CHIPS, len(own) // 3) if np.ptp(scores[own]) else 0
        strong, doubtful = np.split(ranked, [len(own) - weak])
        middles = [part[len(part) // 2] for part in np.array_split(strong, min(_CHIPS, len(strong)))]
        galleries.append(Gallery(names[number], pictures(np.array(middles)), pictures(doubtful[::-1])))
    return galleries


def _name_of(image: xr.DataArray) -> str:
    """Without the folder or a URL's query, which may be private."""
    source = image.attrs.get("source")
    if isinstance(source, list | tuple):
        return f"a mosaic of {len(source):,} files"
    name = PureWindowsPath(str(source).partition("?")[0]).name if source else image.name
    return str(name or "the image")


def _settings(image: xr.DataArray, scene: Scene, hits: geopandas.GeoDataFrame) -> dict[str, str]:
    def listed(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(
                listed(own) if key == "template" else f"{key}: {listed(own)}" for key, own in value.items()
            )
        return re.sub(r"^<Template: (.*)>$", r"\1", str(value))

    view, (bands, rows, cols) = scene.view, image.shape
    statuses = hits["status"].value_counts().to_dict() if "status" in hits else None
    settings = {
        "Image": f"{_name_of(image)}, {cols:,} by {rows:,} pixels, {bands} band{'s' * (bands != 1)}",
        "Pixel size": view.resolution and f"{view.resolution:.3g} m",
        "Map": view.crs and view.crs.name,
        "Template": hits.attrs.get("template"),
        "Threshold": hits.attrs.get("threshold"),
        "Review": statuses,
        "Made": f"{datetime.date.today():%Y-%m-%d}, with rotlab {__version__}",
    }
    return {name: listed(value) for name, value in settings.items() if value}
