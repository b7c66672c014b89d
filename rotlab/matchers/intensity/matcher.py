"""Finding a plain template in a tile: at each size, screen a reduced image and refine its candidates."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from ...geometry.poses import Poses
from ...imaging.pyramid import Pyramid
from ...tiling.window import Window
from ..query import Query
from ..stencil import Stencil
from .cascade import Cascade
from .climbing import TRAVEL
from .reduction import Reductions

# One screen serves sizes that differ by up to this ratio.
_SCALE_STEP = 1.12
# Searches for weaker peaks than this use its level: those are the best of much clutter, not objects.
_WEAKEST_PLAN = 0.5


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
        self._cascades: dict[float, Cascade] = {}

    def cascade(self, threshold: float) -> Cascade:
        coarsest = self.levels.coarsest(max(threshold, _WEAKEST_PLAN))
        if coarsest.factor not in self._cascades:
            self._cascades[coarsest.factor] = Cascade(self.levels, coarsest, self.query, self.scales)
        return self._cascades[coarsest.factor]


class IntensityMatcher:
    """A plain template prepared for one query."""

    is_quick_at_high_floors = True

    def __init__(self, stencil: Stencil, query: Query) -> None:
        self.longest_tile = round(4096 / math.sqrt(len(stencil.planes)))
        self.sizes = [_Size(stencil, query, *step) for step in query.scale_steps(_SCALE_STEP)]

    def reach(self, floor: float) -> int:
        def reach(size: _Size) -> float:
            radius = size.levels.stencil.radius * (size.scales[1] if size.scales else 1)
            return radius + (TRAVEL + 4) * size.cascade(floor).stages[0].factor + 4 * TRAVEL

        return math.ceil(max(map(reach, self.sizes)))

    def match(
        self, pyramid: Pyramid, core: Window, floor: Callable[[], float], batch: int | None = None
    ) -> Iterator[Poses]:
        for size in self.sizes:
            cascade = size.cascade(floor())
            level = pyramid.level(cascade.stages[0].factor)
            waiting = level.to_image(cascade.screen.candidates(level, core, floor(), pyramid.pixels.dtype))
            count = batch or len(waiting)
            while len(waiting):
                poses = cascade.refine(pyramid, waiting[:count], floor())
                yield poses.replace(scale=poses.scale * size.scale)
                waiting, count = waiting[count:], 2 * count
                waiting = waiting[waiting.score >= cascade.screen.floor(floor())]
