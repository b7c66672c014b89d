"""Whether an image that declares no nodata has a black collar, judged from a few samples."""

import numpy as np

from ...tiling.window import Window, sample_windows
from .files import FileSource
from .mosaic import MosaicSource
from .nodata import LOSSY_BLACK, SMEAR_LEVEL, SMEAR_WIDTH

CORNER = 4  # px
SAMPLE = 96  # px: larger than the gaps between most objects on a black ground


def has_collar(source: FileSource | MosaicSource) -> bool:
    """True if a corner is black, and solid imagery fills another corner or much of the rest.

    Objects on a black ground have black corners too, but black runs between them. Without georeferencing
    only a JPEG is suspected: it must be mostly textured imagery, which begins abruptly, unlike a vignette.
    """
    is_map = source.georeference is not None
    if source.dtype.kind not in "uif" or not (is_map or source.is_lossy):
        return False
    black = LOSSY_BLACK if source.is_lossy else 0
    side = min(SAMPLE, max(min(source.shape[1:]) // 5, 1))

    def is_solid(window: Window) -> bool:
        brightest = _brightest(source, window)
        return bool(np.mean(brightest <= black) < 0.02 and (is_map or brightest.std() > 3))

    try:
        corners = _corners(source.shape, CORNER)
        if (thumbnail := source.thumbnail()) is not None:
            levels = [np.abs(thumbnail[:, row, col]).max() for row in (0, -1) for col in (0, -1)]
        else:
            levels = [_brightest(source, corner).max() for corner in corners]
        black_corners = [corner for corner, level in zip(corners, levels, strict=True) if level <= black]
        if not black_corners:
            return False
        if is_map and any(map(is_solid, _corners(source.shape, side))):
            return True
        share = np.mean([is_solid(window) for window in sample_windows(source.shape, 5, side)])
        if is_map:
            return bool(share >= 0.3)
        return bool(share >= 0.5) and any(_ends_abruptly(source, corner) for corner in black_corners)
    except OSError:
        return False  # the damage is reported, with its place, when the search reaches it


def _brightest(source: FileSource | MosaicSource, window: Window) -> np.ndarray:
    return np.abs(source.read(window.clipped(Window.whole(source.shape)))[0]).max(axis=0)


def _corners(shape: tuple[int, int, int], side: int) -> list[Window]:
    return [
        Window(top, left, top + side, left + side)
        for top in (0, shape[1] - side)
        for left in (0, shape[2] - side)
    ]


def _ends_abruptly(source: FileSource | MosaicSource, corner: Window) -> bool:
    """Whether, going from a black corner to the centre, bright imagery follows right on the black."""
    start = np.array(corner[:2])
    path = np.array(source.shape[1:]) / 2 - start
    length = float(np.hypot(*path))

    def level(distance: float) -> float:
        top, left = np.round(start + path * min(distance / length, 1)).astype(int).tolist()
        return float(np.median(_brightest(source, Window(top, left, top + CORNER, left + CORNER))))

    dark, lit = 0.0, length
    while lit - dark > 1:
        middle = (dark + lit) / 2
        dark, lit = (middle, lit) if level(middle) <= LOSSY_BLACK else (dark, middle)
    return max(level(lit + step) for step in range(0, SMEAR_WIDTH + 1, CORNER)) > SMEAR_LEVEL
