"""Seeded scenes with copies of awkward templates, and which of them `find` loses.

The tests run a few of these, and `benchmarks/copies.py` runs thousands and adds real scenes.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, spatial

import rotlab
from rotlab.geometry.poses import Poses
from rotlab.matchers.intensity.climbing import exact_scores

KINDS = ("binary", "sparse", "noisy", "smooth", "striped", "faint")
GROUNDS = ("flat", "smooth", "noisy", "harsh")
MASKS = ("box", "box", "box", "disc", "ring", "triangle", "ragged")
# What `threshold=1` accepts.
PERFECT = 1 - 1e-4


class Case(NamedTuple):
    kind: str
    image: np.ndarray  # (y, x, band)
    template: rotlab.Template
    poses: np.ndarray  # row, col, angle
    threshold: float


def _noise(random, shape, grain):
    """(y, x, band) noise of deviation 1."""
    noise = ndimage.gaussian_filter(random.standard_normal(shape, np.float32), (grain, grain, 0))
    return (noise - noise.mean()) / noise.std()


def _pattern(random, kind, shape):
    grain = random.uniform(0.4, 1 + min(shape[:2]) / 12)
    if kind == "binary":
        return 30 + 190.0 * (_noise(random, shape, random.choice([0, grain])) > 0)
    if kind == "sparse":
        return 40 + 180.0 * (random.random(shape) < random.uniform(0.005, 0.06))
    if kind == "noisy":
        return 128 + 40 * _noise(random, shape, 0)
    if kind == "smooth":
        return 128 + 40 * _noise(random, shape, 1 + grain)
    if kind == "striped":
        phase = np.tensordot(random.uniform(-1.5, 1.5, 2), np.indices(shape)[:2], 1)
        return 128 + 50 * np.sin(phase) + 15 * _noise(random, shape, grain)
    return random.uniform(30, 220) + random.uniform(1.5, 10) * _noise(
        random, shape, random.choice([0, grain])
    )


def _ground(random, shape):
    kind = random.choice(GROUNDS)
    if kind == "flat":
        return np.full(shape, random.uniform(0, 255))
    if kind == "harsh":
        return 255.0 * (_noise(random, shape, random.choice([0, 1, 4])) > 0)
    return 128 + 40 * _noise(random, shape, 3 * (kind == "smooth"))


def _mask(random, shape):
    kind = random.choice(MASKS)
    down, right = (np.indices(shape).T / (np.array(shape) - 1) * 2 - 1).T
    radius = np.hypot(down, right)
    return {
        "box": radius >= 0,
        "disc": radius <= 1,
        "ring": (radius <= 1.1) & (radius > 0.4),
        "triangle": down <= right + 0.2,
        "ragged": _noise(random, (*shape, 1), min(shape) / 8)[..., 0] > -0.7,
    }[kind]


def _draw(random, scenes):
    """A kind, a template, and a function that gives background of any height and width."""
    while True:
        # Sides run from 5 to 200. Small ones are the harder and the quicker, and so the more frequent.
        height = round(5 * random.choice([8, 40], p=[0.9, 0.1]) ** random.random())
        width = max(round(height * random.choice([1, random.uniform(0.15, 1)])), 5)
        shape, bands = tuple(random.permutation([height, width])), random.choice([1, 1, 1, 3])
        kind = random.choice([*KINDS, *["real"] * 3 * bool(scenes)])
        scene = scenes[random.integers(len(scenes))] if kind == "real" else None

        def background(size, scene=scene, bands=bands):
            if scene is None:
                return _ground(random, (*size, bands))
            places = (
                np.arange(side) + random.integers(max(whole - side, 1))
                for side, whole in zip(size, scene.shape, strict=False)
            )
            rows, cols = (place % whole for place, whole in zip(places, scene.shape, strict=False))
            return scene[np.ix_(rows, cols)][..., :bands].astype(float)

        pixels = background(shape) if kind == "real" else _pattern(random, kind, (*shape, bands))
        pixels, mask = pixels.round().clip(0, 255), _mask(random, shape)
        if mask.sum() >= 12 and pixels[mask].std(axis=0).max() > 0:
            return kind, rotlab.Template.from_planes(np.moveaxis(pixels, -1, 0), mask), background


def exact_copies(seed, scenes=()):
    """Copies at right angles in the four corners of an 8-bit image, which is often so small that they touch.

    Half of the templates from real (y, x, band) `scenes` are instead cut from the image itself.
    """
    random = np.random.default_rng([seed, 0])
    kind, template, background = _draw(random, scenes)
    threshold = random.choice([0.5, 0.8, 0.9, 0.95, 0.99, 1, random.uniform(0.5, 1)])
    side = max(template.shape)
    size = 2 * side + random.choice([0, 1, 7, 40], 2)
    image, poses = background(size).round().clip(0, 255).astype(np.uint8), []
    if kind == "real" and random.random() < 0.5:
        corner = random.integers(0, size - template.shape + 1)
        pixels = image[corner[0] :, corner[1] :][: template.shape[0], : template.shape[1]]
        if np.ptp(pixels[template.mask], axis=0).any():
            own = rotlab.Template.from_planes(np.moveaxis(pixels, -1, 0), template.mask)
            return Case(kind, image, own, np.array([[*corner + (np.array(own.shape) - 1) / 2, 0]]), threshold)
    for cell in np.ndindex(2, 2):
        quarters = random.integers(4)
        pixels, mask = (
            np.rot90(np.moveaxis(template.pixels, 0, -1), quarters),
            np.rot90(template.mask, quarters),
        )
        inset = random.integers(0, (size - 2 * side) // 2 + 1) * random.integers(2)
        top, left = np.where(cell, size - mask.shape - inset, inset)
        image[top : top + mask.shape[0], left : left + mask.shape[1]][mask] = pixels[mask]
        poses.append([top + (mask.shape[0] - 1) / 2, left + (mask.shape[1] - 1) / 2, 90 * quarters])
    return Case(kind, image, template, np.array(poses), threshold)


def noisy_copies(seed, scenes=()):
    """Four copies at any angle and place, each under so much noise that it just passes the threshold.

    Those are left out whose exact score is not 0.01 over it, as when resampling alone costs more.
    """
    random = np.random.default_rng([seed, 1])
    kind, template, background = _draw(random, scenes)
    threshold = random.choice([0.5, 0.6, 0.7, 0.8, 0.8, 0.9, 0.95])
    cell, poses = int(np.hypot(*template.shape)) + 10, []
    image = np.moveaxis(background((2 * cell, 2 * cell)), -1, 0).astype(np.float32)
    for top, left in cell * np.array(list(np.ndindex(2, 2))):
        pose = *((cell - 1) / 2 + random.uniform(-2, 2, 2)), random.uniform(0, 360)
        part = image[:, top : top + cell, left : left + cell]
        inside = _plant(part, template, *pose)
        noise = np.moveaxis(_noise(random, (cell, cell, len(part)), random.choice([0, 0, 1, 3])), -1, 0)
        noise *= inside * template.pixels[:, template.mask].std(axis=1).mean()
        low, high, wanted = 0.0, 8.0, threshold + random.uniform(0.01, 0.03)
        for _ in range(10):
            middle = (low + high) / 2
            is_enough = exact_score(part + middle * noise, template, pose) >= wanted
            low, high = (middle, high) if is_enough else (low, middle)
        part += low * noise
        if exact_score(part, template, pose) >= threshold + 0.01:
            poses.append(np.add(pose, (top, left, 0)))
    return Case(kind, np.moveaxis(image, 0, -1), template, np.reshape(poses, (-1, 3)), threshold)


def _plant(planes, template, row, col, angle):
    """Draw the template and up to a pixel round its mask with SciPy's splines, and say where."""
    down, right = np.indices(planes.shape[1:]) - np.array([row, col])[:, None, None]
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    middle = (np.array(template.shape) - 1) / 2
    source = np.array([down * cos + right * sin + middle[0], right * cos - down * sin + middle[1]])
    inside = ndimage.map_coordinates(template.mask * 1.0, source, order=1, mode="grid-constant") > 1e-6
    for plane, pixels in zip(planes, template.pixels, strict=True):
        plane[inside] = ndimage.map_coordinates(pixels, source[:, inside], order=3, mode="nearest")
    return inside


def exact_score(planes, template, pose):
    return exact_scores(planes, template.stencil.pattern, Poses.at(*pose))[0]


def lost(case, least=None):
    """Which copies have no hit of the score `least`, by default the threshold, that is the same object.

    Hits are one object within a fifth of the template's width, so that a better one there may stand in.
    """
    image = case.image if case.image.shape[2] > 1 else case.image[..., 0]
    hits = rotlab.find(image, case.template, threshold=case.threshold, max_overlap=1)
    places = hits[hits.score >= min(least or case.threshold, PERFECT)][["row", "col"]]
    return ~(spatial.distance.cdist(case.poses[:, :2], places) <= min(case.template.shape) / 5 + 1).any(
        axis=1
    )
