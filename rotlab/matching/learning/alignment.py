"""Poses relative to one another: the axis of an example's symmetry, and filters moved to another frame."""

from __future__ import annotations

import numpy as np

from ...kernels.descriptors import steer
from ...kernels.features import VALID
from ...kernels.poses import ANGLE, COL, ROW, SCALE
from ...kernels.resampling import turning
from ..region import Region
from .field import Filter
from .knobs import K
from .layout import Layout
from .survey import Survey


def moved(poses: np.ndarray, offsets: np.ndarray, turns: np.typing.ArrayLike = 0) -> np.ndarray:
    """Poses shifted by (down, right) pixel offsets in their own frames, and then turned by degrees."""
    poses = poses.copy()
    poses[:, ROW : COL + 1] += (turning(poses[:, ANGLE]) @ offsets[..., None])[..., 0] * poses[:, SCALE, None]
    poses[:, ANGLE] += turns
    return poses


def mirror_axis(survey: Survey, mark: np.ndarray, region: Region) -> np.ndarray | None:
    """The pose near a mark about whose upright axis the edges are most symmetric, if they are at all."""
    cell, short = survey.optics.cell, min(region.height, region.width)
    turns = np.arange(-90, 90, 3.0)
    if max(region.height, region.width) > 1.6 * short:
        # A long mark already tells the axis, and the cut across its middle would be a false one.
        turns = np.arange(-15, 16, 1.5) + 90 * (region.width > region.height)
    turns, shifts = (grid.ravel() for grid in np.meshgrid(turns, np.linspace(-0.18, 0.18, 13) * short))
    poses = moved(np.tile(mark, (len(turns), 1)), turning(turns)[:, :, 1] * shifts[:, None], turns)
    shape = (region.height, region.width) if np.ptp(turns) > 90 else (max(region.height, region.width), short)
    layout = Layout.over(shape[0] / cell, shape[1] / cell, region.is_round, axis=0)
    edges = survey.describe(poses, layout.points)
    edges[..., :4] = edges[..., VALID] = 0
    edges -= edges.mean(axis=1, keepdims=True) * layout.points[:, 2:]
    likeness = np.einsum("ijk,ijk->i", edges, layout.mirrored(edges)) / (
        np.einsum("ijk,ijk->i", edges, edges) + 1e-9
    )
    return poses[likeness.argmax()] if likeness.max() > K.sym else None


def reframed(scorer: Filter, found: np.ndarray, mark: np.ndarray, cell: float) -> Filter:
    """The filter that reads at the pose `mark` what this one reads at `found`. Sizes are left to the cell."""
    turn = found[ANGLE] - mark[ANGLE]
    shift = turning(-mark[ANGLE]) @ (found[:2] - mark[:2]) / (cell * found[SCALE])
    points = scorer.points.copy()
    points[:, :2] = points[:, :2] @ turning(turn).T + shift
    return Filter(points, steer(scorer.weights.copy(), np.radians(turn)))
