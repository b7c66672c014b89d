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
from .outline import Outline
from .screen import Screen, turned_kernels
from .stage import Stage
from .table import Freedom

# The sizes of cell, in steps.
_CELLS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
# The template must agree with itself so many times better than random directions do. On the headline scene 4
# is no faster, and 6 is a fifth slower. The outline's radius lies between so many cells if it can.
_LEAST_SIGNIFICANCE, _LEAST_RADIUS, _MOST_RADIUS = 5.0, 4, 20
# A copy agrees by its score times the template's own agreement, and times at least these in the screen and
# after a climb. The worst planted parts showed 0.68 and 0.79.
_SCREEN_SHARE, _CLIMB_SHARE = 0.66, 0.75
# After each round of a climb, a pose must have this share of that floor.
_ROUND_SHARES = 0.85, 1.0
# A top under this share of the template's own agreement is tried again from beside its start: so many of the
# screen's cells down and right.
_SURE = 0.85
_RESTARTS = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]]) * 0.8
# A score on few points was up to this far under the exact one in planted parts, and half as far on many.
_ROUGH_SHORTFALL = 0.1
# Two turns of one part score within the first of each other, and lie within the second share of its radius.
_ALIKE, _OFF_CENTRE = 0.05, 0.1
# The score counts so many times beside snugness, so that it decides where no turn fits snugly.
_SCORE_WEIGHT = 2


def _screened_stage(outline: Outline) -> Stage:
    """The coarsest stage at which the template stands out from chance."""
    cells = [cell * outline.step for cell in _CELLS]
    for cell in [cell for cell in cells[:0:-1] if outline.radius / cell >= _LEAST_RADIUS]:
        stage = Stage(outline, cell)
        chance = np.sqrt((turned_kernels(stage, np.arange(4) * 0.4) ** 2).sum() / 4)
        if stage.own_agreement > _LEAST_SIGNIFICANCE * chance or stage.radius > _MOST_RADIUS:
            return stage
    return Stage(outline, cells[0])


class Cascade:
    """Finds the rough poses of an outline. Every `floor` is a share of it that must be there."""

    def __init__(self, outline: Outline, polarity: bool) -> None:
        self.outline, self.fitter = outline, Fitter(outline, polarity)
        self.stages = [_screened_stage(outline)]
        while (cell := self.stages[-1].cell) > 2 * outline.step:
            self.stages.append(Stage(outline, max(cell / 2, 2 * outline.step)))
        self.screen = Screen(self.stages[0])

    def screen_floor(self, floor: float) -> float:
        return _SCREEN_SHARE * floor * self.stages[0].own_agreement

    def candidates(self, field: Field, core: Window, angles: Angles, floor: float) -> Poses:
        level = field.directions(self.stages[0].cell)
        return self.screen.candidates(level, core, angles, self.screen_floor(floor))

    def refined(self, field: Field, poses: Poses, freedom: Freedom, floor: float) -> Poses:
        """The candidates that may reach the floor, each within about a step of its exact pose."""
        poses = self._through_cells(field, poses, freedom, floor)
        for count, shortfall in ((FEW_POINTS, _ROUGH_SHORTFALL), (MANY_POINTS, _ROUGH_SHORTFALL / 2)):
            if len(poses):
                poses = self.fitter.roughly(field, poses, freedom, count, floor - shortfall)
                poses = poses[poses.score >= floor - shortfall]
                poses = poses[self._distinct(poses, self.outline.step / 2)]
        return poses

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

    def _through_cells(self, field: Field, starts: Poses, freedom: Freedom, floor: float) -> Poses:
        def climbed(stage: Stage, poses: Poses) -> tuple[Poses, np.ndarray]:
            """The distinct tops that are high enough, and which of the poses led to them."""
            least, kept = _CLIMB_SHARE * floor * stage.own_agreement, np.arange(len(poses))
            for share in _ROUND_SHARES:
                poses = stage.climbed(field, poses, freedom, 1)
                poses, kept = poses[poses.score >= share * least], kept[poses.score >= share * least]
            best = self._distinct(poses, stage.cell / 2)
            return poses[best], kept[best]

        first, *finer = self.stages
        poses, kept = climbed(first, starts)
        starts = starts[kept]
        if len(turns := first.lookalike_turns[1:]):
            best = poses[distinct(poses, distance=first.cell)]
            others = climbed(first, best.repeated(len(turns)).moved(turn=turns.repeat(len(best))))[0]
            poses, starts = Poses.joined([poses, others]), Poses.joined([starts, others])
        for stage in finer:
            poses, kept = climbed(stage, poses)
            if stage is finer[0] and len(starts := starts[kept[poses.score < _SURE * stage.own_agreement]]):
                # Where cover hides one side of a part, a top can lie on the wrong one of two parallel edges.
                shifts = _RESTARTS.repeat(len(starts), axis=1) * first.cell
                others = climbed(stage, starts.repeated(_RESTARTS.shape[1]).moved(*shifts))[0]
                poses = Poses.joined([poses, others])
        return poses

    def _distinct(self, poses: Poses, distance: float) -> np.ndarray:
        return distinct(poses, distance=distance, turn=math.degrees(distance / self.outline.lever))
