"""The pictures of a report, as data that a page can hold."""

import base64
import io
from typing import Any, NamedTuple

import geopandas
import numpy as np
import PIL.Image
import shapely
import xarray as xr
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from .. import plot
from ..display import Stretch, encoded
from ..geometry.boxes import Boxes
from ..geometry.poses import Pose
from ..geometry.square_view import SquareView
from ..imaging.scene import Scene

# A chip has so many pixels a side, and shows so many times its object's length.
_CHIP, _CHIP_MARGIN = 160, 1.7
_MAP_DOTS_PER_INCH = 190
_MOST_BARS, _MOST_NAMES = 24, 30


class Chip(NamedTuple):
    """An object turned upright, and its footprint in percent of the picture."""

    picture: str
    height: float
    width: float
    is_round: bool
    caption: str


class Histogram(NamedTuple):
    title: str
    edges: list[float]
    counts: list[int]

    @classmethod
    def of(cls, title: str, values: np.ndarray) -> Histogram:
        margin = 0.01 * abs(values).max()
        edges = MaxNLocator(_MOST_BARS, steps=[1, 2, 5, 10]).tick_values(
            values.min() - margin, values.max() + 1e-6
        )
        return cls(title, list(edges), np.histogram(values, edges)[0].tolist())


def chips(scene: Scene, stretch: Stretch, boxes: Boxes, captions: list[str]) -> list[Chip]:
    def chip(number: int, caption: str) -> Chip:
        height, width = boxes.height[number], boxes.width[number]
        side = _CHIP_MARGIN * max(height, width, 4)
        pose = Pose(boxes.row[number], boxes.col[number], boxes.angle[number])
        picture = PIL.Image.fromarray(stretch.rgba(scene.chip(pose, (_CHIP, _CHIP), side / _CHIP)))
        shares = 100 * height / side, 100 * width / side
        return Chip(_address(encoded(picture)), *shares, bool(boxes.is_round[number]), caption)

    return [chip(number, caption) for number, caption in enumerate(captions)]


def hit_map(
    image: xr.DataArray,
    view: SquareView,
    hits: geopandas.GeoDataFrame,
    outlines: dict[str, geopandas.GeoSeries],
) -> str:
    """The hits over the image, and in each colour the outlines of some shapes, named by their index."""
    figure = plot.hits(image, hits, ticks=False, title="")
    for colour, shapes in outlines.items():
        rings = shapely.get_rings(shapely.get_parts(shapes.array))
        points, owner = shapely.get_coordinates(rings, return_index=True)
        places = np.column_stack(view.map_to_view(*points.T)[::-1])
        lines = np.split(places, np.flatnonzero(np.diff(owner)) + 1)
        figure.axes[0].add_collection(LineCollection(lines, colors=colour, linewidths=1.2), autolim=False)
        for name, shape in shapes.items() if len(shapes) <= _MOST_NAMES else ():
            row, col = view.map_to_view(*shape.point_on_surface().coords[0])
            style: dict[str, Any] = {"ha": "center", "va": "center", "clip_on": True, "parse_math": False}
            outline = [withStroke(linewidth=3, foreground="black")]
            figure.axes[0].text(
                float(col), float(row), str(name), color=colour, size=12, path_effects=outline, **style
            )
    file = io.BytesIO()
    figure.savefig(file, format="jpeg", dpi=_MAP_DOTS_PER_INCH, bbox_inches="tight", pad_inches=0)
    return _address(file.getvalue())


def _address(picture: bytes) -> str:
    kind = "png" if picture.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}"
