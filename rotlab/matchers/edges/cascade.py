"""An outline at one size: screen a tile, climb through finer cells, and fit what is left."""

import math

import numpy as np
from scipy.spatial import KDTree

from ...geometry.poses import Fits, Poses
from ...geometry.suppression import distinct
from ...tiling.window import Window
from ..query import Angles
from .field import Field
from .fitter import FEW_POINTS, MANY_POINTS, Fitter
from .screen import Screen
from .stage import Stage
from .table import Freedom

# A copy agrees by its score times the template's own agreement, and times a share. After a climb, that of the
# worst planted parts was 0.75.
_CLIMB_SHARE = 0.72
# At these scores, the worst planted parts showed a little over these shares of it in the screen.
_SCORES, _SCREEN_SHARES = (0, 0.6, 0.85), (0, 0.34, 0.52)
# After each round of a climb, a pose must have this share of that floor.
_ROUND_SHARES = 0.85, 1.0
# A fit that scores the first needs no other start, and a top that promises under the second deserves none.
_SURE, _PROMISING = 0.8, 0.45
# Other starts, in steps down, right and round. They lie as far apart as a fit reaches.
_RESTARTS = np.mgrid[-2:3, -2:3, -1:2].reshape(3, -1) * 3.5
# A score on few points was up to this far under the exact one in planted parts, and half as far on many.
_ROUGH_SHORTFALL = 0.1
# Two turns of one part score within the first of each other, and lie within the second share of its radius.
_ALIKE, _OFF_CENTRE = 0.05, 0.1
# The score counts so many times beside snugness, so that it decides where no turn fits snugly.
_SCORE_WEIGHT = 2


class Cascade:
    """Finds the rough poses of an outline. Every `floor` is a share of it that must be there."""

    def __init__(self, fitter: Fitter, screened: Stage) -> None:
        self.fitter, self.stages = fitter, [screened]
        self.outline = outline = fitter.outline
        while (cell := self.stages[-1].cell) > 2 * outline.step:
            self.stages.append(Stage(outline, max(cell / 2, 2 * outline.step)))
        self.screen = Screen(self.stages[0])

    def screen_floor(self, floor: float) -> float:
        return float(np.interp(floor, _SCORES, _SCREEN_SHARES)) * self.stages[0].own_agreement

    def candidates(self, field: Field, core: Window, angles: Angles, floor: float) -> Poses:
        level = field.directions(self.stages[0].cell)
        return self.screen.candidates(level, core, angles, self.screen_floor(floor))

    def refined(self, field: Field, poses: Poses, freedom: Freedom, floor: float) -> Poses:
        """The candidates that may reach the floor, each within about a step of its exact pose."""
        poses = self._through_cells(field, poses, freedom, floor)
        if len(poses):
            poses = self._to_crests(field, poses, freedom, floor - _ROUGH_SHORTFALL)
            poses = self._passing(poses, floor - _ROUGH_SHORTFALL)
        if len(poses):
            poses = self.fitter.roughly(field, poses, freedom, MANY_POINTS, floor - _ROUGH_SHORTFALL / 2)
        return self._passing(poses, floor - _ROUGH_SHORTFALL / 2)

    def _passing(self, poses: Poses, floor: float) -> Poses:
        poses = poses[poses.score >= floor]
        return poses[self._distinct(poses, self.outline.step / 2)]

    def fitted(
        self, field: Field, poses: Poses, freedom: Freedom, floor: float, reported: np.ndarray
    ) -> Fits:
        """The exact poses that candidates lead to, and which of the `reported` points each has.

        The turns of a nearly symmetric part score about alike. Of those, the one that fits most snugly stays.
        """
        turns = self.stages[0].lookalike_turns
        poses = self.refined(field, poses, freedom, floor - _ALIKE * (len(turns) > 1))
        if not len(poses):
            return Fits.of_poses(poses)
        fitted = self.fitter.exactly(field, poses, freedom, reported)
        fits, snugness = fitted.fits, fitted.snugness + _SCORE_WEIGHT * fitted.poses.score
        pairs = KDTree(fits.places).query_pairs(
            self.stages[0].cell + _OFF_CENTRE * self.outline.radius, output_type="ndarray"
        )
        looser, tighter = np.take_along_axis(pairs, snugness[pairs].argsort(axis=1), axis=1).T
        off = abs(((fits.angle[looser] - fits.angle[tighter])[:, None] - turns + 180) % 360 - 180).min(axis=1)
        is_alike = off < math.degrees(self.stages[0].cell / self.outline.lever)
        is_alike &= fits.score[tighter] > fits.score[looser] - _ALIKE
        return fits[np.delete(np.arange(len(fits)), looser[is_alike])]

    def _through_cells(self, field: Field, poses: Poses, freedom: Freedom, floor: float) -> Poses:
        def climbed(stage: Stage, tops: Poses) -> Poses:
            for share in _ROUND_SHARES:
                tops = stage.climbed(field, tops, freedom, 1)
                tops = tops[tops.score >= share * _CLIMB_SHARE * floor * stage.own_agreement]
            return tops[self._distinct(tops, stage.cell / 2)]

        first, *finer = self.stages
        poses = climbed(first, poses)
        if len(turns := first.lookalike_turns[1:]):
            best = poses[distinct(poses, distance=first.cell)]
            others = best.repeated(len(turns)).moved(turn=turns.repeat(len(best)))
            poses = Poses.joined([poses, climbed(first, others)])
        for stage in finer:
            poses = climbed(stage, poses)
        return poses

    def _to_crests(self, field: Field, tops: Poses, freedom: Freedom, floor: float) -> Poses:
        """Soft or parallel edges hold a top loosely, so under cover it can lie out of reach of the crests.

        A top whose crests fall short of what its directions promise is therefore tried from all round.
        """
        poses = self.fitter.roughly(field, tops, freedom, FEW_POINTS, floor)
        promises = tops.score / self.stages[-1].own_agreement
        is_short = (poses.score < np.minimum(promises, _SURE)) & (promises > max(floor, _PROMISING))
        if not is_short.any() or len(self.stages) == 1:
            return poses
        down, right, turn = _RESTARTS.repeat(is_short.sum(), axis=1) * self.outline.step
        starts = (
            tops[is_short]
            .repeated(_RESTARTS.shape[1])
            .moved(down, right, np.degrees(turn / self.outline.lever))
        )
        others = self.fitter.roughly(field, starts, freedom, FEW_POINTS, floor)
        return Poses.joined([poses, others.best_of(_RESTARTS.shape[1])])

    def _distinct(self, poses: Poses, distance: float) -> np.ndarray:
        return distinct(poses, distance=distance, turn=math.degrees(distance / self.outline.lever))
