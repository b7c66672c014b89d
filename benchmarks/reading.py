"""How much longer a search of a real RGB JPEG mosaic takes than only reading it."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dask
import numpy as np
import rasterio
from PIL import Image

import rotlab
from rotlab.tiling.window import Window

from .harness import best_time, report
from .labelled import tasks
from .mosaics import PLACE, read_only

SCENE, ACROSS = 2560, 4


def make_mosaic(data: Path, folder: Path) -> Path:
    scenes, side = sorted(data.glob("aerial/airbus*.jpg")), SCENE * ACROSS
    profile = {"tiled": True, "compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 90}
    path = folder / f"{side}.tif"
    with rasterio.open(path, "w", "GTiff", side, side, 3, dtype="uint8", **profile, **PLACE) as file:
        for number, (top, left, bottom, right) in enumerate(Window.whole((side, side)).split(SCENE, SCENE)):
            pixels = np.asarray(Image.open(scenes[number % len(scenes)])).transpose(2, 0, 1)
            file.write(pixels, window=((top, bottom), (left, right)))
    return path


def jobs(data: Path, path: Path) -> dict[str, Callable[[], Any]]:
    def first(scene: str, name: str) -> Any:
        return next(task for task in tasks(data) if task.path.stem.startswith(scene) and task.name == name)

    aircraft, cars = first("airbus", "plane"), first("dota_P1888", "small-vehicle")
    templates = {
        "learned aircraft": rotlab.learn(aircraft.image, [aircraft.region()]),
        "learned cars of 20 px": rotlab.learn(cars.image, [cars.region()]),
        "a plain aircraft": rotlab.Template.cut(aircraft.image, aircraft.region()),
    }
    searches = {name: partial(rotlab.find, path, template) for name, template in templates.items()}
    return {"reading": partial(read_only, path)} | searches


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for name, job in jobs(data, make_mosaic(data, Path(folder))).items():
            seconds = []
            for threads in (1, 2):
                with dask.config.set(num_workers=threads):
                    seconds.append(best_time(job, 2))
            rows.append({"job": name, "one thread, s": seconds[0], "two, s": seconds[1]})
    for row in rows:
        row |= {"x reading": row["two, s"] / rows[0]["two, s"], "gain": row["one thread, s"] / row["two, s"]}
    report(f"{(SCENE * ACROSS) ** 2 / 1e6:.0f} megapixels of airports", rows)
