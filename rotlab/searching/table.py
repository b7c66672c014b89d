"""From the surviving detections to the table of hits, with a record of the search in its `attrs`."""

from typing import Any

import geopandas
import numpy as np
import shapely

from ..geometry.square_view import SquareView
from ..io.tables.columns import ERROR_COLUMNS
from ..io.tables.hits import hit_table
from ..io.tables.pictures import IN_PIXELS, orientation_attrs
from .ledger import Detections
from .plan import Plan


def table_of(plan: Plan, detections: Detections, source: Any) -> geopandas.GeoDataFrame:
    names = [target.model.names or (target.name,) for target in plan.targets]
    firsts = np.cumsum([0, *map(len, names)])
    hits = hit_table(
        plan.view,
        detections.boxes,
        score=detections.score,
        template=np.concatenate(names, dtype=object)[
            firsts[detections.template] + detections.label.astype(int)
        ],
        has_front=np.array([target.has_front for target in plan.targets])[detections.template],
        size_ratio=detections.scale,
        visible=detections.visible,
    )
    if plan.rivalry.traces:
        _add_standard_errors(hits, detections, plan.view)
    hits.attrs = {
        "source": source,
        "template": {target.name: target.description for target in plan.targets},
        "threshold": _thresholds(plan) if plan.has_threshold else None,
        "area": _area_on_map(plan).wkt,
    }
    if not plan.view.is_georeferenced:
        hits.attrs |= {IN_PIXELS: True} | orientation_attrs(plan.view)
    return hits


def _add_standard_errors(hits: geopandas.GeoDataFrame, detections: Detections, view: SquareView) -> None:
    """Those of `row` and `col` are in the file's pixels, as they are."""
    row_se, col_se = np.sqrt(view.matrix**2 @ np.square([detections.row_se, detections.col_se]))
    for name, values in zip(ERROR_COLUMNS, (row_se, col_se, detections.angle_se), strict=True):
        hits.insert(hits.columns.get_loc("template"), name, values.astype(float))


def _thresholds(plan: Plan) -> float | dict[str, float]:
    """One number, or one for each template if they differ. The allowance for rounding is not shown."""
    thresholds = {
        target.name: round(target.threshold, 3) if target.threshold > 0.999 else target.threshold
        for target in plan.targets
    }
    return thresholds if len(set(thresholds.values())) > 1 else max(thresholds.values())


def _area_on_map(plan: Plan) -> shapely.Geometry:
    rows, cols = plan.view.shape
    area = shapely.box(-0.5, -0.5, cols - 0.5, rows - 0.5)
    area = area if plan.area is None else plan.area.within(area)
    return shapely.transform(area, lambda xy: np.column_stack(plan.view.view_to_map(*xy.T[::-1])))
