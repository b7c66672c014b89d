"""Generated camera frames with known poses: parts on a conveyor, and a target to track."""

import math
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import ndimage

from ..checks import check_count
from ..tiling.window import Window
from .microchip import chip

FRAME_SHAPE = (480, 640)
MOST_FRAMES = 2000
PART_SIDE = 65
FEEDER_ANGLES = (0.0, 90.0, 180.0, 270.0)
_BELT = 122
_BELT_STEP = 32


def texture(shape: tuple[int, ...], *, grain: float = 1.5, seed: Any = 0) -> np.ndarray:
    """A random (y, x) or (y, x, channel) surface about mid-grey, with detail from `grain` pixels up."""
    random = np.random.default_rng(seed)
    surface = np.zeros(shape, np.float32)
    for width in (grain, 3 * grain):
        layer = ndimage.gaussian_filter(random.standard_normal(shape, np.float32), width, axes=(0, 1))
        surface += layer / layer.std()
    return 128 + 28 * surface


def paste(frame: np.ndarray, sprite: np.ndarray, cover: np.ndarray, pose: Any) -> None:
    """Draw a sprite on a float frame, in place, at the pose (row, col, angle, size ratio).

    `cover` is the sprite's (y, x) opacity. SciPy's splines do the resampling, so the result shares
    no code with what is tested on it.
    """
    row, col, angle, size_ratio = pose
    window = Window.around(row, col, size_ratio * math.hypot(*cover.shape) / 2 + 1)
    window = window.clipped(Window.whole(frame.shape[:2]))
    if window.is_empty:
        return
    rows, cols = np.mgrid[window.slices()]
    upright = (cols - col + 1j * (rows - row)) * np.exp(1j * math.radians(angle)) / size_ratio
    points = [upright.imag + (cover.shape[0] - 1) / 2, upright.real + (cover.shape[1] - 1) / 2]
    opacity = ndimage.map_coordinates(cover.astype(float), points, order=1, mode="grid-constant")
    pixels, sprite = np.atleast_3d(frame)[window.slices()], np.atleast_3d(sprite)
    for band in range(pixels.shape[2]):
        values = ndimage.map_coordinates(sprite[..., band], points, float, mode="nearest")
        pixels[..., band] += opacity * (values - pixels[..., band])


def exposed(scene: np.ndarray, noise: float, random: np.random.Generator) -> np.ndarray:
    """A scene as an 8-bit camera with `noise` grey levels of noise records it."""
    return (
        (scene + noise * random.standard_normal(scene.shape, np.float32))
        .round()
        .clip(0, 255)
        .astype(np.uint8)
    )


def wandering(n_frames: int, shape: tuple[int, int], *, turn: float, zoom: float, seed: Any) -> np.ndarray:
    """(frame, 4) poses along a smooth loop, turning by up to `turn` degrees a frame."""
    random, time = np.random.default_rng(seed), np.arange(n_frames)
    phases = random.uniform(0, 2 * np.pi, 2)
    rows = shape[0] * (0.5 + 0.27 * np.sin(time / 19 + phases[0]))
    cols = shape[1] * (0.5 + 0.32 * np.sin(time / 27 + phases[1]))
    angles = turn * 16 * np.sin(time / 16) % 360
    return np.column_stack([rows, cols, angles, zoom ** np.sin(time / 23)])


def moving_target(
    n_frames: int = 90, *, turn: float = 10, zoom: float = 1.25, noise: float = 3, seed: int = 0
) -> tuple[xr.DataArray, xr.Dataset]:
    """Grey 640 x 480 frames of a 64 px chip that wanders over a textured floor, and its true poses.

    Half way through, a card slides over it, hides it, and slides off.

    Parameters
    ----------
    n_frames : int
        The length of the sequence.
    turn : float
        The most that the chip turns, in degrees a frame.
    zoom : float
        The factor by which it grows and shrinks.
    noise : float
        The standard deviation of the camera's noise, in grey levels.
    seed : int
        Another number gives another sequence.

    Returns
    -------
    frames : xarray.DataArray
        (frame, y, x).
    truth : xarray.Dataset
        `row`, `col`, `angle`, `size_ratio` and the `visible` share. The chip starts upright at size ratio 1.

    Examples
    --------
    >>> rotlab.samples.moving_target(3)[0].shape
    (3, 480, 640)
    """
    check_count("n_frames", n_frames, 1, MOST_FRAMES)
    random = np.random.default_rng(seed)
    floor, card = texture(FRAME_SHAPE, grain=2, seed=random), texture((150, 150), grain=3, seed=random) + 50
    target, whole = chip(64), np.ones((64, 64))
    poses = wandering(n_frames, FRAME_SHAPE, turn=turn, zoom=zoom, seed=random)
    frames, visible = np.empty((n_frames, *FRAME_SHAPE), np.uint8), np.empty(n_frames)
    for number, pose in enumerate(poses):
        scene, showing = floor.copy(), np.zeros(FRAME_SHAPE, np.float32)
        paste(scene, target, whole, pose)
        paste(showing, whole, whole, pose)
        area = showing.sum()
        # The card is clear of the target in the first frame, however short the sequence.
        card_pose = (pose[0], pose[1] + max(12, 320 / n_frames) * (number - n_frames / 2), 0, 1)
        paste(scene, card, np.ones(card.shape), card_pose)
        paste(showing, np.zeros(card.shape), np.ones(card.shape), card_pose)
        frames[number], visible[number] = exposed(scene, noise, random), showing.sum() / area
    columns = zip(("row", "col", "angle", "size_ratio", "visible"), (*poses.T, visible), strict=True)
    numbers = {"frame": np.arange(n_frames)}
    truth = xr.Dataset({name: ("frame", values) for name, values in columns}, numbers)
    return xr.DataArray(frames, numbers, ("frame", "y", "x")), truth


