"""Poses: rows of a float64 array with these columns. Angles are in degrees."""

import numpy as np

ROW, COL, ANGLE, SCALE, SCORE, VISIBLE = range(6)


def no_poses() -> np.ndarray:
    return np.empty((0, 6))


def ranking(poses: np.ndarray) -> np.ndarray:
    """The order of poses from best to worst, with ties broken by position."""
    return np.lexsort((poses[:, COL], poses[:, ROW].round(1), -poses[:, SCORE]))
