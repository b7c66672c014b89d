"""Things that lie flat: grass, fields, concrete, asphalt and their markings."""

import numpy as np
from numpy.typing import ArrayLike

from .drawing import Drawing

GRASS = (106, 118, 82)
CONCRETE = np.array((160, 158, 151), float)
ASPHALT = np.array((92, 93, 95), float)
WHITE = (232, 232, 226)
YELLOW = (216, 184, 76)
RED = (170, 78, 66)
CROPS = np.array([(150, 140, 98), (92, 116, 66), (128, 108, 84), (118, 130, 78), (166, 154, 112)], float)
SLAB = 15


def scatter(first: complex, last: complex, count: int, random: np.random.Generator) -> np.ndarray:
    """Random points in the rectangle between two corners."""
    return random.uniform(first.real, last.real, count) + 1j * random.uniform(first.imag, last.imag, count)


def grid(first: complex, last: complex, step: complex) -> np.ndarray:
    """Evenly spaced points, as (row, column), in the rectangle between two corners."""
    return (
        np.arange(first.real, last.real, step.real)
        + 1j * np.arange(first.imag, last.imag, step.imag)[:, None]
    )


def draw_meadow(drawing: Drawing, first: complex, last: complex, random: np.random.Generator) -> None:
    """Dry and lush patches and mowing stripes, over grass that is already there."""
    size, count = last - first, 110
    tints = random.choice([(142, 136, 94), (134, 134, 88), (78, 102, 62)], count)
    length, width = random.uniform(120, 420, count), random.uniform(50, 110, count)
    places = scatter(first, last, count, random)
    drawing.box(places, length, width, tints, radius=width / 2, blur=60, ragged=5, opacity=0.5, mottle=0.06)
    stripes = first + size.real / 2 + 1j * np.arange(0, size.imag, 22)
    drawing.box(
        stripes, size.real, 9, (150, 156, 108), blur=3, opacity=random.uniform(0.03, 0.12, len(stripes))
    )


def draw_field(drawing: Drawing, first: complex, last: complex, random: np.random.Generator) -> None:
    size, crop = last - first, random.choice(CROPS)
    drawing.box(first + size / 2, size.real, size.imag, crop, blur=3, ragged=0.7, mottle=0.05, grain=0.025)
    furrows = first + 1j * size.imag / 2 + np.arange(10, size.real - 5, 18)
    drawing.box(furrows, size.imag - 14, 2, crop * 0.7, along=1j, blur=2, opacity=0.25)


def draw_apron(drawing: Drawing, first: complex, last: complex, random: np.random.Generator) -> None:
    """Concrete poured in bays of slabs, some of them replaced, with joints and stains."""
    size, middle = last - first, (first + last) / 2
    drawing.box(middle, size.real + 22, size.imag + 22, ASPHALT * 1.2, radius=14, ragged=0.4, mottle=0.04)
    drawing.box(middle, size.real, size.imag, CONCRETE, mottle=0.028, grain=0.012)
    for pitch, share, strength in (6 * SLAB, 0.45, 0.13), (SLAB, 0.3, 0.12), (SLAB, 0.012, 0.45):
        step = pitch * (1 + 1j)
        slabs = grid(first + step / 2, last - step / 2 + 1 + 1j, step).ravel()
        slabs = slabs[random.random(len(slabs)) < share]
        tone = random.choice([(112, 112, 112), (198, 194, 182)], len(slabs))
        drawing.box(slabs, pitch, pitch, tone, opacity=strength * random.uniform(0.3, 1.3, len(slabs)))
    across, down = np.arange(SLAB, size.real, SLAB), 1j * np.arange(SLAB, size.imag, SLAB)
    drawing.line(first + across, first + across + 1j * size.imag, 0.8, (90, 88, 84), opacity=0.16)
    drawing.line(first + down, first + down + size.real, 0.8, (90, 88, 84), opacity=0.16)
    count = int(size.real * size.imag / 7000)
    stains = scatter(first + 20 + 20j, last - 20 - 20j, count, random)
    radius, opacity = random.uniform(1, 9, count), random.uniform(0.05, 0.3, count)
    drawing.disc(stains, radius, (78, 74, 68), blur=2 * radius, ragged=radius / 5, opacity=opacity)


