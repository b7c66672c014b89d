"""The plan of one airport and the country round it, in pixels. The runway lies along the real axis."""

from itertools import pairwise

import numpy as np

from . import structures, surfaces
from .aircraft import Fleet, draw_aircraft, draw_servicing
from .drawing import Drawing
from .structures import BLACK, SUN
from .surfaces import WHITE, grid, scatter

# A large mosaic repeats this rectangle, each time with other aircraft, vehicles, crops and trees.
CORNER, EXTENT = -700 - 1000j, 4200 + 3500j

PIERS = np.array([290, 810, 1330])
PIER_END, APRON_LANE, TAXIWAY, RUNWAY = 330j, 560j, 900j, 1160j
GATE, STAND, MOVING = range(3)


def _places() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Where an aircraft's nose may be, the way it points, how far it may stray from that, and its kind."""
    places: list[tuple[complex, complex, float, int]] = []
    for pier in PIERS:
        places += [(pier + side * 36 + down, -side, 1.5, GATE) for side in (-1, 1) for down in (85j, 180j)]
        spokes = np.exp(1j * np.radians([-12, 39, 90, 141, 192]))
        places += [(pier + PIER_END + 68 * spoke, -spoke, 1.5, GATE) for spoke in spokes]
    places += [(along + 690j, np.exp(0.9j), 1.5, STAND) for along in range(330, 1000, 112)]
    places += [(along + 690j, np.exp(2.2j), 1.5, STAND) for along in range(1300, 1900, 112)]
    places += [(nose, -1j, 25, STAND) for nose in (1760 + 170j, 1900 + 190j, 2050 + 170j, 2200 + 200j)]
    places += [(nose, 1, 180, STAND) for nose in (1820 + 400j, 2060 + 410j)]
    places += [(along + 1530j, 1j, 35, STAND) for along in range(900, 1800, 145)]
    places += [(70 + 200j, 1j, 2, MOVING), (550 + 250j, -1j, 2, MOVING), (1070 + 420j, 1j, 2, MOVING)]
    places += [(along + APRON_LANE, -1, 2, MOVING) for along in (440, 1560)]
    places += [(along + TAXIWAY, -1, 1, MOVING) for along in (700, 850, 1750)]
    places += [(560 + 1060j, 1j, 2, MOVING), (1420 + RUNWAY, 1, 1, MOVING)]
    nose, forward, freedom, kind = map(np.array, zip(*places, strict=True))
    return nose, forward, np.radians(freedom), kind


NOSES, DIRECTIONS, FREEDOM, KINDS = _places()


def fleets(seeds: list[tuple[int, ...]]) -> tuple[Fleet, np.ndarray]:
    """An aircraft for every (airport, place), and whether it is there."""
    draws = np.stack([np.random.default_rng(seed).random((4, len(NOSES))) for seed in seeds], axis=1)
    length = 52 + 10 * (draws[0] + draws[1])
    forward = DIRECTIONS * np.exp(1j * FREEDOM * (2 * draws[2] - 1))
    span = length * (0.93 + 0.04 * (draws[0] - draws[1]))
    return Fleet(NOSES - DIRECTIONS * length / 2, forward, length, span), draws[3] < 0.84


def draw_airport(fleet: Fleet, present: np.ndarray, seed: tuple[int, ...]) -> Drawing:
    """Everything but the grass underneath. `fleet` and `present` have an entry for every place."""
    drawing, random = Drawing(), np.random.default_rng((*seed, 1))
    surfaces.draw_meadow(drawing, -300 + 700j, 3300 + 1800j, random)
    _draw_country(drawing, random)
    _draw_pavement(drawing, random)
    _draw_markings(drawing)
    _draw_landside(drawing, random)
    _draw_equipment(drawing, random)
    draw_servicing(drawing, fleet.subset(present & (KINDS != MOVING)), random)
    _draw_bridges(drawing)
    _draw_buildings(drawing, random)
    draw_aircraft(drawing, fleet.subset(present), random)
    return drawing


