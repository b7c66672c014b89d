"""Tables and shapes as people, spreadsheets and GIS programs save them."""

import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from drawn_hits import hits_at
from raster_files import UTM, save, texture
from rasterio import Affine

import rotlab
from rotlab.io.images.image import as_image, view_of
from rotlab.io.tables.hits import read_hits
from rotlab.io.tables.shapes import area_in_view
from rotlab.learning.marks import read_examples
from rotlab.widgets.viewer.tables import table_of

pytestmark = pytest.mark.filterwarnings("ignore:The image has no CRS", "ignore:'crs' was not provided")
each_format = pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])
PLACES = [(30, 40), (70, 100), (110, 160)]
PICTURE = texture(140, 200)
# Each has the antimeridian down its middle, through the second of PLACES.
ACROSS = {
    "UTM 60": {"crs": "EPSG:32660", "transform": Affine(1, 0, 828_828, 0, -1, 1_106_980)},
    "UTM 1": {"crs": "EPSG:32601", "transform": Affine(1, 0, 170_971, 0, -1, 1_106_980)},
    "degrees": {"crs": "EPSG:4326", "transform": Affine(1e-5, 0, 179.999, 0, -1e-5, 1)},
    "Mercator": {"crs": "EPSG:3857", "transform": Affine(1, 0, 20_037_408, 0, -1, 1e5)},
}
ELSEWHERE = {
    "UTM": UTM,
    "pole": {"crs": "EPSG:3031", "transform": Affine(10, 0, -1000, 0, -10, 700)},
    "globe": {"crs": "EPSG:4326", "transform": Affine(1.8, 0, 0, 0, -9 / 7, 90)},
}


def on_map(tmp_path, **place):
    return rotlab.open_image(save(tmp_path / "image.tif", PICTURE, **(place or UTM)))


def centres(regions):
    return np.array([(region.row, region.col) for region in regions])


def examples_in(given, image):
    classes, negatives = read_examples(given, as_image(image))
    return centres(classes[None]), centres(negatives)


@each_format
@pytest.mark.parametrize("word", ["Rejected", " REJECTED ", "reject"])
def test_a_rejected_shape_is_a_negative_however_it_is_spelled(tmp_path, suffix, word):
    image = on_map(tmp_path)
    hits = hits_at(view_of(image), PLACES).assign(Status=["Accepted", word, None])
    path = rotlab.write(hits, tmp_path / f"marks{suffix}")
    for given in (path, hits):
        examples, negatives = examples_in(given, image)
        np.testing.assert_allclose(examples, PLACES[::2], atol=1e-3)
        np.testing.assert_allclose(negatives, PLACES[1:2], atol=1e-3)
    assert rotlab.plot.hits(image, hits).axes[0].get_title("left") == "2 hits"
    assert rotlab.explore(image, hits).hits.status.tolist() == ["accepted", "rejected", "unreviewed"]


def test_a_mistyped_status_is_refused_and_a_foreign_one_ignored():
    hits = hits_at(view_of(PICTURE), PLACES)
    with pytest.raises(ValueError, match="Feature 2 has the status 'rejcted'"):
        examples_in(hits.assign(status=["accepted", "rejcted", ""]), PICTURE)
    assert len(examples_in(hits.assign(status=["parked", "taxiing", ""]), PICTURE)[0]) == 3


@pytest.mark.parametrize("flags", [("TRUE", "FALSE"), ("WAHR", "FALSCH"), ("1", "0")])
@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_a_review_that_excel_saved_is_the_same_review(tmp_path, flags, options):
    yes, no = flags
    hits = hits_at(view_of(PICTURE), np.add(PLACES, 0.25)).assign(
        status=["added", "accepted", "rejected"],
        is_example=[True, False, False],
        has_front=True,
        mass=[1.5, 2, 3],
    )
    table = pd.read_csv(rotlab.write(hits, tmp_path / "clean.csv"))
    table = table.assign(
        status=table.status.str.title(), is_example=[yes, no, no], has_front=yes, is_round=no
    )
    table.assign(**{"": ""}).reindex(range(5)).to_csv(
        tmp_path / "excel.csv", index=False, float_format="%g", **options
    )
    viewers = [rotlab.explore(PICTURE, tmp_path / name) for name in ("clean.csv", "excel.csv")]
    for viewer in viewers:
        viewer.cancel()
    clean, excel = (
        table_of(viewer._review, keeps_given=True).query("status != 'unreviewed'") for viewer in viewers
    )
    for viewer in viewers:
        viewer.close()
    pd.testing.assert_frame_equal(excel, clean)
    assert excel.is_example.tolist() == [True, False, False] and excel.has_front.all()


def test_what_a_spreadsheet_left_unclear_is_refused(tmp_path):
    hits = hits_at(view_of(PICTURE), PLACES)
    with pytest.raises(ValueError, match="Feature 1 has the is_example 'maybe'"):
        rotlab.explore(PICTURE, rotlab.write(hits.assign(is_example="maybe"), tmp_path / "a.csv"))
    hits.assign(template="été").to_csv(tmp_path / "a.csv", encoding="cp1252")
    with pytest.raises(ValueError, match="CSV UTF-8"):
        read_hits(tmp_path / "a.csv", view_of(PICTURE))