def draw_taxiways(drawing: Drawing, start: np.ndarray, end: np.ndarray) -> None:
    def strip(width: float, colour: ArrayLike, **style: float) -> None:
        cap = (end - start) / abs(end - start) * width / 2
        drawing.line(start - cap, end + cap, width, colour, radius=width / 2, **style)

    strip(78, (134, 132, 104), blur=12, ragged=1.5, opacity=0.6, mottle=0.06)
    strip(64, ASPHALT * 1.32, ragged=0.3, mottle=0.04, grain=0.015)
    strip(47, YELLOW, opacity=0.55)
    strip(45, ASPHALT * 1.1, mottle=0.04, grain=0.015)


def draw_guide_lines(drawing: Drawing, start: ArrayLike, end: ArrayLike) -> None:
    """Yellow centre lines, with the grime that wheels and exhaust leave along them."""
    drawing.line(start, end, 18, (60, 58, 56), blur=18, radius=9, opacity=0.14, mottle=0.3)
    drawing.line(start, end, 1.2, YELLOW, opacity=0.85)


def draw_turns(drawing: Drawing, corner: ArrayLike, first: complex, second: complex, radius: float) -> None:
    """Curved centre lines that join two perpendicular directions leaving each corner."""
    sweep = np.linspace(0, np.pi / 2, 9)[:, None]
    points = corner + radius * (first * (1 - np.sin(sweep)) + second * (1 - np.cos(sweep)))
    drawing.line(points[:-1], points[1:], 1.2, YELLOW, opacity=0.8)


def draw_dashes(drawing: Drawing, start: complex, end: complex, dash: float, width: float) -> None:
    along = (end - start) / abs(end - start)
    centres = start + along * np.arange(dash / 2, abs(end - start), 1.7 * dash)
    drawing.box(centres, dash, width, WHITE, along=along, opacity=0.8, mottle=0.04)


def draw_road(drawing: Drawing, start: complex, end: complex, width: float) -> None:
    drawing.line(start, end, width + 5, (146, 140, 116), blur=3, ragged=0.6, opacity=0.7)
    drawing.line(start, end, width, ASPHALT * 1.08, mottle=0.04, grain=0.015)
    draw_dashes(drawing, start, end, 8, 0.6)


def draw_runway(drawing: Drawing, start: complex, length: float, random: np.random.Generator) -> None:
    """A runway along the drawing's first axis, numbered 10 and 28."""
    middle = start + length / 2
    drawing.box(middle, length + 230, 112, ASPHALT * 1.2, ragged=0.3, mottle=0.04, grain=0.015)
    drawing.box(middle, length + 6, 92, WHITE, opacity=0.85)
    drawing.box(middle, length, 88, ASPHALT * 0.88, mottle=0.045, grain=0.02)
    draw_dashes(drawing, start + 150, start + length - 170, 56, 2)
    sides = np.array([[-1j], [1j]])
    for threshold, inward, number in (start, 1, "10"), (start + length, -1, "28"):
        keys = threshold + inward * 42 + sides * np.arange(6, 42, 6.8)
        drawing.box(keys, 58, 3.6, WHITE, mottle=0.03)
        for place, digit in zip((-9j, 9j), number, strict=True):
            strokes = threshold + inward * (105 + place + _DIGITS[digit])
            drawing.line(strokes[:-1], strokes[1:], 2.6, WHITE)
        drawing.box(threshold + inward * 500 + sides * 25, 90, 14, WHITE, mottle=0.04)
        for distance, bars in (280, 3), (740, 2), (980, 1):
            marks = threshold + inward * distance + sides * (19 + 6.5 * np.arange(bars))
            drawing.box(marks, 44, 3.6, WHITE, opacity=0.9, mottle=0.04)
        tips = threshold - inward * np.arange(12, 80, 28)
        drawing.line(tips, tips + 40 * (sides - inward), 2, YELLOW, opacity=0.8)
        skids = threshold + inward * random.normal(620, 170, 90) + 1j * random.normal(0, 8, 90)
        drawing.box(skids, random.uniform(80, 330, 90), 1.6, (34, 34, 36), blur=2, opacity=0.17)


# Each digit is one stroke, with its top towards the positive real axis.
_DIGITS = {
    "0": np.array([13 - 5j, 13 + 5j, -13 + 5j, -13 - 5j, 13 - 5j]),
    "1": np.array([9 - 3j, 13 + 1j, -13 + 1j]),
    "2": np.array([13 - 5j, 13 + 5j, 3 + 5j, -5 - 5j, -13 - 5j, -13 + 5j]),
    "8": np.array([1 - 5j, 13 - 5j, 13 + 5j, -13 + 5j, -13 - 5j, 1 - 5j, 1 + 5j]),
}
