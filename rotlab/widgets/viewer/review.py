"""The hits on show and the user's verdicts on them. A verdict belongs to a place, not to a search."""

from __future__ import annotations

import itertools
import math
from functools import cached_property
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from ...matching.hits import hit_table, view_boxes
from ...matching.region import Region
from ...raster.ground import Ground

STATUSES = UNREVIEWED, ACCEPTED, REJECTED, ADDED = "unreviewed", "accepted", "rejected", "added"
# A new hit is at a judged place if its centre is within this share of the footprint's size from it.
SAME_PLACE = 0.35


class Pose(NamedTuple):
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
    def of(cls, region: Region, ground: Ground) -> Pose:
        row, col = map(float, ground.to_view(region.row, region.col))
        return cls(
            row, col, region.height, region.width, region.angle or 0, 1.0, region.is_round, region.has_front
        )

    def region(self, ground: Ground) -> Region:
        row, col = map(float, ground.to_file(self.row, self.col))
        shape = {"is_round": bool(self.is_round), "has_front": bool(self.has_front)}
        return Region(row, col, self.height, self.width, self.angle, **shape)


class Mark(NamedTuple):
    """A verdict or an added object, with its row of the table. `given` numbers the given hit that it judges."""

    status: str
    pose: Pose
    record: dict[str, Any]
    is_example: bool = False
    given: int | None = None


class Candidates:
    """A table of hits, with a `Pose` in each row of `poses`."""

    def __init__(self, table: geopandas.GeoDataFrame, ground: Ground, has_front: Any = True) -> None:
        self.table = table.reset_index(drop=True)
        is_round = shapely.get_num_coordinates(np.asarray(table.geometry.array)) > 5
        fronts = np.broadcast_to(has_front, len(table))
        self.poses = np.column_stack([*view_boxes(table, ground), table["score"], is_round, fronts])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.poses[:, :2])

    def at_places_of(self, poses: np.ndarray) -> np.ndarray:
        """The numbers of the candidates that lie at the place of any of these poses."""
        if not len(self.poses) or not len(poses):
            return np.empty(0, int)
        nearest = self._tree.query(poses[:, :2], k=range(1, min(4, len(self.poses)) + 1))[1]
        rows, cols = np.moveaxis(self.poses[nearest, :2] - poses[:, None, :2], -1, 0)
        height, width, angle = poses.T[2:5, :, None]
        cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        distance = np.hypot((rows * cos + cols * sin) / height, (cols * cos - rows * sin) / width)
        return np.unique(nearest[distance < SAME_PLACE])

    def number_of(self, pose: Pose) -> int | None:
        """The candidate that has this very pose."""
        same = np.flatnonzero((np.abs(self.poses[:, :6] - pose[:6]) < 1e-3).all(axis=1))
        return int(same[0]) if len(same) else None


