"""A review as the page reads it: some JSON, and arrays for what is numerous."""

from typing import Any

import numpy as np
import shapely

from ...io.tables.columns import STATUSES
from ...learning.settings import POOR_QUALITY
from .audit import estimates
from .review import Review
from .rounds import Change
from .settings import MODES, OPTIONS
from .tables import counted_table

# The map points out at most so many of a round's gains, and as many of its losses.
_MOST_CHANGES = 300


def description_of(review: Review, change: Change | None) -> dict[str, Any]:
    work, settings, quality = review.work, review.work.settings, review.work.findings.quality
    is_shown = work.is_in_area(work.marked.outlines)
    marks = [mark for mark, flag in zip(work.marks.values(), is_shown, strict=True) if flag]
    return {
        "statuses": [STATUSES.index(mark.status) for mark in marks],
        "examples": [number for number, mark in enumerate(marks) if mark.is_example],
        "classes": [{"label": label, "name": title} for label, title in work.titles.items()],
        "mode": settings.mode,
        "modes": {name: MODES[name]._asdict() for name in settings.modes},
        "options": {name: getattr(settings, name) for name in OPTIONS},
        "threshold": review.threshold,
        "lowest": review.lowest,
        "givenCount": len(work.given.outlines),
        "canUndo": review.can_undo,
        "hasTemplate": work.findings.template is not None,
        "quality": quality,
        "isPoor": quality is not None and quality < POOR_QUALITY,
        "area": _rings(work.area),
        "complete": _rings(work.complete),
        "change": change and _change(change) | {"isLastStep": change.work is work},
        "audit": _audit(review),
    }


def arrays_of(review: Review, *, with_candidates: bool) -> list[bytes]:
    """The marks, the numbers of the candidates that are not to be shown, and perhaps the candidates."""
    work, candidates = review.work, review.work.candidates
    marked = work.marked.outlines
    hidden = np.flatnonzero(work.covered() | ~work.is_in_area(candidates)).astype(np.int32)
    arrays = [
        marked[work.is_in_area(marked)].rows(),
        hidden,
        *([candidates.rows()] if with_candidates else []),
    ]
    return [array.tobytes() for array in arrays]


def _change(change: Change) -> dict[str, Any]:
    lists = {"gained": change.gained, "lost": change.lost}
    return {
        **{name: len(outlines) for name, outlines in lists.items()},
        "moved": change.moved,
        "before": change.count_before,
        "poses": {name: outlines[:_MOST_CHANGES].rows().tolist() for name, outlines in lists.items()},
    }


def _audit(review: Review) -> dict[str, Any] | None:
    work = review.work
    if (audit := work.fitting_audit) is None:
        return work.audit and {"isOutdated": True}
    quadrats = [
        {
            "rings": _rings(one.shape),
            "objects": [seen for seen in one.objects if seen.label in work.classes],
            "isChecked": one.is_checked,
        }
        for one in audit.quadrats
    ]
    outcome = {"seed": audit.seed, "quadrats": quadrats}
    if not audit.is_complete:
        return outcome
    try:
        return outcome | {"result": estimates(counted_table(review), **audit.tables(work.view, work.titles))}
    except ValueError as error:  # which must not keep the rest of the review from the page
        return outcome | {"problem": str(error)}


def _rings(shape: shapely.Geometry | None) -> list[list[list[float]]]:
    """The outer and inner rings of all parts, as [row, col] points."""
    rings = shapely.get_rings(shapely.get_parts(shape))
    return [shapely.get_coordinates(ring)[:, ::-1].tolist() for ring in rings]
