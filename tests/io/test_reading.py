import json
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from drawn_hits import hits_on
from PIL import Image
from raster_files import UTM, save, texture

import rotlab
from rotlab import read, write
from rotlab.io.images.image import as_image, view_of
from rotlab.io.writing import atomic
from rotlab.widgets.viewer.review_file import ReviewFile

pytestmark = pytest.mark.filterwarnings("ignore:The image has no CRS")
FORMATS = [".gpkg", ".geojson", ".csv", ".shp", ".kml", ".parquet"]
OWN_CRS = "+proj=tmerc +lat_0=52 +lon_0=10 +ellps=WGS84"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scene():
    return save(Path("scene.tif").absolute(), texture(60, 80), **UTM)


@pytest.fixture
def picture():
    Image.new("L", (80, 60), 9).save("picture.png")
    return "picture.png"


def odd_table(crs=None, y=4e6):
    columns = {
        "a very long name 1": [1.5, np.nan, -2.25],
        "a very long name 2": [1, 2, 2**40],
        "größe": ["007", "12", "1.50"],
        "digits": ["1", "2", "3"],
        "words": ["true", "false", "true"],
        "day": ["2024-01-02", "2024-02-03", "2024-03-04"],
        "json": ["[1, 2]", '{"a": 1}', "[]"],
        "name": ["=1+1", '<b>&"x"</b>', "a,\r\nb; 日本"],
        "description": ["NA", "None", "nan"],
        "checked": [True, False, True],
        "maybe": pd.array([True, None, False], "boolean"),
        "weight": [1e20, 1 / 3, 12345678.125],
        "tiny": [1e-20, 2e-20, 0],
    }
    holed = shapely.box(5e5, y, 5e5 + 9, y + 9) - shapely.box(5e5 + 1, y + 1, 5e5 + 2, y + 2)
    shapes = [holed, holed | shapely.box(5e5 + 20, y, 5e5 + 25, y + 5), None]
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=crs)


def assert_same(back, table):
    assert back.crs == table.crs and list(back) == list(table)
    pd.testing.assert_frame_equal(
        back.drop(columns="geometry"), table.drop(columns="geometry"), rtol=1e-12, atol=0
    )
    assert back.geometry.isna().equals(table.geometry.isna())
    assert not (back.hausdorff_distance(table) > 1e-4).any()


@pytest.mark.parametrize(("crs", "y"), [("EPSG:32633", 4e6), (OWN_CRS, 1e3), (None, 1e3), (None, -1e3)])
@pytest.mark.parametrize("suffix", FORMATS)
def test_any_table_comes_back_as_written(suffix, crs, y):
    table = odd_table(crs, y)
    assert_same(read(write(table, f"a{suffix}")), table)
    pd.testing.assert_frame_equal(table, odd_table(crs, y))


@pytest.mark.parametrize("suffix", [suffix for suffix in FORMATS if suffix != ".csv"])
def test_times_gaps_attrs_and_a_named_index_come_back(suffix):
    table = odd_table("EPSG:32633")[["geometry"]]
    table.insert(0, "time", pd.to_datetime(["2024-01-02 03:04:05", None, "2025-01-01 00:00:00"]))
    table.insert(0, "number", pd.array([1, None, 3], "Int64"))
    table.insert(0, "zone", ["a", "b", "c"])
    table.attrs = {"threshold": {"a": 0.5}}
    back = read(write(table.set_index("zone"), f"a{suffix}"))
    assert_same(back, table)
    assert back.attrs == table.attrs


@pytest.mark.parametrize("count", [0, 7])
@pytest.mark.parametrize("place", ["scene", "picture"])
@pytest.mark.parametrize("suffix", FORMATS)
def test_hits_come_back_with_or_without_their_image(request, suffix, place, count):
    image = request.getfixturevalue(place)
    hits = hits_on(view_of(image), count)
    path = write(hits, f"a{suffix}")
    for back in (read(path), read(path, image)):
        if count:
            assert_same(back, hits)
        assert set(back) == set(hits) and len(back) == count


@pytest.mark.parametrize("suffix", FORMATS)
def test_shapes_on_a_turned_picture_come_back(suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (80, 60), 9).save("turned.jpg", exif=exif)
    Path("points.csv").write_text("row,col\n70,5\n3,50\n")
    points = read("points.csv", "turned.jpg")[["geometry"]].assign(n=1)[["n", "geometry"]]
    path = write(points, f"a{suffix}")
    assert_same(read(path), points)
    assert_same(read(path, "turned.jpg"), points)
    assert points.geometry.x.tolist() == [5, 50]


@pytest.mark.parametrize("suffix", [".shp", ".kml", ".parquet", ".csv"])
def test_other_programs_read_the_new_formats(scene, suffix):
    hits = hits_on(view_of(scene))
    path = write(hits, f"a{suffix}")
    if suffix == ".csv":
        assert pd.read_csv(path).score.tolist() == pytest.approx(hits.score.tolist())
        return
    back = geopandas.read_parquet(path) if suffix == ".parquet" else geopandas.read_file(path)
    assert (back.to_crs(hits.crs).hausdorff_distance(hits) < 1e-4).all()


def test_a_shapefile_that_a_gis_rewrote_is_read_as_it_now_is():
    write(odd_table("EPSG:32633"), "a.shp")
    geopandas.read_file("a.shp").to_crs("EPSG:4326").to_file("a.shp")
    back = read("a.shp")
    assert back.crs == "EPSG:4326" and back.total_bounds[0] == pytest.approx(15)
    assert read(write(odd_table(), "a.shp")).crs is None and not Path("a.prj").exists()


