import json
import tracemalloc

import dask
import dask.array as da
import geopandas
import numpy as np
import pytest
import shapely
import supervision
from PIL import Image
from pycocotools.coco import COCO
from raster_files import UTM, save
from rasterio import Affine
from rasterio.features import rasterize

import rotlab
from rotlab.geometry.boxes import Boxes
from rotlab.io.images.image import view_of
from rotlab.io.tables.hits import hit_table

SHAPE = 300, 420
BRIGHTNESS = {"no: #1": 250, "été": 150}
GRIDS = {"picture": {}, "map": UTM, "south up": UTM | {"transform": UTM["transform"] @ Affine.scale(1, -1)}}


def drawn(folder, grid):
    """Bars at all angles, each as bright as its class says, and their hits. A rejected one has no bar."""
    view = view_of(save(folder / "blank.tif", np.zeros(SHAPE, np.uint8), **grid))
    rows, cols = np.mgrid[30:290:47, 30:400:47].reshape(2, -1).astype(float)
    ones, names = np.ones(len(rows)), np.resize(list(BRIGHTNESS), len(rows))
    boxes = Boxes(rows, cols, 36 * ones, 14 * ones, np.arange(len(rows)) * 17.0, 0 * ones)
    hits = hit_table(view, boxes, score=1, template=names, has_front=True)
    hits["status"] = np.where(hits.index % 7, "accepted", "rejected")
    kept = hits[hits.status != "rejected"]
    bars = zip(kept.geometry, kept.template.map(BRIGHTNESS), strict=True)
    transform = grid.get("transform", Affine.translation(-0.5, -0.5))
    return save(
        folder / "my scene.tif", rasterize(bars, SHAPE, 20, transform=transform, dtype="uint8"), **grid
    ), hits


def check_on_objects(pixels, outlines, names):
    """Each outline holds one brightness, and little else has it."""
    covered = np.zeros(pixels.shape, bool)
    for corners, name in zip(outlines, names, strict=True):
        inside = rasterize([shapely.Polygon(corners)], pixels.shape) > 0
        is_whole = (corners > 0.5).all() and (corners < np.array(pixels.shape[::-1]) - 0.5).all()
        assert (pixels[inside] == BRIGHTNESS[name]).mean() > (0.93 if is_whole else 0.75)
        covered |= inside
    assert covered[18:-18, 18:-18][pixels[18:-18, 18:-18] > 20].mean() > 0.93


@pytest.mark.parametrize("grid", GRIDS)
def test_supervision_finds_yolo_boxes_on_the_objects(tmp_path, grid):
    image, hits = drawn(tmp_path, GRIDS[grid])
    folder = rotlab.write_dataset(image, hits, tmp_path / "a" / "set", tile_size=192)
    paths = (str(folder / name) for name in ("images", "labels", "data.yaml"))
    dataset = supervision.DetectionDataset.from_yolo(*paths, is_obb=True)
    assert dataset.classes == list(BRIGHTNESS) and len(dataset) == 6
    for _, pixels, found in dataset:
        names = [dataset.classes[number] for number in found.class_id]
        check_on_objects(pixels[..., 0], found.data["xyxyxyxy"], names)
    train, val = (set((folder / f"{name}.list").read_text().split()) for name in ("train", "val"))
    assert train and val and not train & val
    assert {folder / name for name in train | val} == set((folder / "images").iterdir())


def test_pycocotools_and_supervision_find_coco_boxes_on_the_objects(tmp_path):
    image, hits = drawn(tmp_path, UTM)
    saved = rotlab.write(hits, tmp_path / "hits.kml")
    folder = rotlab.write_dataset(image, saved, tmp_path / "set", format="coco", tile_size=192)
    coco = COCO(folder / "annotations.json")
    for picture in coco.imgs.values():
        pixels = np.asarray(Image.open(folder / "images" / picture["file_name"]))[..., 0]
        labels = coco.imgToAnns[picture["id"]]
        names = [coco.cats[label["category_id"]]["name"] for label in labels]
        check_on_objects(pixels, [np.reshape(label["segmentation"], (4, 2)) for label in labels], names)
        for label, name in zip(labels, names, strict=True):
            assert (pixels[coco.annToMask(label) > 0] == BRIGHTNESS[name]).mean() > 0.75
    dataset = supervision.DetectionDataset.from_coco(str(folder / "images"), str(folder / "annotations.json"))
    for _, pixels, found in dataset:
        for (left, top, right, bottom), number in zip(
            found.xyxy.round().astype(int), found.class_id, strict=True
        ):
            box = pixels[top:bottom, left:right, 0] == BRIGHTNESS[dataset.classes[number]]
            assert box[:2].any() and box[-2:].any() and box[:, :2].any() and box[:, -2:].any()


