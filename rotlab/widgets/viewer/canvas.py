"""The widget that the page draws, and the pixels that it asks for."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anywidget
import traitlets
import xarray as xr

from ...display import Stretch, encoded
from ...geometry.square_view import SquareView
from ...imaging.scene import Scene, source_window
from ...io.images.labels import band_names
from ...tiling.window import Window
from .. import assets
from ..worker import Worker
from .outlines import Outline
from .pictures import COLOURS, chip
from .tiles import TILE, Place, Tile, TilePyramid

PAGE = Path(__file__).parent / "page"
# Seconds between showings of a tile that is still filling.
PARTIAL_INTERVAL = 0.4
# Without overviews, an image of more pixels opens on its middle: the whole would take minutes to read.
WHOLE_VIEW_PIXELS = 1 << 31
# The percentiles that are shown as black and white. Those of "local" are of the ground in view.
CONTRASTS = {"automatic": None, "full": (0.0, 100.0), "strong": (5.0, 95.0), "local": (1.0, 99.0)}


class Canvas(anywidget.AnyWidget):
    """Arrays and pictures travel as binary messages on the widget's own channel.

    The page always names all that it still lacks, so each request cancels the one before.
    """

    _esm = assets.script(PAGE / "main.js")
    _css = assets.styles(*sorted(PAGE.glob("*.css")))

    scene = traitlets.Dict().tag(sync=True)
    look = traitlets.Dict().tag(sync=True)
    search = traitlets.Dict({"phase": "idle", "progress": 0}).tag(sync=True)
    saving = traitlets.Unicode().tag(sync=True)
    notice = traitlets.Unicode().tag(sync=True)

    def __init__(self, image: xr.DataArray, view: SquareView, new_worker: Callable[[], Worker]) -> None:
        self.stretch = Stretch.of(image)
        self.visible = Window.whole(view.shape)  # in view pixels
        self._image, self._view = image, view
        self._tile_worker, self._chip_worker = new_worker(), new_worker()
        self.forget_pixels()
        scene = {
            "shape": view.shape,
            "fileShape": view.file_shape,
            "matrix": view.matrix.ravel().tolist(),
            "offset": view.offset.tolist(),
            "resolution": view.resolution,
            "bands": list(band_names(image)),
            "colours": COLOURS,
            "tile": TILE,
            "topLevel": self._pyramid.top_level,
            "opensWhole": self._pyramid.overviews is not None or math.prod(view.shape) <= WHOLE_VIEW_PIXELS,
        }
        super().__init__(
            scene=scene, look={"number": 0, "bands": self.stretch.bands, "contrast": "automatic"}
        )

    def forget_pixels(self) -> None:
        self._scene = Scene(self._image.data, self._view)
        self._pyramid = TilePyramid(self._image.data, self.stretch)

    def restretch(self, bands: Sequence[int | str] | None, contrast: str) -> None:
        """Show other bands, or with another contrast."""
        if contrast not in CONTRASTS:
            raise ValueError(f"contrast must be one of {', '.join(map(repr, CONTRASTS))}, not {contrast!r}.")
        chosen = self.stretch.bands if bands is None else _band_numbers(bands, self.scene["bands"])
        part = self._image
        if contrast == "local" and not (window := source_window(self._view, self.visible)).is_empty:
            part = part[:, *window.slices()]
        self.stretch = Stretch.of(part, chosen, CONTRASTS[contrast])
        self.forget_pixels()
        self.look = {"number": self.look["number"] + 1, "bands": chosen, "contrast": contrast}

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
        next_partial, look = time.monotonic() + PARTIAL_INTERVAL, self.look["number"]
        for changed in self._pyramid.build(places):
            unsent |= changed
            is_due = time.monotonic() > next_partial
            for place, tile in list(unsent.items()):
                if is_due or not tile.missing.any():
                    content = {
                        "kind": "tile",
                        "look": look,
                        "place": place,
                        "share": 1 - float(tile.missing.mean()),
                    }
                    self.send(content, [encoded(unsent.pop(place).picture)])
            if is_due:
                next_partial = time.monotonic() + PARTIAL_INTERVAL
            if self._tile_worker.is_stale:
                return

    def _send_chips(self, outlines: dict[str, list[float]]) -> None:
        for key, numbers in outlines.items():
            if self._chip_worker.is_stale:
                return
            picture = chip(self._scene, self.stretch, Outline.from_numbers(numbers))
            self.send({"kind": "chip", "key": key}, [encoded(picture)])


def _band_numbers(bands: Sequence[int | str], names: list[str]) -> tuple[int, ...]:
    bands = [bands] if isinstance(bands, int | str) else list(bands)
    numbers = {name: number for number, name in enumerate(names)} | {n: n for n in range(len(names))}
    if len(bands) not in (1, 3) or not all(band in numbers for band in bands):
        raise ValueError(f"Give one band or three, as numbers from 0 or among {names}, not {bands}.")
    return tuple(numbers[band] for band in bands)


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
