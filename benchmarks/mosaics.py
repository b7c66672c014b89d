"""Gigapixel GeoTIFFs: memory, linear time, time against reading alone, graphs, cores and a cluster.

The mosaics are real aerial clutter with planted objects, tiled and Deflate-compressed. They take about 2 GB
in the temporary folder. Each measurement runs in a new process, so that its peak memory is its own.
"""

import logging
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import dask
import numpy as np
import rasterio
from PIL import Image
from scipy import ndimage, spatial

import rotlab
from rotlab.tiling.window import Window

SIDES = (12_288, 38_912)  # 0.15 and 1.5 gigapixels
BAND = 2048
RADIUS = 24
SPACING = 1024  # objects lie near multiples of this, so many are cut by the seams of blocks and tiles
LARGE = Window(1200, 1200, 1800, 1800)
PLACE = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.5, 0, 490_000, 0, -0.5, 4_000_000)}


def run(data: Path, sides: tuple[int, int] = SIDES) -> None:
    from .harness import report  # not at the top: the measured processes should not carry OpenCV

    with tempfile.TemporaryDirectory() as folder:
        tiny, small, large = (make_mosaic(data, Path(folder), side) for side in (2048, *sides))
        for task in (find_planted, learn_and_find, find_large, write_scores, write_edges):
            measured(task, tiny)  # fills the cache of compiled code

        rows = []
        for path in (small, large):
            reading, search = measured(read_only, path), measured(find_planted, path)
            gigapixels = int(path.stem) ** 2 / 1e9
            rows.append(
                {"gigapixels": gigapixels, **search, "s/gigapixel": search["seconds"] / gigapixels}
                | {"reading s": reading["seconds"], "times reading": search["seconds"] / reading["seconds"]}
            )
        report("find on two threads (targets: under 1000 MB, at most 4 times reading)", rows)
        print(f"Peak memory grows by {rows[1]['peak MB'] / rows[0]['peak MB'] - 1:.0%} (target: under 25%)")

        cores(small, 5)
        cores(large, 2)

        jobs = {learn_and_find: large, find_large: large, write_scores: small, write_edges: small}
        report(
            "Other work on two threads (target: under 1000 MB)",
            [
                {"job": task.__name__, "gigapixels": int(path.stem) ** 2 / 1e9, **measured(task, path)}
                for task, path in jobs.items()
            ],
        )
        report("Graphs for 100 gigapixels (target: under 5 s each)", graph_times(Path(folder)))
        report("Two worker processes against threads", on_a_cluster(small))


def cores(path: Path, repeats: int) -> None:
    one, two = (
        min(measured(find_planted, path, count)["seconds"] for _ in range(repeats)) for count in (1, 2)
    )
    print(f"{path.stem} px: one thread {one:.2f} s, two {two:.2f} s: {one / two:.2f} times (target: 1.7)")


def pattern(side: int, seed: int, blur: float) -> np.ndarray:
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(side, side)), blur)
    return np.clip(128 + 50 * noise / noise.std(), 1, 254)


def disc() -> np.ndarray:
    return np.hypot(*np.indices((2 * RADIUS + 1,) * 2) - RADIUS) <= RADIUS


def template() -> rotlab.Template:
    return rotlab.Template(pattern(2 * RADIUS + 1, 0, 3), mask=disc())


def planted(side: int) -> np.ndarray:
    """Each object's row, column and angle."""
    nodes = np.arange(SPACING, side - 2 * RADIUS, SPACING)
    centres = np.stack(np.meshgrid(nodes, nodes, indexing="ij"), axis=-1).reshape(-1, 2)
    generator = np.random.default_rng(side)
    centres += generator.integers(-RADIUS, RADIUS, centres.shape)
    return np.column_stack([centres, generator.integers(0, 360, len(centres))])


