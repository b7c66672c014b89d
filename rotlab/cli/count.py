"""Count hits by zone and class, and from checked quadrats estimate the true number.

examples:
  rotlab count hits.gpkg --zones fields.gpkg -o counts.csv
  rotlab count hits.gpkg --quadrats quadrats.gpkg --truth checked.gpkg --image mosaic.tif --report count.html
"""

from argparse import ArgumentParser, Namespace

import rotlab

from . import survey
from .options import cluster
from .outputs import output_path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("hits", metavar="HITS", help="a file that rotlab find or the viewer saved")
    parser.add_argument("--zones", metavar="FILE", help="polygons to count in")
    parser.add_argument("--quadrats", metavar="FILE", help="the squares that rotlab quadrats drew")
    parser.add_argument("--truth", metavar="FILE", help="a point or shape on every object in those squares")
    parser.add_argument(
        "-o", "--output", type=output_path, metavar="FILE", help="a .csv file (default: print)"
    )
    survey.add_report_arguments(parser)


def run(options: Namespace) -> None:
    image, hits = survey.opened(options, (".csv",), options.zones, options.quadrats, options.truth)
    evidence = {"zones": options.zones, "quadrats": options.quadrats, "truth": survey.labels(options, image)}
    counts = rotlab.count(hits, **evidence)
    if options.quadrats is None:
        counts = counts.drop(columns=["estimate", "low", "high"])
    if not options.output:
        print(counts.round(1).to_string(index=False))
    with cluster(options.scheduler):
        survey.conclude(options, image, hits, counts, **evidence)
