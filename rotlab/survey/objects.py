"""Hits, labels and zones as a survey compares them: in one frame, each with a centre and a class."""

import os
from typing import Any, NamedTuple

import geopandas
import numpy as np
import pandas as pd
import shapely

from ..io.tables.columns import CLASS_COLUMNS, REJECTED, statuses_of
from ..io.tables.reading import read
from ..io.tables.sources import SOURCE
from .frames import column_named, table_in_frame_of

# What tells apart the images of one table.
SCENE_COLUMNS = (SOURCE, "frame", "time")
LABEL_CLASS_COLUMNS = (*CLASS_COLUMNS, "template")
# The one class of objects whose classes are not known.
ANY_CLASS = "all"
# A centre on the line between two zones belongs to just one, since it is moved by this share of its size.
_NUDGE = np.array([1.0, 0.618]) * 1e-12


class Objects(NamedTuple):
    """The rows of a table that are not rejected, with the (x, y) centre and the class of each."""

    table: geopandas.GeoDataFrame
    centres: np.ndarray
    classes: pd.Categorical | None

    @classmethod
    def of_hits(cls, given: Any) -> Objects:
        hits = read(given) if isinstance(given, str | os.PathLike) else given
        if not isinstance(hits, geopandas.GeoDataFrame):
            raise TypeError(f"hits must be a GeoDataFrame or a file's path, not {type(given).__name__}.")
        return cls._of(table_in_frame_of(hits, hits), ("template", *CLASS_COLUMNS))

    @classmethod
    def of_labels(cls, given: Any, hits: Objects) -> Objects:
        table = table_in_frame_of(given, hits.table)
        # A GIS may keep many points as one feature.
        is_bunch = shapely.get_type_id(table.geometry.array) == shapely.GeometryType.MULTIPOINT
        if is_bunch.any():
            table = pd.concat([table[~is_bunch], table[is_bunch].explode()])
        return cls._of(table, LABEL_CLASS_COLUMNS)

    @classmethod
    def _of(cls, table: geopandas.GeoDataFrame, class_columns: tuple[str, ...]) -> Objects:
        if column_named(table, ["status"]) is not None:
            table = table[(statuses_of(table, may_be_foreign=True) != REJECTED).to_numpy()]
        centres = shapely.get_coordinates(shapely.centroid(np.asarray(table.geometry.array)))
        names = column_named(table, class_columns)
        if names is None or not len(table):
            return cls(table, centres, None)
        codes, names = pd.factorize(names, use_na_sentinel=False)
        classes = pd.Categorical(pd.Series(names).convert_dtypes().astype("string").fillna("").str.strip())[
            codes
        ]
        return cls(table, centres, classes if any(classes.categories) else None)

    @property
    def shapes(self) -> np.ndarray:
        return np.asarray(self.table.geometry.array)

    @property
    def scores(self) -> np.ndarray:
        """What a person added, or what has no score, is certain."""
        given = self.table["score"] if "score" in self.table else np.ones(len(self.table))
        return np.nan_to_num(np.asarray(given, float), nan=1)

    @property
    def scene_columns(self) -> list[str]:
        return [name for name in SCENE_COLUMNS if name in self.table and self.table[name].nunique() > 1]

    def scenes(self, *, with_empty: bool) -> tuple[pd.DataFrame, np.ndarray]:
        """A row for each image, with no columns if there is one; and each object's row."""
        columns, searched = self.scene_columns, self.table.attrs.get(SOURCE)
        keys = self.table[columns]
        # Of many images that were searched, those without hits are listed only in `attrs`.
        if with_empty and SOURCE in self.table and isinstance(searched, list) and set(columns) <= {SOURCE}:
            keys = pd.concat([self.table[[SOURCE]], pd.DataFrame({SOURCE: searched})])
        if keys.columns.empty:
            return pd.DataFrame(index=[0]), np.zeros(len(self.table), int)
        numbers, scenes = pd.MultiIndex.from_frame(keys).factorize(sort=True)
        return scenes.to_frame(index=False, name=keys.columns), numbers[: len(self.table)]

    def check_one_scene(self) -> None:
        if columns := self.scene_columns:
            raise ValueError(
                f"This is for one image, but the hits differ in {columns[0]}. Choose one's hits."
            )

    def picked(self, numbers: np.ndarray) -> Objects:
        classes = None if self.classes is None else self.classes[numbers]
        return Objects(self.table.iloc[numbers], self.centres[numbers], classes)

    def within(self, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (shape, object) numbers of each centre that a shape holds."""
        nudge = _NUDGE * max(abs(self.centres).max(initial=0), 1)
        tree = shapely.STRtree(shapely.points(self.centres + nudge))
        return tuple(tree.query(shapely.make_valid(shapes), "intersects"))


def shared_classes(hits: Objects, labels: Objects | None) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The names of the classes, and the number of each hit's and each label's among them.

    Labels that name no class are of every class. Hits of a template that has no name answer to every label.
    """
    found = [] if hits.classes is None else list(hits.classes.categories)
    true = [] if labels is None or labels.classes is None else list(labels.classes.categories)
    sizes = len(hits.table), 0 if labels is None else len(labels.table)
    spelling = {name.casefold(): name for name in found}
    true = [name if name in found else spelling.get(name.casefold(), name) for name in true]
    is_unnamed = sizes[0] > 0 and found in ([], ["template"])
    are_apart = not set(found) & set(true)
    if is_unnamed or (sizes[1] and not true) or (are_apart and len(found) == len(true) == 1):
        name = found[0] if len(found) == 1 else ANY_CLASS
        return [name], np.zeros(sizes[0], int), np.zeros(sizes[1], int)
    if "" in true:
        raise ValueError("Some labels have a class and some have none. Name the class of each.")
    if found and true and are_apart:
        raise ValueError(
            f"The labels' classes, {sorted(true)}, are none of the hits', {found}. Rename them, or leave "
            "out that column to count all classes as one."
        )
    names = list(dict.fromkeys([*found, *true])) or [ANY_CLASS]

    def numbers(objects: Objects | None, own: list[str]) -> np.ndarray:
        if objects is None or objects.classes is None:
            return np.zeros(0, int)
        return pd.Index(names).get_indexer(own)[objects.classes.codes]

    return names, numbers(hits, found), numbers(labels, true)