def parts() -> dict[str, np.ndarray]:
    """Upright uint8 pictures of the conveyor's parts: a chip, a bracket, a hexagonal nut and a washer.

    Returns
    -------
    dict of str to numpy.ndarray

    Examples
    --------
    >>> list(rotlab.samples.parts())
    ['chip', 'bracket', 'nut', 'washer']
    """
    down, right = np.mgrid[:PART_SIDE, :PART_SIDE] - PART_SIDE // 2

    def disc(row: float, col: float, radius: float) -> np.ndarray:
        return np.hypot(down - row, right - col) - radius

    def box(row: float, col: float, height: float, width: float) -> np.ndarray:
        return np.maximum(abs(down - row) - height / 2, abs(right - col) - width / 2)

    def metal(outline: np.ndarray, *holes: np.ndarray) -> np.ndarray:
        """From signed distances to an outline and to its holes: a bright face with a darker bevel."""
        depth = -np.max([outline, *(-hole for hole in holes)], axis=0)
        return np.interp(depth, (-0.7, 0.7, 2, 3.5), (_BELT, 175, 175, 225)).round().astype(np.uint8)

    hexagon = (
        np.max([down * math.cos(a) + right * math.sin(a) for a in np.arange(6) * np.pi / 3], axis=0) - 22
    )
    corner = np.minimum(box(0, -12, 46, 17), box(15, 0, 16, 41))
    return {
        "chip": chip(PART_SIDE),
        "bracket": metal(corner, disc(-14, -12, 3.5), box(15, 8, 5, 13)),
        "nut": metal(hexagon, disc(0, 0, 10)),
        "washer": metal(disc(0, 0, 28), disc(0, 0, 16)),
    }


def conveyor(n_frames: int = 6, *, noise: float = 3, seed: int = 0) -> tuple[xr.DataArray, pd.DataFrame]:
    """Grey 640 x 480 frames of a belt, each with twelve new `parts`, and a table of where they lie.

    A feeder leaves the chips at multiples of 90 degrees; the other parts lie at any angle.

    Parameters
    ----------
    n_frames : int
        The length of the sequence.
    noise : float
        The standard deviation of the camera's noise, in grey levels.
    seed : int
        Another number gives another sequence.

    Returns
    -------
    frames : xarray.DataArray
        (frame, y, x).
    truth : pandas.DataFrame
        `frame`, `template`, `row` and `col` in pixels, and `angle` in degrees.

    Examples
    --------
    >>> len(rotlab.samples.conveyor(2)[1])
    24
    """
    check_count("n_frames", n_frames, 1, MOST_FRAMES)
    random, pictures = np.random.default_rng(seed), parts()
    belt = _BELT + (texture(FRAME_SHAPE, grain=0.8, seed=random) - 128) / 10
    frames, records = np.empty((n_frames, *FRAME_SHAPE), np.uint8), []
    for number in range(n_frames):
        scene = np.roll(belt, _BELT_STEP * number, axis=1)
        for place, name in enumerate(random.permutation(3 * list(pictures)).tolist()):
            row, col = 80 + 160 * np.array(divmod(place, 4)) + random.uniform(-32, 32, 2)
            angle = random.choice(FEEDER_ANGLES) if name == "chip" else random.uniform(0, 360)
            paste(scene, pictures[name], np.ones((PART_SIDE, PART_SIDE)), (row, col, angle, 1))
            records.append({"frame": number, "template": name, "row": row, "col": col, "angle": angle})
        frames[number] = exposed(scene, noise, random)
    return xr.DataArray(frames, {"frame": np.arange(n_frames)}, ("frame", "y", "x")), pd.DataFrame(records)
