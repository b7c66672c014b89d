"""The `.rotlab` file: a ZIP archive of one JSON description and NumPy arrays, with nothing pickled."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import check_number
from ..kernels.features import CHANNELS
from ..raster.atomic import atomic_path
from . import limits
from .learning.field import Filter, Optics
from .learning.model import LearnedModel
from .query import scale_intervals
from .template import Template

FORMAT, VERSION = "rotlab template", 1
_DESCRIPTION = "template.json"
_LARGEST_DESCRIPTION = 1 << 20
# No learned template has more points than this, or reads further from its centre, in cells.
_MOST_POINTS, _LONGEST_REACH = 10_000, 200


def save_template(template: Template, path: str | os.PathLike[str]) -> None:
    """Write a plain or learned template atomically. The same template always gives the same bytes."""
    if Path(path).suffix.lower() != ".rotlab":
        raise ValueError(f"A template is saved to a file whose name ends in .rotlab, not to {path}.")
    description: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "resolution": template.resolution,
        "bands": template.bands,
        "has_front": bool(template.has_front),
        "threshold": template.threshold,
        "scales": template.scales,
        "model": None,
    }
    arrays = {"pixels": template.pixels, "mask": template.mask}
    if (model := template.model) is not None:
        if not isinstance(model, LearnedModel):
            raise TypeError(f"Only models made by rotlab.learn can be saved, not a {type(model).__name__}.")
        optics = model.optics
        description["model"] = {
            "cell": float(optics.cell),
            "screen_zero": float(model.screen.zero),
            "judge_zero": float(model.judge.zero),
            "sizes": model.sizes,
        }
        arrays |= {"mixing": optics.mixing, "means": optics.means}
        arrays |= {"points": model.judge.points, "screen": model.screen.weights, "judge": model.judge.weights}
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(description, indent=1))
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=array.nbytes > 1 << 30) as file:
                np.lib.format.write_array(file, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def load_template(path: str | os.PathLike[str]) -> Template:
    """Read a template. A file that is damaged, or is something else, raises ValueError."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                with archive.open(_DESCRIPTION) as text:
                    description = json.loads(text.read(_LARGEST_DESCRIPTION))
                if description["format"] != FORMAT:
                    raise ValueError(f"its format is {description['format']!r}")
                if (version := description["version"]) == VERSION:
                    return _template(archive, description)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            RuntimeError,
            LookupError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(f"{path} is damaged, or is not a rotlab template: {error}") from error
    raise ValueError(
        f"{path} has format version {version!r}, but this rotlab reads {VERSION}. Upgrade rotlab."
    )


def _template(archive: zipfile.ZipFile, description: dict[str, Any]) -> Template:
    sides = range(1, limits.TEMPLATE_SIDE + 1)
    pixels = _array(archive, "pixels", np.float32, range(1, limits.TEMPLATE_BANDS + 1), sides, sides)
    bands = description["bands"]
    if not isinstance(bands, list) or list(map(type, bands)) != [str] * len(pixels):
        raise ValueError(f"{len(pixels)} bands cannot have the names {bands!r}")
    ((smallest, largest),) = scale_intervals(slice(*description["scales"]))
    return Template.from_planes(
        pixels,
        _array(archive, "mask", np.bool_, *pixels.shape[1:]),
        resolution=description["resolution"],
        bands=tuple(bands),
        has_front=bool(description["has_front"]),
        threshold=description["threshold"],
        scales=(smallest, largest),
        model=None if description["model"] is None else _model(archive, description["model"], len(pixels)),
    )


def _model(archive: zipfile.ZipFile, description: dict[str, Any], bands: int) -> LearnedModel:
    mixing = _array(archive, "mixing", np.float64, 2, bands)
    means = _array(archive, "means", np.float64, bands)
    points = _array(archive, "points", np.float32, range(1, _MOST_POINTS + 1), 3)
    screen, judge = (_array(archive, name, np.float32, len(points), CHANNELS) for name in ("screen", "judge"))
    if not all(np.isfinite(array).all() for array in (mixing, means, points, screen, judge)):
        raise ValueError("its model holds numbers that are not finite")
    if not (1 <= abs(points[:, :2]).max() <= _LONGEST_REACH and points[:, 2].min() >= 0 < points[:, 2].max()):
        raise ValueError("its model holds numbers that are out of range")
    return LearnedModel(
        Optics(check_number("cell", description["cell"], 0.1, limits.TEMPLATE_SIDE), mixing, means),
        Filter(points, screen, check_number("screen_zero", description["screen_zero"])),
        Filter(points, judge, check_number("judge_zero", description["judge_zero"])),
        scale_intervals(slice(*description["sizes"]))[0],
    )


def _array(archive: zipfile.ZipFile, name: str, dtype: type, *sides: int | range) -> np.ndarray:
    """An array whose header is checked before its data is unpacked, so that it cannot fill the memory."""
    with archive.open(f"{name}.npy") as file:
        np.lib.format.read_magic(file)
        shape, _, stored = np.lib.format.read_array_header_1_0(file)
        allowed = [side if isinstance(side, range) else [side] for side in sides]
        if (
            stored != dtype
            or len(shape) != len(sides)
            or any(n not in side for n, side in zip(shape, allowed, strict=True))
        ):
            raise ValueError(f"its {name} cannot be {stored} of shape {shape}")
        return np.frombuffer(file.read(), stored).reshape(shape).copy()
