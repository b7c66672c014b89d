"""Poses as the tables of numbers that the compiled loops move."""

from typing import NamedTuple

import numpy as np

from ...geometry.poses import Poses
from ...imaging.pyramid import Level
from ...kernels.least_squares import POSE_COLUMNS
from ..query import Angles


class Freedom(NamedTuple):
    """The angles and the range of scales over which a pose may move."""

    angles: Angles = Angles()
    scales: tuple[float, float] = (1.0, 1.0)


def as_table(poses: Poses, level: Level, freedom: Freedom) -> tuple[np.ndarray, np.ndarray]:
    """The nearest allowed poses in a level's pixels, and each one's least and greatest angle and scale."""
    table, limits = np.zeros((len(poses), POSE_COLUMNS)), np.zeros((len(poses), 6))
    angle, limits[:, 0], limits[:, 1] = np.radians(freedom.angles.nearest(poses.angle))
    limits[:, 2:4] = freedom.scales
    table.T[:4] = *level.to_level(poses.row, poses.col), angle, poses.scale
    return table, limits


def from_table(table: np.ndarray, level: Level) -> Poses:
    row, col, angle, scale, score = table.T[:5]
    return level.to_image(Poses.at(row, col, np.degrees(angle), scale, score))
