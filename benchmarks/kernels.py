"""The main compiled loops against what one core of this machine can do. It needs no data."""

from pathlib import Path

import numpy as np
import scipy.fft

from rotlab.geometry.poses import Poses
from rotlab.kernels.compiling import compiled
from rotlab.kernels.correlation import Correlator, centred
from rotlab.kernels.family import family_maximum
from rotlab.kernels.refinement import Pattern
from rotlab.kernels.resampling import shrink
from rotlab.kernels.simd import LANES, aligned_empty, load, store
from rotlab.matchers.intensity.climbing import exact_scores

from .harness import best_time, one_core, report

TILE, KERNELS, MEMBERS, STEPS = 128, 20, 120, 1_000_000
# Cubic weights and slopes, three 4 x 4 sums, the turn, and the score's sums with their gradient.
OPERATIONS_PER_POINT = 175


@compiled
def _multiply_add(values: np.ndarray, steps: int) -> None:
    """Ten independent chains, which keep two multiply-add units of latency four busy."""
    x = load(values, 0)
    a, b, c, d, e, f, g, h, i, j = x, x + 1, x + 2, x + 3, x + 4, x + 5, x + 6, x + 7, x + 8, x + 9
    for _ in range(steps):
        a, b, c, d, e = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x
        f, g, h, i, j = f * x + x, g * x + x, h * x + x, i * x + x, j * x + x
    store(values, LANES, a + b + c + d + e + f + g + h + i + j)


def run(data: Path) -> None:
    random = np.random.default_rng(0)
    image = random.random((1, 2048, 2048), np.float32)
    correlator = Correlator(random.random((KERNELS, 1, 17, 17)))
    spectrum = correlator.spectrum(centred(image[:, :TILE, :TILE])[0], (TILE, TILE))
    responses, weights = aligned_empty(KERNELS, TILE - 16, TILE - 16), random.random((MEMBERS, KERNELS))
    tiles = random.random((KERNELS // 2, TILE, TILE)).astype(np.complex64)
    transforms = tiles.size * 5 * np.log2(TILE**2)
    pattern, poses = Pattern.of(image[:, :41, :41], np.ones((41, 41))), np.ones((200, 6))
    poses[:, :3] = random.uniform(50, 400, (200, 3))
    values, copy = np.full(2 * LANES, 0.5, np.float32), np.empty_like(image)
    jobs = [
        ("multiply-add limit", lambda: _multiply_add(values, STEPS), 20 * LANES * STEPS, "GFLOP/s"),
        ("SciPy's inverse FFT alone", lambda: scipy.fft.ifft2(tiles), transforms, "GFLOP/s"),
        (
            "product, inverse FFT and crop",
            lambda: correlator.respond(spectrum, responses.shape[1:], responses),
            transforms + 6 * tiles.size,
            "GFLOP/s",
        ),
        (
            "maximum over a family",
            lambda: family_maximum(responses, weights),
            2 * MEMBERS * responses.size,
            "GFLOP/s",
        ),
        (
            "exact score and gradient",
            lambda: exact_scores(image, pattern, Poses.at(*poses.T[:4])),
            OPERATIONS_PER_POINT * len(poses) * 41**2,
            "GFLOP/s",
        ),
        ("copying limit", lambda: np.copyto(copy, image), 2 * image.nbytes, "GB/s"),
        ("halving an image", lambda: shrink(image, 2), 1.25 * image.nbytes, "GB/s"),
    ]
    with one_core():
        rows = [
            {"loop": name, "rate": work / best_time(job, 50) / 1e9, "unit": unit}
            for name, job, work, unit in jobs
        ]
    limits = {row["unit"]: row["rate"] for row in rows if "limit" in row["loop"]}
    report(
        f"Kernels on one core, {LANES} lanes",
        [row | {"% of limit": 100 * row["rate"] / limits[row["unit"]]} for row in rows],
    )
