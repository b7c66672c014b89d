"""A 49 px disc on 2048 x 2048 real clutter: `find`, `correlate` and `rotation_basis` beside their peers."""

from itertools import islice, product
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


def basis_errors(data: Path) -> None:
    rows, random, scene = [], np.random.default_rng(0), clutter(data, 2560)
    for size, shape in product((15, 16, 25, 49), ("disc", "square")):
        mask = disc(size) if shape == "disc" else np.ones((size, size), bool)
        patches = (scene[top:, left:][:size, :size] for top, left in random.integers(0, 2500, (999, 2)))
        gaps, usual, misreported = [], [], []
        # A nearly blank patch is no template.
        for patch in islice((patch for patch in patches if patch[mask].std() > 8), 10):
            turned = rotlab.rotations(rotlab.Template(patch, mask))
            matrix, basis = turned.to_numpy().reshape(360, -1), rotlab.rotation_basis(turned, n_basis=120)
            optimum = np.sqrt(np.cumsum(scipy.linalg.svdvals(matrix)[::-1] ** 2)[::-1][1:121] / 360)
            gaps.append(basis.error.to_numpy() - optimum)
            usual.append(gaps[-1][min(rotlab.rotation_basis(turned).sizes["basis"], 120) - 1])
            residual = matrix - basis.weight.to_numpy() @ basis.kernel.to_numpy().reshape(120, -1)
            misreported.append(abs(np.linalg.norm(residual) / 360**0.5 - float(basis.error[-1])))
        rows.append(
            {"size": size, "mask": shape, "at 95% energy": max(usual), "at any K to 120": np.max(gaps)}
            | {"reported less real": max(misreported)}
        )
    report("Basis error above the SVD's, worst of 10 real patches", rows)


def run(data: Path) -> None:
    searches(data)
    bases(data)
    basis_errors(data)
