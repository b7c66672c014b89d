"""Arrays as the binary messages that pictures.js unpacks."""

import math
from typing import Any

import matplotlib
import numpy as np

from ...kernels.blocks import block_means

type Message = dict[str, Any]
LARGEST_PICTURE = 100


def packed(values: np.typing.ArrayLike, dtype: str = "float32") -> Message:
    array = np.asarray(values, dtype)
    return {"dtype": dtype, "shape": list(array.shape), "data": array.tobytes()}


def packed_stack(stack: np.ndarray, *, largest: int = LARGEST_PICTURE) -> Message:
    """(picture, y, x) or (picture, band, y, x) values as bytes and a scale for each picture.

    Pictures of more than `largest` pixels a side are reduced. They are only for the eye.
    """
    stack = stack.reshape(len(stack), -1, *stack.shape[-2:])
    if (step := math.ceil(max(stack.shape[2:]) / largest)) > 1:
        stack = block_means(stack, step)
    scales = np.maximum(np.abs(stack).max(axis=(1, 2, 3)), 1e-30) / 127
    return {"levels": packed(np.rint(stack / scales[:, None, None, None]), "int8"), "scales": packed(scales)}


def coloured(values: np.ndarray, colours: str) -> np.ndarray:
    """RGBA bytes for values from 0 to 1 in one of Matplotlib's colour maps. NaN is clear."""
    return matplotlib.colormaps[colours](np.asarray(values, float), bytes=True)


def hues(turns: np.ndarray) -> np.ndarray:
    """RGBA bytes round a colour wheel of even brightness, which shows on both light and dark pages."""
    phases = 2 * np.pi * (np.nan_to_num(turns)[..., None] - np.arange(3) / 3)
    rgba = np.full((*turns.shape, 4), 255, np.uint8)
    rgba[..., :3] = (160, 140, 160) + (95, 65, 95) * np.cos(phases)
    return rgba


def optimal_errors(energies: np.ndarray) -> np.ndarray:
    """The least relative L2 error with 1, 2, ... kernels, from the squares of a family's singular values."""
    energies = np.sort(np.maximum(energies, 0))
    return np.sqrt(np.append(np.cumsum(energies)[-2::-1], 0) / energies.sum())