def test_a_shapefile_is_replaced_whole_or_not_at_all(monkeypatch):
    table = odd_table("EPSG:32633")
    write(table, "a.shp")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for faulty, message in (
        (table.assign(note="é" * 128), "254 bytes"),
        (table.set_geometry([shapely.Point(0, 0), *table.geometry[1:]]), "Point and Polygon"),
    ):
        with pytest.raises(ValueError, match=message):
            write(faulty, "a.shp")

    def interrupt(path):
        if path.suffix == ".shx":
            raise KeyboardInterrupt

    monkeypatch.setattr(atomic, "_flush", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(table[:1], "a.shp")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_shapefile_spares_a_pictures_projection():
    Path("a.prj").write_text("of a.png")
    with pytest.raises(FileExistsError, match=r"a\.prj"):
        write(odd_table(), "a.shp")
    assert [path.read_text() for path in Path().iterdir()] == ["of a.png"]


def test_a_review_in_a_shapefile_notices_edits_of_its_columns(scene):
    file, hits = ReviewFile("a.shp", as_image(scene)), hits_on(view_of(scene))
    assert file.save(hits) is None
    Path("a.dbf").write_bytes(write(hits.assign(note="mine"), "b.shp").with_suffix(".dbf").read_bytes())
    assert "a.shp was changed" in file.save(hits) and "note" in read("a.shp")


def test_hits_without_their_shapes_keep_their_sizes(scene):
    hits = hits_on(view_of(scene))
    back = read(write(pd.DataFrame(hits.drop(columns="geometry")), "a.csv"), scene)
    np.testing.assert_allclose(back[["row", "height", "width"]], hits[["row", "height", "width"]])


def test_points_are_labels_in_any_of_their_coordinates(scene):
    hits = hits_on(view_of(scene))
    for names, options in (
        ({"x": "X", "y": "Y"}, {"sep": ";", "decimal": ","}),
        ({"lat": "Latitude", "lon": "Longitude"}, {}),
        ({"row": "row", "col": "Column"}, {"sep": "\t"}),
    ):
        table = pd.DataFrame(hits[list(names)]).rename(columns=names).assign(Label="tree ")
        table.to_csv("points.csv", index=False, **options)
        points = read("points.csv", scene)
        assert points.crs == hits.crs and (points["class"] == "tree").all()
        assert (points.distance(hits.centroid) < 1e-4).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n10,20\n", "nowhere near"),
        ("lon,lat\n15,36\n15,\n", "Point 2 .* lat 'nan'"),
        ("lon,lat\n500000,4000000\n", "decimal degrees"),
        ("a,b\n1,2\n", "lon and lat"),
    ],
)
def test_points_that_cannot_be_placed_are_refused(scene, text, message):
    Path("points.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read("points.csv", scene)


def test_coco_labels_land_on_their_picture(scene, picture):
    document = {
        "images": [
            {"id": 1, "file_name": "train\\picture.png", "width": 80, "height": 60},
            {"id": 2, "file_name": "scene.tif", "width": 80, "height": 60},
        ],
        "categories": [{"id": 7, "name": "boat"}],
        "annotations": [
            {"image_id": 1, "category_id": 7, "bbox": [10, 20, 4, 6], "segmentation": {"counts": "x"}},
            {"image_id": 2, "category_id": 7, "bbox": [0, 0, 9, 9], "segmentation": [[0, 0, 9, 0, 0, 9]]},
        ],
    }
    Path("coco.json").write_text(json.dumps(document))
    assert read("coco.json").source.tolist() == ["train\\picture.png", "scene.tif"]
    box = read("coco.json", picture)
    assert box.bounds.values.tolist() == [[9.5, 19.5, 13.5, 25.5]] and box["class"].tolist() == ["boat"]
    [triangle] = read("coco.json", scene).geometry
    assert triangle.equals(shapely.Polygon([UTM["transform"] @ xy for xy in ((0, 0), (9, 0), (0, 9))]))
    with pytest.raises(ValueError, match="80 pixels wide"):
        read("coco.json", rotlab.open_image(picture)[:30])
    with pytest.raises(ValueError, match="several images"):
        read("coco.json", np.zeros((60, 80)))


def test_yolo_labels_find_their_picture_and_class_names():
    for folder in ("images/train", "labels/train"):
        Path(folder).mkdir(parents=True)
    Image.new("L", (80, 60)).save("images/train/a.png")
    labels = Path("labels/train/a.txt")
    labels.write_text("\ufeff0 0.5 0.5 0.25 0.5\r\n\r\n1 0.5 0 1 0.5 0.5 1 0 0.5 0.9\n", "utf-8")
    assert read(labels)["class"].tolist() == ["0", "1"]
    Path("data.yaml").write_text("names: [no, 007]")
    table = read(labels)
    assert table["class"].tolist() == ["no", "007"] and table.score[1] == 0.9
    assert table.bounds.values.tolist() == [[29.5, 14.5, 49.5, 44.5], [-0.5, -0.5, 79.5, 59.5]]
    assert table.area.tolist() == [600, 2400]
    for line, message in (("0 40 30 20 30", "Line 1 .* shares"), ("2 .5 .5 .1 .1", "class 2")):
        labels.write_text(line)
        with pytest.raises(ValueError, match=message):
            read(labels)
    labels.write_text("")
    assert read(labels).empty
