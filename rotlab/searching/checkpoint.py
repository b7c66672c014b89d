"""Keeping what each tile gave, so that a search which was killed need not search it again.

A search asks for the same tiles in the same order whenever it is run, also with `top`. So to resume is to
start again, with the answers at hand. Each is filed under all that it depends on, so no other search
finds it.
"""

import hashlib
import io
import json
import os
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..io.images.identity import identity_of
from ..io.writing.journal import Journal, digest_of
from ..templates.template import Template
from ..tiling.sources import Array
from ..tiling.window import Window
from ..version import __version__
from .ledger import Detections, Entry
from .plan import Plan
from .tile import search_tile
from .top import Demand


class Answer(NamedTuple):
    """What a tile gave, and the digest of its pixels if nothing else vouches for them."""

    core: Window
    entry: Entry | None  # None if the kept one still holds
    digest: str | None = None


def answer_tile(
    plan: Plan, pixels: np.ndarray, window: Window, core: Window, demand: Demand, kept_digest: str | None
) -> Answer:
    """Search a tile. Given a digest, even an empty one, do so only if the pixels now have another."""
    digest = None if kept_digest is None else _array_digest(pixels)
    is_unchanged = digest is not None and digest == kept_digest
    return Answer(core, None if is_unchanged else search_tile(plan, pixels, window, core, demand), digest)


class Checkpoint:
    """The answers of one search, in a file that may hold those of others too."""

    def __init__(
        self,
        file: str | os.PathLike[str] | Journal,
        image: xr.DataArray,
        plan: Plan,
        templates: Iterable[Template],
    ) -> None:
        """`image` is the whole of it, with all of its frames."""
        self._journal = file if isinstance(file, Journal) else Journal(file)
        identity = identity_of(image.data) if image.chunks else None
        self.trusts_image = identity is not None
        # Where the pixels decide, the source only keeps apart the answers about different images.
        source = identity or image.attrs.get("source")
        self._search = digest_of((source, _plan_identity(plan), list(map(_template_identity, templates))))

    def turn_to(self, frame: int, pixels: Array) -> None:
        """Take answers to be about this frame from now on."""
        self._frame = frame, getattr(pixels, "name", None) if self.trusts_image else None

    def get(self, core: Window, demand: Demand) -> Answer | None:
        if (value := self._journal.get(self._key(core, demand))) is None:
            return None
        file = io.BytesIO(value)
        floor, digest = json.loads(file.readline())
        detections = Detections(*(np.lib.format.read_array(file) for _ in fields(Detections)))
        return Answer(core, Entry(core, detections, floor), digest)

    def put(self, answer: Answer, demand: Demand) -> None:
        if answer.entry is None:
            return
        file = io.BytesIO()
        file.write(json.dumps([float(answer.entry.floor), answer.digest]).encode() + b"\n")
        for column in vars(answer.entry.detections).values():
            np.lib.format.write_array(file, column, allow_pickle=False)
        self._journal.put(self._key(answer.core, demand), file.getvalue())

    def _key(self, core: Window, demand: Demand) -> tuple[Any, ...]:
        return self._search, self._frame, tuple(map(int, core)), float(demand.floor), demand.depth


def _plan_identity(plan: Plan) -> tuple[Any, ...]:
    zones = {
        zone: [(target.name, target.query, target.threshold, target.band_order) for target in targets]
        for zone, targets in plan.zones.items()
    }
    area = plan.area and hashlib.sha256(plan.area.wkb).hexdigest()
    columns = [field.name for field in fields(Detections)]
    return __version__, columns, plan.view, zones, plan.top, plan.max_overlap, area


def _template_identity(template: Template) -> tuple[Any, ...]:
    description, arrays = template.model.saved()
    named = {"pixels": template.pixels, "mask": template.mask} | arrays
    digests = {name: _array_digest(array) for name, array in named.items()}
    return template.model.kind, json.dumps(description), digests, bool(template.has_front)


def _array_digest(array: np.ndarray) -> str:
    digest = hashlib.sha256(f"{array.dtype.str} {array.shape}".encode())
    digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
