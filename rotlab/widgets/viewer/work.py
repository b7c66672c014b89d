"""One state of a review. None is ever changed, so that Undo only has to go back to an earlier one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely

from ...geometry.square_view import SquareView
from ...io.tables.columns import REJECTED, UNREVIEWED
from .audit import Audit
from .outlines import Candidates, Mark, Outline, Outlines, Places
from .progress import Progress
from .settings import Settings
from .training import Templates, TrainingSet

# The title of the one class of a review that names none.
UNNAMED = "objects"
# An object just outside complete ground may be found this share of its size inside, as `learn` allows too.
_PATCH_MARGIN = 0.3


@dataclass(eq=False)
class Findings:
    """What one search has given. A first search fills it as it goes, for every state that shares it."""

    hits: Candidates
    training: TrainingSet | None = None
    template: Templates | None = None
    coverage: float = 1.0  # the share of the search that the hits come from
    floor: float = 0.0  # a file holds no hits under its threshold
    progress: Progress | None = None  # of a search that is not finished

    @property
    def quality(self) -> float | None:
        return getattr(self.template, "quality", None)


@dataclass(frozen=True, eq=False)
class Work:
    """`given` hits came from elsewhere and stay; the `findings` are a search's; `marks` outrank both.

    Marks are in the order in which they were made. `classes` has a name for each number, which is empty for
    a lone class that was given none. Search `areas` and complete `patches` are in view pixels.
    """

    view: SquareView
    given: Candidates
    findings: Findings
    marks: Mapping[int, Mark] = field(default_factory=dict)
    classes: Mapping[int, str] = field(default_factory=lambda: {0: ""})
    settings: Settings = field(default_factory=Settings)
    areas: tuple[shapely.Geometry, ...] = ()
    patches: tuple[shapely.Geometry, ...] = ()
    audit: Audit | None = None

    @classmethod
    def blank(cls, view: SquareView) -> Work:
        return cls(view, Candidates.none(view), Findings(Candidates.none(view)))

    @property
    def titles(self) -> dict[int, str]:
        return {label: name or UNNAMED for label, name in self.classes.items()}

    @cached_property
    def area(self) -> shapely.Geometry | None:
        return shapely.union_all(self.areas) if self.areas else None

    @cached_property
    def complete(self) -> shapely.Geometry | None:
        return shapely.union_all(self.patches) if self.patches else None

    @cached_property
    def training(self) -> TrainingSet | None:
        marks = self.marks.values()
        return TrainingSet.of(marks, self.classes, self.settings, self.area, self.complete, self.view)

    @cached_property
    def marked(self) -> Places:
        return Places(Outlines.of(mark.outline for mark in self.marks.values()))

    @cached_property
    def statuses(self) -> np.ndarray:
        """Of the marks. One whose verdict was cleared is unreviewed, and stays until the next search."""
        return np.array([mark.status for mark in self.marks.values()], object)

    @property
    def candidates(self) -> Outlines:
        """The given hits, then the found."""
        return Outlines.joined([self.given.outlines, self.findings.hits.outlines])

    @property
    def fitting_audit(self) -> Audit | None:
        """The audit, unless it was of other ground or knew fewer classes."""
        audit = self.audit
        return audit if audit and audit.areas == self.areas and set(self.classes) <= audit.labels else None

    @property
    def is_blank(self) -> bool:
        return not (self.marks or len(self.candidates) or self.areas or self.patches or self.audit)

    def example_of(self, label: int) -> Outline | None:
        examples = (mark.outline for mark in self.marks.values() if mark.is_example)
        return next((outline for outline in examples if outline.label == label), None)

    def is_in_area(self, outlines: Outlines) -> np.ndarray:
        return np.ones(len(outlines), bool) if self.area is None else outlines.lie_in(self.area)

    def covered(self) -> np.ndarray:
        """Flags for the `candidates` that a mark, a given hit or a complete patch stands for."""
        given, found, overlap = self.given, self.findings.hits, self.settings.max_overlap
        is_judged = np.zeros(len(given.outlines), bool)
        is_judged[[mark.given for mark in self.marks.values() if mark.given is not None]] = True
        is_repeat = ~np.isin(found.outlines.label, list(self.classes))
        is_repeat[
            found.pairs_with(self.marked.outlines, overlap, are_objects=self.statuses != REJECTED)[1]
        ] = 1
        is_repeat[found.pairs_with(given.outlines, overlap, are_objects=False)[1]] = True
        if self.complete is not None:
            inside = np.flatnonzero(found.outlines.lie_in(self.complete))
            own = found.outlines[inside]
            depth = shapely.distance(self.complete.boundary, shapely.points(own.col, own.row))
            is_repeat[inside[depth > _PATCH_MARGIN * np.minimum(own.height, own.width)]] = True
        return np.concatenate([is_judged, is_repeat])

    def shown(self, threshold: float) -> tuple[np.ndarray, np.ndarray]:
        """Flags for the marks and for the `candidates` that are hits at a threshold."""
        marked, candidates = self.marked.outlines, self.candidates
        return (
            ((self.statuses != UNREVIEWED) | (marked.score >= threshold)) & self.is_in_area(marked),
            (candidates.score >= threshold) & ~self.covered() & self.is_in_area(candidates),
        )

    def counted(self, threshold: float) -> Outlines:
        marks, candidates = self.shown(threshold)
        return Outlines.joined(
            [self.marked.outlines[marks & (self.statuses != REJECTED)], self.candidates[candidates]]
        )
