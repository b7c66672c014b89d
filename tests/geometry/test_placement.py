"""Where an input says that it lies, and how large its pixels are there."""

from types import SimpleNamespace

import numpy as np
import pyproj
import pytest
import xarray as xr
from f_parts import PART, POSES, assert_found, background, scene
from PIL import Image
from raster_files import UTM, save, texture
from rasterio import Affine
from scenes import plant

import rotlab
from rotlab.io.images.image import as_image, view_of
from rotlab.io.tables.hits import placed_on


def stackstac_like(offset):
    """With coordinates `offset` pixels from each corner, or none."""
    grid = UTM["transform"]
    coordinates = {"time": [np.datetime64("2024-05-01", "ns")], "band": ["B04"], "epsg": 32633}
    if offset is not None:
        coordinates |= {
            "y": grid.f + grid.e * (np.arange(200) + offset),
            "x": grid.c + grid.a * (np.arange(260) + offset),
        }
    attrs = {
        "crs": "epsg:32633",
        "transform": grid,
        "resolution": 0.5,
        "spec": SimpleNamespace(shape=(200, 260)),
    }
    return xr.DataArray(scene()[None, None], coordinates, ("time", "band", "y", "x"), attrs=attrs)


@pytest.mark.parametrize("offset", [0, 0.5, None])
def test_a_stack_as_stackstac_makes_it(offset):
    stack = stackstac_like(offset)
    hits = rotlab.find(stack, PART).sort_values("row")
    centres = np.array(sorted(POSES[:, :2].tolist())) + 0.5
    np.testing.assert_allclose(hits[["y", "x"]], [4e6, 5e5] + centres * [-0.5, 0.5], atol=0.05)
    assert hits.crs.to_epsg() == 32633
    assert view_of(as_image(as_image(stack))).file_to_map(0, 0) == (500_000.25, 3_999_999.75)
    if offset is None:
        with pytest.raises(ValueError, match="cropped"):
            view_of(stack[..., 10:, 7:])
    else:
        assert view_of(stack[..., 10::2, 7::2]).file_to_map(0, 0) == (500_003.75, 3_999_994.75)


def test_coarsened_centres_are_not_taken_for_corners():
    assert view_of(stackstac_like(0.5).coarsen(y=2, x=2).mean()).file_to_map(0, 0) == (500_000.5, 3_999_999.5)


@pytest.mark.parametrize("crs", ["IAU_2015:30110", "IAU_2015:30100"])
def test_ground_pixels_on_the_moon(tmp_path, crs):
    metre = 1 if crs.endswith("10") else np.degrees(1 / 1_737_400)
    # At 60 degrees north, a step east in either CRS covers half the ground of a step north.
    wide = np.repeat(scene(), 2, axis=1)
    grid = Affine(2 * metre, 0, 0, 0, -2 * metre, (np.radians(60) * 1_737_400 + 200) * metre)
    hits = rotlab.find(
        save(tmp_path / "a.tif", wide, crs=crs, transform=grid), rotlab.Template(PART, resolution=2)
    )
    assert_found(hits, POSES * [1, 2, 1] + [0, 0.5, 0])
    np.testing.assert_allclose(hits[["length_m", "width_m"]], 82, rtol=0.01)
    np.testing.assert_allclose(np.cos(np.radians(hits.heading + hits.angle)), 1, atol=1e-4)


@pytest.mark.parametrize("crs", ["IAU_2015:49900", "IAU_2015:49901", "IAU_2015:49902"])
def test_degrees_of_mars_in_either_direction(crs):
    image = xr.DataArray(
        texture(9, 9), {"y": 60 - np.arange(9) / 1e3, "x": 10 + np.arange(9) / 1e3}, attrs={"crs": crs}
    )
    view = view_of(image)
    assert view.resolution == pytest.approx(29.7, rel=0.015)
    assert view.matrix[1, 1] == (-1 if crs.endswith("1") else 1)


