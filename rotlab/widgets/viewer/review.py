"""The hits on show and the user's verdicts on them. A verdict belongs to a place, not to a search."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ...geometry.boxes import Boxes
from ...geometry.square_view import SquareView
from ...io.tables.columns import ACCEPTED, ADDED, UNREVIEWED
from ...io.tables.hits import boxes_of, hit_table
from ...templates.region import Region

# A new hit is at a judged place if its centre is within this share of the footprint's size from it.
SAME_PLACE = 0.35
SAME_OUTLINE = 1e-3


class Outline(NamedTuple):
    """A footprint in view pixels, with its score. The page reads rows of these numbers in this order."""

    row: float
    col: float
    height: float
    width: float
    angle: float
    score: float = 1.0
    is_round: bool = False
    has_front: bool = True

    @classmethod
    def of(cls, region: Region, view: SquareView) -> Outline:
        row, col, angle, _ = region.pose(view)
        return cls(row, col, region.height, region.width, angle, 1.0, region.is_round, region.has_front)

    def region(self, view: SquareView) -> Region:
        row, col = map(float, view.to_file(self.row, self.col))
        shape = {"is_round": bool(self.is_round), "has_front": bool(self.has_front)}
        return Region(row, col, self.height, self.width, self.angle, **shape)


class Mark(NamedTuple):
    """A verdict or an added object, with its row of the table and the number of any given hit under it."""

    status: str
    outline: Outline
    record: dict[str, Any]
    is_example: bool = False
    given: int | None = None


@dataclass(frozen=True, eq=False)
class Outlines(Boxes):
    """Many of `Outline`."""

    score: np.ndarray
    has_front: np.ndarray

    @classmethod
    def of(cls, outlines: Iterable[Outline]) -> Outlines:
        columns = np.array(list(outlines), float).reshape(-1, len(Outline._fields)).T
        return cls(**dict(zip(Outline._fields, columns, strict=True)))

    def rows(self) -> np.ndarray:
        """An (outline, field) array, as the page reads it."""
        return np.column_stack([getattr(self, name) for name in Outline._fields])

    def each(self) -> list[Outline]:
        return [Outline(*row) for row in self.rows().tolist()]

    def tree(self) -> KDTree:
        return KDTree(np.column_stack([self.row, self.col]))


class Candidates:
    """A table of hits on the image, with their outlines."""

    def __init__(self, table: geopandas.GeoDataFrame, view: SquareView, has_front: Any = True) -> None:
        self.table = table.reset_index(drop=True)
        scores, fronts = table["score"].to_numpy(float), np.broadcast_to(has_front, len(table))
        self.outlines = Outlines(**vars(boxes_of(table, view)), score=scores, has_front=fronts)

    @cached_property
    def _tree(self) -> KDTree:
        return self.outlines.tree()

    def at_places_of(self, boxes: Boxes) -> np.ndarray:
        """The numbers of the candidates that lie at the place of any of these boxes."""
        own = self.outlines
        if not len(own) or not len(boxes):
            return np.empty(0, int)
        nearest = self._tree.query(np.column_stack([boxes.row, boxes.col]), k=range(1, min(4, len(own)) + 1))[
            1
        ]
        half_sizes = np.hypot(*boxes.offsets(own.row[nearest], own.col[nearest]))
        return np.unique(nearest[half_sizes < 2 * SAME_PLACE])

    def find(self, outline: Outline) -> tuple[int, Outline] | None:
        """The number and the whole outline of the candidate with this very box and score."""
        for number in sorted(self._tree.query_ball_point((outline.row, outline.col), SAME_OUTLINE)):
            [own] = self.outlines[number : number + 1].each()
            same_flags = outline._replace(is_round=own.is_round, has_front=own.has_front)
            if np.abs(np.subtract(own, same_flags)).max() < SAME_OUTLINE:
                return number, own
        return None


class Review:
    """`given` hits came from elsewhere and stay; `found` ones are the last search's; `marks` outrank both."""

    def __init__(self, view: SquareView) -> None:
        self.view = view
        self.nothing = Candidates(_table_of(Outlines.of([]), view, "", 1), view)
        self.given = self.found = self.nothing
        self.marks: dict[int, Mark] = {}
        self._history: list[dict[int, Mark | None]] = []
        self._keys = itertools.count()

    @property
    def example(self) -> Outline | None:
        return next((mark.outline for mark in self.marks.values() if mark.is_example), None)

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def restore(self, mark: Mark) -> None:
        """Take in a mark from a saved review, which is past undoing."""
        self.marks[next(self._keys)] = mark

    def add(
        self, outline: Outline, name: str, *, is_example: bool = False, replacing: Outline | None = None
    ) -> None:
        """Add an object, or reshape one. One added on top of a mark takes that mark's place."""
        [key] = self._keys_at(
            [replacing or outline], within=0.5 * SAME_PLACE * min(outline.height, outline.width)
        )
        old = None if key is None else self.marks[key]
        is_example = is_example or (old is not None and old.is_example)
        given = (
            old.given if old else next(iter(self.given.at_places_of(Outlines.of([outline])).tolist()), None)
        )
        # A given hit may have columns of the user's own, which the object that replaces it keeps.
        record = old.record if old else {} if given is None else self.given.table.iloc[given].to_dict()
        mark = Mark(ADDED, outline, record | self._record(outline, name, is_example), is_example, given)
        self._change({next(self._keys) if key is None else key: mark})

    def judge(self, outlines: list[Outline], status: str, name: str) -> None:
        """Give a verdict, or take it back with "unreviewed". An added object goes unless it is accepted."""
        changes: dict[int, Mark | None] = {}
        for outline, key in zip(outlines, self._keys_at(outlines, within=SAME_OUTLINE), strict=True):
            if key is None:
                if status != UNREVIEWED:
                    changes[next(self._keys)] = self._verdict(outline, status, name)
            elif self.marks[key].status == ADDED:
                if status != ACCEPTED:
                    changes[key] = None
            elif self.marks[key].status != status:
                changes[key] = None if status == UNREVIEWED else self.marks[key]._replace(status=status)
        self._change(changes)

    def undo(self) -> Outline | None:
        """Take back the last change, and say where it was."""
        if not self._history:
            return None
        before = self._history.pop()
        after = self._apply(before)
        return next(mark.outline for mark in (*before.values(), *after.values()) if mark is not None)

    def mark_outlines(self) -> Outlines:
        return Outlines.of(mark.outline for mark in self.marks.values())

    def candidate_outlines(self) -> Outlines:
        """The given hits, then the found."""
        return Outlines.joined([self.given.outlines, self.found.outlines])

    def covered(self) -> np.ndarray:
        """The rows of `candidate_outlines` that a mark or a given hit stands for."""
        judged = np.array([mark.given for mark in self.marks.values() if mark.given is not None], int)
        repeated = self.found.at_places_of(Outlines.joined([self.mark_outlines(), self.given.outlines]))
        return np.concatenate([judged, len(self.given.outlines) + repeated])

    def table(self, threshold: float, *, keeps_given: bool = False) -> geopandas.GeoDataFrame:
        """Every mark, and the other hits that reach the threshold, best first.

        Beside `status` it has `is_example` and `has_front`, which resuming needs.
        """
        outlines, count = self.candidate_outlines(), len(self.given.outlines)
        shown = outlines.score >= threshold
        shown[:count] |= keeps_given
        shown[self.covered()] = False
        parts = [
            hits.table[rows].assign(
                status=UNREVIEWED, is_example=False, has_front=hits.outlines.has_front[rows] > 0
            )
            for hits, rows in ((self.given, shown[:count]), (self.found, shown[count:]))
        ]
        if records := [
            mark.record
            | {
                "status": mark.status,
                "is_example": mark.is_example,
                "has_front": bool(mark.outline.has_front),
            }
            for mark in self.marks.values()
        ]:
            parts.insert(0, geopandas.GeoDataFrame(records, crs=self.view.crs))
        table = pd.concat([part for part in parts if len(part)] or parts[-1:], ignore_index=True)
        table = table.astype({"status": "str", "template": "str"})
        table.attrs = self.given.table.attrs | self.found.table.attrs
        return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def _keys_at(self, outlines: list[Outline], within: float) -> list[int | None]:
        """For each outline, the key of the nearest mark if it is within reach."""
        tree, keys = self.mark_outlines().tree(), [*self.marks, None]
        centres = np.reshape([(outline.row, outline.col) for outline in outlines], (-1, 2))
        return [keys[number] for number in tree.query(centres, distance_upper_bound=within)[1]]

    def _change(self, changes: dict[int, Mark | None]) -> None:
        if changes:
            self._history.append(self._apply(changes))

    def _apply(self, changes: dict[int, Mark | None]) -> dict[int, Mark | None]:
        """Set or remove marks, and return the changes that would reverse this."""
        reverse = {key: self.marks.pop(key, None) for key in changes}
        self.marks |= {key: mark for key, mark in changes.items() if mark is not None}
        return reverse

    def _verdict(self, outline: Outline, status: str, name: str) -> Mark:
        for hits in (self.given, self.found):
            if (found := hits.find(outline)) is not None:
                number, outline = found
                given = number if hits is self.given else None
                return Mark(status, outline, hits.table.iloc[number].to_dict(), given=given)
        # A newer search dropped the hit while the user was looking at it.
        return Mark(status, outline, self._record(outline, name, False))

    def _record(self, outline: Outline, name: str, is_example: bool) -> dict[str, Any]:
        example = outline if is_example else self.example or outline
        ratio = math.sqrt(outline.height * outline.width / (example.height * example.width))
        return _table_of(Outlines.of([outline]), self.view, name, ratio).iloc[0].to_dict()


def _table_of(outlines: Outlines, view: SquareView, name: str, size_ratio: float) -> geopandas.GeoDataFrame:
    return hit_table(
        view,
        outlines,
        score=outlines.score,
        template=name,
        has_front=outlines.has_front,
        size_ratio=size_ratio,
    )
