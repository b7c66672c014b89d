"""Telling a part from one that lies face down, which may show most of the same outline."""

from functools import cached_property

import numpy as np

from ...geometry.poses import Fits, Pose, Poses, turned
from ...kernels import profiles as rows
from ...tiling.window import Window
from ..query import Angles
from .cascade import Cascade
from .field import Field
from .fitter import MANY_POINTS, Fitter
from .outline import Outline
from .table import Freedom

# The outline is tried on its own mirror image, in up to so many ways that fit at least this share of it.
_MOST_ALIGNMENTS, _LEAST_ALIGNED = 12, 0.4
# Edges up to so many steps apart may be the same, as parts vary. So may all but this share of an outline.
_SAME_EDGE, _NEGLIGIBLE = 3.0, 0.01
# Of the edges in which the two differ, the mirror image must show this share more. A third allows for cover.
_LEAD = 0.35


def may_be_mirrored(fits: Fits) -> np.ndarray:
    """A whole hit leaves its mirror image nothing to explain, and a poor one passes for no part anyway."""
    return (fits.score > _LEAST_ALIGNED) & (fits.score < 1 - _NEGLIGIBLE)


class Mirror:
    """The mirror image of a cascade's outline, as its rival. Hits report on the `reported` points."""

    def __init__(self, cascade: Cascade, reported: np.ndarray) -> None:
        self._cascade, self._reported = cascade, reported
        self._fitter = Fitter(cascade.outline.mirrored(), cascade.fitter.polarity)

    @cached_property
    def alignments(self) -> Poses:
        """Where the outline partly fits its mirror image, about its middle. None if they are the same."""
        cascade, mirrored = self._cascade, self._fitter.outline
        whole = Window.whole(mirrored.field.pyramid.pixels.shape)
        poses = cascade.candidates(mirrored.field, whole, Angles(), _LEAST_ALIGNED)
        poses = cascade.refined(mirrored.field, poses, Freedom(), _LEAST_ALIGNED)[:_MOST_ALIGNMENTS]
        if (
            len(poses)
            and self._apart(cascade.outline, poses.pose(0), mirrored, mirrored.pose).sum() < _NEGLIGIBLE
        ):
            return poses[:0]
        return poses.replace(row=poses.row - mirrored.pose.row, col=poses.col - mirrored.pose.col)

    def explains(self, field: Field, fits: Fits, scales: tuple[float, float]) -> np.ndarray:
        """Flags for the fits whose edges the mirror image explains clearly better."""
        is_mirrored, suspects = np.zeros(len(fits), bool), np.flatnonzero(may_be_mirrored(fits))
        if not len(suspects) or not (count := len(self.alignments)):
            return is_mirrored
        own, mirrored, freedom = self._cascade.outline, self._fitter.outline, Freedom(scales=scales)
        each = self.alignments[np.arange(count).repeat(len(suspects))]
        starts = fits[suspects].repeated(count).moved(turn=-each.angle).moved(-each.row, -each.col)
        rivals = self._fitter.roughly(field, starts, freedom, MANY_POINTS).best_of(count)
        is_close = rivals.score > fits.score[suspects]
        if not is_close.any():
            return is_mirrored
        rivals, _, found_by_rivals, _ = self._fitter.exactly(field, rivals[is_close], freedom, self._reported)
        found = fits.found_flags[:, : len(self._reported)]
        for number, index in enumerate(suspects[is_close]):
            only_own = self._apart(own, fits.pose(index), mirrored, rivals.pose(number))
            only_mirrored = self._apart(mirrored, rivals.pose(number), own, fits.pose(index))
            lead = found_by_rivals[number] @ only_mirrored - found[index] @ only_own
            is_mirrored[index] = lead > max(_LEAD * only_mirrored.sum(), _NEGLIGIBLE)
        return is_mirrored

    def _apart(self, outline: Outline, pose: Pose, other: Outline, other_pose: Pose) -> np.ndarray:
        """The weights of an outline's reported points, and 0 for those that lie on the other outline."""
        down, right, by_down, by_right, weights = outline.points[: rows.WEIGHT + 1, self._reported]
        down, right = turned(down * pose.scale, right * pose.scale, pose.angle)
        down, right = down + pose.row - other_pose.row, right + pose.col - other_pose.col
        places = np.divide(turned(down, right, -other_pose.angle), other_pose.scale)
        normals = np.array(turned(by_down, by_right, pose.angle - other_pose.angle))
        signs = (1,) if self._fitter.polarity else (1, -1)
        steps = np.min([other.nearest(np.concatenate([places, sign * normals]))[0] for sign in signs], axis=0)
        return (steps > _SAME_EDGE) * weights / weights.sum()
