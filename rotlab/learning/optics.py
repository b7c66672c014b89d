"""How pixels become features: the cell size and the colour axes that suit the examples and the scene."""

import math
from collections.abc import Sequence

import numpy as np

from ..imaging.pyramid import single_precision
from ..imaging.scene import Scene
from ..kernels.resampling import shrink
from ..matchers.learned.appearance import TEXTURES, Palette, appearance_cells
from ..matchers.learned.field import Field, Optics
from ..templates.region import Region
from ..tiling.window import Window

# An object covers about this many cells squared, so a thin one is longer, but no longer than the second.
_CELLS_ACROSS, _MOST_CELLS_ALONG = 14, 80
_SMALLEST_CELL = 1.5
# Tints that vary by less than this share of the brightness are noise, and are not stretched to unit variance.
_FAINTEST_TINT = 0.05
_PALETTE_PIXELS, _MOST_TINTS, _MOST_PAINTS = 20_000, 7, 5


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


def palette_for(fields: Sequence[Field], scene: Scene, examples: Sequence[Region]) -> Palette:
    """Brightness and the principal colours of the sampled pixels, and the paints of the first examples."""
    levels = [field.pyramid.level(max(2 * field.optics.factor(1), 1)) for field in fields]
    step = math.ceil(math.sqrt(sum(level.planes[0].size for level in levels) / _PALETTE_PIXELS))
    pixels = np.hstack([level.planes[:, ::step, ::step].reshape(len(level.planes), -1) for level in levels])
    pixels = pixels[:, np.isfinite(pixels).all(axis=0)].astype(float)
    # An undeclared fill value or a glint must not set the scale of everything else.
    pixels = pixels.clip(*np.quantile(pixels, [0.001, 0.999], axis=1, keepdims=True))
    means, bands = pixels.mean(axis=1), len(pixels)
    # Bands in unlike units, such as heights beside reflectances, are brought to about one spread.
    spreads = pixels.std(axis=1)
    usual = float(np.median(spreads[spreads > 0])) if spreads.any() else 1.0
    gains = np.where(spreads > 0, np.clip(spreads, usual / 2, usual * 2) / np.maximum(spreads, 1e-300), 1)
    scaled = (pixels - means[:, None]) * gains[:, None]
    spread = max(float(scaled.mean(axis=0).std()), usual / 10)
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(scaled - scaled.mean(axis=0), bias=True)))
    tints = (directions / np.sqrt(abs(variances) + (_FAINTEST_TINT * spread) ** 2)).T[::-1][
        : min(bands - 1, _MOST_TINTS)
    ]
    axes = np.vstack([np.full(bands, 1 / (bands * spread)), tints]) * gains
    palette = Palette(axes, means, np.zeros((1, len(axes))), np.zeros(len(axes) + TEXTURES, np.float32))
    middles = [
        scene.chip(region.pose(scene.view), (5, 5), min(region.height, region.width) / 8).reshape(bands, -1)
        for region in examples[:_MOST_PAINTS]
    ]
    paints = np.array(
        [np.ma.median(np.ma.masked_invalid(palette.colours(one)), axis=1).filled(0) for one in middles]
    )
    palette = palette._replace(paints=paints.astype(float))
    cells = np.vstack(
        [
            appearance_cells(level, palette).planes[..., : palette.channels].reshape(-1, palette.channels)
            for level in levels
        ]
    )
    return palette._replace(usual=cells[cells.any(axis=1)].mean(axis=0, dtype=float).astype(np.float32))