@pytest.mark.parametrize("format", ["yolo-obb", "coco"])
def test_every_kept_object_is_whole_in_some_tile(tmp_path, format):
    image, hits = drawn(tmp_path, {})
    folder = rotlab.write_dataset(image, hits, tmp_path / "set", format=format, tile_size=128)
    shapes = []
    for picture in (folder / "images").iterdir():
        labels = "annotations.json" if format == "coco" else f"labels/{picture.stem}.txt"
        top, left = map(int, picture.stem.split("_")[-2:])
        shapes += list(rotlab.read(folder / labels, picture).translate(left, top))
    nearest = shapely.hausdorff_distance(hits.geometry.to_numpy()[:, None], shapes).min(axis=1)
    assert ((nearest < 0.01) == (hits.status != "rejected")).all()


def test_ground_that_was_not_searched_is_left_out(tmp_path):
    chip = (rotlab.samples.chip() * 200 / rotlab.samples.chip().max() + 9).astype(np.uint8)
    image = np.tile(np.pad(chip, 20, "edge"), 6)
    hits = rotlab.find(image, chip, area=shapely.box(0, 0, 170, 105))
    folder = rotlab.write_dataset(image, hits, tmp_path / "set", tile_size=400)
    [picture] = (folder / "images").iterdir()
    pixels = np.asarray(Image.open(picture))[..., 0]
    assert (pixels[21:84, 1:189] == image[21:84, 1:189]).all() and not pixels[:, 192:].any()


def test_other_polygons_get_their_least_boxes(tmp_path):
    bar = shapely.affinity.rotate(shapely.box(20, 40, 80, 50), 30)
    table = geopandas.GeoDataFrame({"Class": [7]}, geometry=[bar])
    image = np.arange(10_000.0).reshape(100, 100)
    folder = rotlab.write_dataset(image, table, tmp_path / "set")
    back = rotlab.read(folder / "labels/tile_0_0.txt")
    assert back["class"].tolist() == ["7"] and back.hausdorff_distance(bar)[0] < 0.01
    assert Image.open(folder / "images/tile_0_0.png").getextrema()[0] == (0, 255)


def test_what_cannot_be_a_training_set_is_refused(tmp_path):
    image, hits = drawn(tmp_path, UTM)
    before = set(tmp_path.iterdir())
    for table, options, message in (
        (hits, {"format": "voc"}, "'yolo-obb' or 'coco'"),
        (hits.assign(status="rejected"), {}, "no objects"),
        (hits.rename_axis("frame").reset_index(), {}, "differ in frame"),
        (hits.centroid, {}, "no box"),
        (hits.translate(1e4), {}, "lies on the image"),
    ):
        with pytest.raises(ValueError, match=message):
            rotlab.write_dataset(image, table, tmp_path / "set", **options)
    with pytest.raises(FileExistsError, match="new or empty"):
        rotlab.write_dataset(image, hits, tmp_path)
    assert set(tmp_path.iterdir()) == before


def test_memory_does_not_grow_with_the_image(tmp_path):
    image, boxes = (
        da.ones((3072, 3072), np.uint8, chunks=512),
        geopandas.GeoSeries([shapely.box(9, 9, 20, 20)]),
    )
    rotlab.write_dataset(image[:64, :64], boxes, tmp_path / "imports", format="coco")
    tracemalloc.start()
    with dask.config.set(num_workers=1):
        folder = rotlab.write_dataset(image, boxes, tmp_path / "set", format="coco", tile_size=320)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes / 2
    assert len(json.loads((folder / "annotations.json").read_text())["images"]) == 100
