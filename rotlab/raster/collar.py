"""Whether an image that declares no nodata has a black collar, judged from a few samples."""

from __future__ import annotations

import numpy as np

from ..tiling.window import Window
from .files import FileSource
from .mosaic import MosaicSource
from .nodata import LOSSY_BLACK
from .reader import sample_windows

CORNER = 4  # px
SAMPLE = 96  # px: larger than the gaps between most objects on a black ground


def has_collar(source: FileSource | MosaicSource) -> bool:
    """True if a corner is black and solid imagery fills much of the rest.

    Objects on a black ground have black corners too, but black runs between them. Without georeferencing
    only a JPEG is suspected, and it must be mostly textured imagery.
    """
    is_map = source.georeference is not None
    if source.dtype.kind not in "uif" or not (is_map or source.is_lossy):
        return False
    black = LOSSY_BLACK if source.is_lossy else 0
    try:
        if not any(np.abs(corner).max() <= black for corner in _corners(source)):
            return False
        side = min(SAMPLE, max(min(source.shape[1:]) // 5, 1))
        solid = []
        for window in sample_windows(source.shape, 5, side):
            brightest = np.abs(source.read(window)[0]).max(axis=0)
            solid.append(np.mean(brightest <= black) < 0.02 and (is_map or brightest.std() > 3))
    except OSError:
        return False  # the damage is reported, with its place, when the search reaches it
    return bool(np.mean(solid) >= (0.3 if is_map else 0.5))


def _corners(source: FileSource | MosaicSource) -> list[np.ndarray]:
    if (thumbnail := source.thumbnail()) is not None:
        return [thumbnail[:, row, col] for row in (0, -1) for col in (0, -1)]
    whole = Window.whole(source.shape)
    return [
        source.read(Window(top, left, top + CORNER, left + CORNER).clipped(whole))[0]
        for top in (0, whole.bottom - CORNER)
        for left in (0, whole.right - CORNER)
    ]
