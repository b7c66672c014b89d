"""Find every rotated copy of an object in an image.

examples:
  rotlab find mosaic.tif --box 410 1220 64 60 35 -o hits.gpkg --overlay hits.png
  rotlab find "tiles/*.tif" --examples marked.geojson --save-template aircraft.rotlab -o hits.gpkg
  rotlab find board.png --template screw.png washer.png --angles -30:30 -o parts.csv
  rotlab find tray.png --template clip.png --match edges --overlay tray-hits.png
  rotlab find scenes/ --each --template boat.rotlab -o boats.gpkg
"""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

lazy import geopandas

import rotlab

from . import templates
from .options import add_image_arguments, cluster, count, number, opened_frames, range_or_list, share
from .outputs import PICTURE_FORMATS, check_output, output_path, save_picture
from .progress import compilation, finish, status, task_bar
from .resuming import checkpoint
lazy from ..io.images.image import as_image, view_of
lazy from ..io.tables.columns import ERROR_COLUMNS
lazy from ..io.tables.shapes import area_in_view
lazy from ..io.writing.outputs import REPORT_FORMATS, TABLE_FORMATS
lazy from ..io.writing.provenance import inputs_of
lazy from ..io.writing.tables import check_table_output
lazy from ..searching.running import Search
lazy from . import scenes

SEARCH_OPTIONS = ("threshold", "top", "angles", "scales", "area", "max_overlap", "min_visible")


def add_arguments(parser: ArgumentParser) -> None:
    add_image_arguments(parser)
    templates.add_arguments(parser)

    add = parser.add_argument_group("the search").add_argument
    add("--each", action="store_true", help="search unrelated images, or a folder of them, one by one")
    add(
        "--threshold",
        type=number,
        metavar="SCORE",
        help="the lowest score kept (default: the template's own)",
    )
    add("--top", type=count, metavar="N", help="keep the best N; without --threshold, whatever their score")
    add(
        "--angles", type=range_or_list, metavar="LO:HI|A,B,C", help="degrees counter-clockwise (default: all)"
    )
    add(
        "--scales",
        type=range_or_list,
        metavar="LO:HI|A,B,C",
        help="size ratios (default: the template's own)",
    )
    add("--area", metavar="FILE", help="search only inside the shapes of this vector file")
    add(
        "--max-overlap", type=share, metavar="SHARE", help="the most that two hits may overlap (default: 0.3)"
    )
    add("--min-visible", type=share, metavar="SHARE", help="how much of a hit must be on data (default: 0.7)")

    add = parser.add_argument_group("results").add_argument
    add(
        "-o",
        "--output",
        type=output_path,
        metavar="FILE",
        help=".gpkg, .geojson, .csv, .shp, .kml or .parquet (default: print them)",
    )
    add("--overlay", type=output_path, metavar="FILE", help="a picture of the hits: .png, .jpg, .pdf or .svg")
    add("--report", type=output_path, metavar="FILE", help="a page with the map, count and sizes: .html")
    add("--save-template", type=output_path, metavar="FILE", help="keep the template, as a .rotlab file")
    add(
        "--checkpoint",
        type=output_path,
        metavar="FILE",
        help="keep the search's progress here (default: beside the output, until it is done)",
    )


def run(options: Namespace) -> None:
    templates.check_choice(options)
    if options.each:
        _search_each(options)
    else:
        _search_one(options)


def _search_one(options: Namespace) -> None:
    image = opened_frames(options)
    if options.report:
        as_image(image)  # so that a stack of frames fails before the search
    inputs = _checked_inputs(options, inputs_of(image), view_of(image).crs)
    if options.area is not None:
        area_in_view(options.area, view_of(image))  # so that a bad area fails before the learning

    with cluster(options.scheduler), compilation(), checkpoint(options) as journal:
        start = time.perf_counter()
        chosen = templates.chosen(options, image, journal)
        if options.save_template:
            templates.save(chosen, options.save_template)
        running = rotlab.search(image, chosen, checkpoint=journal, **_search_options(options))
        try:
            hits = finish(running)
            seconds = time.perf_counter() - start
            _write(hits, options)
        except OSError as error:
            raise OSError(f"{error}{_keep_partial_hits(running, options.output, inputs)}") from error
        if options.overlay:
            has_front = any(template.has_front for template in templates.each(chosen))
            with task_bar(f"Drawing {options.overlay}"):
                save_picture(rotlab.plot.hits(image, hits, template=chosen, ticks=has_front), options.overlay)
        if options.report:
            with task_bar(f"Writing {options.report}"):
                rotlab.report(image, hits, options.report)
    _conclude(hits, options, f"in {seconds:.1f} s{', resuming an earlier run' * bool(running.resumed_tiles)}")