@pytest.mark.parametrize(
    ("name", "crs"), [("a.gpkg", None), ("a.gpkg", 4326), ("a.shp", 3857), ("a.geojson", None)]
)
def test_shapes_drawn_in_qgis_land_on_a_plain_picture(tmp_path, name, crs):
    # QGIS puts the corner of the first pixel at the origin, and rows below it.
    boxes = [shapely.box(col - 10, -row - 10, col + 11, -row - 31) for row, col in PLACES]
    geopandas.GeoSeries(boxes, crs=crs).to_file(tmp_path / name)
    for given in (tmp_path / name, geopandas.read_file(tmp_path / name)):
        np.testing.assert_allclose(examples_in(given, PICTURE)[0], np.add(PLACES, [20, 0]))
        assert area_in_view(given, view_of(PICTURE)).bounds == (29.5, 39.5, 170.5, 140.5)
    region = rotlab.Region.from_geometry(boxes[0], PICTURE)
    assert (region.row, region.col) == (50, 40)
    assert area_in_view(boxes[0], view_of(PICTURE)).bounds == (29.5, 39.5, 50.5, 60.5)


def test_an_area_may_reach_over_the_top_of_a_picture(tmp_path):
    def saved(top, bottom):
        geopandas.GeoSeries([shapely.box(-20, top, 90, bottom)]).to_file(tmp_path / "a.gpkg")
        return tmp_path / "a.gpkg"

    view = view_of(PICTURE)
    assert area_in_view(saved(20, -60), view).bounds[3] == 59.5
    assert area_in_view(saved(-20, 60), view).bounds[3] == 60
    assert area_in_view(saved(900, -900), view).covers(shapely.box(0, 0, 89, 139))
    assert area_in_view(shapely.box(-900, -900, 50, 50), view).bounds[3] == 50
    with pytest.raises(ValueError, match="minus the row"):
        area_in_view(saved(50, -60), view)
    with pytest.raises(ValueError, match="Feature 1 has a positive y and feature 2 a negative"):
        examples_in(geopandas.GeoSeries([shapely.box(9, 9, 30, 30), shapely.box(9, -9, 30, -30)]), PICTURE)


@each_format
def test_hits_on_a_plain_picture_are_saved_where_qgis_shows_it(tmp_path, suffix):
    def saved_centres(table):
        path = rotlab.write(table, tmp_path / f"hits{suffix}")
        is_csv = suffix == ".csv"
        shapes = (
            shapely.from_wkt(pd.read_csv(path).geometry) if is_csv else geopandas.read_file(path).geometry
        )
        return shapely.get_coordinates(shapely.centroid(np.asarray(shapes)))

    hits = rotlab.find(PICTURE, PICTURE[20:41, 30:51], top=1)
    np.testing.assert_allclose(shapely.get_coordinates(hits.centroid), [[40, 30]], atol=0.01)
    for table in (
        hits[["score", "geometry"]],
        hits,
        read_hits(rotlab.write(hits, tmp_path / "a.csv"), view_of(PICTURE)),
    ):
        np.testing.assert_allclose(saved_centres(table), [[40.5, -30.5]], atol=0.01)
    as_saved = geopandas.read_file(rotlab.write(hits, tmp_path / "first.gpkg"))
    np.testing.assert_allclose(saved_centres(as_saved), [[40.5, -30.5]], atol=0.01)
    assert rotlab.explore(PICTURE, as_saved).hits.row[0] == pytest.approx(30, abs=0.01)
    with_world_file = hits_at(view_of(on_map(tmp_path, transform=Affine(1, 0, 0.1, 0, 1, 0.1))), PLACES[:1])
    np.testing.assert_allclose(saved_centres(with_world_file), [[40.6, 30.6]])


@each_format
@pytest.mark.parametrize("place", ["plain", *ACROSS])
def test_saved_hits_serve_as_examples_and_as_an_area(tmp_path, place, suffix):
    image = PICTURE if place == "plain" else on_map(tmp_path, **ACROSS[place])
    view = view_of(image)
    hits = hits_at(view, PLACES)
    path = rotlab.write(hits, tmp_path / f"hits{suffix}")
    if suffix == ".geojson" and place != "plain":
        assert geopandas.read_file(path).geom_type.tolist() == ["Polygon", "MultiPolygon", "Polygon"]
    for given in (path, hits) if place == "plain" else (path, hits.to_crs(4326), hits.to_crs(3857)):
        np.testing.assert_allclose(examples_in(given, image)[0], PLACES, atol=0.01)
        area = area_in_view(given, view)
        assert area.area == pytest.approx(3 * 240, rel=1e-3)
        assert shapely.contains_xy(area, *view.to_view(*np.transpose(PLACES))[::-1]).all()
    columns = ["row", "col", "height", "width", "is_round"]
    pd.testing.assert_frame_equal(read_hits(path, view)[columns], hits[columns])


