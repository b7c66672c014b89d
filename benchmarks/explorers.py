"""From a move of a slider to the repainted explorer, in Chromium against JupyterLab. It needs no data."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from tests.jupyter_browser import running_lab

from .harness import report

SETUP = """import rotlab
from rotlab.widgets import BasisExplorer, ManifoldExplorer
image, truth = rotlab.samples.airfield(1024)
first = truth.iloc[0]
chip = rotlab.Template.cut(rotlab.samples.chip(65), rotlab.Region.circle(32, 32, 32))
region = rotlab.Region(first.row, first.col, first.height, first.width, first.angle)
aircraft = rotlab.Template.cut(image, region)"""

# A slider's description, the board's record of what it drew, the values to visit and the target in ms.
BASIS_SLIDERS = [
    ("Kernels K", "nBasis", [5, 20, 35, 50, 100, 200, 300, 30], 50),
    ("Angle", "angle", [10, 55, 100, 145, 190, 235, 280, 325], 50),
    ("Rotations P", "nAngles", [36, 72, 120, 180, 240, 300, 359, 360], 150),
]
MANIFOLD_SLIDERS = [
    ("Dimension D", "dimension", [1, 2, 4, 5, 6, 7, 3], 150),
    ("Order O", "order", [1, 2, 4, 5, 6, 3], 150),
    ("Member", "member", [10, 20, 30, 40, 50, 60, 70, 80], 50),
]
CASES = {
    "65 px chip": ("BasisExplorer(chip)", BASIS_SLIDERS),
    "colour aircraft, with an image": ("BasisExplorer(aircraft, image)", BASIS_SLIDERS),
    "90 steps, with an image": ("ManifoldExplorer()", MANIFOLD_SLIDERS),
}

# The board sets its attributes within a frame, so a task queued from there runs after that frame's paint.
MOVE = """(slider, [name, value]) => new Promise((resolve) => {
    const board = document.querySelector(".rotlab-board");
    const watcher = new MutationObserver(() => {
        if (board.dataset[name] !== String(value)) return;
        watcher.disconnect();
        setTimeout(() => resolve(performance.now() - start));
    });
    watcher.observe(board, { attributes: true });
    const start = performance.now();
    slider.noUiSlider.set(value);
})"""


def measure(notebook: Any, description: str, name: str, values: list[int]) -> list[float]:
    """Milliseconds for each move, made once the previews of the one before have arrived."""
    slider = notebook.page.locator(".widget-slider", has_text=description).locator(".noUi-target")
    times = []
    for value in values:
        notebook.evaluate("explorer.wait()")
        notebook.page.wait_for_timeout(200)
        times.append(slider.evaluate(MOVE, [name, value]))
    return times


def run(data: Path) -> None:
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        running_lab(Path(folder)) as lab,
        lab.notebook(height=1600) as notebook,
    ):
        notebook.run(SETUP)
        for case, (code, sliders) in CASES.items():
            notebook.run(f"explorer = {code}\nexplorer")
            notebook.page.wait_for_selector(".rotlab-board[data-error]")
            for description, name, values, target in sliders:
                times = measure(notebook, description, name, values)
                figures = {"median ms": np.median(times), "worst ms": max(times), "target ms": target}
                rows.append({"explorer": case, "slider": description, **figures})
            notebook.run("explorer.close()")
            notebook.page.wait_for_selector(".rotlab-board", state="detached")
    report("Slider to repaint", rows)
