"""Follow an object, marked in the first frame, as it moves, turns and changes size.

example:
  rotlab track frames/ --box 240 320 80 48 -o path.csv
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import rotlab

from .options import add_region_arguments, marked_regions
from .outputs import check_output, output_path
from .progress import compilation, status


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "frames", type=Path, metavar="FRAMES", help="a video, a folder of frames, or a multi-page TIFF"
    )
    add_region_arguments(parser.add_mutually_exclusive_group(required=True))
    parser.add_argument("-o", "--output", type=output_path, required=True, metavar="FILE", help="a .csv file")


def run(options: Namespace) -> None:
    regions = marked_regions(options)
    if len(regions) > 1:
        raise ValueError(f"rotlab track follows one object, but {len(regions)} are marked. Mark one.")
    # The table may go into the folder of frames, since no frame is a CSV file.
    check_output(options.output, (".csv",), [] if options.frames.is_dir() else [options.frames])
    with compilation(), status("Tracking"):
        path = rotlab.track(options.frames, regions[0])
    rotlab.write(path.to_dataframe().reset_index(), options.output)
    found, frames = int(path["found"].sum()), path.sizes["frame"]
    print(f"Found the object in {found:,} of {frames:,} frames. Wrote {options.output}.")
