"""An outline in cells of one size, where poses climb on the agreement of its directions with a tile's."""

import math
from functools import cached_property

import numpy as np

from ...geometry.poses import Poses
from ...kernels import profiles as rows
from ...kernels.descriptors import spread
from ...kernels.directions import climb_directions
from .field import Field
from .outline import Outline, thinned
from .table import Freedom, as_table, from_table

# The sizes of cell, in steps.
_CELLS = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48)
# A screened outline has a radius of at least the first so many cells. Past the second, no finer cells are
# tried.
_LEAST_RADIUS, _MOST_RADIUS = 4, 20
# Points for each cell of the outline's length. More add nothing, since they read the same cells.
_DENSITY, _FEWEST_POINTS, _MOST_POINTS = 1.0, 48, 400


class Stage:
    """`points` are as `climb_directions` takes them, and `radius` is in cells of `cell` pixels."""

    def __init__(self, outline: Outline, cell: float) -> None:
        self.outline, self.cell, self.radius = outline, cell, outline.radius / cell
        count = 16 * math.ceil(np.clip(_DENSITY * outline.length / cell, _FEWEST_POINTS, _MOST_POINTS) / 16)
        points = thinned(outline.points, count)
        doubled = (points[rows.NORMAL_DOWN] + 1j * points[rows.NORMAL_RIGHT]) ** 2 * points[rows.WEIGHT]
        places = points[: rows.RIGHT + 1] / cell
        self.points = np.array([*places, doubled.real, doubled.imag], np.float32)

    def climbed(self, field: Field, poses: Poses, freedom: Freedom, rounds: int) -> Poses:
        """Poses in the image after so many rounds of climbing, scored by their agreement."""
        level = field.directions(self.cell)
        table, limits = as_table(poses, level, freedom)
        climb_directions(level.planes, self.points, self.outline.lever / self.cell, table, limits, rounds)
        return from_table(table, level)

    def kernels(self, turns: np.ndarray) -> np.ndarray:
        """(turn, 2, y, x) kernels that give the agreement at whole cells, for turns in radians."""
        side = 2 * math.ceil(self.radius) + 2
        doubled = (self.points[2] + 1j * self.points[3]) * np.exp(2j * turns)[:, None]
        weights = doubled.astype(np.complex64).view(np.float32).reshape(len(turns), -1, 2)
        stack = np.zeros((len(turns), 2, side, side), np.float32)
        spread(weights, np.ascontiguousarray(self.points[:3].T), turns, 1.0, stack)
        return stack[..., :-1, :-1]

    @cached_property
    def own_agreement(self) -> float:
        """What the template itself scores. It is under 1 where edges of several directions share a cell."""
        return float(self.climbed(self.outline.field, Poses.at(*self.outline.pose), Freedom(), 0).score[0])

    @cached_property
    def lookalike_turns(self) -> np.ndarray:
        """The turns about its middle, 0 among them, after which the outline could pass for itself here."""
        count = 8 * math.ceil(1.5 * self.radius + 1)
        turns = np.arange(count) * (360 / count)
        field, middle = self.outline.field, self.outline.pose.place
        scores = self.climbed(field, Poses.at(*middle, turns), Freedom(), 0).score / self.own_agreement
        is_peak = (scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1))
        # A disc with a notch has no peaks, but a level ridge.
        is_level = (scores > 0.9 * scores[0]) & (np.arange(count) % 3 == 0)
        is_level &= (turns > 20) & (turns < 340)
        return turns[(is_peak & (scores > 0.6)) | is_level | (turns == 0)]


def coarsest_stage(outline: Outline, significance: float) -> Stage:
    """The coarsest in which the template agrees with itself so many times better than with noise."""
    finest, *cells = (cell * outline.step for cell in _CELLS)
    for cell in [cell for cell in cells[::-1] if outline.radius / cell >= _LEAST_RADIUS]:
        stage = Stage(outline, cell)
        chance = np.sqrt((stage.kernels(np.arange(4) * 0.4) ** 2).sum() / 4)
        if stage.own_agreement > significance * chance or stage.radius > _MOST_RADIUS:
            return stage
    return Stage(outline, finest)
