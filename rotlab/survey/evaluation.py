"""`evaluate`: hits against the user's own labels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

from ..checks import check_number
from .frames import column_named, zones_in_frame_of
from .objects import LABEL_CLASS_COLUMNS, SCENE_COLUMNS, Objects, shared_classes

RIGHT, FALSE, MISSED = "right", "false", "missed"
FIGURES = ("precision", "recall", "f1", "average_precision", "best_threshold", "best_f1")


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Mapping[str, Any]):
    """How well some hits agree with labels. `evaluate` makes it, and each field is also an item.

    Parameters
    ----------
    precision, recall, f1, average_precision : float
        Over all classes. A share of nothing is NaN.
    best_threshold, best_f1 : float
        The least score to keep for the highest F1, and that F1.
    classes : pandas.DataFrame
        The same figures for each class, with the numbers that are `right`, `false` and `missed`.
    hits, labels : geopandas.GeoDataFrame
        The rows that were judged, with an `outcome` of "right", "false" or "missed". `match` is the index of
        a right one's partner in the other table.

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> result = rotlab.evaluate(aircraft, aircraft)
    >>> result.f1, result["recall"]
    (1.0, 1.0)
    """

    precision: float
    recall: float
    f1: float
    average_precision: float
    best_threshold: float
    best_f1: float
    classes: pd.DataFrame
    hits: geopandas.GeoDataFrame
    labels: geopandas.GeoDataFrame

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __repr__(self) -> str:
        return self.summary.round(3).to_string()

    def _repr_html_(self) -> str:
        return self.summary.round(3).to_html()

    @property
    def outcomes(self) -> geopandas.GeoDataFrame:
        """The hits and the missed labels in one table, with the columns of the hits."""
        missed = self.labels.loc[self.labels["outcome"] == MISSED]
        names = column_named(missed, LABEL_CLASS_COLUMNS)
        rows = {"outcome": MISSED, "template": names, self.hits.geometry.name: missed.geometry}
        rows |= {name: missed[name] for name in SCENE_COLUMNS if name in missed and name in self.hits}
        added = geopandas.GeoDataFrame(rows, missed.index, geometry=self.hits.geometry.name)
        table = pd.concat(
            [self.hits.drop(columns="match"), added.dropna(axis=1, how="all")], ignore_index=True
        )
        table.attrs = self.hits.attrs
        return table

    @property
    def summary(self) -> pd.DataFrame:
        """`classes`, and a last row for all of them if there are several."""
        if len(self.classes) == 1:
            return self.classes
        total = {**self.classes[[RIGHT, FALSE, MISSED]].sum(), **{name: self[name] for name in FIGURES}}
        return pd.concat([self.classes, pd.DataFrame(total, ["all classes"])]).rename_axis("class")


def evaluate(hits: Any, truth: Any, *, area: Any = None, middle: float = 1) -> Evaluation:
    """Precision, recall, F1 and average precision, with each hit and label marked right, false or missed.

    Hits are taken best first. Each claims the nearest free label of its class whose shape holds its centre,
    or whose point its footprint holds. So a second hit on an object is false.

    Parameters
    ----------
    hits : GeoDataFrame or path
        As `find` gives them. For the best threshold, search with a low one.
    truth : GeoDataFrame or path
        A point or shape for every object, with a `class` column if there are several.
    area : geometry, GeoDataFrame or path, optional
        The ground that was labelled in full, such as some quadrats. By default all of it.
    middle : float
        The central share of a shape's length and width that must hold the other's centre.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> image, aircraft = rotlab.samples.airfield(1024)
    >>> result = rotlab.evaluate(aircraft.iloc[2:], aircraft)
    >>> result.precision, int((result.labels.outcome == "missed").sum())
    (1.0, 2)
    """
    middle = check_number("middle", middle, 0.01, 10)
    found = Objects.of_hits(hits)
    labels = Objects.of_labels(truth, found)
    names, hit_classes, label_classes = shared_classes(found, labels)
    scenes = _shared_scenes(found, labels)
    groups = scenes[0] * len(names) + hit_classes, scenes[1] * len(names) + label_classes
    label_of = _matched(found, labels, *groups, middle)
    hit_of = np.full(len(labels.table), -1)
    hit_of[label_of[label_of >= 0]] = np.flatnonzero(label_of >= 0)

    is_hit_judged, is_label_judged = np.ones(len(label_of), bool), np.ones(len(hit_of), bool)
    if area is not None:
        outlines = np.asarray(zones_in_frame_of(area, found.table).geometry.array)
        is_hit_judged, is_label_judged = (
            np.isin(np.arange(len(objects.table)), objects.within(outlines)[1]) for objects in (found, labels)
        )
        # A pair that straddles the area's edge lies where its label does.
        is_hit_judged[label_of >= 0] = is_label_judged[label_of[label_of >= 0]]

    def figures(are_hits: np.ndarray, are_labels: np.ndarray) -> dict[str, Any]:
        return _figures(found.scores[are_hits], label_of[are_hits] >= 0, int(are_labels.sum()))

    by_class = [
        figures(is_hit_judged & (hit_classes == number), is_label_judged & (label_classes == number))
        for number in range(len(names))
    ]
    overall = figures(is_hit_judged, is_label_judged)
    return Evaluation(
        **{name: overall[name] for name in FIGURES},
        classes=pd.DataFrame(by_class, pd.Index(names, name="class")),
        hits=_marked(found.table, label_of, labels.table, FALSE)[is_hit_judged],
        labels=_marked(labels.table, hit_of, found.table, MISSED)[is_label_judged],
    )


def _shared_scenes(hits: Objects, labels: Objects) -> list[np.ndarray]:
    """The number of the image that each hit is on, and each label."""
    columns = [*hits.scene_columns, *(name for name in labels.scene_columns if name in hits.table)]
    if lacking := [name for name in columns if name not in labels.table]:
        raise ValueError(f"The hits differ in {lacking[0]}, so the labels need that column too.")
    keys = pd.concat([objects.table[list(set(columns))].astype(str) for objects in (hits, labels)])
    numbers = pd.MultiIndex.from_frame(keys).factorize()[0] if columns else np.zeros(len(keys), int)
    return np.split(numbers, [len(hits.table)])


def _matched(
    hits: Objects, labels: Objects, hit_groups: np.ndarray, label_groups: np.ndarray, middle: float
) -> np.ndarray:
    """For each hit, the number of the label of its group that it claims, or -1."""
    has_area = shapely.area(labels.shapes) > 0
    if not has_area.all() and not (shapely.area(hits.shapes) > 0).all():
        raise ValueError("A point cannot be matched with a point. The hits or the labels must be polygons.")
    shaped, points = np.flatnonzero(has_area), np.flatnonzero(~has_area)
    label, hit = hits.within(_middles(labels.picked(shaped), middle))
    pairs = np.array([hit, shaped[label]])
    if len(points):
        hit, label = labels.picked(points).within(_middles(hits, middle))
        pairs = np.hstack([pairs, [hit, points[label]]])
    hit, label = pairs[:, hit_groups[pairs[0]] == label_groups[pairs[1]]]
    distances = np.hypot(*(hits.centres[hit] - labels.centres[label]).T)
    order = np.lexsort((distances, hit, -hits.scores[hit]))
    claims: dict[int, int] = {}
    claimed: set[int] = set()
    for one, other in zip(hit[order].tolist(), label[order].tolist(), strict=True):
        if one not in claims and other not in claimed:
            claims[one] = other
            claimed.add(other)
    label_of = np.full(len(hits.table), -1)
    label_of[list(claims)] = list(claims.values())
    return label_of


def _middles(objects: Objects, share: float) -> np.ndarray:
    """The shapes, scaled about their centres. A hit in the courtyard of a house is on the house."""
    shapes = shapely.convex_hull(objects.shapes)
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    return shapely.set_coordinates(shapes, points + (share - 1) * (points - objects.centres[owner]))


def _figures(scores: np.ndarray, is_right: np.ndarray, labels: int) -> dict[str, Any]:
    order, right = np.argsort(-scores, kind="stable"), int(is_right.sum())
    # No threshold can part equal scores, so the hits are only ever cut after the last of them.
    cuts = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    kept, kept_right = cuts + 1, is_right[order].cumsum()[cuts]
    f1 = 2 * kept_right / (kept + labels)

    def share(part: float, whole: int) -> float:
        return float(part / whole) if whole else np.nan

    return {
        RIGHT: right,
        FALSE: len(scores) - right,
        MISSED: labels - right,
        "precision": share(right, len(scores)),
        "recall": share(right, labels),
        "f1": share(2 * right, len(scores) + labels),
        "average_precision": share(np.diff(kept_right, prepend=0) @ (kept_right / kept), labels),
        "best_threshold": float(scores[order][cuts[f1.argmax()]]) if right else np.nan,
        "best_f1": float(f1.max(initial=0)),
    }


def _marked(
    table: geopandas.GeoDataFrame, partners: np.ndarray, others: geopandas.GeoDataFrame, failure: str
) -> geopandas.GeoDataFrame:
    match = pd.array(others.index.to_flat_index()).take(partners, allow_fill=True)
    return table.assign(outcome=np.where(partners >= 0, RIGHT, failure), match=match)
