"""The dense first stage: edge direction at every cell and angle, and appearance at every cell."""

import math

import numpy as np

from ...geometry.boxes import Footprint
from ...geometry.poses import Poses
from ...imaging.pyramid import Level
from ...kernels.correlation import Correlator, SingleCorrelator
from ...kernels.descriptors import local_peaks, spread, steer
from ...kernels.family import family_maximum
from ...kernels.features import DOUBLED
from ...kernels.harmonics import harmonics
from ...tiling.window import Window
from ..query import Angles
from .appearance import CELLS_ACROSS, RADIUS, AppearanceFilter, pooling
from .field import Field, Filter, Optics

_ENERGY, _MOST_KERNELS = 0.9, 40
# One screen serves sizes that differ by up to this ratio.
SCALE_STEP = 1.25


def _block(level: Level, core: Window, radius: int, channels: slice) -> tuple[Window, np.ndarray]:
    """The cells to scan for a core, and the (channel, y, x) cells that kernels read there, zero outside."""
    whole = Window.whole(level.planes.shape[:2])
    # One more cell all round tells whether a cell on the core's edge is a peak.
    scanned = level.share(core).clipped(whole).grown(1)
    window = scanned.grown(radius)
    inside = window.clipped(whole)
    cells = level.planes[*inside.slices(), channels].transpose(2, 0, 1)
    block = np.zeros((len(cells), *window.shape), np.float32)
    block[:, *inside.slices(window)] = cells
    return scanned, block


class FeatureScreen:
    """Finds the rough poses, at one size ratio, where a filter's weights on the doubled angle respond."""

    def __init__(self, screen: Filter, optics: Optics, scale: float, allowed: Angles) -> None:
        self.scale, points = scale, screen.points
        stretch = scale * optics.cell / (2 * optics.factor(scale))
        self.radius = math.ceil(np.hypot(points[:, 0], points[:, 1]).max() * stretch)
        drawn = 8 * math.ceil(self.radius / 2 + 1)
        turns = np.arange(drawn) * (2 * np.pi / drawn)
        weights = steer(np.repeat((screen.weights * points[:, 2:])[None], drawn, axis=0), turns)
        stack = np.zeros((drawn, 2, 2 * self.radius + 2, 2 * self.radius + 2), np.float32)
        spread(np.ascontiguousarray(weights[..., DOUBLED]), points, turns, stretch, stack)
        stack = stack[..., :-1, :-1]
        basis = harmonics(stack, energy=_ENERGY)
        if len(basis.kernels) > _MOST_KERNELS:
            basis = harmonics(stack, count=_MOST_KERNELS)
        count = 8 * math.ceil(max(3 * basis.frequencies.max(), 16) / 8)
        self.angles = np.unique(allowed.nearest(np.arange(count) * (360 / count))[0] % 360)
        self.weights, self.correlator = basis.weights(self.angles), Correlator(basis.kernels)

    def candidates(self, field: Field, core: Window, floor: float) -> Poses:
        """The peaks in a window of the image that reach `floor`, as poses."""
        level = field.cells(self.scale)
        scanned, block = _block(level, core, self.radius, DOUBLED)
        best, member = np.empty(scanned.shape, np.float32), np.empty(scanned.shape, np.int32)
        for rows, cols, responses in self.correlator.tiles(block):
            best[rows, cols], member[rows, cols] = family_maximum(responses, self.weights)
        down, right = np.divmod(local_peaks(best, floor), best.shape[1])
        angles = self.angles[member[down, right]]
        return level.to_image(
            Poses.at(down + scanned.top, right + scanned.left, angles, self.scale, best[down, right])
        )


class AppearanceScreen:
    """Finds, at one size ratio, where a filter of appearance peaks. Its rings are taken as round."""

    def __init__(
        self, appearance: AppearanceFilter, optics: Optics, footprint: Footprint, scale: float
    ) -> None:
        self.scale, self.palette = scale, appearance.palette
        size = math.sqrt(footprint.height * footprint.width) * scale
        stretch = size / (CELLS_ACROSS * 2 * max(2 * optics.factor(scale), 1))
        self.radius = math.ceil(RADIUS * stretch)
        rings, harmonics = pooling(self.radius, stretch)
        kernel = np.tensordot(appearance.rings, rings, 1) + np.tensordot(appearance.shading, harmonics, 1)
        self.correlator = SingleCorrelator(kernel[None])

    def candidates(self, field: Field, core: Window, floor: float) -> Poses:
        """The peaks in a window of the image that reach `floor`, each placed between cells by parabolas."""
        level = field.appearance(self.scale, self.palette)
        scanned, block = _block(level, core, self.radius, slice(self.palette.channels))
        [response] = self.correlator(block)
        rows, cols = np.divmod(local_peaks(response, floor), response.shape[1])
        peaks = response[rows, cols]

        def shift(before: np.ndarray, after: np.ndarray) -> np.ndarray:
            return (after - before) / (4 * peaks - 2 * before - 2 * after + 1e-9)

        down = rows + shift(response[rows - 1, cols], response[rows + 1, cols])
        right = cols + shift(response[rows, cols - 1], response[rows, cols + 1])
        return level.to_image(Poses.at(down + scanned.top, right + scanned.left, 0, self.scale, peaks))
