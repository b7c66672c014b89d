"""A part shaped like an F, which has no symmetry, and a scene with four turned copies of it."""

import numpy as np
from scenes import errors, plant, texture
from scipy import ndimage

SHAPE = (200, 260)
POSES = np.array([[50, 60, 0], [55, 190, 90], [145, 70, 200], [140, 185, 315.0]])


def letter(side=41):
    """From 0 on the background to 1 on the strokes."""
    strokes = np.zeros((41, 41))
    strokes[8:33, 12:18] = strokes[8:14, 12:31] = strokes[19:24, 12:26] = 1
    return ndimage.zoom(ndimage.gaussian_filter(strokes, 0.8), side / 41, order=1)


PART = (70 + 140 * letter()).astype(np.float32)


def background(shape=SHAPE, seed=0):
    return 70 + (texture(shape, seed) - 128) / 6


def scene(part=PART, seed=0):
    """Float32 pixels that bytes could hold."""
    image = background(seed=seed)
    for pose in POSES:
        plant(image, part, *pose)
    return image


def banded(count):
    """A (band, y, x) scene and its part, whose bands have nothing in common."""
    parts = np.stack([texture((41, 41), seed, 2.5) for seed in range(count)])
    return np.stack([scene(part, seed) for seed, part in enumerate(parts)]), parts


def assert_found(hits, poses=POSES, *, distance=0.5, turn=2):
    assert len(hits) == len(poses)
    distances, turns = errors(hits, poses)
    assert distances.max() < distance and turns.max() < turn
