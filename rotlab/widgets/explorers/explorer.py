"""Sliders above a board that the browser draws, with image previews that follow them."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import anywidget
import ipywidgets
import numpy as np
import PIL.Image
import traitlets
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ...display import Stretch
from .. import assets
from ..panel import Panel
from ..worker import Worker
from .packing import coloured, packed

FOLDER = Path(__file__).parent
# Work that can follow waits this long for the slider to rest, so that on one core it does not slow the drag.
SETTLING_SECONDS = 0.12


class Preview(NamedTuple):
    """(y, x, 4) bytes and the note under them. `ramp` is the value at the top of their colour scale."""

    rgba: np.ndarray
    note: str
    ramp: float | None = None

    @classmethod
    def ramped(cls, values: np.ndarray, top: float, note: str) -> Preview:
        """Values from 0 to `top`, in the colours of the style sheet's ramp."""
        return cls(coloured(values / top, "magma"), note, top)


class Board(anywidget.AnyWidget):
    """The drawn part of an explorer. It is all state, so a second view or a reloaded page lacks nothing."""

    _css = assets.styles(FOLDER / "explorer.css")

    fit = traitlets.Any().tag(sync=True)
    scene = traitlets.Any().tag(sync=True)
    previews = traitlets.Any().tag(sync=True)


class Explorer(Panel):
    """`controls` above `board`. Each of the `linked` sliders drives the board's trait within the browser."""

    def __init__(
        self, board: Board, controls: Sequence[ipywidgets.Widget], linked: Mapping[str, ipywidgets.Widget]
    ) -> None:
        super().__init__()
        self._board = board
        # In this order, since a fit asks for its previews and `wait` must see them.
        self._fitter, self._previewer = self.new_worker(), self.new_worker()
        self._links = [ipywidgets.jslink((slider, "value"), (board, name)) for name, slider in linked.items()]
        self.arrange([ipywidgets.HBox(controls).add_class("rotlab-sliders"), board])
        self.add_class("rotlab-explorer")

    def close(self) -> None:
        if self.comm is None:  # Closed already, or its arguments were refused and it never opened.
            return
        for link in self._links:
            link.close()
        super().close()

    def _show_scene(self, part: xr.DataArray, whole: xr.DataArray, captions: Sequence[str]) -> None:
        size = "{:,} \N{MULTIPLICATION SIGN} {:,}".format
        note = f"{size(*part.shape[1:])} px"
        self._board.scene = {
            "rgba": packed(Stretch.of(part).rgba(part.to_numpy()), "uint8"),
            "note": note if part.shape == whole.shape else f"the middle {note} of {size(*whole.shape[1:])}",
            "captions": list(captions),
        }

    def _follow(self, settings: str, previews: Callable[[], Iterable[Preview]]) -> None:
        """Show each preview as it is made, unless the sliders have moved on from `settings`."""

        def job() -> None:
            if not settles(self._previewer):
                return
            pictures: dict[str, Any] = {}
            for index, preview in enumerate(previews()):
                if self._previewer.is_stale:
                    return
                pictures = pictures | {
                    str(index): preview._asdict() | {"rgba": packed(preview.rgba, "uint8")}
                }
                self._board.previews = {"settings": settings, "pictures": pictures}

        self._previewer.submit("previews", job)


def settles(worker: Worker) -> bool:
    """Wait a moment, and say whether the worker's job is still wanted. A newer job ends the wait."""
    deadline = time.monotonic() + SETTLING_SECONDS
    while time.monotonic() < deadline and not worker.is_stale:
        time.sleep(0.004)
    return not worker.is_stale


def slider(description: str, value: int, least: int, most: int, tooltip: str) -> ipywidgets.IntSlider:
    """A slider whose range grows to hold `value`."""
    return ipywidgets.IntSlider(
        value, min=min(least, value), max=max(most, value), description=description, tooltip=tooltip
    )


def middle(image: xr.DataArray, side: int) -> xr.DataArray:
    """The central `side` x `side` pixels of a (band, y, x) image, or all of a smaller one, in memory."""
    top, left = (max(length - side, 0) // 2 for length in image.shape[1:])
    return image[:, top : top + side, left : left + side].compute()


def still(figure: Figure) -> PIL.Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return PIL.Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB")
