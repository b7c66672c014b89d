"""Judge hits against your own labels: precision, recall, F1 and the best threshold.

example:
  rotlab evaluate hits.gpkg labels.geojson --area labelled.geojson -o judged.gpkg
"""

from argparse import ArgumentParser, Namespace

import rotlab

from . import survey
from .options import cluster
from .outputs import output_path
lazy from ..io.writing.outputs import TABLE_FORMATS


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("hits", metavar="HITS", help="a file that rotlab find or the viewer saved")
    parser.add_argument("truth", metavar="LABELS", help="a point or shape on every object")
    parser.add_argument("--area", metavar="FILE", help="the ground that was labelled in full (default: all)")
    parser.add_argument(
        "-o",
        "--output",
        type=output_path,
        metavar="FILE",
        help="the right and false hits, and the missed labels",
    )
    survey.add_report_arguments(parser)


def run(options: Namespace) -> None:
    image, hits = survey.opened(options, TABLE_FORMATS, options.truth, options.area)
    evidence = {"truth": survey.labels(options, image), "area": options.area}
    result = rotlab.evaluate(hits, **evidence)
    print(result)
    with cluster(options.scheduler):
        survey.conclude(options, image, hits, result.outcomes, **evidence)
