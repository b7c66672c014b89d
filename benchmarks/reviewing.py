"""Counting real scenes through the viewer's screen alone: one example, 20 corrections, then the audit.

The user is a program that knows the labels. It reads where the hits are from the kernel, and changes them
only with mouse and keyboard. Set SCREENSHOTS to a folder to keep pictures, and SCENES to choose others.
"""

import os
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely

import rotlab

from .harness import report
from .labelled import Task, centres_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jupyter_browser import running_lab
from viewer_driver import ViewerDriver

# Of each kind, the scene with the most labels.
SCENES = (
    "objects/oil-palm_6144-3072.jpg",
    "objects/seabird_penguin.png",
    "objects/storage-tank-airbus_d408027b.jpg",
    "aerial/dota_P0005.png",
)
CORRECTIONS, QUADRATS = 20, 20
# The user zooms in until an object has so many screen pixels.
READABLE = 18


class User:
    def __init__(self, notebook: Any, path: Path) -> None:
        labels = pd.read_csv(path.with_suffix(".csv"))
        self.is_round = labels["angle_deg"].isna().all()
        self.names = labels["class"].value_counts().index.tolist()
        self.labels = labels.fillna({"angle_deg": 0}).assign(label=labels["class"].map(self.names.index))
        self.truth = Task(path, "", self.labels).truth
        self.notebook, self.page, self.random = notebook, notebook.page, np.random.default_rng(0)
        notebook.run("import rotlab\nviewer = rotlab.explore()\nviewer")
        self.page.get_by_label("Path", exact=True).fill(str(path))
        self.page.keyboard.press("Enter")
        self.viewer = ViewerDriver(notebook)

    def mark_examples(self) -> None:
        """Of each class, the object whose length is nearest the median."""
        for name in self.names:
            own = self.labels[self.labels["class"] == name]
            lengths = own[["height", "width"]].max(axis=1)
            self.viewer.add_class(name)
            self._draw(own.loc[abs(lengths - lengths.median()).idxmin()])
            self.viewer.wait_for_phase("done")

    def hits(self) -> pd.DataFrame:
        """The counted hits, with the number of the label that each `match`es, or -1."""
        columns = ["row", "col", "score", "template", "status", "height", "width", "angle"]
        rows = self.notebook.evaluate(
            f"viewer.hits.query('status != \"rejected\"')[{columns}].to_numpy().tolist()"
        )
        hits = pd.DataFrame(rows, columns=columns)
        matches = rotlab.evaluate(centres_of(hits), self.truth).hits["match"]
        return hits.assign(
            match=matches.fillna(-1).to_numpy(int), label=hits["template"].map(self.names.index)
        )

    def correct(self) -> str | None:
        """Mend the first mistake that the gallery shows, or else one at random on the map. Say where."""
        hits, viewer = self.hits(), self.viewer
        missed = self.labels.index.difference(hits["match"])
        true_labels = np.where(hits["match"] < 0, -1, self.labels["label"].to_numpy()[hits["match"]])
        wrong = hits.assign(true=true_labels).query("label != true and status == 'unreviewed'")
        viewer.map.press("Escape")
        viewer.root.locator(".rotlab-chips").evaluate("node => node.scrollTo(0, 0)")
        viewer.next_frame()
        for chip in viewer.chips():
            if chip["status"] == "miss":
                on = missed[shapely.contains_xy(self.truth.geometry[missed], chip["col"], chip["row"])]
                true = self.labels["label"][on].tolist()
            else:
                true = wrong["true"][
                    np.hypot(wrong.row - chip["row"], wrong.col - chip["col"]) < 0.01
                ].tolist()
            if true:
                viewer.chip(chip["number"]).click()
                self._give(true[0])
                return "gallery"
        if not len(wrong) + len(missed):
            return None
        if (number := self.random.integers(len(wrong) + len(missed))) < len(wrong):
            hit = wrong.iloc[number]
            self._look_at(hit.row, hit.col, max(hit.height, hit.width))
            viewer.click_at(hit.row, hit.col)
            self._give(hit.true)
        else:
            self._add(self.labels.loc[missed[number - len(wrong)]], hits)
        return "map"

    def audit(self) -> int:
        """Give the number of clicks."""
        objects = self.labels[["cy", "cx", "label"]].to_numpy().tolist()
        reach = self.labels[["height", "width"]].max(axis=1).median() / 2
        self.viewer.start_audit(QUADRATS)
        return sum(self.viewer.check_quadrat(number, objects, reach=reach) for number in range(QUADRATS))

    def _give(self, label: int) -> None:
        self.page.keyboard.press("r" if label < 0 else str(label + 1))

    def _look_at(self, row: float, col: float, length: float) -> None:
        self.viewer.map.press("0")
        self.viewer.settle()
        self.viewer.look_at(row, col, zoom=max(self.viewer.camera()[2], READABLE / length))

    def _add(self, label: pd.Series, hits: pd.DataFrame) -> None:
        """A click, unless a neighbour's outline covers the object."""
        boxes = hits.rename(columns={"row": "cy", "col": "cx", "angle": "angle_deg"})
        outlines: geopandas.GeoDataFrame = Task(Path(), "", boxes).truth
        self.viewer.map.press(str(label["label"] + 1))
        if outlines.contains(shapely.Point(label.cx, label.cy)).any():
            self._draw(label)
            return
        self._look_at(label.cy, label.cx, max(label.height, label.width))
        self.viewer.choose("Add")
        self.viewer.click_at(label.cy, label.cx)

    def _draw(self, label: pd.Series) -> None:
        (width, length), turn = sorted([label.height, label.width]), 90 * (label.width > label.height)
        self._look_at(label.cy, label.cx, width / 3)
        if self.is_round:
            self.viewer.draw_circle(label.cy, label.cx, (width + length) / 4)
        else:
            box = {"row": label.cy, "col": label.cx, "height": length, "width": width}
            self.viewer.draw_box(SimpleNamespace(**box, angle=label.angle_deg + turn))


