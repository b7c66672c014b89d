"""A grey picture of a microchip on its circuit board."""

from numbers import Integral

import numpy as np

from ..tiling.window import Window
from .drawing import Drawing, paint

LARGEST_SIDE = 2048


def chip(size: int = 65) -> np.ndarray:
    """A generated `size` x `size` uint8 picture of a microchip, like Uenohara and Kanade's example.

    The chip fits inside the picture's inscribed circle. Its two rows of pins make it nearly symmetric under a
    half turn; the notch, the dot and the print break the symmetry.

    Parameters
    ----------
    size : int
        The side in pixels.

    Returns
    -------
    numpy.ndarray

    Examples
    --------
    >>> rotlab.samples.chip(33).shape
    (33, 33)
    """
    if not isinstance(size, Integral) or not 15 <= size <= LARGEST_SIDE:
        raise ValueError(f"size must be a whole number of pixels from 15 to {LARGEST_SIDE}, not {size!r}")
    drawing, middle = Drawing(), (size - 1) / 2 * (1 + 1j)

    def add(centre: complex | np.ndarray, length: float, width: float, grey: float, **style: float) -> None:
        drawing.box(middle + size * centre, size * length, size * width, [grey] * 3, **style)

    add(0, 2, 2, 122, mottle=0.02, grain=0.015)
    columns, sides = np.linspace(-0.285, 0.285, 7), np.array([[-1j], [1j]])
    add(columns + 0.245 * sides, 0.062, 0.11, 168, radius=0.02 * size)
    add(columns + 0.215 * sides, 0.042, 0.12, 236)
    add(0.012 + 0.016j, 0.72, 0.36, 60, blur=0.04 * size, opacity=0.7)
    add(0, 0.72, 0.36, 58, radius=0.015 * size)
    add(0, 0.68, 0.32, 42, grain=0.04)
    add(-0.335, 0.09, 0.11, 104, radius=0.045 * size)
    add(-0.265 + 0.105j, 0.05, 0.05, 190, radius=0.025 * size)
    add(np.array([-0.15, -0.08, -0.01, 0.09, 0.16, 0.23]) - 0.055j, 0.045, 0.075, 180, opacity=0.85)
    add(np.array([-0.15, -0.095, -0.04, 0.015]) + 0.06j, 0.035, 0.05, 150, opacity=0.85)
    return paint(drawing.table().astype(np.float64), Window(0, 0, size, size))[0]
