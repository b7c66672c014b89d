"""An edge template on the headline scene, beside a plain one and OpenCV's two edge matchers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import rotlab

from .harness import best_time, one_core, one_time, report
from .peers import Hough, Linemod
from .scenes import aircraft, clutter, disc, misses, planted

# The peers' angular step in degrees. rotlab's angles are continuous.
_STEP = 1
# Of the spreads and thresholds that were tried, only these let linemod find every copy and nothing else.
# Hough's share of votes does that too.
_SPREADS, _FEATURES, _SIMILARITY, _VOTES = (4, 8), 63, 80, 0.2
_SAME_PART = 5


def _accuracy(found: np.ndarray, poses: np.ndarray) -> dict:
    distances, turns = misses(found, poses)
    is_found = distances < _SAME_PART
    return {
        "found of 20": is_found.sum(),
        "false": len(found) - is_found.sum(),
        "RMS px": np.sqrt(np.mean(distances[is_found] ** 2)),
        "RMS degrees": np.sqrt(np.mean(turns[is_found] ** 2)),
    }


def run(data: Path) -> None:
    pixels, mask = aircraft(data, (49, 49)), disc(49)
    image, poses = planted(clutter(data, 2048), pixels, 20)
    colour_image = cv2.merge(3 * [image])

    def ours(template: rotlab.Template, threshold: float | None) -> np.ndarray:
        return rotlab.find(image, template, threshold=threshold)[["row", "col", "angle"]].to_numpy()

    def row(name: str, prepare: Callable, search: Callable, repeats: int) -> dict:
        prepared = prepare()
        again = best_time(lambda: search(prepared), repeats)
        first = best_time(lambda: search(prepare()), repeats)
        return {"method": name, "ms": 1e3 * first, "prepared ms": 1e3 * again} | _accuracy(
            search(prepared), poses
        )

    plain = partial(rotlab.Template, pixels, mask)
    edges, linemod = partial(plain, match="edges"), partial(Linemod, pixels, mask, _STEP, _SPREADS, _FEATURES)
    with one_core():
        rows = [
            row("plain, threshold 0.8", plain, partial(ours, threshold=0.8), 15),
            row("edges, threshold 0.8", edges, partial(ours, threshold=0.8), 15),
            row(f"edges, default threshold {edges().threshold}", edges, partial(ours, threshold=None), 15),
            row("linemod, threshold 80", linemod, lambda peer: peer.find(colour_image, _SIMILARITY), 5),
        ]
        # The Hough transform is too slow to repeat.
        hough, found = Hough(pixels, mask, _STEP), []
        seconds = one_time(lambda: found.append(hough.find(image, _VOTES)))
        rows.append(
            {"method": "generalised Hough", "prepared ms": 1e3 * seconds} | _accuracy(found[0], poses)
        )
    for own in rows[:3]:
        own["x plain's time"] = own["ms"] / rows[0]["ms"]
        own["x linemod"] = rows[3]["ms"] / own["ms"]
        own["x linemod, prepared"] = rows[3]["prepared ms"] / own["prepared ms"]
    report("Every copy, on one core, with a new template and with a prepared one", rows)
