"""Options that several commands share, and the reading of their values."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy import xarray as xr

import rotlab

lazy from ..io.images.footage import is_footage

CONNECTION_SECONDS = 10


def number(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ArgumentTypeError(f"{text!r} is not a number")
    return value


def share(text: str) -> float:
    if not 0 <= (value := number(text)) <= 1:
        raise ArgumentTypeError(f"{text} is not between 0 and 1")
    return value


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def range_or_list(text: str) -> slice | list[float]:
    """`LO:HI` as a slice, or `A,B,C` as a list."""
    try:
        if text.count(":") == 1:
            return slice(*map(number, text.split(":")))
        return [number(part) for part in text.split(",")]
    except ArgumentTypeError:
        raise ArgumentTypeError(f"{text!r} is neither a range LO:HI nor a list A,B,C of numbers") from None


def _metres(text: str) -> float:
    if (value := number(text)) <= 0:
        raise ArgumentTypeError(f"{text} is not above 0")
    return value


def _bands(text: str) -> list[int | str]:
    return [int(part) if part.isdecimal() else part for part in map(str.strip, text.split(","))]


def _nodata(text: str) -> float | bool:
    try:
        return False if text.lower() == "none" else float(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is neither a number nor 'none'") from None


def add_image_arguments(parser: ArgumentParser, name: str = "image") -> None:
    parser.add_argument(
        name, nargs="+", metavar="IMAGE", help="a raster file or URL, or several tiles, or a glob of tiles"
    )
    group = parser.add_argument_group("reading the image")
    group.add_argument("--bands", type=_bands, metavar="A,B,C", help="bands to use, by name or number from 1")
    group.add_argument(
        "--nodata", type=_nodata, metavar="VALUE", help="the value that means no data, or 'none'"
    )
    group.add_argument(
        "--pixel-size", type=_metres, metavar="METRES", help="the size of a pixel, for an image without a CRS"
    )
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")


def opened_image(options: Namespace, name: str | None = None) -> xr.DataArray:
    """The command's image, or one of its several."""
    return rotlab.open_image(name or options.image, **_reading(options))


def opened_frames(options: Namespace, name: str | None = None) -> Any:
    """`opened_image`, or the footage in a video or a folder of pictures."""
    path, *others = [name] if name else options.image
    if others or not is_footage(path):
        return opened_image(options, name)
    return rotlab.open_frames(path, **_reading(options))


def _reading(options: Namespace) -> dict[str, Any]:
    return {"bands": options.bands, "nodata": options.nodata, "pixel_size": options.pixel_size}


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send Dask's work to the scheduler at `address`, if there is one."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise OSError("--scheduler needs Dask's cluster package: pip install distributed") from None
    try:
        client = Client(address, timeout=CONNECTION_SECONDS)
    except (OSError, ValueError) as error:
        raise OSError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield


def add_region_arguments(group: _ActionsContainer) -> None:
    group.add_argument(
        "--circle",
        nargs=3,
        type=number,
        action="append",
        default=[],
        metavar=("ROW", "COL", "RADIUS"),
        help="a circle round the object, in pixels",
    )
    group.add_argument(
        "--box",
        nargs="+",
        type=number,
        action="append",
        default=[],
        metavar=("ROW COL HEIGHT WIDTH", "ANGLE"),
        help="a box round the object: its centre and size in pixels, and the degrees by which the object's "
        "front is turned counter-clockwise from straight up",
    )


def marked_regions(options: Namespace) -> list[rotlab.Region]:
    for values in options.box:
        if len(values) not in (4, 5):
            raise ValueError(
                f"--box takes ROW COL HEIGHT WIDTH and an optional ANGLE, not {len(values)} numbers."
            )
    boxes = [
        rotlab.Region(row, col, height, width, angle=angle[0] if angle else None)
        for row, col, height, width, *angle in options.box
    ]
    return boxes + [rotlab.Region.circle(*values) for values in options.circle]
