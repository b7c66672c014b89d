import pickle

import geopandas
import numpy as np
import pyproj
import pytest
import rioxarray
import shapely
import xarray as xr
from raster_files import UTM, save, texture
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.transform import GCPTransformer

from rotlab import open_image
from rotlab.geometry.boxes import Boxes
from rotlab.io.images.image import view_of
from rotlab.io.tables.hits import FOOTPRINT_COLUMNS, boxes_of, hit_table, placed_on
from rotlab.io.tables.shapes import shape_in_view

NORTH_UP = UTM["transform"]
GRIDS = {
    "north-up": UTM,
    "south-up": UTM | {"transform": NORTH_UP @ Affine.scale(1, -1)},
    "east-left": UTM | {"transform": NORTH_UP @ Affine.scale(-1, 1)},
    "rotated": UTM | {"transform": NORTH_UP @ Affine.rotation(30)},
    "mirrored": UTM | {"transform": NORTH_UP @ Affine.rotation(100) @ Affine.scale(1, -1)},
    "sheared": UTM | {"transform": NORTH_UP @ Affine.shear(20, 0)},
    "degrees": {"crs": "EPSG:4326", "transform": Affine(1e-5, 0, 10, 0, -1e-5, 60)},
    "antimeridian": {"crs": "EPSG:4326", "transform": Affine(1e-5, 0, 179.9999, 0, -1e-5, -17)},
    "mercator": {"crs": "EPSG:3857", "transform": Affine(1, 0, 1e6, 0, -1, 8_399_738)},
    "feet": {"crs": "EPSG:2263", "transform": Affine(1, 0, 1e6, 0, -1, 2e5)},
    "off-meridian": {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 700_000, 0, -0.5, 7_000_000)},
}
CUTS = [np.s_[:, :], np.s_[7:, 11:50], np.s_[3::2, ::3], np.s_[::-1, 5:], np.s_[40:5:-2, ::-1]]
EARTH = pyproj.Geod(ellps="WGS84")


def hits_on(view, count=3, **changes):
    fields = {
        "row": [10.25, 20, 15],
        "col": [12, 9.5, 14],
        "angle": [0, 30, 250],
        "size_ratio": [1, 1, 1],
        "score": [0.9, 0.8, 0.7],
        "visible": [1, 1, 1],
        "template": ["a", "b", "a"],
        "height": [12, 10, 8],
        "width": [4, 6, 5],
        "is_round": [False, False, True],
        "has_front": [True, True, False],
    } | changes
    fields = {name: np.array(values)[:count] for name, values in fields.items()}
    boxes = Boxes(**{name: fields.pop(name) for name in Boxes.__annotations__})
    hits = hit_table(view, boxes, **fields)
    return hits.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def lonlat(view, rows, cols):
    transformer = pyproj.Transformer.from_crs(view.crs, 4326, always_xy=True)
    return transformer.transform(*view.file_to_map(*view.to_file(rows, cols)))


@pytest.mark.parametrize("opener", [open_image, lambda path: rioxarray.open_rasterio(path)[0]])
@pytest.mark.parametrize("grid", GRIDS)
def test_the_view_is_square_unmirrored_and_in_place_after_any_cut(tmp_path, grid, opener):
    image = opener(save(tmp_path / "a.tif", texture(60, 70), **GRIDS[grid]))
    for cut in CUTS:
        view = pickle.loads(pickle.dumps(view_of(image[cut])))
        rows, cols = np.indices(image.shape)[:, *cut]
        x, y = GRIDS[grid]["transform"] @ (cols + 0.5, rows + 0.5)
        own = np.indices(rows.shape)
        np.testing.assert_allclose(view.map_to_file(x, y), own, atol=1e-4)
        for position, size in zip(view.to_view(*own), view.shape, strict=True):
            assert position.min() == pytest.approx(0, abs=1e-6) and size - 1.001 < position.max() < size
        up, _, tall = EARTH.inv(*lonlat(view, 10, 10), *lonlat(view, 9, 10))
        right, _, wide = EARTH.inv(*lonlat(view, 10, 10), *lonlat(view, 10, 11))
        assert (right - up) % 360 == pytest.approx(90, abs=0.1)
        assert [tall, wide] == pytest.approx([view.resolution] * 2, rel=0.01)


def test_known_views(tmp_path):
    grounds = {
        name: view_of(save(tmp_path / "a.tif", texture(60, 70), **grid)) for name, grid in GRIDS.items()
    }
    identical = {name for name, view in grounds.items() if view.is_identity}
    assert identical == {"north-up", "rotated", "mercator", "feet", "off-meridian"}
    assert grounds["south-up"].matrix.tolist() == [[-1, 0], [0, 1]]
    assert grounds["south-up"].offset.tolist() == [59, 0]
    assert grounds["east-left"].matrix.tolist() == [[1, 0], [0, -1]]
    assert grounds["mercator"].resolution == pytest.approx(0.5, rel=0.005)
    assert grounds["feet"].resolution == pytest.approx(0.3048, rel=0.001)
    assert grounds["degrees"].shape == (118, 70)


