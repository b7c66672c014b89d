import numpy as np
import pytest
from PIL import Image
from raster_files import UTM, save
from scipy import ndimage

import rotlab
from rotlab.io.images.image import view_of

BOARD = np.pad(ndimage.gaussian_filter(np.rot90(rotlab.samples.chip()), 1), 40, "edge")
BOARD = (BOARD / BOARD.max() * 250).astype(np.uint8)


@pytest.fixture
def picture(tmp_path):
    Image.fromarray(BOARD).save(tmp_path / "a.png")
    return tmp_path / "a.png"


def test_hits_gain_metres_and_keep_their_place(picture):
    image = rotlab.open_image(picture, pixel_size=0.1)
    template = rotlab.Template.cut(image, rotlab.Region(72, 72, 60, 40, angle=90))
    hits, plain = rotlab.find(image, template, top=1), rotlab.find(picture, template, top=1)
    assert template.resolution == 0.1
    assert hits[["length_m", "width_m"]].values.tolist() == [pytest.approx([6, 4])]
    assert hits.drop(columns=["length_m", "width_m", "x_m", "y_m"]).equals(plain)
    metres = hits.length_m[0] / hits.height[0]
    assert [hits.x_m[0], hits.y_m[0]] == pytest.approx([metres * hits.col[0], metres * hits.row[0]])

    [coarse] = rotlab.find(image[10::2, ::2], template, top=1).itertuples()
    assert (coarse.row, coarse.col, coarse.height) == pytest.approx((31, 36, 30), abs=0.3)
    assert coarse.length_m == pytest.approx(6) and coarse.score > 0.95


def test_the_size_follows_what_is_done_to_the_image(picture, tmp_path):
    image = rotlab.open_image(picture, pixel_size=100)
    assert view_of(image.T[::-1].astype(float).compute()).resolution == 100
    assert view_of(image.coarsen(y=5, x=5).mean()).resolution == 500
    assert view_of(image.expand_dims(frame=2)).is_uniform
    assert view_of(image[::2]).resolution is None
    assert view_of(rotlab.write(image, tmp_path / "a.zarr")).resolution == 100
    assert not view_of(rotlab.write(image, tmp_path / "a.tif")).is_georeferenced


def test_a_world_file_gains_a_unit_and_a_map_keeps_its_own(picture, tmp_path):
    picture.with_suffix(".pgw").write_text("3\n0\n0\n-3\n100\n900\n")
    hits = rotlab.find(rotlab.open_image(picture, pixel_size=0.5), BOARD[40:105, 40:105], top=1)
    assert hits[["x", "length_m"]].values.tolist() == [pytest.approx([316, 32.5], abs=0.1)]
    with pytest.warns(UserWarning, match="is on a map"):
        mapped = rotlab.open_image(save(tmp_path / "a.tif", BOARD, **UTM), pixel_size=9)
    assert view_of(mapped).resolution == pytest.approx(0.5, rel=1e-2)


@pytest.mark.parametrize("size", [0, -1, np.nan, "1"])
def test_a_size_must_be_a_positive_number(picture, size):
    with pytest.raises((ValueError, TypeError), match="pixel_size"):
        rotlab.open_image(picture, pixel_size=size)
