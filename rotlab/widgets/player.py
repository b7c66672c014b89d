"""Playing frames with a tracked object's box on them."""

import io
from typing import Any

import ipywidgets
import numpy as np
import PIL.Image
import PIL.ImageDraw
import xarray as xr

from ..display import Stretch
from ..geometry.poses import Poses
from ..io.images.image import as_image
from ..templates.region import Region
from .panel import Panel

# The box and the tick out of its front, as (down, right) in half-sizes.
_OUTLINE = np.array([[-1.6, -1, -1, 1, 1, -1, -1], [0, 0, 1, 1, -1, -1, 0]])
_FRAME_MILLISECONDS = 70


class TrackPlayer(Panel):
    """Plays frames, with the box of a tracked object on each.

    Parameters
    ----------
    frames : array, DataArray or list
        The frames that were tracked, along the first axis.
    region : Region
        The object in the first frame, as it was given to `track`.
    path : xarray.Dataset
        What `track` returned.

    Attributes
    ----------
    frame : ipywidgets.IntSlider
        The number of the frame on show.

    Examples
    --------
    >>> frames, truth = rotlab.samples.moving_target(30)
    >>> region = rotlab.Region(float(truth.row[0]), float(truth.col[0]), 64, 64)
    >>> player = rotlab.widgets.TrackPlayer(frames[:3], region, rotlab.track(frames[:3], region))
    >>> player.frame.max
    2
    """

    def __init__(self, frames: Any, region: Region, path: xr.Dataset) -> None:
        if len(frames) != path.sizes["frame"]:
            raise ValueError(f"There are {len(frames)} frames, but the path has {path.sizes['frame']}.")
        super().__init__()
        self._frames, self._region, self._path = frames, region, path
        self._stretch = Stretch.of(frames[0])
        self.frame = ipywidgets.IntSlider(max=len(frames) - 1, description="Frame")
        self._screen = ipywidgets.Image(format="jpeg", layout={"max_width": "640px"})
        play = ipywidgets.Play(max=len(frames) - 1, interval=_FRAME_MILLISECONDS)
        ipywidgets.jslink((play, "value"), (self.frame, "value"))
        self.frame.observe(self._show, "value")
        self._show()
        self.arrange([self._screen, ipywidgets.HBox([play, self.frame])])

    def picture(self) -> PIL.Image.Image:
        """The frame on show."""
        number = self.frame.value
        pose = self._path.isel(frame=number)
        drawn = PIL.Image.fromarray(self._stretch.rgba(as_image(self._frames[number]).to_numpy())).convert(
            "RGB"
        )
        pen, state = PIL.ImageDraw.Draw(drawn), "hidden"
        if pose.found:
            poses = Poses.at(*(float(pose[name]) for name in ("row", "col", "angle", "size_ratio")))
            rows, cols = self._region.footprint.at(poses).points(*_OUTLINE)
            pen.line(list(zip(cols[0], rows[0], strict=True)), "yellow", 2)
            state = f"{pose.angle:.1f}°, score {pose.score:.2f}"
        caption = f"frame {number}: {state}"
        pen.text((10, 8), caption, "white", font_size=18, stroke_width=2, stroke_fill="black")
        return drawn

    def _show(self, _: object = None) -> None:
        with self.showing_errors():
            jpeg = io.BytesIO()
            self.picture().save(jpeg, "jpeg")
            self._screen.value = jpeg.getvalue()
            self.renew_picture()