def trial(notebook: Any, path: Path) -> list[dict[str, Any]]:
    notebook.page.emulate_media(reduced_motion="reduce")
    user, sources = User(notebook, path), []
    user.mark_examples()
    first = user.hits()
    while len(sources) < CORRECTIONS and (source := user.correct()):
        sources.append(source)
        user.viewer.wait_for_phase("done")
    last = user.hits()
    _photograph(notebook, user.viewer, f"{path.stem}-review")
    clicks = user.audit()
    estimates = user.viewer.estimates()
    _photograph(notebook, user.viewer, f"{path.stem}-audit")
    groups = {name: [number] for number, name in enumerate(user.names)}
    groups = groups | {"All": list(range(len(groups)))} if len(groups) > 1 else {"Objects": [0]}
    rows = []
    for name, numbers in groups.items():
        true, counted = user.labels["label"].isin(numbers), last[last["label"].isin(numbers)]
        estimate, low, high = estimates[name]
        rows.append(
            {
                "scene": path.stem,
                "class": name,
                "true": true.sum(),
                "at first": first["label"].isin(numbers).sum(),
                "corrections": len(sources),
                "in gallery": sources.count("gallery"),
                "count": len(counted),
                "error %": 100 * (len(counted) / true.sum() - 1),
                "F1": 2 * counted["match"].isin(true.index[true]).sum() / (len(counted) + true.sum()),
                "audit clicks": clicks,
                "estimate": f"{estimate} ({low} to {high})",
                "holds": low <= true.sum() <= high,
            }
        )
    return rows


def _photograph(notebook: Any, viewer: ViewerDriver, name: str) -> None:
    if folder := os.environ.get("SCREENSHOTS"):
        viewer.settle()
        notebook.page.screenshot(path=Path(folder) / f"{name}.png")


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, running_lab(Path(folder)) as lab:
        for scene in os.environ.get("SCENES", "").split() or SCENES:
            with lab.notebook() as notebook:
                report(f"Through the screen: {scene}", trial(notebook, (data / scene).resolve()))
