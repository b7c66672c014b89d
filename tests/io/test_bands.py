"""Which axis holds the bands, what they are called, and how their values are packed and masked."""

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray as xr
from f_parts import POSES, assert_found, banded
from raster_files import UTM, save, texture
from rasterio import Affine

import rotlab
from rotlab import Region, Template, open_image
from rotlab.imaging.bands import luminance, matched_bands
from rotlab.io.images.image import as_image

PIXELS, PARTS = banded(3)
REGION = Region(*POSES[0, :2], 41, 41, angle=0)
RGB = xr.DataArray(PIXELS, {"band": ["red", "green", "blue"]}, ("band", "y", "x"))
BGR = RGB[::-1]


def saved(path, pixels, profile=UTM, **properties):
    with rasterio.open(save(path, pixels, **profile), "r+") as file:
        for name, value in properties.items():
            setattr(file, name, value)
    return path


def test_named_bands_meet_their_namesakes(tmp_path):
    Template.cut(RGB, REGION).save(tmp_path / "a.rotlab")
    template = Template.load(tmp_path / "a.rotlab")
    path = saved(tmp_path / "a.tif", PIXELS[::-1], descriptions=("Blue", "Green", "Red"))
    wider = xr.concat([BGR, RGB[:1].assign_coords(band=["nir"]) * 0], "band")
    for image in (BGR, BGR.chunk(), path, rioxarray.open_rasterio(path), wider):
        assert_found(rotlab.find(image, template))
    hits = rotlab.find(
        RGB, {"rgb": template, "bgr": Template.cut(BGR, Region(*POSES[1, :2], 41, 41, angle=90))}
    )
    assert_found(hits)


def test_a_png_names_its_colours_and_an_array_does_not(tmp_path):
    picture = save(tmp_path / "a.png", PARTS.astype(np.uint8))
    assert_found(rotlab.find(BGR, picture))
    Template(PARTS[::-1]).save(tmp_path / "a.rotlab")
    assert_found(rotlab.find(BGR, Template.load(tmp_path / "a.rotlab")))
    assert_found(rotlab.find(BGR.values, Template.cut(BGR, REGION)))


def test_one_band_is_its_namesake_or_the_luminance(tmp_path):
    path = saved(tmp_path / "a.tif", PIXELS[::-1], descriptions=("blue", "green", "red"))
    for template in (Template.cut(open_image(path, bands="blue"), REGION), Template(luminance(PARTS)[0])):
        hits = rotlab.find(path, template, threshold=0.99)
        assert_found(hits)


def test_maps_learning_and_tracking_match_by_name():
    template = Template.cut(RGB, Region.circle(*POSES[0, :2], 15))
    basis = rotlab.rotation_basis(template, n_basis=5)
    xr.testing.assert_allclose(*(rotlab.correlate(image, basis).best_score for image in (RGB, BGR)))
    learned = rotlab.learn(RGB, [REGION])
    np.testing.assert_allclose(
        *(rotlab.find(image, learned, top=4)[["row", "score"]] for image in (RGB, BGR))
    )
    xr.testing.assert_equal(rotlab.track([RGB, BGR], REGION), rotlab.track([RGB, RGB], REGION))


def test_names_that_disagree():
    assert matched_bands(["B4", "B3", "B2"], ["red", "green", "blue"]) is None
    assert matched_bands(["red", "green", "blue", ""], ["nir", "blue", "green", "red"]) == (3, 2, 1, 0)
    with pytest.raises(ValueError, match=r"red, green, blue, but .* nir, red, green"):
        rotlab.find(RGB.assign_coords(band=["nir", "red", "green"]), Template.cut(RGB, REGION))


def test_tiles_join_by_band_name_and_in_true_units(tmp_path):
    pixels = texture(2, 20, 60).astype(np.int16)
    pixels[:, :3] = -1
    right = UTM | {"transform": UTM["transform"] @ Affine.translation(30, 0)}
    stored = np.where(pixels < 0, -1, 2 * pixels + 10)[::-1, :, 30:]
    paths = [
        saved(tmp_path / "a.tif", pixels[..., :30], descriptions=("red", "nir"), nodata=-1),
        saved(
            tmp_path / "b.tif",
            stored,
            right,
            descriptions=("nir", "red"),
            nodata=-1,
            scales=(0.5, 0.5),
            offsets=(-5, -5),
        ),
    ]
    np.testing.assert_array_equal(open_image(paths), np.where(pixels < 0, np.nan, pixels))


def test_scale_and_offset(tmp_path):
    stored = texture(2, 30, 40).astype(np.uint16)
    stored[:, :4] = 0
    path = saved(tmp_path / "a.tif", stored, scales=(1e-3, 2), offsets=(-0.1, 5), nodata=0)
    true = np.where(
        stored, stored * np.array([1e-3, 2])[:, None, None] + np.array([-0.1, 5])[:, None, None], np.nan
    )
    for image in (
        path,
        open_image(path),
        rioxarray.open_rasterio(path),
        rioxarray.open_rasterio(path).load(),
    ):
        np.testing.assert_allclose(as_image(image), true, atol=1e-6)
    for image in (open_image(path, bands=2), rioxarray.open_rasterio(path, chunks=20).sel(band=2)):
        np.testing.assert_allclose(as_image(image)[0], true[1])


def test_a_mask_for_each_band(tmp_path):
    pixels, masks = texture(2, 30, 40), np.full((2, 30, 40), 255, np.uint8)
    masks[0, :5] = masks[1, :, :7] = 0
    path = save(tmp_path / "a.tif", pixels, **UTM)
    with rasterio.open(save(tmp_path / "a.tif.msk", masks, driver="GTiff"), "r+") as file:
        file.update_tags(INTERNAL_MASK_FLAGS_1=0, INTERNAL_MASK_FLAGS_2=0)
    np.testing.assert_array_equal(open_image(path), np.where(masks.all(axis=0), pixels, np.nan))
    np.testing.assert_array_equal(open_image(path, bands=2), np.where(masks[1], pixels[1], np.nan))


def test_many_bands_first_or_last():
    pixels, parts = banded(13)
    assert_found(rotlab.find(pixels, parts))
    assert_found(rotlab.find(pixels.transpose(1, 2, 0), parts.transpose(1, 2, 0)))
    for shape, bands in {
        (20, 300, 300): 20,
        (13, 41, 35): 13,
        (64, 41, 41): 64,
        (41, 41, 64): 64,
        (200, 500, 600): 200,
    }.items():
        assert len(as_image(np.empty(shape, np.uint8))) == bands
    with pytest.raises(ValueError, match="30 bands or 50"):
        as_image(np.empty((30, 40, 50)))
