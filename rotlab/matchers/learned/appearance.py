"""Colour, texture and shading: what tells objects that have no steady outline from their background.

The image is reduced to coarse cells of a few channels each. A descriptor pools the channels round a pose
under kernels of the rotation basis: rings, whose frequency is 0, and the first two harmonics of them.
"""

from typing import NamedTuple

import numpy as np

from ...geometry.boxes import Boxes
from ...imaging.pyramid import Level
from ...kernels.detail import blur, tent
from ...kernels.pooling import pool
from ...kernels.resampling import shrink
from ...kernels.simd import RECORD
from ...kernels.textures import MEASURES, interleave, measure

# An object is about this many cells across, at the level that serves its size.
CELLS_ACROSS = 7
# Cells are read this far from a pose each way, which is 0.86 of the object's size.
RADIUS = 6
# Beside the colours: fine and coarse roughness, straightness, contrast, local relief and the object's paint.
TEXTURES = 6
# Roughness under this share of the scene's spread of brightness is noise.
_FAINT = 0.03
# The standard deviations of the pooling Gaussians, and the radii of the harmonics, in object sizes.
_RINGS, _HARMONIC_RADII = (0.1, 0.2, 0.35, 0.6), (0.2, 0.4, 0.65)
_NEAR, _FAR = tent(1), tent(4)


class Palette(NamedTuple):
    """How the bands of a pixel become colours, which have unit variance over the scene that was learned."""

    axes: np.ndarray  # (colour, band); the first colour is brightness
    means: np.ndarray  # of each band
    paints: np.ndarray  # (paint, colour): colours that are typical of the marked objects
    usual: np.ndarray  # the scene's mean of each channel, which is taken off

    @property
    def channels(self) -> int:
        return len(self.axes) + TEXTURES

    @property
    def is_grey(self) -> np.ndarray:
        """Which channels a grey image has too: brightness, and all textures but the last, the paint."""
        return np.isin(np.arange(self.channels), [0, *range(len(self.axes), self.channels - 1)])

    def colours(self, planes: np.ndarray) -> np.ndarray:
        """(colour, ...) for (band, ...) values."""
        means = self.means.astype(np.float32).reshape(-1, *[1] * (planes.ndim - 1))
        return np.tensordot(self.axes.astype(np.float32), planes - means, 1)


def appearance_cells(level: Level, palette: Palette) -> Level:
    """The (y, x, channel) cells of a level in which an object is twice `CELLS_ACROSS` wide.

    Channels are padded to whole records. Nodata and a rim of one cell are 0, which is the scene's mean.
    """
    colours = palette.colours(level.planes)
    fine = np.empty((len(colours) + MEASURES, *colours.shape[1:]), np.float32)
    smooth = blur(np.where(np.isfinite(colours[0]), colours[0], 0), _NEAR)
    work = np.empty((2, colours.shape[2]), np.float32)
    measure(colours, smooth, palette.paints.astype(np.float32, order="C"), work, fine)

    cells, origin = shrink(fine, 2, level.origin)
    *_, detail, energy, along, across, paint = cells
    colours = cells[: len(colours)]
    known = np.isfinite(colours[0])
    light = np.where(known, colours[0], 0)
    share = blur(known.astype(np.float32), _FAR) + np.float32(1e-6)
    relief = light - blur(light, _FAR) / share
    spread = np.sqrt(blur(relief**2 * known, _FAR) / share + (3 * _FAINT) ** 2)
    textures = (
        np.log(detail + _FAINT**2 / 4) / 2,
        np.log(energy + _FAINT**2) / 2,
        3 * np.sqrt(along**2 + across**2) / (energy + _FAINT**2),
        1.5 * abs(relief),
        relief / spread,
        paint,
    )
    channels = np.stack([*colours, *textures], dtype=np.float32)
    out = np.zeros((light.shape[0] + 2, light.shape[1] + 2, -(-len(channels) // RECORD) * RECORD), np.float32)
    interleave(channels, palette.usual.astype(np.float32), out)
    return Level(out, (origin[0] - 1, origin[1] - 1), 2 * level.factor)


def pooling(radius: int = RADIUS, stretch: float = 1) -> tuple[np.ndarray, np.ndarray]:
    """The (kernel, dy, dx) rings and harmonics, for an object of `stretch` times the usual cells."""
    down, right = np.mgrid[-radius : radius + 1, -radius : radius + 1] / (CELLS_ACROSS * stretch)
    distance, angle = np.hypot(down, right), np.arctan2(down, right)
    inside = np.clip((RADIUS + 0.5) - distance * CELLS_ACROSS, 0, 1)
    rings = np.array([np.exp(-((distance / width) ** 2) / 2) * inside for width in _RINGS])
    bands = [
        np.exp(-(((distance - middle) / 0.12) ** 2) / 2) * inside * (distance > 0)
        for middle in _HARMONIC_RADII
    ]
    harmonics = [
        band * wave(order * angle) / band.sum()
        for band in bands
        for order in (1, 2)
        for wave in (np.cos, np.sin)
    ]
    return (rings / rings.sum(axis=(1, 2), keepdims=True)).astype(np.float32), np.array(harmonics, np.float32)


POOLING = pooling()
_IS_READ = POOLING[0].any(axis=0)
_POINTS = (np.argwhere(_IS_READ) - RADIUS).astype(np.float32)
# The (point, kernel, 1) weights of the rings and of the harmonics.
POOLING_TABLES = [kernels[:, _IS_READ].T[..., None] for kernels in POOLING]


def pooled_at(level: Level, boxes: Boxes, channels: int, tables: list[np.ndarray]) -> list[np.ndarray]:
    """The (box, channel, kernel) cells under a (point, kernel, channel) table of rings, and one of harmonics.

    Rings follow the box. Harmonics do not turn with it, since the sun does not.
    """
    rows, cols = level.to_level(boxes.row, boxes.col)
    high, wide = np.array([boxes.height, boxes.width]) / (CELLS_ACROSS * level.factor)
    size = np.sqrt(high * wide)
    frames = (np.radians(boxes.angle), high, wide), (np.zeros(len(boxes)), size, size)
    parts = []
    for frame, table in zip(frames, tables, strict=True):
        kernels = np.zeros((*table.shape[:2], level.planes.shape[2]), np.float32)
        kernels[..., :channels] = table
        out = np.zeros((len(boxes), *kernels.shape[1:]), np.float32)
        pool(level.planes, np.column_stack([rows, cols, *frame]), _POINTS, kernels, out)
        parts.append(out[..., :channels].swapaxes(1, 2))
    return parts


class AppearanceFilter(NamedTuple):
    """(channel, kernel) weights under the rings and under the harmonics, which add to a pose's evidence."""

    palette: Palette
    rings: np.ndarray
    shading: np.ndarray
    ceiling: float  # the most that they add, so that extreme colours cannot make up for all else
    floor: float  # the least peak of their dense response that is proposed; infinite to propose none

    @property
    def tables(self) -> list[np.ndarray]:
        """The weighted rings as one kernel, and the harmonics as another, which are quicker to pool."""
        parts = zip(POOLING_TABLES, (self.rings, self.shading), strict=True)
        return [(table[..., 0] @ weights.T)[:, None] for table, weights in parts]
