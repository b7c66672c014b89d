"""Oriented boxes: the footprints of objects, in pixels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .columns import Columns
from .poses import Poses, turned

# Outlines as (down, right) in half-sizes. They run counter-clockwise as displayed, from the front.
BOX = np.array([[-1.0, -1, 1, 1], [1, -1, -1, 1]])
_TURNS = np.linspace(0, 2 * np.pi, 48, endpoint=False)
ELLIPSE = -np.array([np.cos(_TURNS), np.sin(_TURNS)])


@dataclass(frozen=True, eq=False)
class Boxes(Columns):
    """Boxes by their centres, or the ellipses in them if `is_round`. `height` runs towards the front."""

    row: np.ndarray
    col: np.ndarray
    height: np.ndarray
    width: np.ndarray
    angle: np.ndarray
    is_round: np.ndarray

    @classmethod
    def around(
        cls, rows: np.ndarray, cols: np.ndarray, owner: np.ndarray, angle: np.ndarray, is_round: np.ndarray
    ) -> Boxes:
        """For each angle, the least box at it round the points whose `owner` is that angle's index."""
        low, high = np.full((2, 2, len(angle)), np.nan)
        for axis, along in enumerate(turned(rows, cols, -angle[owner])):
            np.fmin.at(low[axis], owner, along)
            np.fmax.at(high[axis], owner, along)
        (down, right), (height, width) = (low + high) / 2, high - low
        return cls(*turned(down, right, angle), height, width, angle, is_round)

    def points(self, down: ArrayLike, right: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The (box, point) rows and columns of the same points on every box, given in half-sizes."""
        rows, cols = turned(
            self.height[:, None] / 2 * down, self.width[:, None] / 2 * right, self.angle[:, None]
        )
        return self.row[:, None] + rows, self.col[:, None] + cols

    def offsets(self, rows: np.ndarray, cols: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `points`. Rows and columns are (box, point), or (point,) for all boxes."""
        down, right = turned(rows - self.row[:, None], cols - self.col[:, None], -self.angle[:, None])
        return 2 * down / self.height[:, None], 2 * right / self.width[:, None]

    def cover(self, rows: np.ndarray, cols: np.ndarray, share: float = 1) -> np.ndarray:
        """(box, point) flags for the points that lie in the middle `share` of each box."""
        return np.maximum(*np.abs(self.offsets(rows, cols))) < share

    def any_covers(self, rows: np.ndarray, cols: np.ndarray, share: float = 1) -> np.ndarray:
        """A flag for each point that lies in the middle `share` of any box."""
        return np.asarray(self.cover(rows, cols, share).any(axis=0))


class Footprint(NamedTuple):
    """The size of an upright object at size ratio 1."""

    height: float
    width: float
    is_round: bool = False

    def zoomed(self, zoom: float) -> Footprint:
        return Footprint(self.height * zoom, self.width * zoom, self.is_round)

    def at(self, poses: Poses) -> Boxes:
        sides = self.height * poses.scale * poses.stretch, self.width * poses.scale / poses.stretch
        return Boxes(poses.row, poses.col, *sides, poses.angle, np.full(len(poses), self.is_round))
