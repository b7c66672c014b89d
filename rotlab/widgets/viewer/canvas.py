"""The drawn part of the viewer (map, histogram and gallery), and the pixels that it asks for."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import traitlets
import xarray as xr

from ...display import Stretch, encoded
from ...geometry.square_view import SquareView
from ...imaging.scene import Scene
from ...io.tables.columns import STATUSES
from ...tiling.window import Window
from .. import assets
from ..worker import Worker
from .pictures import chip
from .review import Outline, Review
from .tiles import TILE, Place, Tile, TilePyramid

_PAGE = Path(__file__).parent / "page"
# Seconds between showings of a tile that is still filling.
PARTIAL_INTERVAL = 0.4
# Without overviews, an image of more pixels opens on its middle: the whole would take minutes to read.
WHOLE_VIEW_PIXELS = 1 << 31


class Canvas(anywidget.AnyWidget):
    """Arrays and pictures travel as binary messages on the widget's own channel.

    The page always names all that it still lacks, so each request cancels the one before.
    """

    _esm = assets.script(_PAGE / "main.js")
    _css = assets.styles(_PAGE / "layout.css", _PAGE / "map.css", _PAGE / "gallery.css")

    scene = traitlets.Dict().tag(sync=True)
    tool = traitlets.Int().tag(sync=True)
    threshold = traitlets.Float().tag(sync=True)
    lowest = traitlets.Float().tag(sync=True)
    search = traitlets.Dict({"phase": "idle", "progress": 0}).tag(sync=True)
    notice = traitlets.Unicode().tag(sync=True)

    def __init__(self, image: xr.DataArray, view: SquareView, new_worker: Callable[[], Worker]) -> None:
        self.stretch = Stretch.of(image)
        self.visible: Window | None = None  # in view pixels
        self._scene, self._view = Scene(image.data, view), view
        self._pyramid = TilePyramid(image.data, self.stretch)
        self._tile_worker, self._chip_worker = new_worker(), new_worker()
        scene = {
            "shape": view.shape,
            "fileShape": view.file_shape,
            "matrix": view.matrix.ravel().tolist(),
            "offset": view.offset.tolist(),
            "resolution": view.resolution,
            "tile": TILE,
            "topLevel": self._pyramid.top_level,
            "opensWhole": self._pyramid.overviews is not None or math.prod(view.shape) <= WHOLE_VIEW_PIXELS,
        }
        super().__init__(scene=scene)
        self.add_class("rotlab-canvas")

    def show(self, review: Review, *, with_candidates: bool = False, focus: Outline | None = None) -> None:
        """Send the marks, and the far more numerous candidates only if they have changed."""
        marks = review.marks.values()
        content = {
            "kind": "review",
            "statuses": [STATUSES.index(mark.status) for mark in marks],
            "example": next((number for number, mark in enumerate(marks) if mark.is_example), None),
            "focus": focus and [float(value) for value in focus],
        }
        arrays = [review.mark_outlines().rows(), review.covered().astype(np.int32)]
        if with_candidates:
            arrays.append(review.candidate_outlines().rows())
        self.send(content, [array.tobytes() for array in arrays])

    def answer(self, request: dict[str, Any]) -> None:
        """Serve a request for "tiles", "chips" or a "position"."""
        kind, page = request["kind"], request["view"]
        if kind == "tiles":
            self.visible = Window(*request["visible"])
            places = [Place(*place) for place in request["places"]]
            self._tile_worker.submit(page, lambda: self._send_tiles(places))
        elif kind == "chips":
            self._chip_worker.submit(page, lambda: self._send_chips(request["poses"]))
        else:
            self.send({"kind": "position", "view": page, "text": position_text(self._view, *request["at"])})

    def _send_tiles(self, places: list[Place]) -> None:
        unsent: dict[Place, Tile] = {}
        next_partial = time.monotonic() + PARTIAL_INTERVAL
        for changed in self._pyramid.build(places):
            unsent |= changed
            is_due = time.monotonic() > next_partial
            for place, tile in list(unsent.items()):
                if is_due or not tile.missing.any():
                    content = {"kind": "tile", "place": place, "share": 1 - float(tile.missing.mean())}
                    self.send(content, [encoded(unsent.pop(place).picture)])
            if is_due:
                next_partial = time.monotonic() + PARTIAL_INTERVAL
            if self._tile_worker.is_stale:
                return

    def _send_chips(self, outlines: dict[str, list[float]]) -> None:
        for key, numbers in outlines.items():
            if self._chip_worker.is_stale:
                return
            picture = chip(self._scene, self.stretch, Outline(*numbers))  # type: ignore[arg-type]
            self.send({"kind": "chip", "key": key}, [encoded(picture)])


def position_text(view: SquareView, view_row: float, view_col: float) -> str:
    """A place as latitude and longitude, else as map coordinates, and as the file's row and column."""
    row, col = view.to_file(view_row, view_col)
    pixel = f"row {round(float(row)):,}  col {round(float(col)):,}"
    if view.georeference is None:
        return pixel
    x, y = view.file_to_map(row, col)
    lonlat = view.georeference.to_lonlat(x, y)
    if lonlat is None:
        return f"x {x:,.2f}  y {y:,.2f}  ·  {pixel}"
    lon, lat = (float(lonlat[0]) + 180) % 360 - 180, float(lonlat[1])
    return f"{abs(lat):.5f}° {'NS'[lat < 0]}  {abs(lon):.5f}° {'EW'[lon < 0]}  ·  {pixel}"