def _draw_country(drawing: Drawing, random: np.random.Generator) -> None:
    trees = []
    for top, bottom in (-990j, -570j), (1880j, 2490j):
        borders = np.linspace(-690, 3490, 10) + np.pad(random.uniform(-120, 120, 8), 1)
        for left, right in pairwise(borders):
            if random.random() < 0.25:
                trees.append(scatter(left + top, right + bottom, 800, random))
            else:
                surfaces.draw_field(drawing, left + 8 + top, right - 8 + bottom, random)
                trees.append(scatter(left - 5 + top, left + 5 + bottom, 35, random))
    copses = np.array(
        [-230 + 100j, -90 - 200j, 330 + 1480j, 520 + 1640j, 2330 + 1600j, 2130 - 380j, 2700 + 50j]
    )
    trees.append((copses[:, None] + random.normal(0, 1, (7, 170, 2)) @ (62, 52j)).ravel())
    trees.append(scatter(-690 + 1835j, 3490 + 1865j, 330, random))
    trees.append(scatter(100 - 500j, 2000 - 470j, 130, random))
    for down, width in (-535j, 22), (1810j, 14):
        surfaces.draw_road(drawing, CORNER.real + down, (CORNER + EXTENT).real + down, width)
        for lane in -1, 1:
            cars = down + lane * 0.25j * width + random.choice(np.arange(-680, 3480, 16), 22, replace=False)
            structures.draw_vehicles(drawing, cars, lane, random)
    every_tree = np.concatenate(trees)
    on_pavement = (abs(every_tree.real - 1150) < 1220) & (abs(every_tree.imag - 300) < 480)
    on_road = (abs(every_tree.imag + 535) < 20) | (abs(every_tree.imag - 1810) < 16)
    structures.draw_trees(drawing, every_tree[~on_pavement & ~on_road], random)


LINKS = np.array([140, 1130, 2130])
TAXI_ROUTES = np.array(
    [(140 + TAXIWAY, 3120 + TAXIWAY), (560 + TAXIWAY, 560 + RUNWAY), (3120 + TAXIWAY, 3120 + RUNWAY)]
    + [(along + 725j, along + TAXIWAY) for along in LINKS]
    + [(1560 + RUNWAY, 2010 + TAXIWAY), (1500 + RUNWAY, 1050 + TAXIWAY), (2250 + RUNWAY, 2700 + TAXIWAY)]
    + [(along + RUNWAY, along + 1385j) for along in (860, 1760)]
)


def _draw_pavement(drawing: Drawing, random: np.random.Generator) -> None:
    surfaces.draw_taxiways(drawing, *TAXI_ROUTES.T)
    surfaces.draw_apron(drawing, -40 - 30j, 2330 + 750j, random)
    surfaces.draw_apron(drawing, 790 + 1375j, 1870 + 1615j, random)
    surfaces.draw_guide_lines(drawing, *TAXI_ROUTES.T)
    surfaces.draw_runway(drawing, 520 + RUNWAY, 2640, random)


def _draw_markings(drawing: Drawing) -> None:
    alleys = np.array([70, 550, 1070, 1600])
    surfaces.draw_guide_lines(drawing, alleys + 60j, alleys + APRON_LANE)
    surfaces.draw_guide_lines(drawing, LINKS + APRON_LANE, LINKS + 725j)
    surfaces.draw_guide_lines(drawing, [APRON_LANE, 830 + 1410j], [2290 + APRON_LANE, 1830 + 1410j])
    for side in -1, 1:
        surfaces.draw_turns(drawing, alleys[1:] + APRON_LANE, -1j, side, 60)
        surfaces.draw_turns(drawing, LINKS + APRON_LANE, 1j, side, 60)
        surfaces.draw_turns(drawing, LINKS[1:] + TAXIWAY, -1j, side, 45)
    marked = (KINDS != MOVING) & (FREEDOM < 0.1)
    nose, forward = NOSES[marked], DIRECTIONS[marked]
    surfaces.draw_guide_lines(drawing, nose + 4 * forward, nose - 125 * forward)
    drawing.box(nose - 5 * forward, 1.2, 10, surfaces.YELLOW, along=forward)
    outline = (
        nose + forward * np.array([-78 - 41j, -26 - 41j, 7 - 13j, 7 + 13j, -26 + 41j, -78 + 41j])[:, None]
    )
    drawing.line(outline[:-1], outline[1:], 0.9, surfaces.RED, opacity=0.55)
    for down in 14j, 500j:
        lanes = down + np.array([-8j, 8j])
        drawing.line(lanes - 30, lanes + 1660, 0.9, WHITE, opacity=0.6)
        surfaces.draw_dashes(drawing, down - 30, down + 1660, 6, 0.6)


