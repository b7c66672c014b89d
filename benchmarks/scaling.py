"""Searches with very many hits, templates or polygons, each in a process of its own for its peak memory."""

import resource
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import shapely
from scipy import ndimage

import rotlab

from .harness import one_core, one_time, report
from .scenes import clutter, disc


def blob(side: int, seed: int) -> np.ndarray:
    """A smooth random picture."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), side / 12)
    return np.interp(noise, (noise.min(), noise.max()), (20, 235)).astype(np.uint8)


def round_hits(count: int) -> Callable[[], Any]:
    pixels = blob(15, 0)
    image = np.tile(np.pad(pixels, (0, 1), "edge"), (round(count**0.5),) * 2)
    return partial(rotlab.find, image, rotlab.Template(pixels, disc(15)))


def templates(data: Path, count: int) -> Callable[[], Any]:
    image, pictures = clutter(data, 1024).copy(), [blob(33, seed) for seed in range(count)]
    for number, picture in enumerate(pictures):
        image[number // 20 * 50 :, number % 20 * 50 :][:33, :33] = picture
    named = {str(number): rotlab.Template(picture) for number, picture in enumerate(pictures)}
    return partial(rotlab.find, image, named, threshold=0.9)


def small_and_large(data: Path, *sides: int) -> Callable[[], Any]:
    image, pictures = np.tile(clutter(data, 2048), (3, 3)), {11: blob(11, 0), 601: blob(601, 1)}
    image[:4992, :4992] = np.tile(np.pad(pictures[11], (0, 5), "edge"), (312, 312))
    image[5300:, 5300:][:601, :601] = pictures[601]
    return partial(rotlab.find, image, {str(side): rotlab.Template(pictures[side]) for side in sides})


def polygons(data: Path, count: int) -> Callable[[], Any]:
    image, across = np.tile(clutter(data, 2048), (2, 2)), round(count**0.5)
    centres = (np.indices((across, across)).reshape(2, -1).T + 0.5) * 4096 / across
    area = geopandas.GeoDataFrame(geometry=shapely.buffer(shapely.points(centres), 1600 / across, 4))
    return partial(rotlab.find, image, rotlab.Template(image[700:749, 700:749]), area=area)


def _measure(prepare: Callable[[], Callable[[], Any]]) -> dict[str, float]:
    job, hits = prepare(), []
    round_hits(4)()  # loads the compiled loops
    with one_core():
        seconds = one_time(lambda: hits.append(len(job())))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"hits": hits[0], "seconds": seconds, "peak MB": peak}


def jobs(data: Path) -> dict[str, Callable[[], Callable[[], Any]]]:
    return {
        "100,000 round hits": partial(round_hits, 100_000),
        "a million round hits": partial(round_hits, 1_000_000),
        "30 templates of 33 px": partial(templates, data, 30),
        "300 templates of 33 px": partial(templates, data, 300),
        "a template of 11 px": partial(small_and_large, data, 11),
        "a template of 601 px": partial(small_and_large, data, 601),
        "both of those": partial(small_and_large, data, 11, 601),
        "an area of 10,000 polygons": partial(polygons, data, 10_000),
        "an area of 100,000 polygons": partial(polygons, data, 100_000),
    }


def run(data: Path) -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = [{"job": name, **pool.submit(_measure, job).result()} for name, job in jobs(data).items()]
    report("find on one core", rows)
