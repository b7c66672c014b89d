"""Small scenes for the viewer's browser tests, which both the test and its kernel import."""

from functools import cache

import numpy as np
import pandas as pd

import rotlab
from rotlab.samples.sequences import exposed, paste, texture


@cache
def airfield(seed=0):
    image, aircraft = rotlab.samples.airfield((700, 1000), seed=seed)
    return image.compute(), aircraft


def parts_at(shape, places):
    """An image and its table, from the (part, row, col, angle, size ratio) of each of `samples.parts`."""
    image, sprites = texture(shape, grain=0.8) / 10, rotlab.samples.parts()
    belt = sprites["nut"][0, 0]
    image += belt - image.mean()
    table = pd.DataFrame(places, columns=["part", "row", "col", "angle", "size"])
    for name, *pose in places:
        sprite = sprites[name].astype(np.float32)
        paste(image, sprite, np.ones(sprite.shape) if name == "chip" else sprite > belt, pose)
    table["height"] = table["width"] = len(sprites["chip"]) * table["size"]
    return exposed(image, 2, np.random.default_rng(0)), table


@cache
def tray():
    """Twelve chips, the last of which is over twice as large, and then six brackets."""
    chips = [("chip", 70 + 120 * (n // 4), 70 + 120 * (n % 4), 37 * n, 1) for n in range(11)]
    brackets = [("bracket", 450 + 110 * (n // 3), 80 + 130 * (n % 3), 50 * n, 1) for n in range(6)]
    return parts_at((640, 800), [*chips, ("chip", 200, 650, 30, 2.3), *brackets])


@cache
def strip():
    """Eight tiles of a search, with a chip in each."""
    return parts_at((200, 8192), [("chip", 100, 512 + 1024 * n, 0, 1) for n in range(8)])


@cache
def heap():
    """A washer by itself, two that lie across each other, and a larger one."""
    places = [(120, 70, 0, 1), (120, 200, 0, 1), (120, 222, 0, 1), (120, 360, 0, 1.4)]
    return parts_at((240, 440), [("washer", *place) for place in places])
