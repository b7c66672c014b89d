"""Pictures made in the kernel: upright chips for the gallery and the still for a saved notebook."""

import math

import numpy as np
import PIL.Image
import PIL.ImageDraw

from ...display import Stretch
from ...geometry.boxes import BOX, ELLIPSE
from ...geometry.poses import Pose
from ...geometry.square_view import SquareView
from ...imaging.scene import Scene
from ...tiling.sources import Array
from ...tiling.window import Window
from .outlines import Outline, Outlines
from .tiles import TILE, Place, Tile, TilePyramid

CHIP = 128
CHIP_MARGIN = 1.25
# A still shows the middle of an image whose whole would take more reading than this many pixels a side.
STILL_READ_SIDE = 3072
STILL_SIDE = 768
# Of the classes, on the page too. None is the red of a rejected hit.
COLOURS = ("#ffd23f", "#4cc9ff", "#ff7ae0", "#3ee68b", "#ff9a3c", "#b69cff", "#ffffff", "#c4f042", "#2fd9c8")


def chip(scene: Scene, stretch: Stretch, outline: Outline) -> PIL.Image.Image:
    """A square round a hit, turned so that its front is up."""
    step = CHIP_MARGIN * max(outline.height, outline.width) / CHIP
    upright = scene.chip(Pose(outline.row, outline.col, outline.angle), (CHIP, CHIP), step)
    return PIL.Image.fromarray(stretch.rgba(upright))


def outlines_in_file(hits: Outlines, view: SquareView, labels: list[int]) -> list[tuple[np.ndarray, int]]:
    """As `still` takes them. `labels` are those of the classes, in order."""
    return [
        (np.column_stack(view.to_file(rows, cols)), labels.index(label))
        for shape, own in ((BOX, hits[hits.is_round == 0]), (ELLIPSE, hits[hits.is_round > 0]))
        for rows, cols, label in zip(*own.points(*shape), own.label, strict=True)
    ]


def still(array: Array, stretch: Stretch, outlines: list[tuple[np.ndarray, int]]) -> PIL.Image.Image:
    """The image, or the middle of a large one, with outlines: (point, 2) file pixels and a class."""
    pyramid, window = TilePyramid(array, stretch), Window.whole(array.shape)
    if pyramid.overviews is None and math.prod(window.shape) > STILL_READ_SIDE**2:
        top, left = (side // (2 * TILE) * TILE for side in window.shape)
        window = Window(top, left, top, left).grown(2 * TILE).clipped(window)
    level = min(max(int(math.log2(max(window.shape) / STILL_SIDE)), 0), pyramid.top_level)
    picture = PIL.Image.new("RGBA", [max(side >> level, 1) for side in window.shape[::-1]])
    tiles: dict[Place, Tile] = {}
    for changed in pyramid.build(pyramid.places(level, window)):
        tiles |= changed
    for place, tile in tiles.items():
        corner = place.col * TILE - (window.left >> level), place.row * TILE - (window.top >> level)
        picture.paste(tile.picture, corner)
    picture.thumbnail((STILL_SIDE, STILL_SIDE))
    pen, zoom = PIL.ImageDraw.Draw(picture), picture.width / window.shape[1]
    for outline, number in outlines:
        points = (np.vstack([outline, outline[:1]]) - window[:2] + 0.5) * zoom
        pen.line(points[:, ::-1].ravel().tolist(), COLOURS[number % len(COLOURS)], 2)
    return picture


def invitation() -> PIL.Image.Image:
    """The still of a viewer that has no image yet."""
    picture = PIL.Image.new("RGB", (420, 60), "#14171c")
    PIL.ImageDraw.Draw(picture).text(
        (210, 30), "Run this cell to choose an image.", anchor="mm", font_size=16
    )
    return picture
