"""The checked options of one search of one image."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
import shapely

from .. import limits
from ..checks import check_count, check_number
from ..geometry.square_view import SquareView
from ..imaging.bands import matched_bands
from ..imaging.scene import Scene
from ..io.tables.shapes import area_in_view
from ..matchers.protocol import Tracing
from ..matchers.query import Angles, Query, scale_intervals
from ..templates.template import Template, as_template
from ..tiling.window import Window
from .area import Area
from .ledger import Rivalry
from .targets import Target
from .zones import ZONE_STEP, zone_of, zones_in


class AreaMissed(ValueError):
    """The area of a search lies wholly off the image."""


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to search a tile."""

    view: SquareView
    targets: tuple[Target, ...]
    top: int | None = None
    has_threshold: bool = True
    max_overlap: float = 0.3
    area: Area | None = None
    # The targets again for each zone of the map's scale, with templates resized to their size on the ground.
    zones: dict[int, tuple[Target, ...]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        scene: Scene,
        templates: Any,
        *,
        threshold: float | None = None,
        top: int | None = None,
        angles: Any = None,
        scales: Any = None,
        area: Any = None,
        max_overlap: float = 0.3,
        min_visible: float = 0.7,
    ) -> Plan:
        """From the arguments of `find`."""
        named = named_templates(templates)
        top = None if top is None else check_count("top", top, 1, limits.HITS)
        has_threshold = threshold is not None or top is None
        if threshold is not None or not has_threshold:
            threshold = check_number("threshold", threshold, -1, 1) if has_threshold else -1
        max_overlap = check_number("max_overlap", max_overlap, 0, 1)
        min_visible = check_number("min_visible", min_visible, 0, 1)
        view = scene.view
        ground = None if area is None else Area(area_in_view(area, view))
        if ground is not None and not ground.within(shapely.box(-1, -1, *view.shape[::-1])).area > 0:
            raise AreaMissed(
                "The area covers no part of the image. It must be a polygon in the image's map coordinates."
            )
        allowed, bounds = Angles.of(angles), bounds_of(ground, view)
        has_sizes = not view.is_uniform and any(template.resolution for template in named.values())
        by_zone: dict[int, list[Target]] = {
            zone: [] for zone in (zones_in(view, bounds) if has_sizes else [0])
        }
        for name, template in named.items():
            order = matched_bands(template.band_labels, scene.band_labels)
            encoding = template.model.encoding_of(scene.with_bands(order), bounds, len(template.pixels))
            sizes = scale_intervals(slice(*template.scales) if scales is None else scales)
            are_own_sizes = template.scales[0] <= sizes[0][0] and sizes[-1][1] <= template.scales[1]
            least = template.threshold if threshold is None else threshold
            for zone, own in by_zone.items():
                zoom = view.zoom_for(template.resolution, ZONE_STEP**zone)
                query = Query(allowed, sizes, zoom, min_visible, are_own_sizes, encoding)
                _check_fit(template, query, view)
                own.append(Target.of(str(name), template, query, least, order))
        zones = {zone: tuple(own) for zone, own in by_zone.items()}
        return cls(view, zones[max(zones)], top, has_threshold, max_overlap, ground, zones)

    @property
    def rivalry(self) -> Rivalry:
        matchers = enumerate(target.matcher for target in self.targets)
        return Rivalry(
            self.max_overlap, {number: one.trace for number, one in matchers if isinstance(one, Tracing)}
        )

    def targets_in(self, core: Window) -> tuple[Target, ...]:
        if len(self.zones) < 2:
            return self.targets
        zone = zone_of(self.view, core)
        return self.zones[min(max(zone, min(self.zones)), max(self.zones))]

    def halo(self, floor: float) -> int:
        """The pixels that are needed round a core, to find all that reaches a floor of merit."""
        targets = chain(self.targets, *self.zones.values())
        return max(target.matcher.reach(target.least_score(floor)) for target in targets)


def named_templates(templates: Any) -> dict[Any, Template]:
    named = dict(templates) if isinstance(templates, Mapping) else {"template": templates}
    if not named:
        raise ValueError("The dict of templates is empty.")
    return {name: as_template(template) for name, template in named.items()}


def bounds_of(area: Area | None, view: SquareView, margin: int = 0) -> Window:
    """The part of the view within a margin of an area's bounding box; all of it for no area."""
    whole = Window.whole(view.shape)
    if area is None:
        return whole
    left, top, right, bottom = area.bounds
    return Window.around([top, bottom], [left, right], margin).clipped(whole)


def _check_fit(template: Template, query: Query, view: SquareView) -> None:
    smallest, largest = (
        np.array(template.shape) * query.zoom * scale for scale in (query.scales[0][0], query.scales[-1][1])
    )
    if (np.sort(smallest) > np.sort(view.shape) + 0.5).any():
        raise ValueError(
            f"The template ({smallest[0]:.0f} x {smallest[1]:.0f} pixels) is larger than the image "
            f"({view.shape[0]} x {view.shape[1]})."
        )
    if largest.max() > limits.TEMPLATE_SIDE:
        raise ValueError(
            f"At this image's resolution and these scales the template is {largest.max():.0f} pixels long, "
            f"past the limit of {limits.TEMPLATE_SIDE}. Reduce the image."
        )
