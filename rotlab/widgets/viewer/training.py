"""From the user's marks to a template."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import geopandas
import numpy as np
import shapely
import xarray as xr

from ...geometry.square_view import SquareView
from ...io.tables.columns import ACCEPTED, ADDED, REJECTED
from ...learning.marks import MOST_MARKS, SHORTEST_EXAMPLE
from ...learning.teaching import learn
from ...templates.region import Region
from ...templates.template import Template
from .outlines import Candidates, Mark, Outline, Outlines, Places, on_map
from .settings import OWN_NAMES, Settings

# The newest so many objects of each class, and as many rejected places, teach the template.
TEACHING_MARKS = 50
# All objects on complete ground teach too, and `learn` has a limit.
MOST_IN_PATCHES = MOST_MARKS - TEACHING_MARKS - 1

# Plain templates have one class each, so several classes need several.
type Templates = Template | dict[str, Template]


class ClassExamples(NamedTuple):
    label: int
    name: str
    regions: tuple[Region, ...]


class TrainingSet(NamedTuple):
    """All that a search is made from. `area` and `complete` are in the image's map coordinates."""

    settings: Settings
    area: shapely.Geometry | None
    classes: tuple[ClassExamples, ...] = ()
    negatives: tuple[Region, ...] = ()
    complete: shapely.Geometry | None = None

    @classmethod
    def of(
        cls,
        marks: Iterable[Mark],
        names: Mapping[int, str],
        settings: Settings,
        area: shapely.Geometry | None,
        complete: shapely.Geometry | None,
        view: SquareView,
    ) -> TrainingSet | None:
        """From shapes in view pixels. None while there is nothing to search for."""
        marks, area = list(marks), on_map(area, view)
        if settings.mode == "loaded":
            return cls(settings, area)
        if not any(mark.is_example for mark in marks):
            return None
        learns, classes = settings.mode == "similar", []
        for label, name in names.items():
            own = [mark for mark in marks if mark.outline.label == label and mark.status in (ACCEPTED, ADDED)]
            # A class that has only had hits moved to it takes the first of those for its example.
            leaders = [mark for mark in own if mark.is_example] + [mark for mark in own if _can_teach(mark)]
            if leaders:
                others = [mark.outline for mark in own if mark is not leaders[0] and learns]
                outlines = [leaders[0].outline, *_teachers(others, complete)]
                classes.append(ClassExamples(label, name, tuple(one.region(view) for one in outlines)))
        if not learns:
            return cls(settings, area, tuple(classes))
        negatives = tuple(outline.region(view) for outline in _mistakes(marks)[-TEACHING_MARKS:])
        return cls(settings, area, tuple(classes), negatives, on_map(complete, view))

    @property
    def subject(self) -> tuple[Any, ...]:
        """Hits stay meaningful for as long as this is unchanged."""
        return self.settings, self.area, [one.regions[0] for one in self.classes[:1]]

    @property
    def labels(self) -> dict[str, int]:
        """The class of each name that a hit may have in its `template` column."""
        unnamed = OWN_NAMES[self.settings.mode]
        if not self.classes and (loaded := self.settings.loaded):
            return dict(zip(loaded.template.classes or [unnamed], loaded.labels, strict=True))
        return {one.name or unnamed: one.label for one in self.classes}

    def template(self, image: xr.DataArray) -> Templates:
        if not self.classes and self.settings.loaded:
            return self.settings.loaded.template
        examples = {name: list(one.regions) for name, one in zip(self.labels, self.classes, strict=True)}
        if self.settings.mode != "similar":
            plain = {name: _cut(image, regions[0], self.settings) for name, regions in examples.items()}
            return plain if len(plain) > 1 else plain.popitem()[1]
        # The page shows the template's quality, and what each round changed. These warnings would land under
        # some cell, and catching them would affect every thread.
        warnings.filterwarnings("ignore", "These marks do not tell|A negative looks just", module=__name__)
        given = examples if len(examples) > 1 or self.classes[0].name else examples.popitem()[1]
        return learn(image, given, negatives=list(self.negatives), complete=self.complete)

    def named(self, template: Templates) -> dict[str, Template]:
        """As `find` takes it."""
        return template if isinstance(template, dict) else {next(iter(self.labels)): template}

    def candidates(self, template: Templates, hits: geopandas.GeoDataFrame, view: SquareView) -> Candidates:
        """What `find` gave for the `named` template, with the class of each hit."""
        has_front = all(one.has_front for one in self.named(template).values())
        return Candidates(hits, view, has_front, hits["template"].map(self.labels).to_numpy(int))


def check_example(image: xr.DataArray, region: Region, settings: Settings) -> None:
    """Refuse at once what would only fail in the background, and then block a better mark."""
    if settings.mode == "similar" and (length := max(region.height, region.width)) < SHORTEST_EXAMPLE:
        raise ValueError(
            f"An example must be at least {SHORTEST_EXAMPLE} pixels long, not {length:.2g}. Draw it larger."
        )
    try:
        _cut(image, region, settings)
    except ValueError as error:
        raise ValueError(f"{error} Mark another example.") from error


def _cut(image: xr.DataArray, region: Region, settings: Settings) -> Template:
    if settings.mode == "edges":
        return Template.cut(image, region, match="edges", polarity=settings.polarity)
    return Template.cut(image, region)


def _can_teach(mark: Mark) -> bool:
    return max(mark.outline.height, mark.outline.width) >= SHORTEST_EXAMPLE


def _teachers(objects: list[Outline], complete: shapely.Geometry | None) -> list[Outline]:
    """The newest, and all on complete ground, where any that was left out would be taken for background."""
    teaches = Outlines.of(objects).lie_in(complete or shapely.Polygon())
    teaches[np.flatnonzero(~teaches)[-TEACHING_MARKS:]] = True
    return [objects[number] for number in np.flatnonzero(teaches)[: MOST_MARKS - 1]]


def _mistakes(marks: list[Mark]) -> list[Outline]:
    """The rejected hits, but for those that were only a second hit on an object."""
    objects = Outlines.of(mark.outline for mark in marks if mark.status in (ACCEPTED, ADDED))
    rejected = [mark.outline for mark in marks if mark.status == REJECTED]
    repeats = set(Places(Outlines.of(rejected)).pairs_with(objects, are_objects=False)[1].tolist())
    return [outline for number, outline in enumerate(rejected) if number not in repeats]