@pytest.mark.parametrize("place", ACROSS | ELSEWHERE)
@pytest.mark.parametrize("west", [-180, 0])
def test_the_whole_world_covers_any_image(tmp_path, place, west):
    view = view_of(on_map(tmp_path, **(ACROSS | ELSEWHERE)[place]))
    world = geopandas.GeoSeries([shapely.box(west, -90, west + 360, 90)], crs=4326)
    whole = shapely.box(0, 0, view.shape[1] - 1, view.shape[0] - 1)
    assert whole.difference(area_in_view(world, view)).area < 1e-6


def test_only_what_is_near_the_image_counts_of_a_large_area(tmp_path):
    image = on_map(tmp_path)  # its left edge is on the meridian of 15 degrees
    east, west, far = (
        shapely.box(15, -80, 170, 80),
        shapely.box(-170, -80, 15, 80),
        shapely.box(100, -9, 110, 9),
    )
    chip = PICTURE[20:41, 30:51]
    assert len(rotlab.find(image, chip, area=geopandas.GeoSeries([east, far], crs=4326).to_crs(3857))) == 1
    for shapes in ([west], [far]):
        area = area_in_view(geopandas.GeoSeries(shapes, crs=4326), view_of(image))
        assert not area.intersects(shapely.box(0, 0, 199, 139))
    with pytest.raises(ValueError, match="covers no part"):
        rotlab.find(image, chip, area=geopandas.GeoSeries([far], crs=4326))


def test_every_folder_of_a_kml_file_is_read(tmp_path):
    def folder(name, shape, inner=""):
        ring = " ".join(f"{x},{y},0" for x, y in shape.exterior.coords)
        polygon = (
            f"<outerBoundaryIs><LinearRing><coordinates>{ring}</coordinates></LinearRing></outerBoundaryIs>"
        )
        return (
            f"<Folder><name>{name}</name><Placemark><Polygon>{polygon}</Polygon></Placemark>{inner}</Folder>"
        )

    image = on_map(tmp_path)
    first, second, third = hits_at(view_of(image), PLACES).to_crs(4326).geometry
    folders = folder("apron", first, folder("hits", second)) + folder("apron", third) + "<Folder/>"
    path = tmp_path / "marks.kml"
    path.write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{folders}</Document></kml>')
    np.testing.assert_allclose(sorted(examples_in(path, image)[0].tolist()), PLACES, atol=1e-3)
    assert area_in_view(path, view_of(image)).area == pytest.approx(3 * 240)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("ring", [None, [], [[5, 5]], [[5, 5], [9, 5], [9, float("nan")], [5, 5]]])
def test_a_feature_without_a_usable_geometry_is_named(tmp_path, ring):
    hits = hits_at(view_of(PICTURE), PLACES).assign(name=["a", "b", "c"])
    path = rotlab.write(hits, tmp_path / "marks.geojson")
    collection = json.loads(path.read_text())
    collection["features"][1]["geometry"] = (
        None if ring is None else {"type": "Polygon", "coordinates": [ring]}
    )
    path.write_text(json.dumps(collection))
    for use in (
        lambda: examples_in(path, PICTURE),
        lambda: area_in_view(path, view_of(PICTURE)),
        lambda: rotlab.Region.from_geometry(path, PICTURE),
        lambda: rotlab.explore(PICTURE, path),
    ):
        with pytest.raises(ValueError, match=r"Feature 2 \(name 'b'\).* empty or damaged geometry"):
            use()


def test_an_area_takes_closed_lines_but_no_points_or_broken_text(tmp_path):
    view, box = view_of(PICTURE), shapely.box(10, 10, 30, 40)
    assert area_in_view(shapely.LineString(box.exterior), view).equals(box)
    with pytest.raises(ValueError, match="Feature 2 is not a polygon"):
        area_in_view(geopandas.GeoSeries([box, shapely.Point(50, 50)]), view)
    (tmp_path / "a.csv").write_text(f'WKT\n"{box}"\n"POLYGON ((1 2, 3"\n')
    with pytest.raises(ValueError, match=r"Feature 2 of .*a\.csv has an empty or damaged"):
        area_in_view(tmp_path / "a.csv", view)


def test_a_csv_file_from_other_coordinates_is_refused(tmp_path):
    mapped, plain = view_of(on_map(tmp_path)), view_of(PICTURE)
    next_zone = view_of(save(tmp_path / "next.tif", PICTURE, **UTM | {"crs": "EPSG:32634"}))
    for made, used, words in (
        (mapped, next_zone, "not in the image's CRS"),
        (mapped, plain, "not georeferenced"),
        (plain, mapped, "in a picture's pixels"),
    ):
        # As the first release wrote it, with no column for the CRS.
        path = rotlab.write(hits_at(made, PLACES).set_crs(None, allow_override=True), tmp_path / "a.csv")
        with pytest.raises(ValueError, match=words):
            read_hits(path, used)
    hits = hits_at(mapped, PLACES)
    assert read_hits(rotlab.write(hits, path), next_zone).geom_equals_exact(hits.to_crs(32634), 1e-6).all()
