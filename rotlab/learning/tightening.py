"""The oriented box of a long object, such as a bus or a boat, under a circle drawn round it.

Most of such a mark is the object's neighbours, and hits of its shape could not stand side by side.
"""

import numpy as np
from scipy import ndimage

from ..geometry.square_view import SquareView
from ..kernels.resampling import shrink, turning, warp_about
from ..templates.region import Region
from ..templates.template import Template

# The mark is examined at this many pixels across.
_SIDE = 48
# Of edges near the middle, this share more must run one way than across it. Wings keep aircraft under it.
_PARALLEL = 0.5
# Each half of each side must be this strong, against the strongest edge that runs their way.
_FIRM = 0.25
_NARROWEST, _WIDEST, _FURTHEST = 0.11, 0.55, 0.17
# Degrees by which the long side may differ from a marked front.
_LEEWAY = 12


def tightened(region: Region, picture: Template, view: SquareView) -> Region:
    """The box between the two long sides of what `picture` shows, or the region itself if it has none."""
    if not region.is_round:
        return region
    pixel = max(picture.shape) / _SIDE
    reduced, _ = shrink(picture.pixels.mean(axis=0, keepdims=True), max(pixel, 1))
    centre = np.array(picture.shape) / 2 / max(pixel, 1) - 0.5
    steps = (np.arange(_SIDE) - (_SIDE - 1) / 2) / _SIDE

    def slopes(angle: float) -> tuple[np.ndarray, ...]:
        view = warp_about(reduced, turning(angle) * min(pixel, 1), centre, (_SIDE, _SIDE))[0]
        return tuple(
            np.nan_to_num(ndimage.gaussian_filter(view, 0.8, order, radius=2)) for order in ((1, 0), (0, 1))
        )

    down, right = slopes(0)
    gradients = (right - 1j * down) * np.clip(1 - (2 * np.hypot(steps, steps[:, None])) ** 2, 0, 1)
    doubled = np.sum(abs(gradients) * np.exp(2j * np.angle(gradients)))
    axis = float(np.degrees(np.angle(doubled)) / 2)
    if abs(doubled) <= _PARALLEL * abs(gradients).sum():
        return region
    if region.has_front:
        if abs(axis) > _LEEWAY:
            return region
        axis = 0.0
    halves = slopes(axis)[1][abs(steps) < 1 / 3].reshape(2, -1, _SIDE).mean(axis=1)
    widths, middles = steps - steps[:, None], (steps + steps[:, None]) / 2
    # The two sides slope opposite ways, at both ends. Of equal pairs, the most central is meant.
    sides = np.sqrt(np.maximum(-halves[:, :, None] * halves[:, None], 0)).min(axis=0)
    sides *= (sides > _FIRM * abs(halves).max()) * np.exp(-((middles / _FURTHEST) ** 2))
    sides *= (widths >= _NARROWEST) & (widths <= _WIDEST) & (abs(middles) < widths / 2 + 0.05)
    if not sides.any():
        return region
    best, length = sides.argmax(), max(picture.shape)
    angle = (region.angle or 0) + axis
    centre = np.add(view.to_view(region.row, region.col), turning(angle)[:, 1] * middles.flat[best] * length)
    row, col = map(float, view.to_file(*centre))
    return Region(row, col, length, (widths.flat[best] + 0.04) * length, angle, has_front=region.has_front)
