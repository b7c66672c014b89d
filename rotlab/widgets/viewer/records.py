"""All of a review as one table, and back.

What is not a hit is in columns too, since only those survive every format, a spreadsheet and a GIS.
"""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas
import pandas as pd
import shapely

from ...checks import check_number
from ...io.tables.columns import REJECTED
from .audit import Audit, Quadrat, Seen
from .outlines import Outline, Outlines
from .review import Review
from .settings import OPTIONS, Loaded, Settings, read_template
from .tables import SHARE_SEARCHED, restore, table_of
from .work import Work

IMAGE, MOVED_FROM, THRESHOLD, NOTES = "review_image", "review_from", "review_threshold", "review_notes"
_STATE_COLUMNS = [IMAGE, MOVED_FROM, THRESHOLD, NOTES, SHARE_SEARCHED]
# The notes may be long, so only a few rows have them: enough that deleting one in a GIS loses nothing.
_ROWS_WITH_NOTES = 5
# The `template` of the rejected row that carries the notes of a review without hits.
_PLACEHOLDER = "viewer-notes"


def record_of(review: Review, folder: Path) -> geopandas.GeoDataFrame:
    """The table to save in a folder."""
    work, table = review.work, table_of(review, keeps_given=True)
    if notes := _notes_of(work, folder):
        if table.empty:
            row = Outlines.of([Outline(0, 0, 1, 1, 0, 0)]).table(work.view, _PLACEHOLDER)
            row.attrs = table.attrs
            table = row.assign(status=REJECTED)
        table[NOTES] = pd.Series(
            json.dumps(notes, separators=(",", ":")), table.index[:_ROWS_WITH_NOTES], "str"
        )
    return table.assign(**{THRESHOLD: review.threshold, SHARE_SEARCHED: work.findings.coverage})


def resume(review: Review, table: geopandas.GeoDataFrame, folder: Path, *, is_same_image: bool) -> str | None:
    """Fill a new review from a record or from any table of hits. If a part of it is lost, say which."""
    text, threshold, share = (stated_in(table, name) for name in (NOTES, THRESHOLD, SHARE_SEARCHED))
    hits = table.drop(columns=_STATE_COLUMNS, errors="ignore")
    hits = hits[hits["template"] != _PLACEHOLDER] if "template" in hits else hits
    hits.attrs = {name: value for name, value in table.attrs.items() if name not in _STATE_COLUMNS}
    try:
        names, fields, loss = _read_notes(json.loads(text or "{}"), folder, is_same_image)
    except ValueError, TypeError, KeyError, AttributeError, shapely.errors.ShapelyError:
        names, fields, loss = [], {}, f"has damaged {NOTES} (its search areas, patches, options and audit)"
    if fields.get("areas"):
        hits.attrs.pop("area", None)  # which would outlast the areas that it stands for
    restore(review, hits, names)
    review.amend(**fields)
    work = review.work
    if threshold is not None:
        review.threshold = check_number(THRESHOLD, float(threshold), -1, 1)
    if work.training is not None:
        coverage = 1.0 if share is None else check_number(SHARE_SEARCHED, float(share), 0, 1)
        found = replace(work.findings, training=work.training, coverage=coverage, floor=review.threshold)
        review.amend(findings=found)
    return loss


def stated_in(table: geopandas.GeoDataFrame, name: str) -> Any:
    """The first value of a column, which may have blanks, or None. Release 0.1.0 kept some in `attrs`."""
    values = table[name].replace("", None).dropna() if name in table else ()
    return next(iter(values), table.attrs.get(name))


def _notes_of(work: Work, folder: Path) -> dict[str, Any]:
    """All that differs from a new review's. Shapes are in view pixels, and classes are numbered from 0."""
    numbers = {label: number for number, label in enumerate(work.classes)}
    settings, usual = work.settings, Settings()
    notes: dict[str, Any] = {
        "classes": any(work.classes.values()) and list(work.classes.values()),
        "settings": {
            name: value
            for name in ("mode", *OPTIONS)
            if (value := getattr(settings, name)) != getattr(usual, name)
        },
        "areas": _texts(work.areas),
        "patches": _texts(work.patches),
    }
    if settings.loaded:
        labels = [numbers.get(label, -1) for label in settings.loaded.labels]
        notes["loaded"] = {"path": _seen_from(folder, settings.loaded.path), "labels": labels}
    if audit := work.audit:
        notes["audit"] = {
            "seed": audit.seed,
            "areas": _texts(audit.areas),
            "labels": [numbers[label] for label in work.classes if label in audit.labels],
            "quadrats": [
                {
                    "shape": _texts([one.shape])[0],
                    "design": one.design,
                    "objects": [
                        [row, col, numbers[label]] for row, col, label in one.objects if label in numbers
                    ],
                    "checked": one.is_checked,
                }
                for one in audit.quadrats
            ],
        }
    return {name: value for name, value in notes.items() if value}


def _read_notes(
    notes: dict[str, Any], folder: Path, is_same_image: bool
) -> tuple[list[str], dict[str, Any], str | None]:
    """The names of the classes, other fields of the work, and what could not be restored."""
    fields: dict[str, Any] = {}
    settings, loss = dict(notes.get("settings", {})), None
    if loaded := notes.get("loaded"):
        path = (folder / loaded["path"]).resolve()
        try:
            settings["loaded"] = Loaded(path, read_template(path), tuple(map(int, loaded["labels"])))
        except OSError, ValueError:
            loss = f"was searched with {path.name}, which cannot be read now"
            settings = {
                name: value for name, value in settings.items() if (name, value) != ("mode", "loaded")
            }
    if settings:
        fields["settings"] = Settings().changed(**settings)
    if is_same_image:  # pixels mean nothing on another
        fields |= {name: _shapes(notes.get(name, [])) for name in ("areas", "patches")}
        if audit := notes.get("audit"):
            quadrats = tuple(
                Quadrat(
                    shapely.from_wkt(one["shape"]),
                    tuple(one["design"]),
                    tuple(Seen(float(row), float(col), int(label)) for row, col, label in one["objects"]),
                    bool(one["checked"]),
                )
                for one in audit["quadrats"]
            )
            fields["audit"] = Audit(
                quadrats, _shapes(audit["areas"]), frozenset(audit["labels"]), int(audit["seed"])
            )
    return list(map(str, notes.get("classes", []))), fields, loss


def _texts(shapes: Any) -> list[str]:
    return [shapely.to_wkt(shape, rounding_precision=-1) for shape in shapes]


def _shapes(texts: list[str]) -> tuple[shapely.Geometry, ...]:
    return tuple(map(shapely.from_wkt, texts))


def _seen_from(folder: Path, path: Path) -> str:
    """A relative path survives the move of a whole project. Windows has none to another drive."""
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
