"""Finding an edge template in a tile, at each of the allowed sizes."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ...geometry.poses import TRACED_POINTS, Fits
from ...geometry.suppression import Trace
from ...imaging.pyramid import Pyramid
from ...kernels import profiles as rows
from ...tiling.window import Window
from ..query import Query
from ..stencil import Stencil
from .cascade import Cascade
from .field import Field
from .mirror import Mirror
from .outline import Outline, thinned
from .table import Freedom

# One screen serves sizes that differ by up to this ratio, and a fit may run on into the next such step.
_SCALE_STEP = 1.12
# A pose may end so many of the screen's cells outside its core, and read so many steps further.
_TRAVEL, _FIT_TRAVEL = 5, 16
# Two poses may both be credited with one edge when they put it up to so many steps apart.
_SAME_EDGE = 3


def _resized(points: np.ndarray, zoom: float) -> np.ndarray:
    return np.concatenate([points[: rows.RIGHT + 1] * zoom, points[rows.RIGHT + 1 :]])


class _Size:
    """The outline at one step of the allowed scales. `scales` are relative to its `scale`."""

    def __init__(
        self, cascade: Cascade, scale: float, scales: tuple[float, float], traced: np.ndarray
    ) -> None:
        self.cascade, self.scale, self.scales = cascade, scale, scales
        self.reported = cascade.outline.nearest(traced)[1]
        self.mirror = Mirror(cascade, self.reported)


class EdgeMatcher:
    """An edge template prepared for one query. `stencil` has one band, which `flatten` makes of a tile's."""

    is_quick_at_high_floors = True
    longest_tile = 2048

    def __init__(
        self,
        stencil: Stencil,
        outline: Outline,
        polarity: bool,
        flatten: Callable[[Pyramid], Pyramid],
        query: Query,
    ) -> None:
        self._query, self._flatten, self.sizes = query, flatten, []
        points = thinned(outline.points, TRACED_POINTS)[: rows.WEIGHT + 1]
        points = points[:, points[rows.WEIGHT] > 0]
        height = stencil.footprint.height
        spacing = outline.length / points.shape[1]
        self.trace = Trace(_resized(points, 1 / height), spacing / height, _SAME_EDGE * outline.step / height)
        for low, middle, high in query.scale_steps(_SCALE_STEP):
            zoom = query.zoom * middle
            cascade = Cascade(outline if zoom == 1 else Outline(stencil.resized(zoom)), polarity)
            start, stop = next(interval for interval in query.scales if interval[0] <= middle <= interval[1])
            scales = max(start, low / _SCALE_STEP) / middle, min(stop, high * _SCALE_STEP) / middle
            self.sizes.append(_Size(cascade, middle, scales, _resized(points, zoom)))

    def reach(self, floor: float) -> int:
        return math.ceil(
            max(
                size.cascade.outline.radius * size.scales[1]
                + _TRAVEL * size.cascade.stages[0].cell
                + _FIT_TRAVEL * size.cascade.outline.step
                for size in self.sizes
            )
        )

    def match(
        self, pyramid: Pyramid, core: Window, floor: Callable[[], float], batch: int | None = None
    ) -> Iterator[Fits]:
        pyramid, field = self._flatten(pyramid), None
        for size in self.sizes:
            cascade, freedom = size.cascade, Freedom(self._query.angles, size.scales)
            if field is None or field.step != cascade.outline.step:
                field = Field(pyramid, cascade.outline.step)
            waiting = cascade.candidates(field, core, freedom.angles, floor())
            count = 16 * batch if batch else len(waiting)
            while len(waiting):
                if len(fits := cascade.fitted(field, waiting[:count], freedom, floor(), size.reported)):
                    fits = fits[(fits.score >= floor()) & (fits.visible >= self._query.min_visible - 1e-6)]
                    fits = fits[~size.mirror.explains(field, fits, size.scales)]
                    yield fits.replace(scale=fits.scale * size.scale)
                waiting, count = waiting[count:], 4 * count
                waiting = waiting[waiting.score >= cascade.screen_floor(floor())]
