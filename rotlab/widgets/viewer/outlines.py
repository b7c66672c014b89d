"""Footprints as the viewer and its page exchange them, and the hits and marks that have them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import geopandas
import numpy as np
import shapely
from scipy.spatial import KDTree

from ...geometry.boxes import BOX, Boxes
from ...geometry.square_view import SquareView
from ...io.tables.hits import boxes_of, hit_table
from ...io.tables.pictures import IN_PIXELS, orientation_attrs
from ...templates.region import Region

# Two footprints are at one place if a centre is within this share of the other's size from that one's centre.
SAME_PLACE = 0.35
SAME_OUTLINE = 1e-3
USUAL_OVERLAP = 0.3
_NEIGHBOURS = 4


class Outline(NamedTuple):
    """A footprint in view pixels, its score and the number of its class. The page has the same order."""

    row: float
    col: float
    height: float
    width: float
    angle: float
    score: float = 1.0
    is_round: bool = False
    has_front: bool = True
    label: int = 0

    @classmethod
    def of(cls, region: Region, view: SquareView, label: int = 0) -> Outline:
        row, col, angle, _ = region.pose(view)
        return cls(
            row, col, region.height, region.width, angle, 1.0, region.is_round, region.has_front, label
        )

    @classmethod
    def from_numbers(cls, numbers: Sequence[float]) -> Outline:
        row, col, height, width, angle, score, is_round, has_front, label = numbers
        return cls(row, col, height, width, angle, score, bool(is_round), bool(has_front), int(label))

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
    label: np.ndarray

    @classmethod
    def of(cls, outlines: Iterable[Outline]) -> Outlines:
        columns = np.array(list(outlines), float).reshape(-1, len(Outline._fields)).T
        return cls(**dict(zip(Outline._fields, columns, strict=True)))

    @property
    def centres(self) -> np.ndarray:
        return np.column_stack([self.row, self.col])

    def rows(self) -> np.ndarray:
        """An (outline, field) array, as the page reads it."""
        return np.column_stack([getattr(self, name) for name in Outline._fields]).astype(float)

    def each(self) -> list[Outline]:
        return [Outline.from_numbers(row) for row in self.rows().tolist()]

    def lie_in(self, ground: shapely.Geometry) -> np.ndarray:
        """Which centres lie in a shape whose x is the column and whose y is the row."""
        return shapely.intersects_xy(ground, self.col, self.row)

    def overlaps(self, others: Outlines) -> np.ndarray:
        """The intersection over union of each box and the one of the same number among the others."""
        own, theirs = (shapely.polygons(np.stack(one.points(*BOX), axis=-1)) for one in (self, others))
        shared = shapely.area(shapely.intersection(own, theirs))
        return shared / (shapely.area(own) + shapely.area(theirs) - shared)

    def hold_centres_of(self, others: Outlines, share: float = 2 * SAME_PLACE) -> np.ndarray:
        """Whether the middle `share` of each holds the centre of the one of its number among the others."""
        return np.hypot(*self.offsets(others.row[:, None], others.col[:, None]))[:, 0] < share

    def table(self, view: SquareView, name: str, size_ratio: float = 1) -> geopandas.GeoDataFrame:
        columns: dict[str, Any] = {"score": self.score, "has_front": self.has_front, "size_ratio": size_ratio}
        return hit_table(view, self, template=name, **columns)


def on_map(shape: shapely.Geometry | None, view: SquareView) -> shapely.Geometry | None:
    """A shape whose x is the view's column and whose y is its row, in the image's map coordinates."""
    return shape and shapely.transform(shape, lambda xy: np.column_stack(view.view_to_map(*xy.T[::-1])))


def frame_attrs(view: SquareView) -> dict[str, Any]:
    """What a table must say if its shapes are in a picture's pixels."""
    return orientation_attrs(view) | ({} if view.is_georeferenced else {IN_PIXELS: True})


class Places:
    """An index of outlines, which tells those that stand for the same objects as some others."""

    def __init__(self, outlines: Outlines) -> None:
        self.outlines = outlines

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.outlines.centres)

    def pairs_with(
        self, others: Outlines, max_overlap: float = USUAL_OVERLAP, *, are_objects: Any = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (other, own) numbers of the pairs that are one object, the nearest of each other's first.

        A small mark on a large hit is that hit's object. But if it only says that there is nothing, as
        `are_objects` tells, then it says nothing of the large hit.
        """
        count = min(_NEIGHBOURS, len(self.outlines))
        if not count or not len(others):
            return np.empty(0, int), np.empty(0, int)
        own = self._tree.query(others.centres, k=range(1, count + 1))[1].ravel()
        other = np.repeat(np.arange(len(others)), count)
        first, second = others[other], self.outlines[own]
        is_object = np.broadcast_to(are_objects, len(others))[other]
        is_same = first.hold_centres_of(second) | (is_object & second.hold_centres_of(first))
        if max_overlap > USUAL_OVERLAP:  # objects may lie across each other, so their places are not enough
            is_same[is_same] = first[is_same].overlaps(second[is_same]) > min(max_overlap, 0.9)
        return other[is_same], own[is_same]

    def find(self, outline: Outline) -> tuple[int, Outline] | None:
        """The number and the whole outline of the one with this very box and score."""
        for number in sorted(self._tree.query_ball_point((outline.row, outline.col), SAME_OUTLINE)):
            [own] = self.outlines[number : number + 1].each()
            if np.abs(np.subtract(own[:6], outline[:6])).max() < SAME_OUTLINE:
                return number, own
        return None


class Candidates(Places):
    """A table of hits on the image, with their outlines."""

    def __init__(
        self, table: geopandas.GeoDataFrame, view: SquareView, has_front: Any = True, label: Any = 0
    ) -> None:
        self.table = table.reset_index(drop=True)
        fronts, labels = (np.broadcast_to(values, len(table)) for values in (has_front, label))
        scores = table["score"].to_numpy(float)
        super().__init__(
            Outlines(**vars(boxes_of(table, view)), score=scores, has_front=fronts, label=labels)
        )

    @classmethod
    def none(cls, view: SquareView) -> Candidates:
        return cls(Outlines.of([]).table(view, ""), view)
