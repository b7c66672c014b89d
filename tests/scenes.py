"""Generated scenes with known objects, drawn without rotlab's own resampling."""

import numpy as np
from scipy import ndimage


def texture(shape, seed=0, grain=1.5):
    """Smooth noise with mean 128 and deviation 30."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), grain, axes=(-2, -1))
    return (128 + 30 * noise / noise.std()).astype(np.float32)


def disc(size):
    return np.hypot(*np.mgrid[:size, :size] - (size - 1) / 2) <= (size - 1) / 2


def plant(image, pixels, row, col, angle=0.0, scale=1.0, mask=None):
    """Draw grey `pixels` into `image`, turned counter-clockwise about their middle."""
    reach = int(scale * np.hypot(*pixels.shape) / 2) + 2
    window = np.s_[
        max(int(row) - reach, 0) : min(int(row) + reach + 1, image.shape[0]),
        max(int(col) - reach, 0) : min(int(col) + reach + 1, image.shape[1]),
    ]
    down, right = (np.mgrid[window] - np.array([row, col])[:, None, None]) / scale
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    source = [
        down * cos + right * sin + (pixels.shape[0] - 1) / 2,
        right * cos - down * sin + (pixels.shape[1] - 1) / 2,
    ]
    cover = np.ones(pixels.shape) if mask is None else mask.astype(float)
    inside = ndimage.map_coordinates(cover, source, order=1, mode="grid-constant") > 1e-6
    image[window][inside] = ndimage.map_coordinates(pixels, source, order=3, mode="nearest")[inside]
    return image


def scattered(image, pixels, count, seed=0, mask=None):
    """Plant copies at random poses, well apart, and return their (row, col, angle)."""
    random, cell = np.random.default_rng(seed), int(np.hypot(*pixels.shape)) + 12
    cells = np.argwhere(np.ones(np.floor_divide(image.shape, cell), bool))
    centres = (random.permutation(cells)[:count] + 0.5) * cell + random.uniform(-3, 3, (count, 2))
    poses = np.column_stack([centres, random.uniform(0, 360, count)])
    for pose in poses:
        plant(image, pixels, *pose, mask=mask)
    return poses


def turn_between(first, second):
    return abs((np.subtract(first, second) + 180) % 360 - 180)


def errors(hits, poses):
    """Distance and turn from each true pose to the nearest hit."""
    distances = np.hypot(hits.row.to_numpy() - poses[:, :1], hits.col.to_numpy() - poses[:, 1:2])
    return distances.min(axis=1), turn_between(hits.angle.to_numpy()[distances.argmin(axis=1)], poses[:, 2])
