"""Where an object lies, how it is turned and how large it is.

Positions are in pixels, angles in degrees counter-clockwise as displayed, and scales are size ratios.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .columns import Columns


def turned(down: Any, right: Any, angle: Any) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of offsets in the frame of an object at `angle`. Minus that angle goes back."""
    radians = np.radians(angle)
    cos, sin = np.cos(radians), np.sin(radians)
    return down * cos - right * sin, down * sin + right * cos


def one_turn(degrees: Any) -> Any:
    """Angles in [0, 360). The remainder is taken twice, since a tiny negative angle first rounds to 360."""
    return degrees % 360 % 360


class Pose(NamedTuple):
    """The pose of one object."""

    row: float
    col: float
    angle: float = 0.0
    scale: float = 1.0

    @property
    def place(self) -> tuple[float, float]:
        return self.row, self.col

    def towards(self, other: Pose, share: float) -> Pose:
        """The pose that lies this share of the way to another."""
        return Pose(*(own + share * (theirs - own) for own, theirs in zip(self, other, strict=True)))


@dataclass(frozen=True, eq=False)
class Poses(Columns):
    """Many poses, each with its score and the share of the template that lies on valid pixels there.

    An object is `stretch` times as high as its scale says, and as many times narrower. `label` numbers its
    class, for a template that has several.
    """

    row: np.ndarray
    col: np.ndarray
    angle: np.ndarray
    scale: np.ndarray
    score: np.ndarray
    visible: np.ndarray
    stretch: np.ndarray
    label: np.ndarray

    @staticmethod
    def at(
        row: ArrayLike,
        col: ArrayLike,
        angle: ArrayLike = 0,
        scale: ArrayLike = 1,
        score: ArrayLike = 0,
        *,
        visible: ArrayLike = 1,
        stretch: ArrayLike = 1,
    ) -> Poses:
        """Poses of the first class, from numbers or arrays that broadcast together."""
        columns = row, col, angle, scale, score, visible, stretch, 0
        table = np.empty((len(columns), *np.broadcast(*columns).shape))
        for number, values in enumerate(columns):
            table[number] = values
        return Poses(*table.reshape(len(columns), -1))

    @property
    def places(self) -> np.ndarray:
        """(pose, 2) rows and columns."""
        return np.column_stack([self.row, self.col])

    def pose(self, index: int | np.integer) -> Pose:
        return Pose(*(float(column[index]) for column in (self.row, self.col, self.angle, self.scale)))

    def best_first(self) -> Self:
        return self[np.argsort(-self.score, kind="stable")]

    def moved(self, down: ArrayLike = 0, right: ArrayLike = 0, turn: ArrayLike = 0) -> Self:
        """Shifted in their own frames, by pixels at size ratio 1, and then turned."""
        rows, cols = turned(self.scale * self.stretch * down, self.scale / self.stretch * right, self.angle)
        # A quarter turn makes a stretch in height one in width.
        stretch = self.stretch ** np.cos(2 * np.radians(turn))
        return self.replace(
            row=self.row + rows, col=self.col + cols, angle=self.angle + turn, stretch=stretch
        )

    def repeated(self, count: int) -> Self:
        """All of them `count` times over, for trying as many changes on each."""
        return self[np.tile(np.arange(len(self)), count)]

    def best_of(self, count: int) -> Self:
        """The best of each pose's trials, which `repeated` laid out."""
        size = len(self) // count
        return self[self.score.reshape(count, size).argmax(axis=0) * size + np.arange(size)]


# An outline is followed through a search by up to so many of its points, each of them one bit of a pose.
TRACED_POINTS = 256


@dataclass(frozen=True, eq=False)
class Fits(Poses):
    """Poses with their standard errors, and the points of their template's outline that are `found` there."""

    row_se: np.ndarray
    col_se: np.ndarray
    angle_se: np.ndarray
    found: np.ndarray

    @staticmethod
    def of_poses(poses: Poses, errors: ArrayLike = np.nan, found: np.ndarray | None = None) -> Fits:
        """From (3, pose) errors of row, column and angle, and (pose, point) flags."""
        bits = np.zeros((len(poses), TRACED_POINTS // 8), np.uint8)
        if found is not None:
            bits[:, : -(-found.shape[1] // 8)] = np.packbits(found, axis=1, bitorder="little")
        columns = *np.full((3, len(poses)), errors, np.float32), bits.view(f"S{bits.shape[1]}")[:, 0]
        return Fits(*vars(poses).values(), *columns)

    @property
    def found_bits(self) -> np.ndarray:
        """(pose, byte) flags, with the first point in the lowest bit."""
        return np.ascontiguousarray(self.found).view(np.uint8).reshape(-1, TRACED_POINTS // 8)

    @property
    def found_flags(self) -> np.ndarray:
        """(pose, point) flags."""
        return np.unpackbits(self.found_bits, axis=1, bitorder="little").astype(bool)


NO_POSES = Poses.at([], [])
