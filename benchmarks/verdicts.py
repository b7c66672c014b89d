"""From a verdict's key to the new hits on the screen, on real scenes of 2560 x 2560 pixels."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from .harness import report
from .reviewing import User

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jupyter_browser import running_lab

SCENES = ("aerial/airbus_1e7e0450.jpg", "objects/storage-tank-airbus_d408027b.jpg")
# The seconds for which the user looks at each hit before judging it, and the keys that are then pressed.
LOOKS, KEYS = (0, 2, 4), "arar"


def _verdicts(notebook: Any, path: Path) -> list[dict[str, Any]]:
    user, page, rows = User(notebook, path), notebook.page, []
    user.mark_examples()
    for look in LOOKS:
        seconds = []
        for key in KEYS:
            user.viewer.map.press("Escape")
            notebook.evaluate("viewer.wait()")
            page.keyboard.press("n")
            time.sleep(look)
            start = time.perf_counter()
            page.keyboard.press(key)
            user.viewer.wait_for_phase("done")
            seconds.append(time.perf_counter() - start)
        rows.append(
            {"scene": path.stem, "looked s": look, "median s": np.median(seconds), "slowest s": max(seconds)}
        )
    return rows


def run(data: Path) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
        for scene in SCENES:
            with lab.notebook() as notebook:
                notebook.page.emulate_media(reduced_motion="reduce")
                rows += _verdicts(notebook, (data / scene).resolve())
    report("Viewer: from a verdict to the new hits (target 1 s)", rows)
