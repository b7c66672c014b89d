"""Copies of a drawn part at known poses, spoiled as a production line spoils them."""

import numpy as np
import shapely
from scenes import plant, scattered, texture
from scipy import ndimage
from scipy.special import ndtr

# A plate with a round end, a hole and a slot. It has no symmetry, and y runs up.
PLATE = (
    shapely.box(-14, -24, 14, 10)
    .union(shapely.Point(0, 10).buffer(14, 32))
    .union(shapely.box(0, -24, 26, -12))
    .difference(shapely.Point(0, 10).buffer(6, 32))
    .difference(shapely.box(-14, -12, -2, -6))
)


def photograph(shape=PLATE, side=71, dark=60, light=190):
    """A light shape on a dark background, about the middle of its box, from 64 samples of each pixel."""
    left, bottom, right, top = shape.bounds
    offsets = (np.arange(8 * side) + 0.5) / 8 - side / 2
    inside = shapely.contains_xy(shape, offsets + (left + right) / 2, (bottom + top) / 2 - offsets[:, None])
    cover = ndimage.gaussian_filter(inside.reshape(side, 8, side, 8).mean(axis=(1, 3)), 0.6)
    return (dark + (light - dark) * cover).astype(np.float32)


PART = photograph()


def _cover(pixels, along, _):
    edge = np.quantile(along[pixels > 125], 0.75)
    return np.where(along > edge, texture(pixels.shape, 5), pixels)


SPOILERS = {
    "clean": lambda pixels, along, across: pixels,
    "glare": lambda pixels, along, across: pixels + 150 * np.exp(-((along - 15) ** 2 + across**2) / 300),
    "shadow": lambda pixels, along, across: pixels * (1 - 0.65 * ndtr(along)),
    "cover": _cover,
    "blur": lambda pixels, along, across: ndimage.gaussian_filter(pixels, 2),
    "reversed": lambda pixels, along, across: 255 - pixels,
    "clutter": lambda pixels, along, across: 0.7 * pixels + 0.3 * texture(pixels.shape, 6, 2.5),
}


def spoiled(condition="clean", count=6, seed=0, shape=(340, 460), part=PART):
    """A noisy scene of copies on texture, and their (row, col, angle)."""
    random, image = np.random.default_rng(seed), texture(shape, seed)
    poses = scattered(image.copy(), part, count, seed)
    down, right = np.indices(part.shape) - (np.array(part.shape)[:, None, None] - 1) / 2
    for pose in poses:
        offsets = (down + 1j * right) * np.exp(1j * random.uniform(0, 2 * np.pi))
        plant(image, SPOILERS[condition](part, offsets.real, offsets.imag), *pose)
    return (image + random.normal(0, 3, shape)).clip(0, 255).astype(np.float32), poses