def make_mosaic(data: Path, folder: Path, side: int) -> Path:
    scenes = [
        np.asarray(Image.open(p).convert("L"))[:BAND, :BAND] for p in sorted(data.glob("aerial/airbus*.jpg"))
    ]
    source, objects, path = pattern(2 * RADIUS + 1, 0, 3), planted(side), folder / f"{side}.tif"
    profile = {"tiled": True, "compress": "deflate", "zlevel": 1, "predictor": 2, "num_threads": "all_cpus"}
    with rasterio.open(
        path, "w", "GTiff", side, side, 1, dtype="uint8", bigtiff="yes", **profile, **PLACE
    ) as file:
        for number, band in enumerate(Window.whole((side, side)).split(BAND, side)):
            strip = np.hstack([scenes[(number + i) % len(scenes)] for i in range(-(-side // BAND))])
            strip = strip[: band.shape[0], :side]
            if number == 0:
                strip[LARGE.slices()] = pattern(LARGE.shape[0], 1, 12)
            for row, col, angle in objects.tolist():
                box = Window.around(row, col, RADIUS)
                if not (part := box.clipped(band)).is_empty:
                    turned = ndimage.rotate(source, angle, reshape=False, order=1, mode="nearest")
                    inside = part.slices(box)
                    np.copyto(strip[part.slices(band)], turned[inside], "unsafe", disc()[inside])
            file.write(strip, 1, window=((band.top, band.bottom), (0, side)))
    return path


def measured(task: Callable[..., dict[str, Any]], path: Path, threads: int = 2) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, task, path, threads).result()


def _measure(task: Callable[..., dict[str, Any]], path: Path, threads: int) -> dict[str, Any]:
    with dask.config.set(num_workers=threads):
        rotlab.find(rotlab.open_image(path)[900:1150, 900:1150], template())  # imports and compiled code
        start = time.perf_counter()
        figures = task(path)
        seconds = time.perf_counter() - start
    # Unlike getrusage, this does not include what the parent had in use.
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return figures | {"seconds": seconds, "peak MB": int(peak.split()[1]) * 1024 / 1e6}


def tally(hits: Any, path: Path) -> dict[str, Any]:
    objects = planted(int(path.stem))[:, :2]
    counts = spatial.KDTree(hits[["row", "col"]]).query_ball_point(objects, 2, return_length=True)
    return {
        "planted": len(objects),
        "found once": int((counts == 1).sum()),
        "other hits": len(hits) - counts.sum(),
    }


def read_only(path: Path) -> dict[str, Any]:
    """Plain rasterio, in windows of whole blocks, on as many threads as the search."""
    side = int(path.stem)
    windows, threads = Window.whole((side, side)).split(BAND, BAND), dask.config.get("num_workers")

    def read(share: list[Window]) -> None:
        with rasterio.open(path) as file:
            for top, left, bottom, right in share:
                file.read(window=((top, bottom), (left, right)))

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(read, [windows[first::threads] for first in range(threads)]))
    return {}


def find_planted(path: Path) -> dict[str, Any]:
    return tally(rotlab.find(path, template()), path)


def learn_and_find(path: Path) -> dict[str, Any]:
    row, col, angle = planted(int(path.stem))[0].tolist()
    image = rotlab.open_image(path)
    return tally(
        rotlab.find(image, rotlab.learn(image, [rotlab.Region.circle(row, col, RADIUS, angle)])), path
    )


def find_large(path: Path) -> dict[str, Any]:
    hits = rotlab.find(path, rotlab.Template(pattern(LARGE.shape[0], 1, 12)))
    right = int((np.hypot(hits.row - 1499.5, hits.col - 1499.5) < 2).sum())
    return {"planted": 1, "found once": int(right == 1), "other hits": len(hits) - right}


def write_scores(path: Path) -> dict[str, Any]:
    maps = rotlab.correlate(path, rotlab.rotation_basis(template()))
    rotlab.write(maps.best_score, path.with_name("scores.tif")).unlink()
    return {}


def write_edges(path: Path) -> dict[str, Any]:
    rotlab.write(rotlab.detect_edges(path).edge, path.with_name("edges.tif")).unlink()
    return {}


def graph_times(folder: Path) -> list[dict[str, Any]]:
    side, path = 316_228, folder / "sparse.tif"
    profile = {"tiled": True, "blockxsize": 1024, "blockysize": 1024, "sparse_ok": True, "nodata": 0}
    rasterio.open(path, "w", "GTiff", side, side, 1, dtype="uint8", bigtiff="yes", **profile, **PLACE).close()
    basis, manifold = rotlab.rotation_basis(template()), rotlab.fit_manifold(rotlab.banks.step_edges())
    builders = {
        "open_image": lambda: rotlab.open_image(path),
        "correlate": lambda: rotlab.correlate(path, basis).best_score,
        "decompose": lambda: rotlab.decompose(path, manifold).strength,
        "detect_edges": lambda: rotlab.detect_edges(path).edge,
    }
    rows = []
    for name, build in builders.items():
        start = time.perf_counter()
        chunks = build().data.npartitions
        rows.append({"call": name, "chunks": chunks, "seconds": time.perf_counter() - start})
    return rows


def on_a_cluster(path: Path) -> list[dict[str, Any]]:
    import psutil
    from distributed import Client

    columns = ["row", "col", "angle", "score"]
    expected, rows = rotlab.find(path, template())[columns], []
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        for kill in (False, True):
            processes = client.run(os.getpid)
            job, killed = rotlab.search(path, template()), False
            while kill and not killed and not job.wait(0.01):
                if busy := [address for address, tasks in client.processing().items() if tasks]:
                    psutil.Process(processes[busy[0]]).kill()
                    killed = True
            rows.append({"busy worker killed": killed, "hits equal": job.result()[columns].equals(expected)})
    return rows
