"""Generate an airfield, mark one aircraft and find all the others."""

import os
import re
import shlex
import time
from argparse import ArgumentParser, Namespace
from functools import cache, partial
from pathlib import Path

lazy import geopandas
lazy from scipy.spatial import KDTree

import rotlab

from .options import count
from .outputs import output_path, save_picture
from .progress import compilation, finish, task_bar

say = partial(print, flush=True)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        nargs="?",
        type=output_path,
        default="rotlab-demo",
        metavar="FOLDER",
        help="default: %(default)s",
    )
    add("--size", type=count, default=2048, metavar="PIXELS", help="the mosaic's side (default: %(default)s)")
    add("--seed", type=int, default=0, metavar="N", help="another number gives other aircraft")


def run(options: Namespace) -> None:
    mosaic, table, picture = (
        options.folder / f"demo-{name}" for name in ("airfield.tif", "hits.gpkg", "hits.png")
    )
    say(f"1. Generating a {options.size:,} x {options.size:,} px airfield: {mosaic}")
    generated, truth = rotlab.samples.airfield(options.size, options.seed)
    if truth.empty:
        raise ValueError(f"No aircraft fits in --size {options.size}. Give 512 or more.")
    options.folder.mkdir(parents=True, exist_ok=True)
    with compilation(_aside), task_bar("Painting"):
        rotlab.write(generated, mosaic)
    image = rotlab.open_image(mosaic)

    row, col, height, width, angle = (
        round(truth[name].iloc[0]) for name in ("row", "col", "height", "width", "angle")
    )
    say(f"2. Learning from one aircraft, at row {row} and column {col}")
    with compilation(_aside) as compiling:
        start = time.perf_counter()
        template = rotlab.learn(image, [rotlab.Region(row, col, height, width, angle=angle)])
        say("3. Searching at every angle")
        hits = finish(rotlab.search(image, template))
        seconds = time.perf_counter() - start

    say(f"4. Saving the hits and a picture: {table}, {picture}")
    found = _true_hits(hits, truth)
    wrong = len(hits) - found
    outcome = f"Found {found:,} of {len(truth):,} aircraft, with {wrong:,} false hit{'s' * (wrong != 1)}"
    rotlab.write(hits, table)
    save_picture(rotlab.plot.hits(image, hits, title=outcome), picture)

    compiled = f", of which {compiling.duration:.1f} s was compilation" if compiling.done else ""
    say(f"\n{outcome}. Learning and searching took {seconds:.1f} s{compiled}.")
    say("\nThe same search, as you would run it on an image of your own:")
    say(f"  rotlab find {_as_typed(mosaic)} --box {row} {col} {height} {width} {angle} -o hits.gpkg")


def _as_typed(path: Path) -> str:
    """A path as one word for this system's shells. Those of Windows share only the double quote."""
    if os.name != "nt":
        return shlex.quote(str(path))
    return path.as_posix() if re.fullmatch(r"[\w/:.-]+", path.as_posix()) else f'"{path.as_posix()}"'


def _true_hits(hits: geopandas.GeoDataFrame, truth: geopandas.GeoDataFrame) -> int:
    """How many aircraft have a hit within a quarter of their length of their centre."""
    distances, _ = KDTree(hits[["row", "col"]].to_numpy(float)).query(truth[["row", "col"]].to_numpy())
    return int((distances < truth["height"] / 4).sum())


@cache
def _aside(text: str) -> None:
    """Say something the first time only."""
    say(f"   {text}")
