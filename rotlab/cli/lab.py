"""Copy the tutorials to a folder, never over your edits, and open them in JupyterLab.

examples:
  rotlab lab
  rotlab lab my-tutorials --port 8899 --no-browser --allow-root
"""

import re
from argparse import ArgumentParser, Namespace

lazy from .. import lab


def add_arguments(parser: ArgumentParser) -> None:
    # Options that this parser lacks then count as plain words, and stay in order with their values.
    parser._negative_number_matcher = re.compile("-")
    parser.add_argument(
        "words",
        nargs="*",
        metavar="FOLDER OPTION",
        help="the folder (default: rotlab-tutorials), and any options of `jupyter lab`",
    )


def run(options: Namespace) -> None:
    lab.open_lab(*lab.folder_and_options(options.words))
