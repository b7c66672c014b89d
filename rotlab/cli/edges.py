"""Detect the edges in an image, keeping its georeferencing.

example:
  rotlab edges mosaic.tif -o edges.tif
"""

from argparse import ArgumentParser, Namespace

import rotlab

from .options import add_image_arguments, cluster, opened_image
from .outputs import check_output, output_path
from .progress import compilation, task_bar
lazy from ..io.writing.outputs import MAP_FORMATS
lazy from ..io.writing.provenance import inputs_of


def add_arguments(parser: ArgumentParser) -> None:
    add_image_arguments(parser)
    parser.add_argument(
        "-o", "--output", type=output_path, required=True, metavar="FILE", help=".tif or .zarr"
    )
    parser.add_argument(
        "--scales",
        type=float,
        nargs="+",
        metavar="PIXELS",
        help="an edge must show at each; one small scale keeps thin lines (default: 2 6)",
    )
    parser.add_argument(
        "--all", action="store_true", help="also write each pixel's strength, angle and offset, as more bands"
    )


def run(options: Namespace) -> None:
    image = opened_image(options)
    check_output(options.output, MAP_FORMATS, inputs_of(image))
    with cluster(options.scheduler), compilation(), task_bar("Detecting edges"):
        maps = rotlab.detect_edges(image, **({"scales": options.scales} if options.scales else {}))
        rotlab.write(maps if options.all else maps["edge"], options.output)
    print(f"Wrote {options.output}.")
