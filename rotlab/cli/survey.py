"""What the commands that work on saved hits share."""

from argparse import ArgumentParser, Namespace
from typing import Any

lazy import geopandas
lazy import xarray as xr

import rotlab

from .options import add_image_arguments, opened_image
from .outputs import check_output, output_path
from .progress import task_bar
lazy from ..io.writing.outputs import REPORT_FORMATS
lazy from ..io.writing.provenance import inputs_of


def add_report_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--report", type=output_path, metavar="FILE", help="an .html page; it needs --image")
    parser.add_argument("--title", metavar="TEXT", help="the heading of the report")
    add_image_arguments(parser, "--image")


def opened(
    options: Namespace, formats: tuple[str, ...], *inputs: str | None
) -> tuple[xr.DataArray | None, geopandas.GeoDataFrame]:
    """The image if there is one, and the hits, once it is sure that the outputs can be written."""
    image = opened_image(options) if options.image else None
    report = getattr(options, "report", None)
    if report and image is None:
        raise ValueError("--report shows the image, so it needs --image.")
    spared = [options.hits, *filter(None, inputs), *(() if image is None else inputs_of(image))]
    for path, own in (options.output, formats), (report, REPORT_FORMATS):
        if path:
            check_output(path, own, spared)
    return image, rotlab.read(options.hits, image)


def labels(options: Namespace, image: xr.DataArray | None) -> Any:
    """With the image, labels in its pixels or in YOLO's shares of it can be placed too."""
    return options.truth if options.truth is None or image is None else rotlab.read(options.truth, image)


def conclude(
    options: Namespace, image: Any, hits: geopandas.GeoDataFrame, result: Any, **evidence: Any
) -> None:
    """Write the result and the report that were asked for, and say so."""
    if options.output:
        rotlab.write(result, options.output)
    if options.report:
        with task_bar(f"Writing {options.report}"):
            rotlab.report(image, hits, options.report, title=options.title, **evidence)
    if written := ", ".join(map(str, filter(None, [options.output, options.report]))):
        print(f"Wrote {written}.")
