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
SAME_POSE = 1e-3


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
    """A verdict or an added object, with its row of the table and the number of any given hit under it."""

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
        nearby = sorted(self._tree.query_ball_point(pose[:2], SAME_POSE))
        return next((n for n in nearby if np.abs(self.poses[n, :6] - pose[:6]).max() < SAME_POSE), None)


class Review:
    """`given` hits came from elsewhere and stay; `found` ones are the last search's; `marks` outrank both."""

    def __init__(self, ground: Ground) -> None:
        self.ground = ground
        self.nothing = Candidates(_table_of([], ground, "", 1), ground)
        self.given = self.found = self.nothing
        self.marks: dict[int, Mark] = {}
        self._history: list[dict[int, Mark | None]] = []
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
        [key] = self._keys_at([replacing or pose], within=0.5 * SAME_PLACE * min(pose.height, pose.width))
        old = None if key is None else self.marks[key]
        is_example = is_example or (old is not None and old.is_example)
        given = old.given if old else next(iter(self.given.at_places_of(np.array([pose])).tolist()), None)
        # A given hit may have columns of the user's own, which the object that replaces it keeps.
        record = old.record if old else {} if given is None else self.given.table.iloc[given].to_dict()
        mark = Mark(ADDED, pose, record | self._record(pose, name, is_example), is_example, given)
        self._change({next(self._keys) if key is None else key: mark})

    def judge(self, poses: list[Pose], status: str, name: str) -> None:
        """Give a verdict, or take it back with "unreviewed". An added object goes unless it is accepted."""
        changes: dict[int, Mark | None] = {}
        for pose, key in zip(poses, self._keys_at(poses, within=SAME_POSE), strict=True):
            if key is None:
                if status != UNREVIEWED:
                    changes[next(self._keys)] = self._verdict(pose, status, name)
            elif self.marks[key].status == ADDED:
                if status != ACCEPTED:
                    changes[key] = None
            elif self.marks[key].status != status:
                changes[key] = None if status == UNREVIEWED else self.marks[key]._replace(status=status)
        self._change(changes)

    def undo(self) -> Pose | None:
        """Take back the last change, and say where it was."""
        if not self._history:
            return None
        before = self._history.pop()
        after = self._apply(before)
        return next(mark.pose for mark in (*before.values(), *after.values()) if mark is not None)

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

    def _keys_at(self, poses: list[Pose], within: float) -> list[int | None]:
        """For each pose, the key of the nearest mark if it is within reach."""
        tree, keys = KDTree(self.mark_poses()[:, :2]), [*self.marks, None]
        centres = np.reshape([pose[:2] for pose in poses], (-1, 2))
        return [keys[number] for number in tree.query(centres, distance_upper_bound=within)[1]]

    def _change(self, changes: dict[int, Mark | None]) -> None:
        if changes:
            self._history.append(self._apply(changes))

    def _apply(self, changes: dict[int, Mark | None]) -> dict[int, Mark | None]:
        """Set or remove marks, and return the changes that would reverse this."""
        reverse = {key: self.marks.pop(key, None) for key in changes}
        self.marks |= {key: mark for key, mark in changes.items() if mark is not None}
        return reverse

    def _verdict(self, pose: Pose, status: str, name: str) -> Mark:
        for hits in (self.given, self.found):
            if (number := hits.number_of(pose)) is not None:
                pose, given = Pose(*hits.poses[number].tolist()), number if hits is self.given else None
                return Mark(status, pose, hits.table.iloc[number].to_dict(), given=given)
        # A newer search dropped the hit while the user was looking at it.
        return Mark(status, pose, self._record(pose, name, False))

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
