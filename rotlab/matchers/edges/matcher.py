"""Finding an edge template in a tile, at each of the allowed sizes."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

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
from .fitter import Fitter
from .mirror import Mirror, may_be_mirrored
from .outline import Outline, thinned
from .stage import coarsest_stage
from .table import Freedom

# One screen serves sizes that differ by up to this ratio, and a fit may run on into the next such step.
_SCALE_STEP = 1.12
# In its screen a template must stand out from chance so many times: the first for floors up to the high one.
# With the second, 2% of parts under cover on harsh texture were lost at the default threshold.
_THOROUGH, _QUICK, _HIGH_FLOOR = 6.0, 5.0, 0.75
# A pose may end so many of the screen's cells outside its core, and read so many steps further.
_TRAVEL, _FIT_TRAVEL = 5, 16
# Two poses may both be credited with one edge when they put it up to so many steps apart.
_SAME_EDGE = 3


def _resized(points: np.ndarray, zoom: float) -> np.ndarray:
    return np.concatenate([points[: rows.RIGHT + 1] * zoom, points[rows.RIGHT + 1 :]])


class _Size:
    """The outline at one step of the allowed scales. `scales` are relative to its `scale`.

    `reported` numbers its points that stand for the `traced` ones.
    """

    def __init__(self, fitter: Fitter, scale: float, scales: tuple[float, float], traced: np.ndarray) -> None:
        self.fitter, self.outline, self.scale, self.scales = fitter, fitter.outline, scale, scales
        self.reported = self.outline.nearest(traced)[1]
        self._coarsest = coarsest_stage(self.outline, _QUICK)
        travel = _TRAVEL * self._coarsest.cell + _FIT_TRAVEL * self.outline.step
        self.reach = math.ceil(self.outline.radius * scales[1] + travel)

    def cascade(self, floor: float) -> Cascade:
        return self._quick if floor > _HIGH_FLOOR else self._thorough

    @cached_property
    def _quick(self) -> Cascade:
        return Cascade(self.fitter, self._coarsest)

    @cached_property
    def _thorough(self) -> Cascade:
        return Cascade(self.fitter, coarsest_stage(self.outline, _THOROUGH))

    @cached_property
    def mirror(self) -> Mirror:
        return Mirror(self._thorough, self.reported)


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
        points, height = points[:, points[rows.WEIGHT] > 0], stencil.footprint.height
        spacing = outline.length / points.shape[1]
        self.trace = Trace(_resized(points, 1 / height), spacing / height, _SAME_EDGE * outline.step / height)
        for low, middle, high in query.scale_steps(_SCALE_STEP):
            zoom = query.zoom * middle
            fitter = Fitter(outline if zoom == 1 else _resized_outline(stencil, zoom), polarity)
            scales = query.scales_beside(low, middle, high, _SCALE_STEP)
            self.sizes.append(_Size(fitter, middle, scales, _resized(points, zoom)))

    def reach(self, floor: float) -> int:
        return max(size.reach for size in self.sizes)

    def match(
        self, pyramid: Pyramid, core: Window, floor: Callable[[], float], batch: int | None = None
    ) -> Iterator[Fits]:
        pyramid, field = self._flatten(pyramid), None
        for size in self.sizes:
            cascade, freedom = size.cascade(floor()), Freedom(self._query.angles, size.scales)
            if field is None or field.step != size.outline.step:
                field = Field(pyramid, size.outline.step)
            waiting = cascade.candidates(field, core, freedom.angles, floor())
            count = 16 * batch if batch else len(waiting)
            while len(waiting):
                fits = cascade.fitted(field, waiting[:count], freedom, floor(), size.reported)
                fits = fits[(fits.score >= floor()) & (fits.visible >= self._query.min_visible - 1e-6)]
                if may_be_mirrored(fits).any():
                    fits = fits[~size.mirror.explains(field, fits, size.scales)]
                yield fits.replace(scale=fits.scale * size.scale)
                waiting, count = waiting[count:], 4 * count
                waiting = waiting[waiting.score >= cascade.screen_floor(floor())]


def _resized_outline(stencil: Stencil, zoom: float) -> Outline:
    resized = stencil.resized(zoom)
    try:
        return Outline(resized)
    except ValueError:
        raise ValueError(
            f"At {zoom:.3g} times its size the template has no edges. Use a finer image or larger scales."
        ) from None
