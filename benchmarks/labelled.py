"""Labelled aerial scenes as one-example tasks, and the marks that a list of hits earns on them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
import xarray as xr
from PIL import Image

import rotlab

KINDS = {"plane": "aircraft"} | dict.fromkeys(
    ("car", "small-vehicle", "large-vehicle", "ship"), "vehicles and boats"
)
FEWEST_LABELS = 8
# A hit must fall in this middle share of a label, along both of its sides.
MIDDLE = 0.6
CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]) / 2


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
    def shape(self) -> tuple[int, ...]:
        return self.image.shape[-2:] if isinstance(self.image, xr.DataArray) else self.image.shape[:2]

    @property
    def top(self) -> int:
        """How many hits are ranked."""
        return max(200, 3 * (len(self.labels) - 1))

    def region(self, number: int = 0) -> rotlab.Region:
        label = self.labels.iloc[number]
        return rotlab.Region(label.cy, label.cx, label.height, label.width, label.angle_deg)

    @cached_property
    def truth(self) -> geopandas.GeoDataFrame:
        """The labels' boxes in pixels, numbered in their order."""
        labels = self.labels
        halves = (
            CORNERS.real * labels[["width"]].to_numpy() + 1j * CORNERS.imag * labels[["height"]].to_numpy()
        )
        corners = halves * np.exp(-1j * np.radians(labels[["angle_deg"]].to_numpy()))
        corners += (labels.cx + 1j * labels.cy).to_numpy()[:, None]
        return geopandas.GeoDataFrame(geometry=shapely.polygons(np.dstack([corners.real, corners.imag])))

    def on_labels(self, hits: pd.DataFrame) -> np.ndarray:
        """(hit, label) flags for the hits anywhere on each label."""
        return shapely.contains_xy(
            self.truth.geometry.to_numpy(), *hits[["col", "row"]].to_numpy().T[..., None]
        )

    def claims(self, hits: pd.DataFrame) -> np.ndarray:
        """The label that each hit is the first to fall on, or -1."""
        return (
            rotlab.evaluate(centres_of(hits), self.truth, middle=MIDDLE).hits.match.fillna(-1).to_numpy(int)
        )

    def marks(self, hits: pd.DataFrame, given: int = 1) -> dict[str, float]:
        """Average precision, and F1 at a score of 0.5. The first `given` labels count neither way."""
        others, wanted = centres_of(hits)[~np.isin(self.claims(hits), range(given))], self.truth[given:]
        return {
            "AP": rotlab.evaluate(others, wanted, middle=MIDDLE).average_precision,
            "F1": rotlab.evaluate(others[others.score >= 0.5], wanted, middle=MIDDLE).f1,
        }


def centres_of(hits: pd.DataFrame) -> geopandas.GeoDataFrame:
    """In pixels, as the labels are, whether the hits are a peer's or on a map."""
    return geopandas.GeoDataFrame(
        {"score": hits.score.to_numpy()}, geometry=shapely.points(hits[["col", "row"]].to_numpy())
    )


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
