"""Search every real raster in `geotiff/` for a piece cut from itself."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

import rotlab
from rotlab.io.images.image import as_image, view_of
from rotlab.tiling.sources import read_window
from rotlab.tiling.window import sample_windows

from .harness import report

RADIUS = 20
ANGLE = 30


def run(data: Path) -> None:
    paths = [path for path in sorted((data / "geotiff").iterdir()) if path.suffix not in (".jgw", ".msk")]
    rows = [check(path) for path in paths]
    report("Each file, searched for a piece of itself cut at 30 degrees", rows)
    print(f"{sum(row['right'] for row in rows)} of {len(rows)} right")


def check(path: Path) -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        image = as_image(rotlab.open_image(path))
    row: dict[str, Any] = {"file": path.name, "warned": any(w.category is UserWarning for w in caught)}
    centre = busiest_place(image)
    if centre is None:
        hits = rotlab.find(image, rotlab.Template(np.eye(9)))
        return row | {"hits": len(hits), "right": hits.empty and bool(image.isnull().all())}
    hits = rotlab.find(image, rotlab.Template.cut(image, rotlab.Region.circle(*centre, RADIUS, angle=ANGLE)))
    if hits.empty:
        return row | {"hits": 0, "right": False}
    best = hits.iloc[0]
    distance, turn = np.hypot(best.row - centre[0], best.col - centre[1]), abs(best.angle - ANGLE)
    is_placed = ("x" in hits) == view_of(image).is_georeferenced
    figures = {"hits": len(hits), "score": best.score, "error px": distance, "error degrees": turn}
    return row | figures | {"right": bool(distance < 0.5 and turn < 1 and is_placed)}


def busiest_place(image: Any) -> tuple[float, float] | None:
    """The centre of the sample with the most fine detail and no nodata; None if all have nodata."""
    side, detail = 2 * RADIUS + 5, {}
    for window in sample_windows(image.shape, 12, side):
        pixels = read_window(image.data, window).mean(axis=0)
        if window.shape == (side, side) and np.isfinite(pixels).all():
            steps = [np.abs(np.diff(pixels, axis=axis)).mean() for axis in (0, 1)]
            detail[window.top + side // 2, window.left + side // 2] = min(steps)
    return max(detail, key=detail.__getitem__, default=None)
