"""The cell size and colour axes that suit an example."""

from __future__ import annotations

import math

import numpy as np

from ..imaging.pyramid import single_precision
from ..imaging.scene import Scene
from ..kernels.resampling import shrink
from ..matchers.learned.field import Optics
from ..templates.region import Region
from ..tiling.window import Window

# An object covers about this many cells squared, so a thin one is longer, but no longer than the second.
_CELLS_ACROSS, _MOST_CELLS_ALONG = 14, 80
_SMALLEST_CELL = 1.5


def optics_for(scene: Scene, region: Region) -> Optics:
    length = max(region.height, region.width)
    cell = max(
        math.sqrt(region.height * region.width) / _CELLS_ACROSS, length / _MOST_CELLS_ALONG, _SMALLEST_CELL
    )
    window = Window.around(*region.pose(scene.view).place, 0.6 * length)
    pixels = shrink(single_precision(scene.read(window)), max(cell / 2, 1))[0].astype(float)
    valid = np.isfinite(pixels).all(axis=0)
    pixels[:, ~valid] = np.nan
    differences = pixels[:, 2:] - pixels[:, :-2], pixels[:, :, 2:] - pixels[:, :, :-2]
    steps = np.hstack([part.reshape(len(pixels), -1) / 2 for part in differences])
    steps = steps[:, np.isfinite(steps[0])]
    if not steps.any():
        raise ValueError(
            f"The example at row {region.row:g}, column {region.col:g} has no edges to learn from."
        )
    samples, bands = pixels[:, valid], len(pixels)
    means = samples.mean(axis=1)
    # The tint is the direction, apart from brightness, in which the colours round the example vary most.
    # With one band it is brightness again.
    tints = samples - means[:, None] - (samples.mean(axis=0) - means.mean())
    tint = np.linalg.eigh(tints @ tints.T / np.square(steps).sum() + np.eye(bands) - 1 / bands)[1][:, -1]
    mixing = np.stack([np.full(bands, bands**-0.5), tint * np.sign(tint[abs(tint).argmax()])])
    gradients = np.sqrt(2 * np.square(mixing @ steps).mean(axis=1)) * min(cell / 2, 1)
    # Edges come from brightness, unless it is colour that outlines the object.
    order = [1, 0] if gradients[1] > 1.5 * gradients[0] else [0, 1]
    return Optics(cell, mixing[order] / gradients[order[0]], means)
