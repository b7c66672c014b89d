"""The outlines of hits, cut into the stretches that the image shows and those that it does not."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import geopandas
import numpy as np
import shapely

from ..geometry.boxes import Boxes
from ..geometry.poses import Pose
from ..imaging.bands import matched_bands
from ..imaging.scene import Scene
from ..io.images.image import as_image, scene_of
from ..io.tables.hits import boxes_of, placed_on
from ..io.tables.pictures import IN_PIXELS, orientation_attrs
from ..matchers.protocol import Outlined
from ..templates.template import Template


def outlines(image: Any, hits: geopandas.GeoDataFrame, template: Any) -> geopandas.GeoDataFrame:
    """Where each hit's outline is there and where it is missing, as where a part is chipped or covered.

    Parameters
    ----------
    image : path or array
        The image that was searched, or one frame of a stack.
    hits : GeoDataFrame
        As `find` gave them for it.
    template : Template or dict
        As it was given to `find`. Only the hits of edge templates have outlines.

    Returns
    -------
    geopandas.GeoDataFrame
        A line for each stretch, in the coordinates of the hits' `geometry`. `hit` is its hit's index,
        `is_found` says whether the image shows it, and `length_px` is its length.

    Examples
    --------
    >>> import shapely
    >>> washer = rotlab.samples.parts()["washer"]
    >>> template, image = rotlab.Template(washer, match="edges"), np.pad(washer, 20, "edge")
    >>> image[45:60, 76:] = image[0, 0]
    >>> stretches = rotlab.outlines(image, rotlab.find(image, template), template)
    >>> bool(stretches[~stretches.is_found].intersects(shapely.box(76, 45, 85, 60)).any())
    True
    """
    named = edge_templates(template)
    if not named:
        raise ValueError('Only a template with match="edges" has an outline.')
    scene = scene_of(as_image(image))
    boxes = boxes_of(placed_on(hits, scene.view), scene.view)
    labels, flags, lengths, lines = [], [], [], []
    for name, own in named.items():
        bands = scene.with_bands(matched_bands(own.band_labels, scene.band_labels))
        is_own = hits["template"] == name if isinstance(template, Mapping) else np.ones(len(hits), bool)
        for place in np.flatnonzero(is_own):
            for is_found, length, line in _stretches(bands, boxes[place : place + 1], own):
                labels.append(hits.index[place])
                flags.append(is_found)
                lengths.append(length)
                lines.append(line)
    columns = {"hit": labels, "is_found": np.array(flags, bool), "length_px": np.array(lengths, float)}
    table = geopandas.GeoDataFrame(columns, geometry=lines, crs=scene.view.crs)
    if not scene.view.is_georeferenced:
        table.attrs |= {IN_PIXELS: True} | orientation_attrs(scene.view)
    return table


def edge_templates(template: Any) -> dict[str, Template]:
    """Those of a search's templates that match by edges, by the names that their hits have."""
    named = template if isinstance(template, Mapping) else {"template": template}
    return {
        str(name): one
        for name, one in named.items()
        if isinstance(one, Template) and isinstance(one.model, Outlined)
    }


def _stretches(scene: Scene, box: Boxes, template: Template) -> list[tuple[bool, float, shapely.Geometry]]:
    """Of one hit: whether each stretch is there, its length in pixels, and its line on the map."""
    model, footprint = template.model, template.stencil.footprint
    assert isinstance(model, Outlined)
    pose = Pose(box.row[0], box.col[0], box.angle[0], box.height[0] / footprint.height)
    links, is_there = model.traced(partial(scene.chip, pose))

    def on_map(points: np.ndarray) -> np.ndarray:
        return np.concatenate(scene.view.outlines_to_map(box, *(2 * points / footprint[:2]).T)).T

    return [
        (is_found, line.length * pose.scale, shapely.transform(line, on_map))
        for is_found in (True, False)
        for line in shapely.get_parts(
            shapely.line_merge(shapely.MultiLineString(list(links[is_there == is_found])))
        )
    ]
