"""Whether a saved review was made on the image that is open."""

import hashlib
import math

import numpy as np

from ...geometry.boxes import Boxes
from ...geometry.poses import Pose
from ...imaging.scene import Scene
from ...tiling.sources import Array, read_window
from ...tiling.window import Window, sample_windows

_WHOLE_PIXELS = 2**22
# So many hits are compared, at so many pixels a side. It takes the last so many to rule an image out.
_COMPARED, _SIDE, _ENOUGH = 16, 16, 4
# The best hits of real scenes had a likeness of 0.09 to 0.86 there, and on other scenes under 0.03 in 95% of
# trials and never 0.15.
_SURELY_ON, _SURELY_OFF = 0.15, 0.04


def fingerprint(pixels: Array) -> str:
    """A word for a (band, y, x) image, from its size and a sample of its pixels."""
    is_small = math.prod(pixels.shape[1:]) <= _WHOLE_PIXELS
    digest = hashlib.sha256(str(tuple(map(int, pixels.shape[1:]))).encode())
    for window in [Window.whole(pixels.shape)] if is_small else sample_windows(pixels.shape, 8, 64):
        digest.update(np.nan_to_num(read_window(pixels, window).astype("<f4")).tobytes())
    # The letters keep a spreadsheet from taking it for a number.
    return f"sha-{digest.hexdigest()[:16]}"


def lie_on(scene: Scene, boxes: Boxes) -> bool | None:
    """Whether some hits, best first, lie on objects of one kind in this image. None if that is in doubt."""
    boxes = boxes[:_COMPARED]
    if len(boxes) < 2:
        return None
    likeness = _likeness(scene, boxes)
    # The fewer the pairs, the more easily they agree by chance.
    if likeness >= _SURELY_ON * max(_ENOUGH / len(boxes), 1) ** 1.5:
        return True
    return False if len(boxes) >= _ENOUGH and likeness < _SURELY_OFF else None


def _likeness(scene: Scene, boxes: Boxes) -> float:
    """How much more the edges under the hits resemble each other than those beside them."""
    rows, cols = boxes.points([0, -0.8, 0.8, 0, 0], [0, 0, 0, -0.8, 0.8])
    steps = 1.2 * np.maximum(boxes.height, boxes.width) / _SIDE
    chips = np.array(
        [
            [
                scene.chip(Pose(row, col, angle), (_SIDE, _SIDE), step).mean(axis=0)
                for row, col in zip(*places, strict=True)
            ]
            for *places, angle, step in zip(rows, cols, boxes.angle, steps, strict=True)
        ]
    )
    edges = np.nan_to_num(np.hypot(*np.gradient(chips, axis=(2, 3)))).reshape(*rows.shape, -1)
    edges -= edges.mean(axis=2, keepdims=True)
    edges /= np.linalg.norm(edges, axis=2, keepdims=True) + 1e-30
    on_hits = edges[:, 0]
    agreement = np.einsum("ip,jkp->kij", on_hits, edges)[:, ~np.eye(len(boxes), dtype=bool)].mean(axis=1)
    return float(agreement[0] - max(agreement[1:].mean(), 0))
