"""Templates whose alpha fades, or holds their whole shape."""

import numpy as np
import pytest
import xarray as xr
from f_parts import PART, POSES, assert_found, background, letter
from PIL import Image
from raster_files import save, texture
from scenes import plant

import rotlab

each_way_in = pytest.mark.parametrize(
    "way", ["png", "tif", "opened", "pillow", "array", "first", "float", "labelled"]
)


def given(rgba, way, folder):
    picture = Image.fromarray(rgba)
    picture.save(path := folder / ("a.tif" if way == "tif" else "a.png"))
    return {
        "opened": rotlab.open_image(path),
        "pillow": picture,
        "array": rgba,
        "first": rgba.transpose(2, 0, 1),
        "float": rgba / 255,
        "labelled": xr.DataArray(rgba, {"band": list("RGBA")}, ("y", "x", "band")),
    }.get(way, path)


def composited(rgba, level):
    """The (band, y, x) scene with the picture drawn over it at each pose."""
    alpha, image = np.zeros_like(background()), np.zeros((3, *background().shape), np.float32)
    for pose in POSES:
        for plane, own in zip([*image, alpha], rgba.transpose(2, 0, 1), strict=True):
            plant(plane, own.astype(float), *pose)
    return alpha / 255 * image + (1 - alpha / 255) * (background() - 70 + level)


@each_way_in
@pytest.mark.parametrize("width", [4, 8])
def test_a_fading_picture_is_found_where_it_was_drawn(tmp_path, way, width):
    inset = np.minimum(np.arange(41), np.arange(41)[::-1])
    alpha = 255 * np.clip((np.minimum.outer(inset, inset) + 1) / (width + 1), 0, 1)
    rgba = np.dstack([PART, PART / 2, 255 - PART, alpha]).astype(np.uint8)
    assert_found(rotlab.find(composited(rgba, 240), given(rgba, way, tmp_path), threshold=0.97))


@each_way_in
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (20, 40, 200)])
def test_an_icon_is_found_by_its_shape(tmp_path, way, colour):
    rgba = np.dstack([np.full((41, 41, 3), colour), 255 * letter()]).astype(np.uint8)
    template = rotlab.Template(given(rgba, way, tmp_path))
    image = composited(rgba, 128)
    assert_found(rotlab.find(image, template))
    assert_found(rotlab.find(image[1], template))


@pytest.mark.parametrize("mode", ["LA", "P"])
def test_grey_and_palette_icons(tmp_path, mode):
    rgba = np.dstack([np.zeros((41, 41, 3)), 255 * letter()]).astype(np.uint8)
    picture = Image.fromarray(rgba)
    (picture.quantize(64) if mode == "P" else picture.convert(mode)).save(tmp_path / "a.png")
    assert_found(rotlab.find(composited(rgba, 128)[0], tmp_path / "a.png"))


def test_a_bright_object_in_infrared_is_no_fade(tmp_path):
    chip = np.clip(texture(4, 41, 41, low=0, high=40) + 225 * letter(), 0, 255).astype(np.uint8)
    for pixels in (chip, chip.transpose(1, 2, 0), save(tmp_path / "a.tif", chip)):
        assert len(rotlab.Template(pixels).bands) == 4
