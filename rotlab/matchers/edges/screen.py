"""The dense first stage: how well the outline's directions agree with a tile's, at every cell and angle."""

import math
from collections.abc import Iterator

import numpy as np

from ...geometry.poses import NO_POSES, Poses
from ...geometry.suppression import distinct
from ...imaging.pyramid import Level
from ...kernels.correlation import Correlator
from ...kernels.family import family_maximum
from ...kernels.harmonics import harmonics
from ...tiling.window import Window
from ..query import Angles
from .stage import Stage

# The share of the turning outline's energy that the basis holds. The rest is mostly the pattern of its cells.
_ENERGY = 0.8


class Screen:
    """The rotation basis of a stage's outline."""

    def __init__(self, stage: Stage) -> None:
        drawn = 8 * math.ceil(0.7 * stage.radius + 1)
        self.basis = harmonics(stage.kernels(np.arange(drawn) * (2 * np.pi / drawn)), energy=_ENERGY)
        self._correlator = Correlator(self.basis.kernels)
        self._count = 8 * math.ceil(max(3 * self.basis.frequencies.max(), 16) / 8)

    def responses(self, level: Level, scanned: Window) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Rows and columns of a window of cells, with the (kernel, y, x) responses of the basis there."""
        window = scanned.grown(self._correlator.kernel_shape[0] // 2)
        return self._correlator.tiles(zero_padded(level.planes, window))

    def candidates(self, level: Level, core: Window, allowed: Angles, floor: float) -> Poses:
        """The peaks over place and angle that pass `floor` in a window of the image, best first."""
        # A peak in the core may show in the cell beside it. One more tells whether that is a peak.
        own, step = level.share(core).grown(1), 360 / self._count
        scanned, parts = own.grown(1), [NO_POSES]
        angles = np.unique(allowed.nearest(np.arange(self._count) * step)[0] % 360)
        weights, is_parted = self.basis.weights(angles), np.diff(angles, append=angles[0] + 360) > 1.5 * step
        # Blank cells agree by exactly 0, but for the rounding of the transform.
        floor = max(floor, 1e-3)
        for rows, cols, responses in self.responses(level, scanned):
            passing = np.flatnonzero(family_maximum(responses, weights)[0] > floor)
            scores = weights @ responses.reshape(len(responses), -1).take(passing, axis=1)
            is_peak = (scores > floor) & ((scores >= np.roll(scores, -1, axis=0)) | is_parted[:, None])
            is_peak &= np.roll((np.roll(scores, -1, axis=0) >= scores) | is_parted[:, None], 1, axis=0)
            turn, cell = np.nonzero(is_peak)
            down, right = np.divmod(passing[cell], responses.shape[2])
            top, left = scanned.top + rows.start, scanned.left + cols.start
            parts.append(Poses.at(down + top, right + left, angles[turn], 1, scores[turn, cell]))
        peaks = Poses.joined(parts)
        peaks = peaks[distinct(peaks, distance=1.5, turn=1.5 * step, slope=0)]
        return level.to_image(peaks[own.holds(peaks.row, peaks.col)])


def zero_padded(cells: np.ndarray, window: Window) -> np.ndarray:
    """The (channel, y, x) block of a window of (y, x, channel) cells, with zeros beyond them."""
    inside = window.clipped(Window.whole(cells.shape[:2]))
    block = np.zeros((cells.shape[2], *window.shape), np.float32)
    block[:, *inside.slices(window)] = cells[inside.slices()].transpose(2, 0, 1)
    return block
