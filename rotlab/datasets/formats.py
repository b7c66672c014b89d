"""The files in which trainers expect labels. Both formats have their tiles in the folder `images`."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
import yaml

from ..tiling.window import Window
from .labels import TileLabels

IMAGES = "images"
# The last tiles, with this share of the objects, are set aside to validate on.
_HELD_OUT = 0.2


class Tile(NamedTuple):
    """A picture that has been saved, where it lies in the image's square view, and what it shows."""

    name: str
    window: Window
    labels: TileLabels


def write_yolo_obb(folder: Path, tiles: Iterable[Tile], names: list[str]) -> None:
    (folder / "labels").mkdir()
    pictures, counts = [], []
    for name, window, (classes, corners, _) in tiles:
        shares = (corners / window.shape[::-1]).reshape(-1, 8)
        lines = (
            " ".join([str(kind), *(f"{share:.6f}" for share in box)])
            for kind, box in zip(classes, shares, strict=True)
        )
        _write_lines((folder / "labels" / name).with_suffix(".txt"), lines)
        pictures.append(f"./{IMAGES}/{name}")
        counts.append(len(classes))
    # The split goes by objects, so that both parts have some wherever they crowd.
    before = np.cumsum(counts) - counts
    labelled = np.flatnonzero(counts)
    split = (
        min(int(np.searchsorted(before, (1 - _HELD_OUT) * sum(counts))), labelled[-1])
        if len(labelled) > 1
        else 0
    )
    _write_lines(folder / "train.list", pictures[:split] or pictures)
    _write_lines(folder / "val.list", pictures[split:])
    description = {"train": "train.list", "val": "val.list", "names": dict(enumerate(names))}
    (folder / "data.yaml").write_text(yaml.safe_dump(description, sort_keys=False), "ascii")


def write_coco(folder: Path, tiles: Iterable[Tile], names: list[str]) -> None:
    """Each object's `bbox` is upright, as the format demands, and its `segmentation` is the oriented box."""
    pictures: list[dict[str, Any]] = []
    with (folder / "annotations.json").open("w", encoding="ascii") as file:
        file.write('{"annotations": [')
        count = 0
        for name, window, labels in tiles:
            height, width = window.shape
            pictures.append({"id": len(pictures) + 1, "file_name": name, "width": width, "height": height})
            for kind, corners, (left, top, right, bottom) in zip(*labels, strict=True):
                count += 1
                annotation = {
                    "id": count,
                    "image_id": len(pictures),
                    "category_id": int(kind) + 1,
                    "bbox": np.round([left, top, right - left, bottom - top], 3).tolist(),
                    "segmentation": [corners.round(3).ravel().tolist()],
                    "area": round(shapely.Polygon(corners).area, 3),
                    "iscrowd": 0,
                }
                file.write("," * (count > 1) + "\n" + json.dumps(annotation))
        categories = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
        rest = {"images": pictures, "categories": categories, "info": {}, "licenses": []}
        file.write("\n], " + json.dumps(rest).removeprefix("{") + "\n")


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")


FORMATS: dict[str, Callable[[Path, Iterable[Tile], list[str]], None]] = {
    "yolo-obb": write_yolo_obb,
    "coco": write_coco,
}