def _search_each(options: Namespace) -> None:
    for name in ("overlay", "report"):
        if getattr(options, name):
            raise ValueError(f"--{name} shows one image, so it cannot go with --each.")
    names = scenes.named_images(options)
    _checked_inputs(options, names, None)
    with cluster(options.scheduler), compilation(), checkpoint(options) as journal:
        start = time.perf_counter()
        if options.template:
            chosen: templates.Templates = templates.from_files(options, names)
        else:
            chosen = templates.chosen(options, opened_frames(options, names[0]), journal)
        if options.save_template:
            templates.save(chosen, options.save_template)
        search = partial(rotlab.search, template=chosen, checkpoint=journal, **_search_options(options))
        hits, failures = scenes.search_each(names, options, search)
        seconds = time.perf_counter() - start
        for name, cause in failures.items():
            print(f"rotlab: failed: {name}:", *cause.splitlines(), file=sys.stderr)
        if hits is not None:
            _write(hits, options)
            searched = f"{len(hits.attrs['source']):,} of {len(names):,} image{'s' * (len(names) != 1)}"
            _conclude(hits, options, f"in {searched}, in {seconds:.1f} s")
        if failures:
            raise OSError(f"{len(failures):,} of {len(names):,} images could not be searched.")


def _search_options(options: Namespace) -> dict[str, Any]:
    return {name: value for name in SEARCH_OPTIONS if (value := getattr(options, name)) is not None}


def _checked_inputs(options: Namespace, images: Iterable[str], crs: Any) -> list[Any]:
    """Every file that the command reads, once it is sure that its outputs can be written and spare them."""
    inputs = [*images, *options.template, *filter(None, [options.examples, options.complete, options.area])]
    if options.output:
        check_output(options.output, TABLE_FORMATS, inputs)
        check_table_output(options.output, crs)
    if options.overlay:
        check_output(options.overlay, PICTURE_FORMATS, inputs)
    if options.report:
        check_output(options.report, REPORT_FORMATS, inputs)
    if options.save_template:
        check_output(options.save_template, (templates.SAVED_FORMAT,), inputs)
    return inputs


def _write(hits: geopandas.GeoDataFrame, options: Namespace) -> None:
    if options.output:
        with status(f"Writing {options.output}"):
            rotlab.write(hits, options.output)


def _conclude(hits: geopandas.GeoDataFrame, options: Namespace, circumstances: str) -> None:
    if not options.output and len(hits):
        _print_table(hits)
    outputs = options.output, options.overlay, options.report, options.save_template
    written = ", ".join(map(str, filter(None, outputs)))
    summary = f"Found {len(hits):,} hit{'s' * (len(hits) != 1)} {circumstances}."
    print(f"{summary} Wrote {written}." if written else summary)


def _keep_partial_hits(running: Search, output: Path | None, inputs: list[Any]) -> str:
    """Save the hits of a failed search or write beside the output, and give a sentence that says so."""
    if output is None or not len(hits := running.partial_hits):
        return ""
    path = output.with_suffix(f".partial{output.suffix}")
    try:
        check_output(path, (output.suffix.lower(),), inputs)
        rotlab.write(hits, path)
    except (OSError, ValueError) as error:
        return f" The hits found before that are lost. {error}"
    return f" The {len(hits):,} found before that are in {path}."


def _print_table(hits: geopandas.GeoDataFrame) -> None:
    decimals = {"row": 2, "col": 2, "angle": 1, "size_ratio": 2, "score": 3, "lon": 6, "lat": 6, "heading": 1}
    decimals |= {} if "x" in hits else {"length_m": 3, "width_m": 3, "x_m": 6, "y_m": 6}
    decimals |= dict.fromkeys(ERROR_COLUMNS, 3)
    columns = [
        name for name in ("source", *decimals, "template") if name in hits and hits[name].notna().any()
    ]
    print(hits[columns].round(decimals).to_string(index=False))
