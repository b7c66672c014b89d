"""Airliners seen from above, and the vehicles that attend them."""

from typing import NamedTuple

import numpy as np

from .drawing import Drawing
from .structures import BLACK, SUN, draw_vehicles

FUSELAGES = np.array(
    [(244, 244, 241)] * 6 + [(236, 232, 220), (208, 214, 222), (128, 176, 222), (238, 206, 104)], float
)
LIVERIES = np.array(
    [(32, 62, 132), (190, 44, 44), (226, 124, 36), (28, 118, 104), (58, 128, 200), (228, 228, 228)], float
)


class Fleet(NamedTuple):
    """Aircraft as parallel arrays. Positions and directions are complex, and sizes are in pixels."""

    centre: np.ndarray
    forward: np.ndarray
    length: np.ndarray
    span: np.ndarray

    def subset(self, which: np.ndarray) -> Fleet:
        return Fleet(*(values[which] for values in self))

    def at(self, ahead: float | np.ndarray, right: float | np.ndarray = 0) -> np.ndarray:
        """The point so many lengths ahead of each centre and so many spans to its right."""
        return self.centre + self.forward * (ahead * self.length + 1j * right * self.span)


def draw_aircraft(drawing: Drawing, fleet: Fleet, random: np.random.Generator) -> None:
    count = len(fleet.centre)
    fuselage, livery = random.choice(FUSELAGES, count), random.choice(LIVERIES, count)
    wing = random.uniform(206, 236, (count, 1)) * (0.98, 0.99, 1)
    sweep = random.uniform(0.36, 0.46, count)
    girth = 0.108 * fleet.length
    # Which way is across the sun: the far side of a rounded body is darker.
    turned_away = (SUN / abs(SUN) / fleet.forward).imag

    lowered = fleet._replace(centre=fleet.centre + 5.5 * SUN)
    _draw_engines(drawing, lowered, BLACK, shadow=1)
    _draw_wings(drawing, lowered, sweep, BLACK, shadow=1)
    _draw_fuselage(drawing, lowered, girth * 1.1, BLACK, shadow=1)
    fin_top = fleet.at(-0.47) + 0.27 * fleet.length * SUN
    drawing.line(lowered.at(-0.37), fin_top, 0.09 * fleet.length, BLACK, taper=-0.22, shadow=1)

    _draw_engines(drawing, fleet, np.where(random.random((count, 1)) < 0.5, livery, fuselage))
    _draw_wings(drawing, fleet, sweep, wing, slope=0.04)
    for side in -1, 1:
        flaps = fleet.at(-0.055, 0.1 * side), fleet.at(-0.035 - 0.3 * sweep, 0.42 * side)
        drawing.line(*flaps, 0.8, wing * 0.6, opacity=0.35)
        tip = 0.075 - 0.5 * sweep
        drawing.line(fleet.at(tip + 0.02, 0.485 * side), fleet.at(tip - 0.04, 0.495 * side), 1.1, livery)
    drawing.line(fleet.at(0.1) + 1.6 * SUN, fleet.at(-0.1) + 1.6 * SUN, girth, BLACK, shadow=0.7, blur=2)
    _draw_fuselage(drawing, fleet, girth, fuselage, slope=-0.13 * turned_away)
    drawing.box(fleet.at(0.44), 1.2, 0.55 * girth, (50, 58, 70), along=fleet.forward, opacity=0.65)
    drawing.line(fleet.at(-0.29), fleet.at(-0.49), 0.36 * girth, livery, radius=1)


def draw_servicing(drawing: Drawing, fleet: Fleet, random: np.random.Generator) -> None:
    """Oil stains, loaders, a tug and a train of baggage carts round parked aircraft."""
    count = len(fleet.centre)
    for side in -1, 1:
        stain = fleet.at(random.uniform(-0.1, 0.1, count), 0.17 * side)
        drawing.disc(stain, random.uniform(4, 9, count), (70, 66, 60), blur=12, ragged=1.2, opacity=0.4)
    for ahead, right, turn in (0.32, 0.2, 1j), (-0.27, 0.22, 1j), (0.62, 0, 1):
        served = fleet.subset(random.random(count) < 0.4)
        draw_vehicles(drawing, served.at(ahead, right), served.forward * turn, random, length=9)
    served = fleet.subset(random.random(count) < 0.45)
    carts = served.at(0.2, 0.42) + served.forward * np.arange(4)[:, None] * 6.5
    draw_vehicles(drawing, carts, served.forward, random, length=5)


def _draw_engines(drawing: Drawing, fleet: Fleet, colour: np.ndarray, shadow: float = 0) -> None:
    for side in -1, 1:
        front, back = fleet.at(0.155, 0.17 * side), fleet.at(0.02, 0.17 * side)
        drawing.line(back, front, 0.06 * fleet.length, colour, radius=1.2, shadow=shadow)


def _draw_wings(
    drawing: Drawing, fleet: Fleet, sweep: np.ndarray, colour: np.ndarray, **style: float
) -> None:
    panels = (  # reach in spans; then, in lengths, the middle of the root, the root and tip chords
        (0.5, 0.06, 0.155, 0.04, sweep),
        (0.19, 0.02, 0.23, 0.12, 0.5 * sweep),
        (0.185, -0.385, 0.11, 0.04, 0.55),
    )
    for reach, root, root_chord, tip_chord, backwards in panels:
        extent = reach * fleet.span
        for side in -1, 1:
            drawing.box(
                fleet.at(root, side * reach / 2) - fleet.forward * backwards * extent / 2,
                extent,
                (root_chord + tip_chord) / 2 * fleet.length,
                colour,
                along=fleet.forward * 1j * side,
                shear=side * backwards,
                taper=(tip_chord - root_chord) / 2 * fleet.length / extent,
                **style,
            )


def _draw_fuselage(
    drawing: Drawing, fleet: Fleet, girth: np.ndarray, colour: np.ndarray, **style: float | np.ndarray
) -> None:
    sections = (-0.5, -0.26, 0.25, 1, 0.1), (0.37, 0.5, 1, 0.42, 0.26), (-0.31, 0.42, 1, 1, 0.42)
    for back, front, back_girth, front_girth, rounding in sections:
        drawing.line(
            fleet.at(back),
            fleet.at(front),
            girth * (back_girth + front_girth) / 2,
            colour,
            taper=girth * (front_girth - back_girth) / 2 / ((front - back) * fleet.length),
            radius=girth * rounding,
            **style,
        )