class Review:
    """`given` hits came from elsewhere and stay; `found` ones are the last search's; `marks` outrank both."""

    def __init__(self, ground: Ground) -> None:
        self.ground = ground
        self.nothing = Candidates(_table_of([], ground, "", 1), ground)
        self.given = self.found = self.nothing
        self.marks: dict[int, Mark] = {}
        self._history: list[tuple[int, Mark | None]] = []
        self._keys = itertools.count()

    @property
    def example(self) -> Pose | None:
        return next((mark.pose for mark in self.marks.values() if mark.is_example), None)

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    def restore(self, mark: Mark) -> None:
        """Take in a mark from an earlier session, which is past undoing."""
        self.marks[next(self._keys)] = mark

    def add(self, pose: Pose, name: str, *, is_example: bool = False, replacing: Pose | None = None) -> None:
        """Add an object, or reshape one. One added on top of a mark takes that mark's place."""
        key = self._key_at(replacing or pose, within=0.5 * SAME_PLACE * min(pose.height, pose.width))
        old = None if key is None else self.marks[key]
        is_example = is_example or (old is not None and old.is_example)
        given = old.given if old else next(iter(self.given.at_places_of(np.array([pose])).tolist()), None)
        self._set(key, Mark(ADDED, pose, self._record(pose, name, is_example), is_example, given))

    def judge(self, pose: Pose, status: str, name: str) -> None:
        """Give a verdict, or take it back with "unreviewed". An added object goes unless it is accepted."""
        key = self._key_at(pose, within=1e-3)
        if key is not None:
            mark = self.marks[key]
            if status == mark.status or (mark.status, status) == (ADDED, ACCEPTED):
                return
            is_kept = mark.status != ADDED and status != UNREVIEWED
            self._set(key, mark._replace(status=status) if is_kept else None)
        elif status != UNREVIEWED:
            given = self.given.number_of(pose)
            source, number = (
                (self.found, self.found.number_of(pose)) if given is None else (self.given, given)
            )
            # A newer search may have dropped the hit while the user was looking at it.
            record = (
                self._record(pose, name, False) if number is None else source.table.iloc[number].to_dict()
            )
            self._set(None, Mark(status, pose, record, given=given))

    def undo(self) -> Pose | None:
        """Take back the last change, and say where it was."""
        if not self._history:
            return None
        key, before = self._history.pop()
        after = self.marks.pop(key, None)
        if before is not None:
            self.marks[key] = before
        return (before or after).pose  # type: ignore[union-attr]

    def mark_poses(self) -> np.ndarray:
        return np.array([mark.pose for mark in self.marks.values()], float).reshape(-1, len(Pose._fields))

    def candidate_poses(self) -> np.ndarray:
        """The given hits, then the found."""
        return np.concatenate([self.given.poses, self.found.poses])

    def covered(self) -> np.ndarray:
        """The rows of `candidate_poses` that a mark or a given hit stands for."""
        judged = np.array([mark.given for mark in self.marks.values() if mark.given is not None], int)
        repeated = self.found.at_places_of(np.concatenate([self.mark_poses(), self.given.poses]))
        return np.concatenate([judged, len(self.given.poses) + repeated])

    def table(self, threshold: float, *, keeps_given: bool = False) -> geopandas.GeoDataFrame:
        """Every mark, and the other hits that reach the threshold, best first.

        Beside `status` it has `is_example` and `has_front`, which a later session needs.
        """
        poses, count = self.candidate_poses(), len(self.given.poses)
        shown = poses[:, 5] >= threshold
        shown[:count] |= keeps_given
        shown[self.covered()] = False
        parts = [
            hits.table[rows].assign(status=UNREVIEWED, is_example=False, has_front=hits.poses[rows, 7] > 0)
            for hits, rows in ((self.given, shown[:count]), (self.found, shown[count:]))
        ]
        if records := [
            mark.record
            | {"status": mark.status, "is_example": mark.is_example, "has_front": bool(mark.pose.has_front)}
            for mark in self.marks.values()
        ]:
            parts.insert(0, geopandas.GeoDataFrame(records, crs=self.ground.crs))
        table = pd.concat([part for part in parts if len(part)] or parts[-1:], ignore_index=True)
        table = table.astype({"status": "str", "template": "str"})
        table.attrs = self.given.table.attrs | self.found.table.attrs
        return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)

    def _key_at(self, pose: Pose, within: float) -> int | None:
        distances = {key: math.dist(mark.pose[:2], pose[:2]) for key, mark in self.marks.items()}
        return min(
            (key for key in distances if distances[key] <= within), key=distances.__getitem__, default=None
        )

    def _set(self, key: int | None, mark: Mark | None) -> None:
        key = next(self._keys) if key is None else key
        self._history.append((key, self.marks.pop(key, None)))
        if mark is not None:
            self.marks[key] = mark

    def _record(self, pose: Pose, name: str, is_example: bool) -> dict[str, Any]:
        example = pose if is_example else self.example or pose
        ratio = math.sqrt(pose.height * pose.width / (example.height * example.width))
        return _table_of([pose], self.ground, name, ratio).iloc[0].to_dict()


def _table_of(poses: list[Pose], ground: Ground, name: str, size_ratio: float) -> geopandas.GeoDataFrame:
    columns = dict(zip(Pose._fields, np.array(poses, float).reshape(-1, len(Pose._fields)).T, strict=True))
    ones = np.ones(len(poses))
    return hit_table(
        ground, **columns, size_ratio=size_ratio * ones, visible=ones, template=[name] * len(poses)
    )
