"""What the user does to the hits, and taking it back. A verdict belongs to a place, not to a search."""

import copy
import itertools
import math
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from ... import limits
from ...geometry.square_view import SquareView
from ...io.tables.columns import ACCEPTED, ADDED, REJECTED, UNREVIEWED
from .outlines import SAME_OUTLINE, Mark, Outline, Outlines
from .settings import OWN_NAMES
from .training import MOST_IN_PATCHES
from .work import Findings, Work

# Undo forgets its oldest steps past so many, or when their searches hold so many hits in all.
_MOST_STEPS, _MOST_KEPT_HITS = 1000, 500_000


class Review:
    """The present `work`, the states before it, and the threshold, which is no step of its own."""

    def __init__(self, view: SquareView, source: Any = None) -> None:
        self.view, self.source = view, source
        self.work = Work.blank(view)
        self.threshold = self.work.settings.threshold
        self._history: list[tuple[Work, float]] = []
        self._keys = itertools.count()
        self.lock = threading.RLock()  # the page, the search and the saver each have a thread

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    @property
    def lowest(self) -> float:
        """The slider's lower end."""
        floor = max(self.work.settings.floor, min(self.work.findings.floor, 0.99))
        least = self.work.given.outlines.score.min(initial=floor)
        return min(math.floor(round(100 * least, 6)) / 100, self.threshold)

    def keyed(self, marks: Iterable[Mark]) -> dict[int, Mark]:
        return {next(self._keys): mark for mark in marks}

    def amend(self, **changes: Any) -> None:
        """Change fields of the work as part of the last step."""
        self.work = replace(self.work, **changes)

    def change(self, **changes: Any) -> None:
        """Change fields of the work as a new step."""
        self._history.append((self.work, self.threshold))
        self.amend(**changes)
        del self._history[:-_MOST_STEPS]
        while len(self._history) > 1 and self._kept_hits() > _MOST_KEPT_HITS:
            del self._history[0]

    def undo(self) -> Outline | None:
        """Take back the last step, with the hits that it led to. If it was about one object, say which."""
        if not self._history:
            return None
        undone, (self.work, threshold) = self.work, self._history.pop()
        if (undone.settings.scale, undone.given) != (self.work.settings.scale, self.work.given):
            self.threshold = threshold
        both = {**undone.marks, **self.work.marks}
        differing = (key for key in both if undone.marks.get(key) is not self.work.marks.get(key))
        return next((both[key].outline for key in sorted(differing, reverse=True)), None)

    def start_afresh(self) -> None:
        settings = self.work.settings
        kept = settings._replace(mode="similar" if settings.mode == "loaded" else settings.mode, loaded=None)
        blank = Work.blank(self.view)
        self.change()
        self.work, self.threshold = replace(blank, settings=kept), kept.threshold

    def configure(self, **changes: Any) -> None:
        """Change the settings."""
        before = self.work.settings
        settings = before.changed(**changes)
        if settings != before:
            self.change(settings=settings)
        if settings.scale != before.scale:
            self.threshold = settings.threshold

    def add(self, outline: Outline, *, is_example: bool = False, replacing: Outline | None = None) -> None:
        """Add an object, or reshape one. One that is drawn round a marked object takes that mark's place."""
        work = self.work
        region = outline.region(self.view)
        region.check_inside(self.view, "The object")
        if max(region.shape) > limits.TEMPLATE_SIDE:
            raise ValueError(f"An object can be at most {limits.TEMPLATE_SIDE} pixels long. Zoom in.")
        if not work.is_in_area(Outlines.of([outline]))[0]:
            raise ValueError("That object lies outside the search area. Widen the area, or clear it.")
        key = self.key_of(outline, replacing)
        old = None if key is None else work.marks[key]
        is_example = is_example or (old is not None and old.is_example and old.outline.label == outline.label)
        under = work.given.pairs_with(Outlines.of([outline]), work.settings.max_overlap)[1].tolist()
        taken = {mark.given for mark in work.marks.values()}
        given = old.given if old else next((number for number in under if number not in taken), None)
        # A given hit may have columns of the user's own, which the object that replaces it keeps.
        record = old.record if old else {} if given is None else work.given.table.iloc[given].to_dict()
        mark = Mark(ADDED, outline, record | self._record(outline, is_example), is_example, given)
        self._mark({next(self._keys) if key is None else key: mark})

    def key_of(self, outline: Outline, replacing: Outline | None = None) -> int | None:
        """The key of the mark that a drawn outline would replace."""
        if replacing is not None:
            return self._keys_at([replacing])[0]
        work, drawn = self.work, Outlines.of([outline])
        for number in work.marked.pairs_with(drawn, work.settings.max_overlap)[1].tolist():
            # A car beside the middle of a bus is an object of its own.
            if work.marked.outlines[number : number + 1].overlaps(drawn)[0] > 0.2:
                return list(work.marks)[number]
        return None

    def judge(self, outlines: list[Outline], status: str) -> None:
        """Give a verdict, or clear it with "unreviewed". An added object is removed if it is rejected."""
        self._mark(self._verdicts(outlines, status))

    def after_verdict(self, outline: Outline, status: str) -> Work:
        """What the work would become, with nothing changed."""
        trial = copy.copy(self)
        trial._history = []
        trial.judge([outline], status)
        return trial.work

    def classify(self, outlines: list[Outline], label: int) -> None:
        """Move hits to a class, which accepts them. An example stays one if its new class has none."""
        changes: dict[int, Mark | None] = {}
        has_example = self.work.example_of(label) is not None
        for key, mark in self._marks_at(outlines):
            if mark.outline.label != label or mark.status not in (ACCEPTED, ADDED):
                is_example = mark.is_example and not has_example
                has_example |= is_example
                status, outline = (
                    ADDED if mark.status == ADDED else ACCEPTED,
                    mark.outline._replace(label=label),
                )
                changes[key] = mark._replace(status=status, outline=outline, is_example=is_example)
        self._mark(changes)

    def take(self, findings: Findings) -> None:
        """Put a new search's hits in place of the old, as part of the step that led to it."""
        marks = {key: mark for key, mark in self.work.marks.items() if mark.status != UNREVIEWED}
        self.amend(findings=findings, marks=marks)

    def add_area(self, shape: shapely.Geometry) -> None:
        self.change(areas=(*self.work.areas, self.on_image(shape)))

    def add_patch(self, shape: shapely.Geometry) -> None:
        """Say that the objects in a patch are just those that are counted there, which accepts them."""
        patches = (*self.work.patches, self.on_image(shape))
        counted = self.work.counted(self.threshold)
        inside = counted[counted.lie_in(shapely.union_all(patches))]
        if len(inside) > MOST_IN_PATCHES:
            raise ValueError(
                f"Complete patches can hold {MOST_IN_PATCHES} objects in all, not {len(inside):,}. "
                "About 15 are enough."
            )
        self._mark(self._verdicts(inside.each(), ACCEPTED), patches=patches)

    def on_image(self, shape: shapely.Geometry) -> shapely.Geometry:
        """The part of a drawn shape that is on the image."""
        rows, cols = self.view.shape
        part = shapely.buffer(shapely.make_valid(shape) & shapely.box(-0.5, -0.5, cols - 0.5, rows - 0.5), 0)
        if not part.area >= 4:
            raise ValueError("That shape covers no ground of the image. Draw it again.")
        return part

    def _kept_hits(self) -> int:
        return sum(len(findings.hits.outlines) for findings in {work.findings for work, _ in self._history})

    def _keys_at(self, outlines: list[Outline]) -> list[int | None]:
        """For each outline, the key of the mark with its very centre."""
        tree, keys = KDTree(self.work.marked.outlines.centres), [*self.work.marks, None]
        numbers = tree.query(Outlines.of(outlines).centres, distance_upper_bound=SAME_OUTLINE)[1]
        return [keys[number] for number in np.ravel(numbers)]

    def _marks_at(self, outlines: list[Outline]) -> list[tuple[int, Mark]]:
        """The key and the mark of each hit. One that has none gets an unreviewed mark, and a new key."""
        return [
            (next(self._keys), self._mark_for(outline)) if key is None else (key, self.work.marks[key])
            for outline, key in zip(outlines, self._keys_at(outlines), strict=True)
        ]

    def _verdicts(self, outlines: list[Outline], status: str) -> dict[int, Mark | None]:
        changes: dict[int, Mark | None] = {}
        for key, mark in self._marks_at(outlines):
            if mark.status == ADDED:
                changes |= {key: None} if status == REJECTED else {}
            elif mark.status != status:
                # A cleared hit keeps its mark, since the search that the verdict taught may lack the hit.
                changes[key] = mark._replace(status=status)
        return changes

    def _mark(self, changes: dict[int, Mark | None], **others: Any) -> None:
        """Set or remove marks. Those that are set become the newest."""
        if changes or others:
            kept = {key: mark for key, mark in self.work.marks.items() if key not in changes}
            self.change(marks=kept | {key: mark for key, mark in changes.items() if mark}, **others)

    def _mark_for(self, outline: Outline) -> Mark:
        for hits in (self.work.given, self.work.findings.hits):
            if (found := hits.find(outline)) is not None:
                number, outline = found
                given = number if hits is self.work.given else None
                return Mark(UNREVIEWED, outline, hits.table.iloc[number].to_dict(), given=given)
        # A newer search dropped the hit while the user was looking at it.
        return Mark(UNREVIEWED, outline, self._record(outline, False))

    def _record(self, outline: Outline, is_example: bool) -> dict[str, Any]:
        example = outline if is_example else self.work.example_of(outline.label) or outline
        ratio = math.sqrt(outline.height * outline.width / (example.height * example.width))
        name = OWN_NAMES[self.work.settings.mode]
        return Outlines.of([outline]).table(self.view, name, ratio).iloc[0].to_dict()
