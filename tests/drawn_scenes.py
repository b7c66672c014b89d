"""Generated scenes of stroked objects that vary in paint and size, for learning."""

import numpy as np
from scenes import texture
from scipy import ndimage

import rotlab

# Strokes as (down, right) ends and a width, in pixels, front up.
AIRCRAFT = [((-19, 0), (19, 0), 5), ((-4, 0), (6, 18), 4), ((-4, 0), (6, -18), 4), ((17, -7), (17, 7), 3)]
# The same without a tail, and with a pod on each wing tip.
DECOY = [*AIRCRAFT[:3], ((6, 18), (-12, 18), 4), ((6, -18), (-12, -18), 4)]
HOOK = [((-17, -12), (17, -12), 6), ((17, -12), (17, 14), 6), ((17, 14), (6, 14), 6)]
BUS = [((-19, 0), (19, 0), 10)]


def draw(image, strokes, row, col, angle, scale=1.0, paint=230):
    window = np.s_[max(int(row) - 70, 0) : int(row) + 70, max(int(col) - 70, 0) : int(col) + 70]
    rows, cols = (grid[window] for grid in np.indices(image.shape))
    points = ((rows - row) + 1j * (cols - col)) * np.exp(-1j * np.radians(angle)) / scale
    cover = 0
    for start, end, width in strokes:
        start, along = complex(*start), complex(*end) - complex(*start)
        nearest = start + along * np.clip(((points - start) / along).real, 0, 1)
        cover = np.maximum(cover, np.clip((width / 2 - abs(points - nearest)) * scale + 0.5, 0, 1))
    image[window] += cover * (paint - image[window])


def ground(shape, seed=0):
    """Fine and coarse texture, with straight markings."""
    image = 0.15 * texture(shape, seed) + 0.3 * texture(shape, seed + 1, grain=12) + 60
    random = np.random.default_rng(seed)
    for row, col, angle in random.uniform(0, [*shape, 360], (image.size // 15_000, 3)):
        draw(image, [((-50, 0), (50, 0), 2)], row, col, angle, paint=random.uniform(60, 190))
    return image


def scene(kinds, seed=0, sizes=(0.85, 1.2), shape=(400, 500)):
    """An image and the (row, col, angle, scale) of objects that vary in paint. The first has scale 1."""
    image, random = ground(shape, seed), np.random.default_rng(seed)
    places = (random.permutation(np.argwhere(np.ones(np.floor_divide(shape, 100))))[: len(kinds)] + 0.5) * 100
    poses = np.column_stack(
        [
            places + random.uniform(-8, 8, places.shape),
            random.uniform([0, sizes[0]], [360, sizes[1]], places.shape),
        ]
    )
    poses[0, 3] = 1
    for strokes, pose in zip(kinds, poses, strict=True):
        draw(image, strokes, *pose, paint=random.uniform(180, 250))
    return ndimage.gaussian_filter(image, 0.6), poses


def mark(pose, **changes):
    return rotlab.Region(
        **{"row": pose[0], "col": pose[1], "height": 44 * pose[3], "width": 42 * pose[3], "angle": pose[2]}
        | changes
    )
