"""Hits drawn over their image."""

from __future__ import annotations

from typing import Any

import geopandas
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from ..display import preview
from ..matching.hits import view_boxes
from ..raster.ground import Ground
from ..raster.image import as_image
from .figure import ReportFigure

# Bright, since they must stand out from photographs.
COLOURS = ("#00e5ff", "#ff4fa3", "#ffd400", "#6dff5c", "#ff8a24", "#b98cff", "#ffffff", "#ff3b30")
LONGER_SIDE_INCHES = 9
# A footprint smaller than this share of the picture cannot be made out, and becomes a dot.
SMALLEST_FOOTPRINT = 1 / 200


def hits(
    image: Any,
    hits: geopandas.GeoDataFrame,
    *,
    ticks: bool = True,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the footprints of `hits` over a contrast-stretched preview of `image`, of any size.

    With `ticks`, a tick points out of each footprint's front, unless a `heading` of NaN says that the front
    is unknown. Each template has a colour, and hits whose `status` is "rejected" are left out. The ground is
    shown square and unmirrored, and the axes count pixels of that view. `title` replaces the count of hits.
    Give `ax` to draw into a figure of your own.
    """
    if not isinstance(hits, geopandas.GeoDataFrame) or "angle" not in hits:
        raise TypeError(f"hits must be a GeoDataFrame like rotlab.find's, not this {type(hits).__name__}.")
    image = as_image(image)
    ground = Ground.of(image)
    if "status" in hits:
        hits = hits[hits["status"] != "rejected"]
    if hits.crs is not None and ground.crs is not None:
        hits = hits.to_crs(ground.crs)
    if ax is None:
        height, width = np.maximum(LONGER_SIDE_INCHES * np.array(ground.shape) / max(ground.shape), 2)
        ax = ReportFigure(figsize=(width, height + 0.3), layout="constrained").add_subplot()
    _draw_image(ax, image, ground)

    groups = list(hits.groupby("template", dropna=False)) if "template" in hits else [("", hits)]
    colours = [COLOURS[number % len(COLOURS)] for number in range(len(groups))]
    for (_, group), colour in zip(groups, colours, strict=True):
        _draw_footprints(ax, group, ground, colour, ticks)
    if 1 < len(groups) <= len(COLOURS):
        legend = ax.legend(
            [Line2D([], [], color=colour, linewidth=2) for colour in colours],
            [f"{name} ({len(group):,})" for name, group in groups],
            loc="upper right",
            facecolor="#202020",
            labelcolor="white",
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    elif len(groups) > len(COLOURS):
        _draw_names(ax, hits, ground)
    if ground.resolution is not None:
        _draw_scale_bar(ax, ground.resolution, ground.shape[1])
    count = f"{len(hits):,} hit{'s' * (len(hits) != 1)}"
    ax.set_title(count if title is None else title, loc="left", parse_math=False)
    return ax.figure.figure


def _draw_image(ax: Axes, image: Any, ground: Ground) -> None:
    rgba, step, _ = preview(image)
    rows, cols = ground.to_view([0, 0, 1], [0, 1, 0])
    to_view = Affine2D.from_values(
        cols[1] - cols[0], rows[1] - rows[0], cols[2] - cols[0], rows[2] - rows[0], cols[0], rows[0]
    )
    extent = (-0.5, rgba.shape[1] * step - 0.5, rgba.shape[0] * step - 0.5, -0.5)
    ax.imshow(rgba, extent=extent, origin="upper", transform=to_view + ax.transData)
    ax.set(xlim=(-0.5, ground.shape[1] - 0.5), ylim=(ground.shape[0] - 0.5, -0.5), aspect="equal")
    ax.set_axis_off()


def _draw_footprints(
    ax: Axes, hits: geopandas.GeoDataFrame, ground: Ground, colour: str, ticks: bool
) -> None:
    boxes = view_boxes(hits, ground)
    is_large = np.maximum(boxes.height, boxes.width) >= SMALLEST_FOOTPRINT * max(ground.shape)
    if not is_large.all():
        ax.scatter(boxes.col[~is_large], boxes.row[~is_large], 9, colour, edgecolors="black", linewidths=0.3)
    if not is_large.any():
        return
    points, owner = shapely.get_coordinates(np.asarray(hits.geometry.array)[is_large], return_index=True)
    rows, cols = ground.to_view(*ground.map_to_file(*points.T))
    outlines = np.split(np.column_stack([cols, rows]), np.flatnonzero(np.diff(owner)) + 1)
    style: dict[str, Any] = {
        "linewidths": 1.1,
        "path_effects": [withStroke(linewidth=2.1, foreground="black", alpha=0.45)],
    }
    ax.add_collection(PolyCollection(outlines, facecolors="none", edgecolors=colour, **style), autolim=False)

    has_tick = ticks & is_large & (hits["heading"].notna().to_numpy() if "heading" in hits else True)
    forward = -1j * np.exp(-1j * np.radians(boxes.angle))
    ends = (boxes.col + 1j * boxes.row + forward * boxes.height * np.array([[0.5], [0.72]])).T[has_tick]
    segments = list(np.stack([ends.real, ends.imag], axis=-1))
    ax.add_collection(LineCollection(segments, colors=colour, **style), autolim=False)


def _draw_names(ax: Axes, hits: geopandas.GeoDataFrame, ground: Ground) -> None:
    """Name the footprints in place, where there are too many templates to tell apart by colour."""
    boxes = view_boxes(hits, ground)
    for name, row, col, height, width, _ in zip(hits["template"], *boxes, strict=True):
        if (size := max(height, width)) >= 4 * SMALLEST_FOOTPRINT * max(ground.shape):
            outline = [withStroke(linewidth=2, foreground="black")]
            style: dict[str, Any] = {"color": "white", "size": 7, "ha": "center", "va": "top"}
            ax.text(col, row + size / 2, str(name), parse_math=False, path_effects=outline, **style)


def _draw_scale_bar(ax: Axes, resolution: float, width: int) -> None:
    longest = resolution * width / 6
    decade = 10 ** np.floor(np.log10(longest))
    metres = max(step * decade for step in (1, 2, 5) if step * decade <= longest * 1.001)
    label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    bar = AnchoredSizeBar(
        ax.transData, metres / resolution, label, "lower left", pad=0.4, borderpad=0.6, sep=3, color="white"
    )
    bar.patch.set(facecolor="#202020", edgecolor="none", alpha=0.75)
    ax.add_artist(bar)
