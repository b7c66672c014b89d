"""The mosaic viewer in real JupyterLab and Chromium (drawing in software), on a gigapixel GeoTIFF.

The mosaic is generated, so the data folder is not used.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.enums import Resampling

import rotlab
from rotlab.geometry.boxes import Footprint
from rotlab.geometry.poses import Poses
from rotlab.io.images.image import view_of
from rotlab.io.tables.hits import hit_table

from .harness import report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jupyter_browser import running_lab
from viewer_driver import ViewerDriver

SIDE = 32_768
PATCH = 2048
HITS = 50_000
PAN_FRAMES = 180
SLIDER_STEPS = 20

# Moves the map by 12 px in every frame, from a pointer that Playwright holds down.
_PAN = """async (count) => {
    const canvas = document.querySelector(".rotlab-map canvas");
    const { x, y, width, height } = canvas.getBoundingClientRect();
    const times = [];
    for (let frame = 0; frame <= count; frame++) {
        const place = { clientX: x + width / 2 - 12 * frame, clientY: y + height / 2 };
        canvas.dispatchEvent(new PointerEvent("pointermove", { pointerId: 1, ...place }));
        await new Promise(requestAnimationFrame);
        times.push(performance.now());
    }
    return times;
}"""
# From a step of the slider to the end of the frame in which the map, count and histogram are repainted.
_SLIDE = """async (steps) => {
    const summary = document.querySelector(".rotlab-summary");
    const slider = document.querySelector(".rotlab-scores input");
    const before = summary.dataset.threshold;
    const painted = new Promise((done) => {
        const observer = new MutationObserver(() => summary.dataset.threshold !== before && done(observer));
        observer.observe(summary, { attributes: true });
    });
    const start = performance.now();
    slider.stepUp(steps);
    slider.dispatchEvent(new Event("input"));
    (await painted).disconnect();
    await new Promise((done) => setTimeout(done));
    return performance.now() - start;
}"""


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        example = _write_mosaic(folder / "mosaic.tif")
        _write_hits(folder / "mosaic.tif", folder / "many.gpkg")
        with running_lab(folder) as lab:
            searches = _first_hits(lab, example)
            views = _views(lab, "none")
            with rasterio.open(folder / "mosaic.tif", "r+") as file:
                file.build_overviews([2, 4, 8, 16, 32, 64], Resampling.average)
            _write_hits(folder / "mosaic.tif", folder / "many.gpkg")  # which must be newer than the image
            views += _views(lab, "yes")
    report(
        f"Viewer: from drawing an example to the first hits, warm, {SIDE:,} px a side (target 2 s)", searches
    )
    report(f"Viewer: panning, and the threshold slider (target 50 ms), with {HITS:,} hits", views)


def _write_mosaic(path: Path) -> Any:
    """Repeat one airfield, and return an aircraft in the copy just past the mosaic's middle."""
    image, truth = rotlab.samples.airfield(PATCH)
    pixels, place = image.to_numpy(), {"crs": image.rio.crs, "transform": image.rio.transform()}
    storage = {"tiled": True, "compress": "jpeg", "photometric": "ycbcr", "jpeg_quality": 90}
    with rasterio.open(path, "w", "GTiff", SIDE, SIDE, 3, dtype="uint8", **place, **storage) as file:
        for top in range(0, SIDE, PATCH):
            for left in range(0, SIDE, PATCH):
                file.write(pixels, window=((top, top + PATCH), (left, left + PATCH)))
    return truth.assign(row=truth["row"] + SIDE // 2, col=truth["col"] + SIDE // 2).iloc[2]


def _write_hits(image: Path, path: Path) -> None:
    random = np.random.default_rng(0)
    row, col, angle, score = random.uniform([0, 0, 0, 0.5], [SIDE, SIDE, 360, 1], (HITS, 4)).T
    boxes = Footprint(60, 55).at(Poses.at(row, col, angle))
    hits = hit_table(view_of(image), boxes, score=score, template="aircraft", has_front=True)
    hits.attrs["source"] = str(image)
    rotlab.write(hits, path)


def _first_hits(lab: Any, example: Any) -> list[dict[str, Any]]:
    rows = []
    with lab.notebook() as notebook:
        notebook.run("import rotlab\nviewer = rotlab.explore('mosaic.tif')\nviewer")
        viewer = ViewerDriver(notebook, settled=False)
        viewer.zoom_to(0.5)
        viewer.settle()
        viewer.look_at(example.row, example.col, zoom=1)
        for mode in ("Similar", "Exact"):
            viewer.choose_mode(mode)
            # Other aircraft are painted differently, and are no exact copies at 0.8.
            notebook.run("viewer.threshold = 0.5")
            viewer.root.scroll_into_view_if_needed()
            seconds = []
            for _ in range(4):
                viewer.draw_box(example)
                start = time.perf_counter()
                notebook.page.wait_for_function(
                    "+document.querySelector('.rotlab-summary').dataset.unreviewed"
                )
                seconds.append(time.perf_counter() - start)
                notebook.page.keyboard.press("z")
                viewer.wait_for(count=0)
                time.sleep(2)  # for the cancelled search to finish the tiles in hand
            rows.append({"mode": mode, "median s": np.median(seconds[1:]), "slowest s": max(seconds[1:])})
    return rows


def _views(lab: Any, overviews: str) -> list[dict[str, Any]]:
    rows = []
    with lab.notebook() as notebook:
        page = notebook.page
        notebook.run("import resource, rotlab\nrotlab.explore('mosaic.tif', hits='many.gpkg')")
        viewer = ViewerDriver(notebook, settled=False)
        viewer.wait_for(count=HITS)
        # Closest first, so that no view finds its tiles made already by a wider one.
        for zoom in (1, 1 / 4, viewer.camera()[2]):
            start = time.perf_counter()
            viewer.zoom_to(zoom)
            viewer.settle()
            filled = time.perf_counter() - start
            before = viewer.camera()
            page.mouse.down()
            frames = np.diff(page.evaluate(_PAN, PAN_FRAMES))
            page.mouse.up()
            if viewer.camera() == before:
                raise RuntimeError("The map did not move.")
            viewer.settle()
            steps = [1] * (SLIDER_STEPS // 2) + [-1] * (SLIDER_STEPS // 2)
            slides = [page.evaluate(_SLIDE, step) for step in steps]
            rows.append(
                {
                    "overviews": overviews,
                    "zoom": zoom,
                    "filled s": filled,
                    "frame ms": np.median(frames),
                    "frame p95 ms": np.percentile(frames, 95),
                    "slider ms": np.median(slides),
                    "slider p95 ms": np.percentile(slides, 95),
                    "kernel peak MB": notebook.evaluate("resource.getrusage(0).ru_maxrss") / 1024,
                }
            )
    return rows
