"""Counts and times on the machine-vision scenes, and reading the page of glyphs."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import rotlab

from .harness import best_time, one_core, one_time, report
from .peers import corrmatch_find
from .scenes import grey

# The right count, the options, and the pyramid matcher's published time in ms.
SCENES = {
    3: (36, {"min_visible": 0.9}, 447),
    4: (24, {}, np.nan),
    6: (15, {}, 1018),
    8: (3, {"max_overlap": 0.8}, 61),
    9: (4, {"threshold": 0.62, "max_overlap": 0.8}, 47),
}
# What OpenCV's TM_CCORR cost on the machine that gave those times.
_REFERENCE_NS = 3.6


def scene_row(folder: Path, number: int, slowness: float) -> dict:
    wanted, options, published = SCENES[number]
    image, pixels = grey(next(folder.glob(f"Src{number}.*"))), grey(folder / f"Dst{number}.bmp")
    kept = rotlab.Template(pixels)
    first = best_time(lambda: rotlab.find(image, rotlab.Template(pixels), **options))
    again = best_time(lambda: rotlab.find(image, kept, **options))
    narrow = best_time(lambda: rotlab.find(image, kept, angles=slice(-20, 20), **options))
    levels = max(int(np.log2(min(pixels.shape) / 12)) + 1, 1)
    peer = one_time(
        lambda: corrmatch_find(image, pixels, threshold=options.get("threshold", 0.8), levels=levels)
    )
    return {
        "scene": f"Src{number}",
        "right": wanted,
        "found": len(rotlab.find(image, kept, **options)),
        "first ms": 1e3 * first,
        "again ms": 1e3 * again,
        "±20° ms": 1e3 * narrow,
        "pyramid ms": published * slowness,
        "x pyramid, first": published * slowness / first / 1e3,
        "x pyramid, again": published * slowness / again / 1e3,
        "corrmatch ms": 1e3 * peer,
    }


def lines_of(hits: pd.DataFrame) -> list[str]:
    hits = hits.sort_values("row")
    lines = (hits.row.diff() > 25).cumsum()
    return ["".join(line.sort_values("col").template) for _, line in hits.groupby(lines)]


def run(data: Path) -> None:
    folder, random = data / "industrial", np.random.default_rng(0)
    with one_core():
        image, kernel = random.random((2048, 2048), np.float32), random.random((49, 49), np.float32)
        cost = best_time(lambda: cv2.matchTemplate(image, kernel, cv2.TM_CCORR), 15) / image.size * 1e9
        rows = [scene_row(folder, number, cost / _REFERENCE_NS) for number in SCENES]
        report(
            f"All angles, one core; the pyramid matcher is scaled by TM_CCORR at {cost:.2f} ns a pixel", rows
        )
        glyphs = {path.stem: rotlab.Template(grey(path)) for path in sorted((folder / "M12").glob("?.jpg"))}
        page = grey(folder / "M12" / "M12_D_Test.jpg")
        for name, angles in (("all angles", None), ("±10°", slice(-10, 10))):
            seconds = best_time(lambda angles=angles: rotlab.find(page, glyphs, angles=angles), 2)
            lines = lines_of(rotlab.find(page, glyphs, angles=angles))
            report(
                f"{len(glyphs)} glyphs, {name}: {1e3 * seconds:.0f} ms", [{"line": line} for line in lines]
            )
