"""Whole commands from start to exit, and the public functions that no other benchmark times."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import rasterio

import rotlab

from .harness import best_time, one_core, one_time, report


def commands(data: Path, folder: Path) -> None:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}

    def python(*arguments: str | Path) -> None:
        subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
        )

    scene, frames = data.resolve() / "aerial/airbus_1e7e0450.jpg", data.resolve() / "tracking/otb_toy"
    command, example = partial(python, "-m", "rotlab"), ("--circle", "903.5", "1642.75", "42")
    rows = [{"command": "rotlab demo, compiling", "s": one_time(partial(command, "demo"))}]
    jobs = {
        "rotlab demo": partial(command, "demo"),
        "import rotlab": partial(python, "-c", "import rotlab"),
        "rotlab --help": partial(command, "--help"),
        "rotlab find, 2560 px": partial(command, "find", scene, *example, "-o", "hits.csv"),
        "rotlab find --exact": partial(command, "find", scene, *example, "--exact", "-o", "hits.csv"),
        "rotlab edges, 2560 px": partial(command, "edges", scene, "-o", "edges.tif"),
        "rotlab track, 271 frames": partial(
            command, "track", frames, "--box", "135", "172", "67", "40", "-o", "path.csv"
        ),
    }
    report("Commands", rows + [{"command": name, "s": best_time(job, 2)} for name, job in jobs.items()])


def functions(folder: Path) -> None:
    image, truth = rotlab.samples.airfield(2048)
    image, first, path = image.compute(), truth.iloc[0], folder / "scene.tif"
    pixels, grey = image.to_numpy(), image.to_numpy()[1].astype(np.float32)
    region = rotlab.Region(first.row, first.col, 65, 65, first.angle)
    template = rotlab.Template.cut(grey, region)
    hits, side = (
        rotlab.find(grey, template, top=1000).set_crs(image.rio.crs),
        rotlab.rotations(template).shape[-1],
    )
    manifolds = [rotlab.fit_manifold(bank) for bank in (rotlab.banks.step_edges(), rotlab.banks.gabor())]
    with rasterio.open(rotlab.write(image, path)) as file:
        profile = file.profile | {"predictor": file.tags(ns="IMAGE_STRUCTURE").get("PREDICTOR", 1)}

    def read() -> None:
        with rasterio.open(path) as file:
            file.read()

    def write() -> None:
        with rasterio.open(folder / "peer.tif", "w", **profile) as file:
            file.write(pixels)

    def turn() -> None:
        for angle in range(360):
            matrix = cv2.getRotationMatrix2D((32, 32), angle, 1)
            turned = cv2.warpAffine(template.pixels[0], matrix, (side, side), flags=cv2.INTER_CUBIC)
            turned -= turned.mean()
            turned /= np.linalg.norm(turned)

    jobs = {
        "open_image and read, 2048 px": (lambda: rotlab.open_image(path).compute(), "rasterio", read),
        "write, GeoTIFF": (lambda: rotlab.write(image, folder / "ours.tif"), "rasterio", write),
        "write, 1,000 hits": (
            lambda: rotlab.write(hits, folder / "ours.gpkg"),
            "GeoPandas",
            lambda: hits.to_file(folder / "peer.gpkg"),
        ),
        "rotations, 65 px": (lambda: rotlab.rotations(template), "OpenCV, no mask", turn),
        "Template.cut": (lambda: rotlab.Template.cut(image, region),),
        "Template.save and load": (
            lambda: template.save(folder / "one.rotlab") or rotlab.Template.load(folder / "one.rotlab"),
        ),
        "banks.step_edges": (rotlab.banks.step_edges,),
        "manifold_distance": (lambda: rotlab.manifold_distance(*manifolds),),
        "plot.hits, drawn": (lambda: rotlab.plot.hits(image, hits).savefig(folder / "hits.png"),),
        "samples.airfield, 2048 px": (lambda: rotlab.samples.airfield(2048)[0].compute(),),
    }
    with one_core():
        rows = [
            {"function": name, "ms": 1e3 * best_time(ours, 3)}
            | ({"peer": peer[0], "peer ms": 1e3 * best_time(peer[1], 3)} if peer else {})
            for name, (ours, *peer) in jobs.items()
        ]
    report("Other functions, one core", rows)


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        commands(data, Path(folder))
        functions(Path(folder))
