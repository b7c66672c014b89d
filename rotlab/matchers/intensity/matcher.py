"""Finding a plain template in a tile: at each size, screen a reduced image and refine its candidates."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...geometry.poses import Poses
from ...imaging.pyramid import Pyramid
from ...tiling.window import Window
from ..query import Query
from ..stencil import Stencil
from .cascade import Cascade
from .climbing import TRAVEL, climb
from .ladder import Ladder, Rung, harshness_of
from .probe import Probe
from .reduction import Reductions
from .screen import OVERLAP

# One screen serves sizes that differ by up to this ratio.
_SCALE_STEP = 1.12


class _Size:
    """A template at one step of the allowed scales."""

    def __init__(self, stencil: Stencil, query: Query, low: float, middle: float, high: float) -> None:
        self.levels, self.query, self.scale = Reductions(stencil.resized(query.zoom * middle)), query, middle
        # A climb may run on into the neighbouring steps, so that their seam is no peak.
        start, stop = next(interval for interval in query.scales if interval[0] <= middle <= interval[1])
        self.scales = (
            (max(start, low / _SCALE_STEP) / middle, min(stop, high * _SCALE_STEP) / middle)
            if low < high
            else None
        )
        self.ladder = Ladder(self.levels, query.angles)
        self._cascades: dict[tuple[Rung, float], Cascade] = {}

    def cascade(self, threshold: float, harshness: float) -> Cascade:
        rung, screen = self.ladder.choose(threshold, harshness)
        if (rung, harshness) not in self._cascades:
            cascade = Cascade(self.levels, screen, rung.inset, harshness, self.query, self.scales)
            self._cascades[rung, harshness] = cascade
        return self._cascades[rung, harshness]


class IntensityMatcher:
    """A plain template prepared for one query."""

    is_quick_at_high_floors = True

    def __init__(self, stencil: Stencil, query: Query) -> None:
        self.longest_tile = round(4096 / math.sqrt(len(stencil.planes)))
        self._stencil, self._query = stencil, query
        self.sizes = [_Size(stencil, query, *step) for step in query.scale_steps(_SCALE_STEP)]
        allows_own_size = any(low <= 1 / query.zoom <= high for low, high in query.scales)
        self._probe = Probe(stencil, query.angles) if allows_own_size else None

    def reach(self, floor: float) -> int:
        def reach(size: _Size) -> float:
            radius = size.levels.stencil.radius * (size.scales[1] if size.scales else 1)
            return radius + (OVERLAP + TRAVEL + 4) * size.ladder.coarsest_factor(floor) + 8 * TRAVEL

        return math.ceil(max(map(reach, self.sizes)))

    def match(
        self, pyramid: Pyramid, core: Window, floor: Callable[[], float], batch: int | None = None
    ) -> Iterator[Poses]:
        if self._probe and len(copies := self._probe.candidates(pyramid.level(1), core)):
            level = pyramid.level(1)
            scored = climb(level.planes, self._stencil.pattern, level.from_image(copies), tolerance=np.inf)
            yield self._hits(level.to_image(scored), 1 / self._query.zoom, floor())
        for size in self.sizes:
            harshness = harshness_of(
                pyramid.level(size.ladder.coarsest_factor(floor())).planes, self._stencil
            )
            cascade = size.cascade(floor(), harshness)
            level = pyramid.level(cascade.screen.reduced.factor)
            waiting = level.to_image(cascade.screen.candidates(level, core, floor(), pyramid.pixels.dtype))
            count = batch or len(waiting)
            while len(waiting):
                yield self._hits(cascade.refine(pyramid, waiting[:count], floor()), size.scale, floor())
                waiting, count = waiting[count:], 2 * count
                waiting = waiting[waiting.score >= cascade.screen.floor(floor())]

    def _hits(self, poses: Poses, scale: float, floor: float) -> Poses:
        """The poses that count, each with the score of a whole match that is as unlikely by chance.

        Fewer pixels correlate more easily. Fisher's transform of a chance correlation has a spread
        that goes as one over the root of their number.
        """
        fisher = np.arctanh(np.clip(poses.score, 0, 1 - 1e-12)) * np.sqrt(np.minimum(poses.visible, 1))
        poses = poses.replace(score=np.minimum(np.tanh(fisher), poses.score), scale=poses.scale * scale)
        return poses[(poses.score >= floor) & (poses.visible >= self._query.min_visible - 1e-6)]
