"""Labels in the formats of training sets, COCO and YOLO, as tables in a picture's pixels."""

import json
import math
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely
import yaml

from ..paths import PICTURE_SUFFIXES
from .pictures import IN_PIXELS
from .sources import SOURCE, matching_source

_LISTS_OF_CLASSES = ("classes.txt", "obj.names", "data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
# Tools let a box reach over the border, but not by a whole picture.
_SHARES = -1, 2


def coco_document(file: Path) -> dict[str, Any] | None:
    """The contents of a JSON file if they are COCO's."""
    contents = file.read_bytes()
    try:
        document = json.loads(contents)
    except ValueError as error:
        if b'"annotations"' in contents:
            raise ValueError(f"{file} is not valid JSON: {error}.") from None
        return None  # GDAL is more lenient with GeoJSON
    return document if isinstance(document, dict) and "annotations" in document else None


def read_coco(
    document: dict[str, Any], file: Path, source: Any, shape: tuple[int, int] | None
) -> geopandas.GeoDataFrame:
    """The labels of the picture that has this source and shape; with no shape, those of every picture."""
    try:
        pictures = {picture["id"]: picture for picture in document["images"]}
        if shape is not None:
            pictures = _coco_picture(pictures, file, source, shape)
        names = {
            category["id"]: str(category["name"] or category["id"]).strip()
            for category in document.get("categories", [])
        }
        labels = [label for label in document["annotations"] if label["image_id"] in pictures]
        columns = {"class": [names.get(label["category_id"], str(label["category_id"])) for label in labels]}
        if len(pictures) > 1:
            columns[SOURCE] = [pictures[label["image_id"]]["file_name"] for label in labels]
        for key in ("score", "iscrowd"):
            if any(label.get(key) for label in labels):
                columns[key] = [label.get(key) for label in labels]
        return _table(columns, [_coco_shape(label, file) for label in labels])
    except (KeyError, TypeError) as error:
        fault = f"an entry has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{file} is not a whole COCO file: {fault}.") from None


def _coco_picture(
    pictures: dict[Any, Any], file: Path, source: Any, shape: tuple[int, int]
) -> dict[Any, Any]:
    if len(pictures) > 1:
        name = matching_source([picture["file_name"] for picture in pictures.values()], source, file)
        if name is None:
            raise ValueError(f"{file} labels {len(pictures):,} pictures, but none named as {source} is.")
        pictures = {key: picture for key, picture in pictures.items() if picture["file_name"] == name}
    for picture in pictures.values():
        height, width = (
            int(picture.get(key) or side) for key, side in zip(("height", "width"), shape, strict=True)
        )
        if (height, width) != shape:
            raise ValueError(
                f"{file} labels a picture {width} pixels wide and {height} high, but the image is "
                f"{shape[1]} by {shape[0]}. Give the picture that was labelled."
            )
    return pictures


def _coco_shape(label: dict[str, Any], file: Path) -> shapely.Geometry:
    """Its outline, or its box if it has none or only a mask."""
    outlines = label.get("segmentation")
    try:
        if isinstance(outlines, list) and (rings := [ring for ring in outlines if len(ring) >= 6]):
            parts = [shapely.Polygon(np.array(ring, float).reshape(-1, 2)) for ring in rings]
            return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
        left, top, width, height = map(float, label["bbox"])
    except ValueError:
        raise ValueError(
            f"Annotation {label.get('id')} of {file} needs x and y in pairs, or a bbox of four numbers."
        ) from None
    return shapely.box(left, top, left + width, top + height)


def read_yolo(file: Path, shape: tuple[int, int]) -> geopandas.GeoDataFrame:
    """Boxes, oriented boxes or outlines on a picture of this shape, each perhaps followed by a score."""
    names, classes, scores, shapes = _class_names(file), [], [], []
    for number, line in enumerate(_text_of(file).splitlines(), 1):
        if not line.strip():
            continue
        try:
            kind, *values = map(float, line.split())
        except ValueError:
            kind, values = math.nan, []
        scores.append(values.pop() if len(values) % 2 else math.nan)
        if len(values) < 4 or not kind.is_integer() or not all(_SHARES[0] <= v <= _SHARES[1] for v in values):
            raise ValueError(
                f"Line {number} of {file} is no YOLO label: {line.strip()[:60]!r}. It must be a class, "
                "then a box's centre and size or an outline's corners, as shares of the picture."
            )
        if names and kind not in names:
            raise ValueError(
                f"Line {number} of {file} has class {kind:.0f}, which its list of classes lacks."
            )
        classes.append(names.get(int(kind), f"{kind:.0f}"))
        points = np.reshape(values, (-1, 2)) * shape[::-1]
        if len(points) == 2:
            shapes.append(shapely.box(*(points[0] - points[1] / 2), *(points[0] + points[1] / 2)))
        else:
            shapes.append(shapely.Polygon(points))
    return _table({"class": classes} | ({} if np.isnan(scores).all() else {"score": scores}), shapes)


def yolo_picture(file: Path) -> Path:
    """The picture that a file labels. It lies beside it, or in `images` where the file is in `labels`."""
    file = file.absolute()
    folders = [file.parent] + [
        parent.with_name("images") / file.parent.relative_to(parent)
        for parent in file.parents
        if parent.name == "labels"
    ]
    for folder in folders:
        for suffix in (*PICTURE_SUFFIXES, *map(str.upper, PICTURE_SUFFIXES)):
            if (picture := folder / f"{file.stem}{suffix}").is_file():
                return picture
    raise ValueError(
        f"YOLO's labels are shares of a picture, and none lies with {file.name}. Give the image."
    )


def _class_names(file: Path) -> dict[int, str]:
    """From the nearest list, up to the top of a set whose labels are as deep as `labels/train/`."""
    lists = (folder / name for folder in file.absolute().parents[:3] for name in _LISTS_OF_CLASSES)
    if (found := next(filter(Path.is_file, lists), None)) is None:
        return {}
    if found.suffix not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in _text_of(found).strip().splitlines()))
    try:
        # This loader leaves every value as text, so that a class may be called "no" or "007".
        names = yaml.load(_text_of(found), yaml.BaseLoader)["names"]
        return {
            int(key): name for key, name in (names.items() if isinstance(names, dict) else enumerate(names))
        }
    except yaml.YAMLError, KeyError, TypeError, ValueError:
        raise ValueError(f"{found} must be YAML that lists the classes under `names`.") from None


def _text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text. Save it as that.") from None


def _table(columns: dict[str, Any], shapes: list[shapely.Geometry]) -> geopandas.GeoDataFrame:
    # Both formats measure from the corner of the first pixel, and rotlab from its centre.
    centred = shapely.transform(np.array(shapes, object), lambda points: points - 0.5)
    table = geopandas.GeoDataFrame(pd.DataFrame(columns).astype({"class": "str"}), geometry=centred)
    table.attrs = {IN_PIXELS: True}
    return table
