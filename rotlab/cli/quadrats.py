"""Draw random squares to check in full, so that rotlab count can give an interval.

example:
  rotlab quadrats mosaic.tif --hits hits.gpkg -o quadrats.gpkg
"""

from argparse import ArgumentParser, Namespace

import rotlab

from . import survey
from .options import add_image_arguments, cluster, count, number
from .outputs import output_path
lazy from ..io.writing.outputs import TABLE_FORMATS


def add_arguments(parser: ArgumentParser) -> None:
    add_image_arguments(parser)
    add = parser.add_argument
    add("--hits", required=True, metavar="FILE", help="a file that rotlab find or the viewer saved")
    add("-n", type=count, default=20, metavar="N", help="the number of squares (default: %(default)s)")
    add("--seed", type=int, default=0, help="another seed draws other squares")
    add(
        "--side",
        type=number,
        metavar="PIXELS",
        help="of a square (default: one that holds a handful of objects)",
    )
    add("--area", metavar="FILE", help="the ground to count on (default: what was searched)")
    add(
        "-o", "--output", type=output_path, required=True, metavar="FILE", help="a vector file, such as .gpkg"
    )


def run(options: Namespace) -> None:
    image, hits = survey.opened(options, TABLE_FORMATS, options.area)
    with cluster(options.scheduler):
        quadrats = rotlab.sample_quadrats(
            image, hits, options.n, options.seed, area=options.area, side=options.side
        )
    rotlab.write(quadrats, options.output)
    print(
        f"Wrote {len(quadrats)} squares, with {quadrats['found'].sum():,} hits, to {options.output}. "
        "Mark every object whose centre lies in one, and give both files to rotlab count."
    )
