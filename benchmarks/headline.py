"""A 49 px disc on 2048 x 2048 real clutter: `find`, `correlate` and `rotation_basis` beside their peers."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import scipy.linalg

import rotlab

from .harness import best_time, one_core, one_time, report
from .peers import corrmatch_find, opencv_loop
from .scenes import aircraft, clutter, disc, misses, planted


def searches(data: Path) -> None:
    pixels, mask = aircraft(data, (49, 49)), disc(49)
    image, poses = planted(clutter(data, 2048), pixels, 20)
    basis = rotlab.rotation_basis(rotlab.Template(pixels, mask))

    def find() -> np.ndarray:
        return rotlab.find(image, rotlab.Template(pixels, mask), threshold=0.8)[
            ["row", "col", "angle"]
        ].to_numpy()

    def best_maps() -> None:
        rotlab.correlate(image, rotlab.rotation_basis(rotlab.Template(pixels, mask)))[
            ["best_score", "best_angle"]
        ].compute()

    with one_core():
        loop = min(one_time(lambda: opencv_loop(image, pixels, mask, is_disc=True)) for _ in range(2))
        peer, ours, maps = (
            best_time(lambda: corrmatch_find(image, pixels), 2),
            best_time(find, 15),
            best_time(best_maps, 3),
        )
    rows = []
    for name, seconds, found in (
        ("corrmatch", peer, corrmatch_find(image, pixels)),
        ("find", ours, find()),
        ("find, all cores", best_time(find, 15), find()),
    ):
        distance, turn = misses(found, poses)
        rows.append(
            {"method": name, "ms": 1e3 * seconds, "x OpenCV": loop / seconds, "x corrmatch": peer / seconds}
            | {
                "found of 20": (distance < 2).sum(),
                "median px": np.median(distance),
                "median degrees": np.median(turn),
            }
        )
    report(
        "Every copy at threshold 0.8, preparation included",
        [{"method": "OpenCV loop", "ms": 1e3 * loop}, *rows],
    )
    count = basis.sizes["basis"]
    report(
        "best_score and best_angle, P = 360, 95% energy",
        [
            {
                "K": count,
                "P/K": 360 / count,
                "ms": 1e3 * maps,
                "x OpenCV": loop / maps,
                "x P/K": loop / maps / (360 / count),
            }
        ],
    )


def bases(data: Path) -> None:
    turned = rotlab.rotations(rotlab.Template(aircraft(data, (129, 129)), disc(129)))
    matrix = turned.to_numpy().reshape(360, -1)
    with one_core():
        ours = best_time(lambda: rotlab.rotation_basis(turned))
        # LAPACK is faster on the tall orientation.
        svd = best_time(lambda: scipy.linalg.svd(matrix.T, full_matrices=False, check_finite=False), 3)
    report(
        "rotation_basis, P = 360, 129 px, given the stack",
        [{"ms": 1e3 * ours, "SVD ms": 1e3 * svd, "x SVD": svd / ours}],
    )

    rows, random, scene = [], np.random.default_rng(0), clutter(data, 2560)
    for size in (15, 16, 25, 49):
        for shape, mask in (("disc", disc(size)), ("square", None)):
            worst = worst_report = 0.0
            for top, left in random.integers(0, 2500, (8, 2)):
                turned = rotlab.rotations(rotlab.Template(scene[top : top + size, left : left + size], mask))
                matrix, basis = turned.to_numpy().reshape(360, -1), rotlab.rotation_basis(turned, n_basis=120)
                optimum = np.sqrt(np.cumsum(scipy.linalg.svdvals(matrix)[::-1] ** 2)[::-1][1:121] / 360)
                worst = max(worst, (basis.error.to_numpy() - optimum).max())
                residual = matrix - basis.weight.to_numpy() @ basis.kernel.to_numpy().reshape(120, -1)
                worst_report = max(
                    worst_report, abs(np.linalg.norm(residual) / 360**0.5 - float(basis.error[-1]))
                )
            rows.append(
                {
                    "size": size,
                    "mask": shape,
                    "error above the SVD's": worst,
                    "reported less real": worst_report,
                }
            )
    report("Basis error on real templates, worst of 8 templates and K from 1 to 120", rows)


def run(data: Path) -> None:
    searches(data)
    bases(data)
