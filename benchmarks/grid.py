"""`find` beside its peers over image sizes, template shapes, bands, nodata and thresholds."""

from pathlib import Path
from typing import Any

import numpy as np

import rotlab

from .harness import best_time, one_core, one_time, report
from .peers import corrmatch_find, opencv_loop
from .scenes import aircraft, clutter, disc, misses, planted

# The loop costs the same at every angle, so it is timed at a few and scaled to 360.
_TIMED_ANGLES = 8
SHAPES = {
    "round": lambda n: (n, n),
    "rectangle": lambda n: (n, n * 2 // 3),
    "thin": lambda n: (n, max(n // 7, 5)),
}


def grid() -> list[dict[str, Any]]:
    sizes = ((256, 15), (256, 49), (1024, 15), (1024, 31), (1024, 101), (2048, 49), (2048, 201), (4096, 800))
    cases: list[dict[str, Any]] = [
        {"side": side, "size": size, "shape": shape} for side, size in sizes for shape in SHAPES
    ]
    variants = (
        {"threshold": 0.5},
        {"threshold": 0.65},
        {"threshold": 0.9},
        {"top": 5},
        {"top": 100},
        {"colour": True},
        {"nodata": True},
    )
    return cases + [
        {"side": 2048, "size": 49, "shape": shape} | variant
        for variant in variants
        for shape in ("round", "rectangle")
    ]


def loop_time(image: np.ndarray, pixels: np.ndarray, mask: np.ndarray, is_disc: bool) -> float:
    few, more = (
        min(
            one_time(lambda n=n: opencv_loop(image, pixels, mask, is_disc=is_disc, n_angles=n))
            for _ in range(2)
        )
        for n in (1, 1 + (2 if image.size > 5e6 else _TIMED_ANGLES))
    )
    return few + (more - few) * 359 / (2 if image.size > 5e6 else _TIMED_ANGLES)


def measure(
    data: Path,
    side: int,
    size: int,
    shape: str,
    colour: bool = False,
    nodata: bool = False,
    peers: bool = True,
    **options: Any,
) -> dict[str, Any]:
    pixels = aircraft(data, SHAPES[shape](size), colour=colour)
    mask = disc(size) if shape == "round" else np.ones(pixels.shape[:2], bool)
    image, poses = planted(clutter(data, side, colour=colour, name="airbus_cbd51501.jpg"), pixels, 10)
    searched = image
    if nodata:
        rows, cols = np.indices(image.shape[:2])
        searched = np.where(rows + cols + 40 * np.sin(rows / 30) < side // 2, np.float32(np.nan), image)
        poses = poses[poses[:, :2].sum(axis=1) > side // 2 + 40 + size]
    wanted = min(len(poses), options.get("top", len(poses)))

    def find() -> np.ndarray:
        return rotlab.find(searched, rotlab.Template(pixels, mask), **options)[
            ["row", "col", "angle"]
        ].to_numpy()

    ours, found = best_time(find, 3), find()
    extra = " ".join(
        [*(f"{key} {value}" for key, value in options.items()), *["colour"] * colour, *["nodata"] * nodata]
    )
    row = {
        "image": side,
        "template": f"{size} {shape}",
        "options": extra,
        "ms": 1e3 * ours,
        "hits": len(found),
    }
    row["found"] = f"{(misses(found, poses)[0] < 1).sum()}/{wanted}"
    if peers and not colour:
        # corrmatch needs its coarsest template to keep about 12 px, and takes no mask or nodata.
        levels = max(int(np.log2(min(mask.shape) / 12)) + 1, 1)
        threshold = options.get("threshold", -1.0 if "top" in options else 0.8)
        results: list[np.ndarray] = []
        peer = one_time(
            lambda: results.append(corrmatch_find(image, pixels, threshold=threshold, levels=levels))
        )
        row["x OpenCV"] = loop_time(image, pixels, mask, shape == "round") / ours
        row |= {"x corrmatch": peer / ours, "corrmatch found": (misses(results[0], poses)[0] < 2).sum()}
    return row


def run(data: Path) -> None:
    with one_core():
        report(
            "find on one core, preparation included; threshold 0.8 unless stated",
            [measure(data, **case) for case in grid()],
        )
