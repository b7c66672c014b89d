"""Pictures as lists of soft-edged shapes, and the one compiled loop that paints them.

Points and directions are complex numbers, `col + 1j * row`, so that turning is multiplication.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..kernels.compiling import compiled
from ..tiling.window import Window

# Painting always happens in whole tiles of this size, anchored at pixel (0, 0), so that a pixel's value
# cannot depend on the window that was asked for.
TILE = 128

# The columns of a table of shapes.
X, Y, COS, SIN, REACH_X, REACH_Y, HALF_LENGTH, HALF_WIDTH, RADIUS, SHEAR, TAPER = range(11)
BLUR, RAGGED, OPACITY, SHADOW, SLOPE, MOTTLE, GRAIN, RED, GREEN, BLUE = range(11, 21)

# The share of each colour that a shadow removes. Shadows are lit by the sky, and so are bluish.
SHADE = (0.60, 0.55, 0.45)


class Drawing:
    """Collects shapes, later ones on top. Every argument broadcasts, so one call can add thousands."""

    def __init__(self) -> None:
        self._tables: list[np.ndarray] = []

    def box(
        self,
        centre: ArrayLike,
        length: ArrayLike,
        width: ArrayLike,
        colour: ArrayLike,
        *,
        along: ArrayLike = 1,
        radius: ArrayLike = 0,
        shear: ArrayLike = 0,
        taper: ArrayLike = 0,
        blur: ArrayLike = 1.3,
        ragged: ArrayLike = 0,
        opacity: ArrayLike = 1,
        shadow: float = 0,
        slope: ArrayLike = 0,
        mottle: float = 0,
        grain: float = 0,
    ) -> None:
        """Add rounded boxes whose length runs in the direction `along`. Sizes are in pixels.

        Per pixel of length, the midline moves sideways by `shear` and the half width grows by `taper`.
        `ragged` roughens the outline. Brightness changes by the share `slope` from the midline to a side,
        and varies by the shares `mottle` (in patches) and `grain` (from pixel to pixel).
        A `shadow` darkens what lies below instead of colouring it, and two shadows are no darker than one.
        """
        centre, along, colour = np.asarray(centre), np.asarray(along), np.asarray(colour)
        columns: dict[int, ArrayLike] = {
            X: centre.real, Y: centre.imag, COS: along.real, SIN: along.imag,
            HALF_LENGTH: length, HALF_WIDTH: width, RADIUS: radius, SHEAR: shear, TAPER: taper,
            BLUR: blur, RAGGED: ragged, OPACITY: opacity, SHADOW: shadow, SLOPE: slope, MOTTLE: mottle,
            GRAIN: grain, RED: colour[..., 0], GREEN: colour[..., 1], BLUE: colour[..., 2],
        }  # fmt: skip
        table = np.zeros((BLUE + 1, *np.broadcast(*columns.values()).shape), np.float32)
        for column, values in columns.items():
            table[column] = values
        table[HALF_LENGTH : HALF_WIDTH + 1] /= 2
        self._tables.append(table.reshape(BLUE + 1, -1))

    def disc(self, centre: ArrayLike, radius: ArrayLike, colour: ArrayLike, **style: Any) -> None:
        diameter = np.multiply(radius, 2)
        self.box(centre, diameter, diameter, colour, radius=radius, **style)

    def line(
        self, start: ArrayLike, end: ArrayLike, width: ArrayLike, colour: ArrayLike, **style: Any
    ) -> None:
        step = np.subtract(end, start)
        length = np.abs(step)
        self.box(np.add(start, step / 2), length, width, colour, along=step / length, **style)

    def table(self, turn: complex = 1) -> np.ndarray:
        """The shapes as (shape, column), with the whole drawing multiplied by the unit number `turn`."""
        shapes = np.concatenate(self._tables, axis=1)
        for real, imaginary in (X, Y), (COS, SIN):
            turned = (shapes[real] + 1j * shapes[imaginary]) * turn
            shapes[real], shapes[imaginary] = turned.real, turned.imag
        fringe = shapes[BLUR] + 3 * shapes[RAGGED]
        length = shapes[HALF_LENGTH] + fringe
        width = shapes[HALF_WIDTH] + fringe + length * (abs(shapes[SHEAR]) + abs(shapes[TAPER]))
        cos, sin = abs(shapes[COS]), abs(shapes[SIN])
        shapes[REACH_X], shapes[REACH_Y] = length * cos + width * sin, length * sin + width * cos
        return np.ascontiguousarray(shapes.T)


def shapes_near(shapes: np.ndarray, origin: complex, window: Window) -> np.ndarray:
    """The shapes that may touch a window, for a table drawn about `origin`, in the window's image."""
    height, width = window.shape
    middle = complex(window.left + width / 2, window.top + height / 2) - origin
    near = shapes[
        (abs(shapes[:, X] - middle.real) < shapes[:, REACH_X] + width / 2 + TILE)
        & (abs(shapes[:, Y] - middle.imag) < shapes[:, REACH_Y] + height / 2 + TILE)
    ].astype(np.float64)
    near[:, X] += origin.real
    near[:, Y] += origin.imag
    return near


