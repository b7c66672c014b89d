"""Real clutter with planted objects."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from PIL import Image


def grey(path: Path) -> np.ndarray:
    return np.array(Image.open(path).convert("L"))


def clutter(data: Path, side: int, *, colour: bool = False, name: str = "airbus_38ff8d64.jpg") -> np.ndarray:
    """A square of an airport, mirrored outwards if it must be larger than the scene."""
    scene = np.array(Image.open(data / "aerial" / name).convert("RGB" if colour else "L"))
    grow = [(0, max(side - length, 0)) for length in scene.shape[:2]] + [(0, 0)] * colour
    return np.pad(scene, grow, "symmetric")[:side, :side].copy()


def aircraft(data: Path, shape: tuple[int, int], *, colour: bool = False) -> np.ndarray:
    """An aircraft from another airport, resized to fill `shape`; past 100 px, its apron at full detail."""
    scene = np.array(Image.open(data / "aerial" / "airbus_d3d2b706.jpg").convert("RGB" if colour else "L"))
    labels = pd.read_csv(data / "aerial" / "airbus_d3d2b706.csv")
    box = labels.iloc[np.hypot(labels.cx - 1280, labels.cy - 1700).argmin()]
    zoom = min(max(shape) / max(box.width, box.height), 1)
    scene = cv2.resize(scene, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    top, left = round(box.cy * zoom - shape[0] / 2), round(box.cx * zoom - shape[1] / 2)
    return scene[top : top + shape[0], left : left + shape[1]].copy()


def disc(size: int) -> np.ndarray:
    return np.hypot(*np.mgrid[:size, :size] - (size - 1) / 2) <= (size - 1) / 2


def planted(
    image: np.ndarray, pixels: np.ndarray, count: int, noise: float = 4, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The 8-bit image with up to `count` turned copies and noise, and the copies' (row, col, angle)."""
    random, (height, width) = np.random.default_rng(seed), pixels.shape[:2]
    cell = int(np.hypot(height, width)) + 12
    cells = random.permutation(np.argwhere(np.ones(np.floor_divide(image.shape[:2], cell), bool)))[:count]
    poses = np.column_stack(
        [(cells + 0.5) * cell + random.uniform(-3, 3, cells.shape), random.uniform(0, 360, len(cells))]
    )
    image = image.astype(np.float32)
    for (top, left), (row, col, angle) in zip(cells * cell, poses, strict=True):
        turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
        turn[:, 2] += col - left - (width - 1) / 2, row - top - (height - 1) / 2
        copy = cv2.warpAffine(
            pixels.astype(np.float32),
            turn,
            (cell, cell),
            flags=cv2.INTER_LANCZOS4,
            borderMode=cv2.BORDER_REPLICATE,
        )
        inside = cv2.warpAffine(np.ones((height, width), np.float32), turn, (cell, cell)) > 0.05
        image[top : top + cell, left : left + cell][inside] = copy[inside]
    return (image + random.normal(0, noise, image.shape)).round().clip(0, 255).astype(np.uint8), poses


def misses(found: np.ndarray, poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distance and turn from each true (row, col, angle) to the nearest found one."""
    if not len(found):
        return np.full(len(poses), np.inf), np.full(len(poses), np.inf)
    distances = np.hypot(found[:, 0] - poses[:, :1], found[:, 1] - poses[:, 1:2])
    return distances.min(axis=1), abs((found[distances.argmin(axis=1), 2] - poses[:, 2] + 180) % 360 - 180)
