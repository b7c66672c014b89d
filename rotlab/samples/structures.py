"""Things that stand on the ground and cast shadows: buildings, vehicles and trees."""

import numpy as np
from numpy.typing import ArrayLike

from .drawing import Drawing

# Where the shadow of a point one pixel above the ground falls.
SUN = -0.62 - 0.55j
BLACK = np.zeros(3)
CAR_PAINTS = np.array(
    [(232, 232, 230)] * 4
    + [(176, 180, 186), (120, 124, 130), (52, 54, 60), (160, 52, 46), (54, 82, 136), (214, 180, 70)],
    float,
)


def draw_block(
    drawing: Drawing, centre: ArrayLike, length: float, width: float, height: float, colour: ArrayLike
) -> None:
    """Flat-roofed boxes along the drawing's axes, with their shadows."""
    for lift in np.linspace(0, height, int(height) + 1)[1:]:
        drawing.box(np.add(centre, lift * SUN), length, width, BLACK, shadow=1)
    drawing.box(centre, length, width, np.multiply(colour, 1.1))
    drawing.box(centre, length - 3, width - 3, colour, mottle=0.022, grain=0.008)


def draw_roof_plant(
    drawing: Drawing, centre: complex, length: float, width: float, random: np.random.Generator
) -> None:
    """The air handlers and vents that clutter a flat roof."""
    count = int(length * width / 900) + 1
    places = (
        centre + random.uniform(-0.44, 0.44, count) * length + 1j * random.uniform(-0.36, 0.36, count) * width
    )
    lengths, widths = random.uniform(3, 9, (2, count))
    drawing.box(places + 2.2 * SUN, lengths, widths, BLACK, shadow=0.9)
    drawing.box(places, lengths, widths, random.uniform(130, 230, (count, 1)) * np.ones(3))


def draw_hangar(drawing: Drawing, centre: complex, length: float, width: float, colour: ArrayLike) -> None:
    """A ribbed, pitched roof with skylights. The ridge runs along the drawing's second axis."""
    draw_block(drawing, centre, length, width, min(length / 7, 22), colour)
    for side, light in (-1, 0.86), (1, 1.06):
        pitch = centre + side * length / 4
        drawing.box(pitch, length / 2 - 1, width - 2, np.multiply(colour, light), mottle=0.025)
        skylights = pitch + 1j * np.arange(-width / 2 + 14, width / 2 - 8, 20)
        drawing.box(skylights, length / 4, 3, (226, 232, 236), opacity=0.65)
    drawing.box(centre + 1j * np.arange(-width / 2 + 4, width / 2, 5), length - 2, 0.8, BLACK, opacity=0.08)
    drawing.box(centre, 2, width - 2, np.multiply(colour, 1.15))


def draw_round_roof(
    drawing: Drawing, centre: ArrayLike, radius: float, height: float, colour: ArrayLike
) -> None:
    toward_shadow = SUN / abs(SUN)
    shadow = np.add(centre, height * SUN / 2)
    reach = 2 * radius + height * abs(SUN)
    drawing.box(shadow, reach, 2 * radius, BLACK, along=toward_shadow, radius=radius, shadow=1)
    drawing.disc(centre, radius, np.multiply(colour, 0.85))
    drawing.disc(centre, radius - 1.5, colour, along=toward_shadow * 1j, slope=0.08, mottle=0.015)
    drawing.disc(centre, radius / 5, np.multiply(colour, 0.75))


def draw_vehicles(
    drawing: Drawing,
    centre: np.ndarray,
    forward: ArrayLike,
    random: np.random.Generator,
    *,
    length: float = 9,
) -> None:
    width = min(3.8 + (length - 9) / 9, 5)
    drawing.box(centre + 2 * SUN, length, width, BLACK, along=forward, radius=1, shadow=0.9)
    drawing.box(centre, length, width, random.choice(CAR_PAINTS, centre.shape), along=forward, radius=1)
    windscreen = centre + np.multiply(forward, length / 2 - 2.8)
    drawing.box(windscreen, 1.3, width - 1, (36, 42, 52), along=forward, opacity=0.7)


def draw_trees(drawing: Drawing, centre: np.ndarray, random: np.random.Generator) -> None:
    radius = random.uniform(6, 13, len(centre))
    leaves = random.uniform(0.75, 1.2, (len(centre), 1)) * (54, 76, 46)
    leaves[:, 0] += random.uniform(-4, 14, len(centre))
    drawing.disc(centre + 0.9 * radius * SUN, radius, BLACK, ragged=0.9, blur=2, shadow=1)
    drawing.disc(centre, radius, leaves, along=1j * SUN / abs(SUN), slope=0.42, ragged=1, blur=2, grain=0.17)
