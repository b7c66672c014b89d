"""Speed of the elementary manifolds on one core, on the 512 x 512 cameraman in float32."""

from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import xarray as xr
from skimage import feature
from skimage.data import camera

import rotlab

from .harness import best_time, one_core, report

TABLE_1 = [(2, 2), (2, 3), (3, 3), (4, 3), (5, 3), (6, 3), (7, 3)]


def filter_loop(image: np.ndarray, filters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The greatest response and its member, one `cv2.filter2D` at a time."""
    strength, member = np.full(image.shape, -np.inf, np.float32), np.zeros(image.shape, np.uint8)
    response = np.empty_like(strength)
    for index, kernel in enumerate(filters):
        cv2.filter2D(image, -1, kernel, response, borderType=cv2.BORDER_REFLECT)
        # Indices only rise, so a maximum records the winner without a masked copy.
        np.maximum(member, (response > strength).view(np.uint8) * np.uint8(index), out=member)
        np.maximum(strength, response, out=strength)
    return strength, member


def matrix_product(image: np.ndarray, filters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same by a product of all windows with all filters, in strips that fit the cache."""
    size = filters.shape[-1]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, size // 2, "symmetric"), (size, size))
    strength, member = np.empty_like(image), np.empty(image.shape, int)
    matrix = np.ascontiguousarray(filters.reshape(len(filters), -1).T)
    for row, strip in enumerate(windows):
        responses = strip.reshape(len(strip), -1) @ matrix
        member[row] = responses.argmax(axis=1)
        strength[row] = responses[np.arange(len(strip)), member[row]]
    return strength, member


def decomposed(image: np.ndarray, manifold: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    parts = rotlab.decompose(image, manifold)[["strength", "best_angle"]].compute()
    return parts["strength"].values, parts["best_angle"].values


def decomposition_rows(image: np.ndarray) -> list[dict[str, Any]]:
    bank = rotlab.banks.step_edges()
    filters = bank.values.astype(np.float32)
    jobs = [
        ({"method": name, "correlations": len(filters)}, partial(function, image, filters))
        for name, function in {"cv2.filter2D loop": filter_loop, "matrix product": matrix_product}.items()
    ]
    for size in TABLE_1:
        manifold = rotlab.fit_manifold(bank, *size)
        row = {
            "method": f"decompose {size}",
            "correlations": manifold.sizes["basis"],
            "terms": manifold.n_terms,
        }
        jobs.append((row, partial(decomposed, image, manifold)))
    exact = filter_loop(image, filters)[0]
    rows: list[dict[str, Any]] = []
    for row, job in jobs:
        row["ms"] = 1000 * best_time(job)
        row["times the loop's speed"] = (rows[0] if rows else row)["ms"] / row["ms"]
        row["strength error"] = float(np.linalg.norm(job()[0] - exact) / np.linalg.norm(exact))
        rows.append(row)
    return rows


def fitting_rows() -> list[dict[str, Any]]:
    bank, gains = rotlab.banks.step_edges(), count(2)
    # A new gain makes a bank that has not been unfolded before.
    rows = [{"fit": "new bank", "ms": 1000 * best_time(lambda: rotlab.fit_manifold(bank * next(gains)))}]
    for size in [*TABLE_1, (3, 7), (7, 7)]:
        manifold = rotlab.fit_manifold(bank, *size)
        errors = {name: float(manifold[name]) for name in ("error", "error_between", "error_optimum")}
        rows.append(
            {
                "fit": f"again at {size}",
                "ms": 1000 * best_time(partial(rotlab.fit_manifold, bank, *size)),
                **errors,
            }
        )
    return rows


def edge_rows(image: np.ndarray) -> list[dict[str, Any]]:
    rows = []
    for repeats in (1, 4):
        grey = np.tile(image / 255, (repeats, repeats))
        jobs = {
            "scikit-image Canny, sigma 2": lambda grey=grey: feature.canny(grey, 2),
            "detect_edges, one scale": lambda grey=grey: rotlab.detect_edges(grey, scales=2).compute(),
            "detect_edges, two scales": lambda grey=grey: rotlab.detect_edges(grey).compute(),
        }
        rows += [
            {"side": len(grey), "method": name, "ms": 1000 * best_time(job)} for name, job in jobs.items()
        ]
    return rows


def reconstruction_rows(image: np.ndarray) -> list[dict[str, Any]]:
    rows = []
    banks = {
        "13 x 13 steps": rotlab.banks.step_edges(),
        "3 x 3 steps": rotlab.banks.step_edges(3),
        "log-Gabor": rotlab.banks.log_gabor(),
    }
    for name, bank in banks.items():
        manifold = rotlab.fit_manifold(bank)
        parts = rotlab.decompose(image, manifold).compute()
        for exact in (False, True):
            job = partial(rotlab.reconstruct, parts, manifold, exact=exact)
            decibels = 20 * np.log10(255 / np.sqrt(np.mean((job().values - image) ** 2)))
            seconds = best_time(lambda job=job: job().values, repeats=1)
            rows.append({"bank": name, "exact": exact, "dB": decibels, "ms": 1000 * seconds})
    return rows


def run(data: Path) -> None:
    image = camera().astype(np.float32)
    with one_core():
        report("Strength and angle of 90 steps of 13 x 13 (the paper's Table 1)", decomposition_rows(image))
        report("Fitting the step bank", fitting_rows())
        report("Edges in grey", edge_rows(image))
        halved = image.reshape(256, 2, 256, 2).mean(axis=(1, 3))
        report("Reconstruction at 256 x 256", reconstruction_rows(halved))
