"""Labelled aerial scenes as one-example tasks, and the marks that a list of hits earns on them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from PIL import Image

import rotlab

KINDS = {"plane": "aircraft"} | dict.fromkeys(
    ("car", "small-vehicle", "large-vehicle", "ship"), "vehicles and boats"
)
FEWEST_LABELS = 8
# A hit must fall in this middle share of a label, along both of its sides.
MIDDLE = 0.6


@lru_cache(maxsize=2)
def read(path: Path) -> np.ndarray | xr.DataArray:
    """RGB for OpenCV's sake, but a GeoTIFF keeps its own bands, depth and nodata."""
    if path.suffix == ".tif":
        return rotlab.open_image(path).load()
    picture = Image.open(path)
    return np.asarray(picture if picture.mode in ("L", "I;16") else picture.convert("RGB"))


@dataclass(frozen=True)
class Task:
    """One class in one scene, with the labels in the order in which they serve as examples."""

    path: Path
    name: str
    labels: pd.DataFrame

    @property
    def kind(self) -> str:
        return KINDS[self.name]

    @property
    def image(self) -> np.ndarray | xr.DataArray:
        return read(self.path)

    @property
    def top(self) -> int:
        """How many hits are ranked."""
        return max(200, 3 * (len(self.labels) - 1))

    def region(self, number: int = 0) -> rotlab.Region:
        label = self.labels.iloc[number]
        return rotlab.Region(label.cy, label.cx, label.height, label.width, label.angle_deg)

    def on_labels(self, hits: pd.DataFrame, share: float) -> np.ndarray:
        """(hit, label) flags for the hits in this middle share of each label."""
        labels = self.labels
        centres = (labels.cx + 1j * labels.cy).to_numpy()
        offsets = (hits.col.to_numpy() + 1j * hits.row.to_numpy())[:, None] - centres
        offsets *= np.exp(1j * np.radians(labels.angle_deg.to_numpy()))
        across, along = offsets.real / labels.width.to_numpy(), offsets.imag / labels.height.to_numpy()
        return np.maximum(abs(across), abs(along)) <= share / 2

    def claims(self, hits: pd.DataFrame) -> np.ndarray:
        """The label that each hit is the first to fall on, or -1."""
        on = self.on_labels(hits, MIDDLE)
        claimed = np.full(len(hits), -1)
        for hit in np.flatnonzero(on.any(axis=1)):
            if on[hit].any():
                claimed[hit] = on[hit].argmax()
                on[:, claimed[hit]] = False
        return claimed

    def marks(self, hits: pd.DataFrame, given: int = 1) -> dict[str, float]:
        """Average precision, and F1 at a score of 0.5. The first `given` labels count neither way."""
        claimed = self.claims(hits)
        counts = (claimed < 0) | (claimed >= given)
        right, wanted = claimed[counts] >= 0, len(self.labels) - given
        kept = right[hits.score.to_numpy()[counts] >= 0.5]
        precision = right.cumsum() / np.arange(1, len(right) + 1)
        return {"AP": precision[right].sum() / wanted, "F1": 2 * kept.sum() / (len(kept) + wanted)}


def tasks(data: Path) -> list[Task]:
    """Of aircraft, vehicles and boats."""
    return [task for task in tasks_in(data / "aerial") if task.name in KINDS]


def tasks_in(folder: Path) -> list[Task]:
    """Two tasks for each well-labelled class of each scene, led by the two labels nearest the median size."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.suffix in (".jpg", ".png", ".tif"):
            table = pd.read_csv(path.with_suffix(".csv")).fillna({"angle_deg": 0})
            for name, labels in table.groupby("class"):
                if len(labels) >= FEWEST_LABELS:
                    lengths = labels[["height", "width"]].max(axis=1)
                    order = np.argsort(abs(lengths - lengths.median()).to_numpy(), kind="stable")
                    found += [
                        Task(path, name, labels.iloc[np.r_[lead, order[2:]]])
                        for lead in (order[:2], order[1::-1])
                    ]
    return found