def _draw_landside(drawing: Drawing, random: np.random.Generator) -> None:
    for along in 130, 1560:
        surfaces.draw_road(drawing, along - 525j, along - 150j, 18)
    surfaces.draw_road(drawing, 120 - 165j, 2300 - 165j, 28)
    drawing.box(845 - 325j, 1360, 250, surfaces.ASPHALT * 1.1, radius=8, mottle=0.05, grain=0.015)
    aisles = grid(185 - 430j, 1510 - 210j, 5.4 + 34j)
    bays = np.stack([aisles, aisles + 11j])[..., np.arange(aisles.shape[1]) % 50 < 46].ravel()
    drawing.box(bays + 2.7, 0.5, 10, WHITE, opacity=0.35)
    structures.draw_vehicles(drawing, bays[random.random(len(bays)) < 0.62], 1j, random)
    kerb = grid(200 - 174j, 1500 - 150j, 26 + 18j).ravel()
    structures.draw_vehicles(drawing, kerb[random.random(len(kerb)) < 0.4], 1, random)


def _draw_equipment(drawing: Drawing, random: np.random.Generator) -> None:
    for down in 10j, 18j, 496j, 504j:
        for length, count in (9, 5), (21, 2):
            traffic = down + random.choice(np.arange(length * 3, 1640, 45), count, replace=False)
            structures.draw_vehicles(drawing, traffic, 1, random, length=length)
    for corner in *(PIERS + 150 + 30j), *(PIERS - 205 + 30j), 2240 + 620j, 1790 + 1575j:
        parked = grid(corner, corner + 55 + 18j, 6.5 + 11j).ravel()
        structures.draw_vehicles(drawing, parked[random.random(len(parked)) < 0.65], 1j, random, length=7)


def _draw_bridges(drawing: Drawing) -> None:
    nose, forward = NOSES[KINDS == GATE], DIRECTIONS[KINDS == GATE]
    joints = nose + forward * np.array([26 - 17j, 6 - 19j, -8 - 6j])[:, None]
    drawing.line(joints[:-1] + 6 * SUN, joints[1:] + 6 * SUN, 5, BLACK, shadow=1)
    drawing.line(joints[:-1], joints[1:], 5, (198, 200, 202), slope=0.06)
    drawing.disc(joints[1], 3.8, (176, 180, 184))


def _draw_buildings(drawing: Drawing, random: np.random.Generator) -> None:
    roof, glass = (188, 192, 196), (92, 124, 146)
    for pier in PIERS:
        structures.draw_block(drawing, pier + 145j, 40, 330, 14, roof)
        drawing.box(pier + 1j * np.arange(0, 280, 12), 9, 9.5, glass, mottle=0.06)
        for side in -13, 13:
            structures.draw_roof_plant(drawing, pier + side + 140j, 6, 340, random)
    structures.draw_round_roof(drawing, PIERS + PIER_END, 50, 16, (206, 208, 210))
    spokes = np.exp(2j * np.pi * np.arange(20) / 20)[:, None]
    drawing.line(PIERS + PIER_END + 18 * spokes, PIERS + PIER_END + 48 * spokes, 0.8, BLACK, opacity=0.16)
    drawing.disc(PIERS + PIER_END, 16, glass, mottle=0.06, slope=0.2)
    structures.draw_block(drawing, 830 - 72j, 1440, 120, 22, (170, 174, 178))
    structures.draw_roof_plant(drawing, 830 - 38j, 1560, 44, random)
    vaults = np.arange(170, 1500, 44) - 92j
    drawing.box(vaults, 62, 43, (212, 215, 218), along=1j, slope=-0.1, mottle=0.012)
    drawing.box(vaults + 22, 56, 4, glass, along=1j)
    structures.draw_round_roof(drawing, 1640 - 85j, 13, 75, (214, 214, 210))
    cladding = random.permutation([(176, 182, 188), (126, 150, 170), (196, 194, 184), (150, 158, 150)])
    for along, colour in zip((1800, 2010, 2220), cladding, strict=False):
        structures.draw_hangar(drawing, along + 10j, 176, 150, colour)
    for along, colour in zip((900, 1090, 1280), cladding[::-1], strict=False):
        structures.draw_hangar(drawing, along + 1665j, 140, 110, colour)
    structures.draw_block(drawing, 1620 + 1660j, 330, 100, 16, (200, 198, 190))
    structures.draw_roof_plant(drawing, 1620 + 1660j, 330, 100, random)
    drawing.box(2050 + 1520j, 190, 130, (150, 144, 128), radius=8, ragged=0.6, mottle=0.05, grain=0.03)
    structures.draw_round_roof(drawing, grid(1995 + 1492j, 2110 + 1560j, 56 + 58j), 20, 20, (224, 224, 218))
