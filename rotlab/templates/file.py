"""The `.rotlab` file: a ZIP archive of one JSON description and NumPy arrays, with nothing pickled."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..io.writing.atomic import atomic_path
from ..io.writing.outputs import checked_output
from ..matchers.edges.model import EdgeModel
from ..matchers.intensity.model import IntensityModel
from ..matchers.learned.model import LearnedModel
from ..matchers.protocol import ArrayReader, Model
from ..matchers.query import scale_intervals
from ..matchers.stencil import Stencil
from .migration import from_version_1

FORMAT, VERSION = "rotlab template", 2
_DESCRIPTION = "template.json"
_LARGEST_DESCRIPTION = 1 << 20


class Contents(NamedTuple):
    """What a file holds: the arguments of `Template.from_planes`."""

    planes: np.ndarray
    mask: np.ndarray
    resolution: float | None
    bands: tuple[str, ...]
    has_front: bool
    threshold: float
    scales: tuple[float, float]
    model: Model


def save_template(template: Contents, path: str | os.PathLike[str]) -> None:
    """Write a template atomically. The same template always gives the same bytes."""
    checked_output(path, (".rotlab",))
    model, arrays = template.model.saved()
    description: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "resolution": template.resolution,
        "bands": template.bands,
        "has_front": bool(template.has_front),
        "threshold": template.threshold,
        "scales": template.scales,
        "model": model,
    }
    arrays = {"pixels": template.planes, "mask": template.mask} | arrays
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), json.dumps(description, indent=1))
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=array.nbytes > 1 << 30) as file:
                np.lib.format.write_array(file, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def load_template[Built](path: str | os.PathLike[str], build: Callable[..., Built]) -> Built:
    """What `build` makes of the `Contents`. A damaged file, or one of another kind, raises ValueError."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                with archive.open(_DESCRIPTION) as text:
                    description = json.loads(text.read(_LARGEST_DESCRIPTION))
                if description["format"] != FORMAT:
                    raise ValueError(f"its format is {description['format']!r}")
                if (version := description["version"]) in (1, VERSION):
                    return build(**_contents(archive, description)._asdict())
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
        f"{path} has format version {version!r}, but this rotlab reads up to {VERSION}. Upgrade rotlab."
    )


def _contents(archive: zipfile.ZipFile, description: dict[str, Any]) -> Contents:
    read: ArrayReader = partial(_array, archive)
    sides = range(1, limits.TEMPLATE_SIDE + 1)
    pixels = read("pixels", np.float32, range(1, limits.TEMPLATE_BANDS + 1), sides, sides)
    mask = read("mask", np.bool_, *pixels.shape[1:])
    if not mask.any():
        raise ValueError("its mask is empty")
    if description["version"] == 1:
        description, read = from_version_1(description, read, pixels, mask)
    bands = description["bands"]
    if not isinstance(bands, list) or list(map(type, bands)) != [str] * len(pixels):
        raise ValueError(f"{len(pixels)} bands cannot have the names {bands!r}")
    (scales,) = scale_intervals(slice(*description["scales"]))
    return Contents(
        planes=pixels,
        mask=mask,
        resolution=description["resolution"],
        bands=tuple(bands),
        has_front=bool(description["has_front"]),
        threshold=description["threshold"],
        scales=scales,
        model=_model(description["model"], read, pixels, mask),
    )


def _model(description: Any, read: ArrayReader, pixels: np.ndarray, mask: np.ndarray) -> Model:
    if description is None:
        return IntensityModel()
    if "polarity" in description:
        return EdgeModel(Stencil.of(pixels, mask), bool(description["polarity"]))
    return LearnedModel.load(description, read, len(pixels))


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