@pytest.mark.parametrize("count", [2, 4])
def test_control_points_agree_with_gdal_after_any_cut(tmp_path, count):
    points = [
        GroundControlPoint(r, c, 10 + 1e-5 * (c + 0.3 * r + 1e-3 * c * c), 45 - 1e-5 * (r - 0.3 * c))
        for r in np.linspace(0, 60, count)
        for c in np.linspace(0, 70, count)
    ]
    image = open_image(save(tmp_path / "a.tif", texture(60, 70), gcps=points, crs="EPSG:4326"))
    for cut in CUTS:
        rows, cols = np.indices(image.shape)[:, *cut]
        with GCPTransformer(points) as gdal:
            x, y = gdal.xy(rows[4, :5], cols[4, :5])
        view = view_of(image[cut])
        np.testing.assert_allclose(view.file_to_map(4, np.arange(5)), [x, y], rtol=0, atol=1e-9)
        np.testing.assert_allclose(view.map_to_file(x, y), [[4] * 5, np.arange(5)], atol=1e-4)


def test_impossible_georeferencing_is_dropped_with_a_warning(tmp_path):
    path = save(tmp_path / "a.tif", texture(20, 20), crs="EPSG:4326", transform=NORTH_UP)
    with pytest.warns(UserWarning, match="a.tif.*contradicts"):
        assert not view_of(path).is_georeferenced


def test_uneven_coordinates_are_refused():
    with pytest.raises(ValueError, match="evenly spaced"):
        view_of(xr.DataArray(np.ones((3, 3)), {"lat": [5.0, 4, 1], "lon": [1.0, 2, 3]}))


def test_geometries_reach_the_view_from_any_crs(tmp_path):
    view = view_of(save(tmp_path / "a.tif", texture(60, 70), **GRIDS["south-up"]))
    box = shapely.box(500_005, 4_000_005, 500_010, 4_000_015)
    degrees = geopandas.GeoSeries([box], crs=UTM["crs"]).to_crs(4326)
    degrees.to_file(tmp_path / "area.geojson")
    for shape in (box, degrees, degrees.to_frame("geometry"), tmp_path / "area.geojson"):
        assert shape_in_view(shape, view).bounds == pytest.approx((9.5, 29.5, 19.5, 49.5), abs=1e-3)
    plain = view_of(np.ones((60, 70)))
    assert shape_in_view(shapely.box(1, 2, 3, 4), plain).bounds == (1, 2, 3, 4)
    for shape in (degrees, tmp_path / "area.geojson"):
        with pytest.raises(ValueError, match="image has no CRS"):
            shape_in_view(shape, plain)
    with pytest.raises(ValueError, match="empty"):
        shape_in_view(shapely.Polygon(), plain)


@pytest.mark.parametrize("grid", GRIDS)
def test_hits_are_measured_on_the_ground(tmp_path, grid):
    view = view_of(save(tmp_path / "a.tif", texture(60, 70), **GRIDS[grid]))
    hits = hits_on(view)
    assert hits.crs == GRIDS[grid]["crs"] and hits.lon.abs().max() <= 180
    np.testing.assert_allclose(
        [hits.x, hits.y], GRIDS[grid]["transform"] @ (hits.col.values + 0.5, hits.row.values + 0.5)
    )
    north, _, _ = EARTH.inv(*lonlat(view, 10.25, 12), *lonlat(view, 5, 12))
    assert (hits.heading.values[:2] - north + 180) % 360 - 180 == pytest.approx([0, -30], abs=0.1)
    assert np.isnan(hits.heading[2])
    np.testing.assert_allclose(hits.length_m, np.array([12, 10, 8]) * view.resolution, rtol=0.01)
    np.testing.assert_allclose(hits.width_m, np.array([4, 6, 5]) * view.resolution, rtol=0.01)
    expected = [[10.25, 20, 15], [12, 9.5, 14], [12, 10, 8], [4, 6, 5], [0, 30, 250]]
    for table in (hits, hits.to_crs(4326), hits.set_geometry(hits.normalize())):
        boxes = boxes_of(placed_on(table.to_crs(view.crs).drop(columns=list(FOOTPRINT_COLUMNS)), view), view)
        np.testing.assert_allclose(
            [boxes.row, boxes.col, boxes.height, boxes.width, boxes.angle], expected, atol=1e-4
        )
    assert hits_on(view, 0).dtypes.to_dict() == hits.dtypes.to_dict()


def test_hits_without_a_map():
    hits = hits_on(view_of(np.ones((60, 70))), angle=[90, -1e-20, 360], score=[0.5, 0.5, 0.9])
    assert list(hits) == [
        "row",
        "col",
        "angle",
        "size_ratio",
        "score",
        "visible",
        "template",
        "height",
        "width",
        "is_round",
        "geometry",
    ]
    assert hits.row.tolist() == [15, 10.25, 20] and hits.angle.tolist() == [0, 90, 0]
    assert hits.geometry[1].bounds == pytest.approx((6, 8.25, 18, 12.25))
    assert hits.geometry[0].area == pytest.approx(np.pi * 4 * 2.5, rel=0.005)
