"""Find every rotated copy of an object in an image.

examples:
  rotlab find mosaic.tif --box 410 1220 64 60 35 -o hits.gpkg --overlay hits.png
  rotlab find "tiles/*.tif" --examples marked.geojson --save-template aircraft.rotlab -o hits.gpkg
  rotlab find board.png --template screw.png washer.png --angles -30:30 -o parts.csv
"""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rotlab

from . import templates
from .options import add_image_arguments, cluster, count, number, opened_image, range_or_list, share
from .outputs import PICTURE_FORMATS, check_output, output_path, save_picture
from .progress import compilation, finish, status, task_bar

if TYPE_CHECKING:
    import geopandas
    import xarray as xr

    from ..searching.running import Search

SEARCH_OPTIONS = ("threshold", "top", "angles", "scales", "area", "max_overlap", "min_visible")


def add_arguments(parser: ArgumentParser) -> None:
    add_image_arguments(parser)
    templates.add_arguments(parser)

    add = parser.add_argument_group("the search").add_argument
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
        help=".gpkg, .geojson or .csv (default: print them)",
    )
    add("--overlay", type=output_path, metavar="FILE", help="a picture of the hits: .png, .jpg, .pdf or .svg")
    add("--save-template", type=output_path, metavar="FILE", help="keep the template, as a .rotlab file")


def run(options: Namespace) -> None:
    from ..io.images.image import view_of
    from ..io.tables.shapes import area_in_view
    from ..io.writing.provenance import inputs_of

    templates.check_choice(options)
    image = opened_image(options)
    inputs = [
        *inputs_of(image),
        *options.template,
        *filter(None, [options.examples, options.complete, options.area]),
    ]
    _check_outputs(options, image, inputs)
    if options.area is not None:
        area_in_view(options.area, view_of(image))  # so that a bad area fails before the learning
    given = {name: value for name in SEARCH_OPTIONS if (value := getattr(options, name)) is not None}

    with cluster(options.scheduler), compilation():
        start = time.perf_counter()
        chosen = templates.chosen(options, image)
        if options.save_template:
            templates.save(chosen, options.save_template)
        running = rotlab.search(image, chosen, **given)
        try:
            hits = finish(running)
            seconds = time.perf_counter() - start
            if options.output:
                with status(f"Writing {options.output}"):
                    rotlab.write(hits, options.output)
        except OSError as error:
            raise OSError(f"{error}{_keep_partial_hits(running, options.output, inputs)}") from error
        if options.overlay:
            has_front = any(template.has_front for template in templates.each(chosen))
            with task_bar(f"Drawing {options.overlay}"):
                save_picture(rotlab.plot.hits(image, hits, ticks=has_front), options.overlay)

    if not options.output and len(hits):
        _print_table(hits)
    written = ", ".join(map(str, filter(None, [options.output, options.overlay, options.save_template])))
    summary = f"Found {len(hits):,} hit{'s' * (len(hits) != 1)} in {seconds:.1f} s."
    print(f"{summary} Wrote {written}." if written else summary)


def _check_outputs(options: Namespace, image: xr.DataArray, inputs: list[Any]) -> None:
    from ..io.images.image import view_of
    from ..io.writing.outputs import TABLE_FORMATS
    from ..io.writing.tables import check_table_output

    if options.output:
        check_output(options.output, TABLE_FORMATS, inputs)
        check_table_output(options.output, view_of(image).crs)
    if options.overlay:
        check_output(options.overlay, PICTURE_FORMATS, inputs)
    if options.save_template:
        check_output(options.save_template, (templates.SAVED_FORMAT,), inputs)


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
    columns = [name for name in (*decimals, "template") if name in hits and hits[name].notna().any()]
    print(hits[columns].round(decimals).to_string(index=False))
