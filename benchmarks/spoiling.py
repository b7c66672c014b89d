"""Real parts planted at known poses in real clutter, and spoiled as a production line spoils them."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import ndtr

from .scenes import clutter, grey

# Each part's file, and its rows and columns there. The matcher's constants were chosen on the first four.
TUNING_PARTS = {
    "LED": ("Dst3.bmp", np.s_[:, :]),
    "bearing cage": ("Dst4.bmp", np.s_[:, :]),
    "clip": ("Dst8.bmp", np.s_[:, :]),
    "cross": ("shapes/cross.png", np.s_[:, :]),
}
HELD_OUT_PARTS = {
    "lock washer": ("Src8.bmp", np.s_[20:222, 14:216]),
    "casting": ("shapes/casting.png", np.s_[112:378, 120:405]),
    "resistor": ("Src3.bmp", np.s_[124:256, 132:204]),
    "LED with pads": ("Src3.bmp", np.s_[260:386, 604:824]),
    "letter R": ("M12/R.jpg", np.s_[:, :]),
}
_NOISE = 3  # grey levels
_BLUR = 2  # pixels
_SHADOW = 0.35  # the share of the light that it leaves
_COVER = 0.25  # of the part's area


class Copy(NamedTuple):
    """A turned part in its cell. `along` counts pixels from its centre in a random direction."""

    pixels: np.ndarray
    inside: np.ndarray
    along: np.ndarray
    across: np.ndarray
    stranger: np.ndarray  # clutter from elsewhere


def _glare(copy: Copy) -> np.ndarray:
    """A highlight off the part's centre, whose middle burns out."""
    size = np.sqrt(copy.inside.sum())
    distances = np.hypot(copy.along - 0.25 * size, copy.across)
    return copy.pixels + 300 * np.exp(-0.5 * (distances / (0.2 * size)) ** 2)


def _cover(copy: Copy) -> np.ndarray:
    share = ndtr((copy.along - np.quantile(copy.along[copy.inside], 1 - _COVER)) / 0.6)
    return copy.pixels + share * (copy.stranger - copy.pixels)


CONDITIONS: dict[str, Callable[[Copy], np.ndarray]] = {
    "glare": _glare,
    "shadow": lambda copy: copy.pixels * (1 - (1 - _SHADOW) * ndtr(copy.along)),
    "cover": _cover,
    "blur": lambda copy: ndimage.gaussian_filter(copy.pixels, _BLUR),
    "reversed": lambda copy: 255 - copy.pixels,
    # Clutter shows through the part, as a reflection in a window does.
    "clutter": lambda copy: 0.7 * copy.pixels + 0.3 * copy.stranger,
}


def part(data: Path, name: str) -> np.ndarray:
    file, window = (TUNING_PARTS | HELD_OUT_PARTS)[name]
    return grey(data / "industrial" / file)[window]


def spoiled(
    data: Path, pixels: np.ndarray, condition: str, seed: int, across: int = 5
) -> tuple[np.ndarray, np.ndarray]:
    """An 8-bit scene of `across` by `across` noisy copies on an airport, and their (row, col, angle)."""
    random, middle = np.random.default_rng(seed), (np.array(pixels.shape) - 1) / 2
    cell = int(np.hypot(*pixels.shape)) + 24
    side = max(across * cell, 1024)
    airport = clutter(data, max(side, 2560)).astype(float)
    top, left = random.integers(0, len(airport) - side + 1, 2)
    image, poses = airport[top : top + side, left : left + side].copy(), []
    for corner in np.argwhere(np.ones((across, across))) * (side // across):
        centre, (angle, way) = cell / 2 + random.uniform(-3, 3, 2), random.uniform(0, 2 * np.pi, 2)
        offsets = np.indices((cell, cell)) - centre[:, None, None]
        own = np.tensordot(_turning(-angle), offsets, 1)
        turned = ndimage.map_coordinates(pixels.astype(float), own + middle[:, None, None], mode="nearest")
        beyond = (abs(own) - middle[:, None, None]).max(axis=0) - 0.5
        background = image[corner[0] :, corner[1] :][:cell, :cell]
        # The picture's own background runs on for a few pixels, as it did where it was taken.
        background += ndtr(4 - beyond) * (turned - background)
        top, left = random.integers(0, len(airport) - cell, 2)
        stranger = airport[top : top + cell, left : left + cell]
        copy = Copy(background, beyond < 0, *np.tensordot(_turning(way), offsets, 1), stranger)
        background[:] = CONDITIONS[condition](copy)
        poses.append([*(corner + centre), np.degrees(angle)])
    image += random.normal(0, _NOISE, image.shape)
    return image.round().clip(0, 255).astype(np.uint8), np.array(poses)


def _turning(radians: float) -> np.ndarray:
    return np.array([[np.cos(radians), -np.sin(radians)], [np.sin(radians), np.cos(radians)]])
