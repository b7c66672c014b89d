"""What `rotlab find` looks for: templates from files, or made from examples marked in the image."""

import glob
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

lazy import xarray as xr

import rotlab

from .options import add_region_arguments, marked_regions, number
from .progress import status
from .resuming import learned_once
lazy from ..io.images.image import first_frame, view_of
lazy from ..io.images.opening import open_bands, open_frames
lazy from ..io.tables.shapes import area_in_view
lazy from ..io.writing.journal import Journal
lazy from ..learning.marks import read_examples
lazy from ..templates.drawings.reading import READERS

type Templates = rotlab.Template | dict[str, rotlab.Template]

SAVED_FORMAT = ".rotlab"


class _ExtendWithMatches(Action):
    """Windows' shells leave a pattern such as *.png to the program."""

    def __call__(self, _parser: ArgumentParser, options: Namespace, names: Any, _option: Any = None) -> None:
        for name in names:
            matches = [] if Path(name).exists() else sorted(glob.glob(name))  # noqa: PTH207
            options.template = [*options.template, *(matches or [name])]


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "what to find", "Mark one or more examples in the image, or give templates."
    )
    add_region_arguments(group)
    group.add_argument(
        "--examples",
        metavar="FILE",
        help="a vector file with a shape round each example, and optionally a class column",
    )
    group.add_argument(
        "--complete",
        metavar="FILE",
        help="a vector file of ground on which every object is among the examples",
    )
    group.add_argument(
        "--exact", action="store_true", help="find copies of the examples, instead of learning their kind"
    )
    group.add_argument(
        "--template",
        nargs="+",
        action=_ExtendWithMatches,
        default=[],
        metavar="FILE",
        help="pictures of the objects, transparent where they do not count; drawings of parts (.svg, .dxf); "
        f"or saved {SAVED_FORMAT} files",
    )
    group.add_argument(
        "--match",
        choices=("intensity", "edges"),
        help="find copies of pictures or examples by their pixels, or by their outline, which survives "
        "glare, shadow and cover",
    )
    group.add_argument(
        "--no-polarity", action="store_true", help="with --match edges, find them in reversed contrast too"
    )
    group.add_argument(
        "--drawing-pixel",
        type=number,
        metavar="LENGTH",
        help="the length of one of the image's pixels in the units of a drawing (default: 1)",
    )
    group.add_argument(
        "--unfilled", action="store_true", help="the image shows a drawing's lines, and not a solid part"
    )


def check_choice(options: Namespace) -> None:
    has_examples = bool(options.circle or options.box or options.examples)
    if not has_examples and not options.template:
        raise ValueError("Say what to find, with --circle, --box, --examples or --template.")
    if options.complete and (options.template or options.exact or options.match):
        raise ValueError("--complete is for learning, so it cannot go with --template, --exact or --match.")
    has_drawing = any(map(_is_drawing, options.template))
    if options.no_polarity and options.match != "edges" and not has_drawing:
        raise ValueError("--no-polarity is for edges. Add --match edges.")
    if (options.drawing_pixel is not None or options.unfilled) and not has_drawing:
        raise ValueError("--drawing-pixel and --unfilled are for a --template that is an SVG or DXF file.")
    if options.match == "intensity" and has_drawing:
        raise ValueError("A drawing is matched by its edges, so it cannot go with --match intensity.")
    if has_examples and options.template:
        raise ValueError("Give either --template or examples (--circle, --box, --examples), not both.")


def chosen(options: Namespace, image: xr.DataArray, journal: Journal | None) -> Templates:
    if options.template:
        return from_files(options, options.image)
    image = first_frame(image, "The examples are taken from")
    classes, negatives = read_examples(Path(options.examples), image) if options.examples else ({}, [])
    if marked := marked_regions(options):
        if set(classes) - {None}:
            raise ValueError(
                f"{options.examples} names classes, so --box and --circle would have none. Add them to it."
            )
        classes[None] = marked + classes.get(None, [])
    if not classes:
        raise ValueError(f"{options.examples} holds no examples. Draw a shape round at least one object.")
    if not options.exact and not options.match:
        learn = partial(rotlab.learn, image, classes.get(None, classes), negatives, complete=options.complete)
        ground = options.complete and area_in_view(options.complete, view_of(image))
        with status("Learning from the examples"):
            return learned_once(journal, image, (classes, negatives, ground), learn)
    cuts = {
        (name or "example") + (f" {place}" if len(regions) > 1 else ""): rotlab.Template.cut(
            image, region, **_matching(options)
        )
        for name, regions in classes.items()
        for place, region in enumerate(regions, 1)
    }
    return cuts["example"] if list(cuts) == ["example"] else cuts


def each(templates: Templates) -> list[rotlab.Template]:
    return list(templates.values()) if isinstance(templates, dict) else [templates]


def save(templates: Templates, path: Path) -> None:
    every = each(templates)
    if len(every) > 1:
        raise ValueError(f"--save-template keeps one template, but this search has {len(every)}. Give one.")
    every[0].save(path)


def from_files(options: Namespace, images: Sequence[str]) -> dict[str, rotlab.Template]:
    """Each is named after its file, or by its whole path where two files share a name."""
    paths = list(dict.fromkeys(options.template))
    bands = _band_count(images) if options.bands else None
    stems = [Path(path).stem for path in paths]
    return {
        stem if stems.count(stem) == 1 else path: _from_file(path, options, bands)
        for stem, path in zip(stems, paths, strict=True)
    }


def _matching(options: Namespace) -> dict[str, Any]:
    is_edges = options.match == "edges"
    return {"match": "edges", "polarity": not options.no_polarity} if is_edges else {}


def _is_drawing(path: str) -> bool:
    return Path(path).suffix.lower() in READERS


def _band_count(images: Sequence[str]) -> int | None:
    """That of the first image which opens. The search reports those that do not."""
    for image in images:
        with suppress(OSError, ValueError):
            return len(next(iter(open_frames(image, nodata=False))))
    return None


def _from_file(path: str, options: Namespace, image_bands: int | None) -> rotlab.Template:
    if Path(path).suffix.lower() == SAVED_FORMAT:
        saved = rotlab.Template.load(path)
        if options.match and options.match != {"plain": "intensity"}.get(saved.model.kind, saved.model.kind):
            raise ValueError(f"{path} keeps its own way of matching ({saved.model.kind}). Leave out --match.")
        return saved
    if _is_drawing(path):
        pixel_size = 1 if options.drawing_pixel is None else options.drawing_pixel
        try:
            return rotlab.Template.from_outline(path, pixel_size=pixel_size, filled=not options.unfilled)
        except ValueError as error:
            raise ValueError(str(error).replace("pixel_size", "--drawing-pixel")) from error
    picture = open_bands(path)
    # A picture cut from the image has all of its bands, and must lose the same ones.
    if options.bands and 1 < picture.sizes["band"] == image_bands:
        picture = open_bands(path, bands=options.bands)
    try:
        return rotlab.Template(picture, **_matching(options))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