def test_web_mercator_finds_one_ground_size_at_every_latitude(tmp_path):
    image, step, top = background((900, 150)), 4000, 8.4e6
    poses = np.array([[60, 70, 30], [330, 80, 120], [590, 70, 0], [850, 75, 250.0]])
    latitudes = pyproj.Transformer.from_crs(3857, 4326).transform(0 * poses[:, 0], top - step * poses[:, 0])[
        0
    ]
    sizes = np.cos(np.radians(latitudes[2])) / np.cos(np.radians(latitudes))
    assert sizes.max() / sizes.min() > 1.4
    for pose, size in zip(poses, sizes, strict=True):
        plant(image, PART, *pose, size)
    path = save(tmp_path / "a.tif", image, crs="EPSG:3857", transform=Affine(step, 0, 0, 0, -step, top))
    hits = rotlab.find(
        path, rotlab.Template.cut(path, rotlab.Region(590, 70, 41, 41, angle=0)), threshold=0.98
    )
    assert_found(hits, poses)
    assert (hits.size_ratio == 1).all()
    np.testing.assert_allclose(hits.length_m, 41 * step * np.cos(np.radians(latitudes[2])), rtol=0.015)


@pytest.mark.parametrize("crs", ["EPSG:4326", "IAU_2015:30100"])
def test_a_grid_of_degrees_finds_one_shape_at_every_latitude(tmp_path, crs):
    image, step = background((900, 200)), 0.04
    poses = np.array([[60, 100, 30], [330, 90, 120], [590, 100, 45], [850, 110, 250.0]])
    cols = np.arange(200)
    for row, col, angle in poses:
        rows = slice(int(row) - 35, int(row) + 36)
        ground = plant(np.full((71, 200), 70.0), PART, 35, col, angle)
        shrunk = col + (cols - col) * np.cos(np.radians(65 - step * row))
        image[rows] += [np.interp(shrunk, cols, line) - 70 for line in ground]
    path = save(tmp_path / "a.tif", image, crs=crs, transform=Affine(step, 0, 0, 0, -step, 65))
    side = 41 / view_of(path).matrix[0, 0]
    example = rotlab.Region(60, 100, side, side, angle=30)
    hits = rotlab.find(path, rotlab.Template.cut(path, example), threshold=0.95)
    assert_found(hits, poses)
    np.testing.assert_allclose(hits[["length_m", "width_m"]], hits.length_m[0], rtol=0.02)
    np.testing.assert_allclose(placed_on(hits, view_of(path)).width, hits.width)
    assert rotlab.Region.from_geometry(hits.geometry[1], path).width == pytest.approx(side, rel=0.02)
    assert_found(rotlab.find(path, rotlab.learn(path, [example]), top=4), poses, distance=3, turn=6)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pgw", "2\n0\n0\n-2\n101\n199\n".encode("utf-8-sig")),
        ("a.pgw", "2\n0.5\n0.5\n-2\n101\n199\n".encode("utf-8-sig")),
        ("a.wld", "2\n0\n0\n-2\n101\n199\n".encode("utf-16")),
        ("a.PNGW", b"2 0 0 -2 101 199"),
    ],
)
def test_a_world_file_that_gdal_cannot_read_is_named(tmp_path, name, content):
    Image.fromarray(texture(40, 50)).save(tmp_path / "a.png")
    (tmp_path / name).write_bytes(content)
    with pytest.warns(UserWarning, match=f"(?i)world file, {name}"):
        assert not view_of(tmp_path / "a.png").is_georeferenced


@pytest.mark.filterwarnings("error")
def test_a_world_file_from_another_locale_is_used(tmp_path):
    Image.fromarray(texture(40, 50)).save(tmp_path / "a.png")
    (tmp_path / "a.pgw").write_bytes(b" 2,5\r\n0\r\n0\r\n-2,5\r\n1.01E+02\r\n199 \r\n\r\n")
    assert view_of(tmp_path / "a.png").file_to_map(0, 2) == (106, 199)
