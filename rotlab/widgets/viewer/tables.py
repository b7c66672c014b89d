"""A review as a table of hits, and a review from one."""

import math
from dataclasses import replace
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from ...io.tables.columns import ADDED, REJECTED, UNREVIEWED, flags_of, statuses_of
from ...io.tables.hits import checked_hits, placed_on
from .classes import NO_NAMES, label_named
from .outlines import Candidates, Mark, frame_attrs, on_map
from .review import Review
from .settings import OWN_NAMES
from .work import UNNAMED, Findings, Work

# What resuming needs to know of each row.
ROW_COLUMNS = ["is_example", "has_front", "is_given"]
SHARE_SEARCHED = "share_searched"


def table_of(review: Review, *, keeps_given: bool = False) -> geopandas.GeoDataFrame:
    """The hits, best first, with `status` and the `ROW_COLUMNS`.

    With `keeps_given` it also has what a file must not lose: the given hits under the threshold, and those
    and the marks that are outside the search area.
    """
    work = review.work
    marks, candidates = work.shown(review.threshold)
    count = len(work.given.outlines)
    if keeps_given:
        candidates[:count] = ~work.covered()[:count]
        stands_for_given = np.array([mark.given is not None for mark in work.marks.values()], bool)
        marks |= (work.statuses != UNREVIEWED) | stands_for_given
    parts = [
        hits.table[rows].assign(
            status=UNREVIEWED,
            is_example=False,
            has_front=hits.outlines.has_front[rows] > 0,
            is_given=is_given,
        )
        for hits, rows, is_given in (
            (work.given, candidates[:count], True),
            (work.findings.hits, candidates[count:], False),
        )
    ]
    if records := [_row(mark) for mark, is_shown in zip(work.marks.values(), marks, strict=True) if is_shown]:
        parts.insert(0, geopandas.GeoDataFrame(records, crs=work.view.crs))
    table = pd.concat([part for part in parts if len(part)] or parts[-1:], ignore_index=True)
    labels = np.concatenate([work.marked.outlines.label[marks], work.candidates.label[candidates]])
    names = pd.Series(labels.astype(int)).map(work.classes).astype("str")
    table["template"] = names.where(names != "", table["template"].astype("str"))
    table = table.astype({"status": "str"}).sort_values("score", ascending=False, kind="stable")
    table.attrs = _attrs(review)
    return table.reset_index(drop=True)


def counted_table(review: Review) -> geopandas.GeoDataFrame:
    """The hits that count, with the titles of their classes, as the audit and the report take them."""
    table = table_of(review).drop(columns=ROW_COLUMNS)
    table, is_named = table[table["status"] != REJECTED], table["template"].isin(review.work.classes.values())
    return table.assign(template=table["template"].where(is_named, UNNAMED))


def restore(review: Review, table: geopandas.GeoDataFrame, names: list[str]) -> None:
    """Fill a new review from a table of hits. `names` are those of its classes, if it says."""
    view = review.view
    table = placed_on(checked_hits(table), view).reset_index(drop=True)
    status = statuses_of(table).to_numpy(object)
    is_example = flags_of(table, "is_example").to_numpy(bool, na_value=False)
    has_heading = table["heading"].notna() if "heading" in table else True
    has_front = flags_of(table, "has_front").fillna(has_heading).to_numpy(bool)
    # Hits that a viewer found may be replaced by its next search. Release 0.1.0 told them by their name.
    is_foreign = (
        flags_of(table, "is_given").fillna(~table["template"].isin(OWN_NAMES.values())).to_numpy(bool)
    )
    classes, labels = _classes_in(table["template"], names)
    plain = table.drop(columns=["status", *ROW_COLUMNS], errors="ignore")

    def candidates(rows: np.ndarray) -> Candidates:
        return Candidates(plain[rows], view, has_front[rows], labels[rows])

    is_given, is_judged = is_foreign & (status != ADDED), status != UNREVIEWED
    marked, given_numbers = candidates(is_judged), np.cumsum(is_given) - 1
    marks = [
        Mark(
            status[row],
            outline,
            record,
            bool(is_example[row]),
            int(given_numbers[row]) if is_given[row] else None,
        )
        for row, outline, record in zip(
            np.flatnonzero(is_judged), marked.outlines.each(), marked.table.to_dict("records"), strict=True
        )
    ]
    found = Findings(candidates(~is_foreign & (status != ADDED)))
    work = Work(view, candidates(is_given), found, review.keyed(marks), classes)
    waiting = table[~is_judged]
    seen = set((waiting if len(waiting) else table)["template"])
    mode = next((mode for mode, name in OWN_NAMES.items() if name in seen and mode != "loaded"), "similar")
    review.work = replace(work, settings=work.settings._replace(mode=mode))
    review.threshold = review.work.settings.threshold
    if len(waiting):
        least = math.floor(100 * waiting["score"].min()) / 100
        # The viewer's own hits tell where its slider stood. Others must not hide what a new example finds.
        review.threshold = min(least, review.threshold) if is_foreign[~is_judged].all() else least


def _row(mark: Mark) -> dict[str, Any]:
    flags = {"is_example": mark.is_example, "has_front": bool(mark.outline.has_front)}
    return mark.record | {"status": mark.status, **flags, "is_given": mark.given is not None}


def _attrs(review: Review) -> dict[str, Any]:
    work = review.work
    attrs = work.given.table.attrs | work.findings.hits.table.attrs | frame_attrs(work.view)
    attrs |= {"source": review.source, "threshold": review.threshold, SHARE_SEARCHED: work.findings.coverage}
    if area := on_map(work.area, work.view):
        attrs["area"] = area.wkt
    return attrs


def _classes_in(templates: pd.Series, stated: list[str]) -> tuple[dict[int, str], np.ndarray]:
    """The classes, and each row's. Hits with one name between them are one class, and keep their name."""
    used = templates.unique().tolist()
    classes, labels = dict(enumerate(stated)), {}
    if not any(stated) and len(set(used) - NO_NAMES) < 2:
        return {0: ""}, np.zeros(len(templates), int)
    for name in used:
        own = "" if name in NO_NAMES else name
        exact = next((label for label, other in classes.items() if other == own), None)
        # A spreadsheet may change a name's case, but "a" and "A" among given hits are two classes.
        label = label_named(dict(enumerate(stated)), own) if exact is None else exact
        labels[name] = len(classes) if label is None else label
        classes.setdefault(labels[name], own)
    return classes or {0: ""}, templates.map(labels).to_numpy(int)
