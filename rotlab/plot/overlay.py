"""Hits drawn over their image."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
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
from ..geometry.square_view import SquareView
from ..io.images.footage import Footage
from ..io.images.image import first_frame, opened, view_of
from ..io.images.labels import stack_dimension
from ..io.tables.columns import REJECTED, statuses_of
from ..io.tables.hits import boxes_of, placed_on
from ..searching.outlines import edge_templates, outlines
from .figure import ReportFigure

# Bright, since they must stand out from photographs.
COLOURS = ("#00e5ff", "#ff4fa3", "#ffd400", "#6dff5c", "#ff8a24", "#b98cff", "#ffffff", "#ff3b30")
# Outlines have colours that the red of their missing stretches stands out from.
OUTLINE_COLOURS, MISSING = ("#00e5ff", "#6dff5c", "#ffd400", "#b98cff", "#ffffff", "#4d8dff"), "#ff1a1a"
LONGER_SIDE_INCHES = 9
# A footprint smaller than this share of the picture cannot be made out, and becomes a dot.
SMALLEST_FOOTPRINT = 1 / 200
# Very many dots shrink to share this many square points, so that the image still shows between them.
DOTS_AREA = 60_000


def hits(
    image: Any,
    hits: geopandas.GeoDataFrame,
    *,
    template: Any = None,
    ticks: bool | Collection[str] = True,
    title: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Draw the footprints of `hits` over a contrast-stretched preview of `image`, of any size.

    Each template has a colour. The axes count pixels of the square view.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array.
    hits : GeoDataFrame
        As `find` gives them. Those whose `status` is "rejected" are left out.
    template : Template or dict, optional
        As it was given to `find`. The hits of edge templates are then drawn as their outlines, with the
        missing stretches in red.
    ticks : bool or list of str
        Draw a tick out of each footprint's front, unless a `heading` of NaN says that it is unknown.
        A list names the templates that get one.
    title : str, optional
        In place of the count of hits.
    ax : matplotlib.axes.Axes, optional
        To draw into a figure of your own.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> chip = rotlab.samples.chip()
    >>> image = np.pad(np.rot90(chip), 40, "edge")
    >>> rotlab.plot.hits(image, rotlab.find(image, chip)).axes[0].get_title("left")
    '1 hit'
    """
    if not isinstance(hits, geopandas.GeoDataFrame) or "angle" not in hits:
        raise TypeError(f"hits must be a GeoDataFrame like rotlab.find's, not this {type(hits).__name__}.")
    image = opened(image, takes_footage=True)
    if isinstance(image, Footage) and "frame" in hits:
        hits = hits[hits["frame"] == 0]
    elif (along := stack_dimension(image)) and along in hits:
        hits = hits[hits[along] == image[along].to_numpy()[0]]
    image = first_frame(image, "The figure shows")
    view = view_of(image)
    hits = placed_on(hits, view)
    hits = hits[statuses_of(hits, may_be_foreign=True) != REJECTED]
    if ax is None:
        height, width = np.maximum(LONGER_SIDE_INCHES * np.array(view.shape) / max(view.shape), 2)
        ax = ReportFigure(figsize=(width, height + 0.3), layout="constrained").add_subplot()
    _draw_image(ax, image, view)

    groups = list(hits.groupby("template", dropna=False)) if "template" in hits else [("", hits)]
    outlined = edge_templates(template)
    palette = OUTLINE_COLOURS if outlined else COLOURS
    colours = [palette[number % len(palette)] for number in range(len(groups))]
    ticked = [ticks] if isinstance(ticks, str) else ticks
    for (name, group), colour in zip(groups, colours, strict=True):
        own = outlined.get(name if isinstance(template, Mapping) else "template")
        outlines_of = None if own is None else partial(outlines, image, template=own)
        has_tick = name in ticked if isinstance(ticked, Collection) else ticked
        _draw_footprints(ax, group, view, colour, has_tick, outlines_of)
    if 1 < len(groups) <= len(palette):
        legend = ax.legend(
            [Line2D([], [], color=colour, linewidth=2) for colour in colours],
            [f"{name} ({len(group):,})" for name, group in groups],
            # Under the picture, where it hides no hit.
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            ncols=4 if view.shape[1] > 0.7 * view.shape[0] else 1,
            facecolor="#202020",
            labelcolor="white",
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    elif len(groups) > len(palette):
        _draw_names(ax, hits, view)
    if view.resolution is not None:
        _draw_scale_bar(ax, view.resolution, view.shape[1])
    count = f"{len(hits):,} hit{'s' * (len(hits) != 1)}"
    ax.set_title(count if title is None else title, loc="left", parse_math=False)
    return ax.figure.figure


def _draw_image(ax: Axes, image: Any, view: SquareView) -> None:
    rgba, step, _ = preview(image)
    rows, cols = view.to_view([0, 0, 1], [0, 1, 0])
    to_view = Affine2D.from_values(
        cols[1] - cols[0], rows[1] - rows[0], cols[2] - cols[0], rows[2] - rows[0], cols[0], rows[0]
    )
    extent = (-0.5, rgba.shape[1] * step - 0.5, rgba.shape[0] * step - 0.5, -0.5)
    ax.imshow(rgba, extent=extent, origin="upper", transform=to_view + ax.transData)
    ax.set(xlim=(-0.5, view.shape[1] - 0.5), ylim=(view.shape[0] - 0.5, -0.5), aspect="equal")
    ax.set_axis_off()


def _draw_footprints(
    ax: Axes,
    hits: geopandas.GeoDataFrame,
    view: SquareView,
    colour: str,
    ticks: bool,
    outlines_of: Callable[..., Any] | None,
) -> None:
    boxes = boxes_of(hits, view)
    is_large = np.maximum(boxes.height, boxes.width) >= SMALLEST_FOOTPRINT * max(view.shape)
    if not is_large.all():
        area = min(9, DOTS_AREA / np.count_nonzero(~is_large))
        ax.scatter(
            boxes.col[~is_large], boxes.row[~is_large], area, colour, edgecolors="black", linewidths=area / 30
        )
    if not is_large.any():
        return
    style: dict[str, Any] = {
        "linewidths": 1.1,
        "path_effects": [withStroke(linewidth=2.1, foreground="black", alpha=0.45)],
    }
    if outlines_of is None:
        shapes = _in_view(hits.geometry[is_large], view)
        ax.add_collection(
            PolyCollection(shapes, facecolors="none", edgecolors=colour, **style), autolim=False
        )
    else:
        stretches = outlines_of(hits[is_large])
        found, missing = (
            _in_view(stretches.geometry[stretches.is_found == flag], view) for flag in (True, False)
        )
        ax.add_collection(LineCollection(found, colors=colour, **style), autolim=False)
        ax.add_collection(LineCollection(missing, colors=MISSING, linewidths=2.5), autolim=False)

    has_tick = ticks & is_large & (hits["heading"].notna().to_numpy() if "heading" in hits else True)
    rows, cols = boxes[has_tick].points(down=[-1, -1.44], right=0)
    segments = list(np.stack([cols, rows], axis=-1))
    ax.add_collection(LineCollection(segments, colors=colour, **style), autolim=False)


def _in_view(shapes: geopandas.GeoSeries, view: SquareView) -> list[np.ndarray]:
    """The (point, 2) columns and rows of each shape."""
    points, owner = shapely.get_coordinates(np.asarray(shapes.array), return_index=True)
    rows, cols = view.map_to_view(*points.T)
    return np.split(np.column_stack([cols, rows]), np.flatnonzero(np.diff(owner)) + 1) if len(owner) else []


def _draw_names(ax: Axes, hits: geopandas.GeoDataFrame, view: SquareView) -> None:
    """Name the footprints in place, where there are too many templates to tell apart by colour."""
    boxes = boxes_of(hits, view)
    sizes = np.maximum(boxes.height, boxes.width)
    for name, row, col, size in zip(hits["template"], boxes.row, boxes.col, sizes, strict=True):
        if size >= 4 * SMALLEST_FOOTPRINT * max(view.shape):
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
