"""The last stages: fitting an outline to the edges at full size, and scoring it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...geometry.poses import Fits, Poses, turned
from ...imaging.pyramid import Level
from ...kernels import profiles as rows
from ...kernels.directions import SCALE, SCORE
from ...kernels.edge_fitting import fit_to_crests, fit_to_profiles
from ...kernels.edge_scoring import score_runs
from ...kernels.least_squares import ANGLE_SE, COL_SE, ROW_SE, SNUGNESS, UNKNOWNS
from .field import Field
from .outline import Outline, thinned
from .table import Freedom, as_table, from_table

# A rough fit reads so many of the outline's points.
FEW_POINTS, MANY_POINTS = 48, 256
# Exposure, focus and wear move all of a part's edges outwards or inwards together. That is forgiven up to so
# many steps, and up to this share of the outline's radius.
_SWELLING_STEPS, _SWELLING_SHARE = 2.0, 0.035
# An edge that is there, but not snugly, counts for this share less. Poses that find the same edges then rank
# by how well they fit.
_SLACK_COST = 0.015
# A fit is loose if its snugness is under this share of its score. Unless it is poor too, it may take a size
# that is off by up to the slack, if that is so much snugger. Noise alone gains less than that.
_LOOSE, _POOR, _SIZE_SLACK, _SNUGGER = 0.75, 0.4, 0.02, 0.1
# An outline has no angle if turning it moves its edges by under this share of what it moves its points.
_ROUND = 0.03
# A fit moves a point by up to about 14 steps, swelling included, and reads 3 steps and 2 pixels further.
_READ_BEYOND = 20


class Fitted(NamedTuple):
    """Exact poses, with (3, pose) standard errors, (pose, point) flags, and how snugly each fits."""

    poses: Poses
    errors: np.ndarray
    found: np.ndarray
    snugness: np.ndarray

    @property
    def fits(self) -> Fits:
        return Fits.of_poses(self.poses, self.errors, self.found)


class Fitter:
    """Fits one outline. With `polarity`, an edge counts only if it is bright on the right side."""

    def __init__(self, outline: Outline, polarity: bool) -> None:
        self.outline, self.polarity, self._step = outline, polarity, float(outline.step)
        self._samples = {count: thinned(outline.points, count) for count in (FEW_POINTS, MANY_POINTS)}
        self._swelling = min(_SWELLING_STEPS * outline.step, _SWELLING_SHARE * outline.radius)
        down, right, by_down, by_right, weights = outline.points[: rows.WEIGHT + 1]
        self._is_round = weights @ (by_right * down - by_down * right) ** 2 < (_ROUND * outline.lever) ** 2

    def roughly(self, field: Field, poses: Poses, freedom: Freedom, count: int, floor: float = 0.0) -> Poses:
        """Poses moved to the crests of the edges near `count` of the points, and scored on those."""
        level, table, limits = self._laid_out(field, poses, freedom)
        self._fit(fit_to_crests, level, self._samples[count], table, limits, float(floor))
        return from_table(table, level)

    def exactly(self, field: Field, poses: Poses, freedom: Freedom, reported: np.ndarray) -> Fitted:
        """Rough poses fitted and scored on every point, of which those `reported` are flagged."""
        (level, table, limits), points = self._laid_out(field, poses, freedom), self.outline.points
        starts = table.copy()
        self._settle(level, table, limits)
        # A part that is a little too large or small fits on one side only, which would put it off centre.
        loose = np.flatnonzero((table[:, SNUGNESS] < _LOOSE * table[:, SCORE]) & (table[:, SCORE] > _POOR))
        resized, wider = starts[loose], limits[loose]
        wider[:, 2:4] *= 1 - _SIZE_SLACK, 1 + _SIZE_SLACK
        self._settle(level, resized, wider)
        is_better = resized[:, SNUGNESS] > table[loose, SNUGNESS] + _SNUGGER
        table[loose[is_better]] = resized[is_better]
        found, seen = np.empty((len(poses), len(reported)), bool), _workspace(points)[0]
        settings = self._step, self.polarity, table, seen, self.outline.neighbours
        score_runs(level.planes, points, *settings, reported, found)
        table[:, SCALE] = table[:, SCALE].clip(*freedom.scales)
        poses = from_table(table, level)
        poses = poses.replace(score=poses.score - _SLACK_COST * (poses.score - table[:, SNUGNESS]).clip(0))
        poses = poses.replace(visible=_on_valid_pixels(field.pyramid.level(1), poses, points[:, reported]))
        errors = np.array([table[:, ROW_SE], table[:, COL_SE], np.degrees(table[:, ANGLE_SE])])
        if self._is_round:
            errors[2] = np.nan
        return Fitted(poses, errors, found, table[:, SNUGNESS])

    def _settle(self, level: Level, table: np.ndarray, limits: np.ndarray) -> None:
        # Poses do not carry their swelling, which this finds again.
        self._fit(fit_to_crests, level, self._samples[MANY_POINTS], table, limits, 0.0)
        # The first fit chooses its blur at a rough pose. After the second, the start leaves no trace.
        for _ in range(2):
            self._fit(fit_to_profiles, level, self.outline.points, table, limits, self.outline.looks)

    def _laid_out(self, field: Field, poses: Poses, freedom: Freedom) -> tuple[Level, np.ndarray, np.ndarray]:
        level = field.surface(poses, self.outline.radius * freedom.scales[1] + _READ_BEYOND * self._step)
        table, limits = as_table(poses, level, freedom)
        limits[:, 4:] = -self._swelling, self._swelling
        return level, table, limits

    def _fit(
        self,
        loop: Callable[..., None],
        level: Level,
        points: np.ndarray,
        table: np.ndarray,
        limits: np.ndarray,
        last: Any,
    ) -> None:
        settings = self._step, self.outline.lever, self.polarity
        loop(level.planes, points, *settings, table, limits, *_workspace(points), last)


def _workspace(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.empty((rows.MEASURES, points.shape[1]), np.float32), np.empty((3, UNKNOWNS, UNKNOWNS + 1))


def _on_valid_pixels(level: Level, poses: Poses, points: np.ndarray) -> np.ndarray:
    """The share of the points at each pose that lie on the image, and not on nodata."""
    down, right = points[: rows.RIGHT + 1, None] * poses.scale[:, None]
    down, right = turned(down, right, poses.angle[:, None])
    y, x = np.rint(level.to_level(poses.row[:, None] + down, poses.col[:, None] + right)).astype(int)
    plane = level.planes[0]
    nearest = y.clip(0, plane.shape[0] - 1), x.clip(0, plane.shape[1] - 1)
    is_valid = (nearest[0] == y) & (nearest[1] == x) & np.isfinite(plane[nearest])
    return is_valid @ points[rows.WEIGHT] / points[rows.WEIGHT].sum()
