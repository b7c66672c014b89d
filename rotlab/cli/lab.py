"""Copy the tutorials to a folder, never over your edits, and open JupyterLab there."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

lazy from ..lab import open_lab


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="FOLDER", help="default: rotlab-tutorials")


def run(options: Namespace) -> None:
    open_lab(options.folder)
