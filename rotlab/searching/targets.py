"""A template prepared for one search."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..geometry.boxes import Footprint
from ..matchers.protocol import ROUNDING, Matcher, Model
from ..matchers.query import Query
from ..templates.template import Template

# Preparing costs more than searching a small image, so each living template keeps its last few matchers.
_KEPT_MATCHERS = 4
_prepared: WeakKeyDictionary[Template, dict[Query, Matcher]] = WeakKeyDictionary()


class Target(NamedTuple):
    """One template of a search. `threshold` is -1 if the search has none."""

    name: str
    description: str
    model: Model
    matcher: Matcher
    query: Query
    bands: int
    threshold: float
    footprints: tuple[Footprint, ...]  # for each class, in view pixels
    has_front: bool
    band_order: tuple[int, ...] | None  # the image's bands that it is matched on, unless all as they come

    @classmethod
    def of(
        cls,
        name: str,
        template: Template,
        query: Query,
        threshold: float = -1,
        band_order: tuple[int, ...] | None = None,
    ) -> Target:
        kept = _prepared.get(template, {})
        matcher = kept.get(query) or template.model.matcher(template.stencil, query)
        _prepared[template] = dict([*(kept | {query: matcher}).items()][-_KEPT_MATCHERS:])
        return cls(
            name,
            repr(template),
            template.model,
            matcher,
            query,
            len(template.pixels),
            min(threshold, 1 - ROUNDING),
            tuple(one.zoomed(query.zoom) for one in template.model.footprints(template.stencil)),
            template.has_front,
            band_order,
        )

    def least_score(self, floor: float) -> float:
        """The score that a pose needs to reach both the threshold and a floor of merit."""
        return max(self.threshold, self.model.score_for(floor))