def paint(shapes: np.ndarray, window: Window) -> np.ndarray:
    """The (3, y, x) uint8 pixels of a window, from a float64 table of shapes."""
    pixels = np.empty((3, *window.shape), np.uint8)
    canvas, lines = np.empty((4, TILE, TILE), np.float32), np.empty((3, TILE), np.float32)
    finished = np.empty((3, TILE, TILE), np.uint8)
    mottle, grain = _noise(tiles=9, softness=1.15, seed=1), _noise(tiles=5, softness=0.35, seed=2)
    for piece in window.split(TILE, TILE):
        row, col = piece.top // TILE, piece.left // TILE
        tile = Window(row * TILE, col * TILE, (row + 1) * TILE, (col + 1) * TILE)
        canvas.fill(0)
        textures = [noise[row % len(noise), col % len(noise)] for noise in (mottle, grain)]
        _paint_tile(shapes, tile.top, tile.left, *textures, canvas, lines, finished)
        pixels[:, *piece.slices(window)] = finished[:, *piece.slices(tile)]
    return pixels


@cache
def _noise(tiles: int, softness: float, seed: int) -> np.ndarray:
    """Seamless unit noise, as (tile row, tile column, y, x), with amplitude `frequency ** -softness`."""
    size = tiles * TILE
    frequency = np.hypot(fft.fftfreq(size)[:, None], fft.rfftfreq(size)).astype(np.float32)
    white = np.random.default_rng(seed).standard_normal((size, size), np.float32)
    field = fft.irfft2(fft.rfft2(white) * (frequency + 0.003) ** -softness * np.exp(-9 * frequency**2))
    field = np.clip((field - field.mean()) / field.std(), -3, 3)
    return np.ascontiguousarray(field.reshape(tiles, TILE, tiles, TILE).swapaxes(1, 2))


@compiled
def _paint_tile(
    shapes: np.ndarray,
    top: int,
    left: int,
    mottle: np.ndarray,
    grain: np.ndarray,
    canvas: np.ndarray,
    lines: np.ndarray,
    finished: np.ndarray,
) -> None:
    zero, half, one = np.float32(0), np.float32(0.5), np.float32(1)
    style, cover, light = lines[0], lines[1], lines[2]
    for index in range(len(shapes)):
        x, y = shapes[index, X] - left, shapes[index, Y] - top
        reach_x, reach_y = shapes[index, REACH_X], shapes[index, REACH_Y]
        if x + reach_x < 0 or x - reach_x > TILE or y + reach_y < 0 or y - reach_y > TILE:
            continue
        for column in range(BLUE + 1):
            style[column] = shapes[index, column]
        cos, sin, radius, shear, taper = style[COS], style[SIN], style[RADIUS], style[SHEAR], style[TAPER]
        half_length, half_width, ragged = style[HALF_LENGTH], style[HALF_WIDTH], style[RAGGED]
        opacity, mottling, graininess = style[OPACITY], style[MOTTLE], style[GRAIN]
        sharpness, slope = one / style[BLUR], style[SLOPE] / half_width
        slant = one / np.sqrt(one + shear * shear)
        fringe = (style[BLUR] + 3 * ragged) / slant
        breadth = half_width + fringe + (half_length + fringe) * (abs(shear) + abs(taper))
        for row in range(max(int(y - reach_y), 0), min(int(y + reach_y) + 1, TILE)):
            # Only the stretch of the row that crosses the shape is visited, which makes long lines cheap.
            low, high = x - reach_x, x + reach_x
            if abs(sin) > 0.01:
                crossing, spread = x + (row - y) * cos / sin, breadth / abs(sin)
                low, high = max(low, crossing - spread), min(high, crossing + spread)
            if high < 0 or low > min(high, TILE):
                continue
            # Whole vectors and unsigned indices let the compiler vectorise the loops below.
            start, stop = np.uint32(max(int(low), 0) // 8 * 8), np.uint32(min(int(high) // 8 * 8 + 8, TILE))
            along_start = np.float32((row - y) * sin - x * cos)
            across_start = np.float32((row - y) * cos + x * sin)
            for col in range(start, stop):
                along = along_start + np.float32(col) * cos
                across = across_start - np.float32(col) * sin - shear * along
                past_end = abs(along) - half_length + radius
                past_side = (abs(across) - half_width - taper * along) * slant + radius
                corner = np.sqrt(max(past_end, zero) ** 2 + max(past_side, zero) ** 2)
                distance = corner + min(max(past_end, past_side), zero) - radius + ragged * grain[row, col]
                cover[col] = min(max(half - distance * sharpness, zero), one) * opacity
                light[col] = one + slope * across + mottling * mottle[row, col] + graininess * grain[row, col]
            shadow = style[SHADOW]
            if shadow == 0:
                for band in range(3):
                    colour = style[RED + band]
                    for col in range(start, stop):
                        canvas[band, row, col] += (colour * light[col] - canvas[band, row, col]) * cover[col]
            for col in range(start, stop):
                canvas[3, row, col] += (shadow - canvas[3, row, col]) * cover[col]
    for band in range(3):
        shade = np.float32(SHADE[band])
        for row in range(TILE):
            for col in range(TILE):
                value = canvas[band, row, col] * (one - shade * canvas[3, row, col]) + grain[row, col]
                finished[band, row, col] = np.int32(min(max(value, zero), np.float32(255)))
