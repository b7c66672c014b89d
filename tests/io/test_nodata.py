import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from raster_files import TILED, UTM, reader_of, save, texture, wedge
from scipy import ndimage

from rotlab import open_image
from rotlab.io.images.nodata import _dilated
from rotlab.tiling.window import Window

SHAPE = (300, 320)
COLLAR = wedge(SHAPE)
ALPHA = np.uint8(255) * ~COLLAR[None]


def missing(path, **options):
    return np.isnan(open_image(path, **options).values).reshape(-1, *SHAPE).any(axis=0)


@pytest.mark.parametrize(
    "kind", ["value", "float", "nan", "fourth", "fifth", "untagged", "mask", "msk", "png"]
)
def test_every_way_of_marking_nodata(tmp_path, kind):
    pixels, path = texture(4 if kind in ("fifth", "untagged") else 3, *SHAPE), tmp_path / "a.tif"
    if kind == "value":
        save(path, np.where(COLLAR, 0, pixels), nodata=0, **UTM)
    elif kind in ("float", "nan"):
        fill = np.finfo("float32").min if kind == "float" else np.nan
        save(path, np.where(COLLAR, fill, pixels).astype("float32"), nodata=fill, **UTM)
    elif kind in ("mask", "msk"):
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=kind == "mask"):
            save(path, pixels, mask=~COLLAR, **UTM)
        assert (tmp_path / "a.tif.msk").exists() == (kind == "msk")
    else:
        colours = ["red", "green", "blue", "undefined", "alpha"] if kind == "fifth" else None
        path = save(
            tmp_path / ("a.png" if kind == "png" else "a.tif"), np.vstack([pixels, ALPHA]), colours=colours
        )
    np.testing.assert_array_equal(open_image(path), np.where(COLLAR, np.nan, pixels))
    assert missing(path, nodata=False).any() == (kind == "nan")


def test_infrared_tagged_as_alpha_is_a_band(tmp_path):
    pixels = texture(4, *SHAPE, low=0, high=255)
    pixels[3, 100:150] = 0
    path = save(tmp_path / "a.tif", pixels, **UTM)
    with rasterio.open(path) as file:
        assert file.colorinterp[3].name == "alpha"
    np.testing.assert_array_equal(open_image(path), pixels)


def test_an_evenly_translucent_picture_has_three_bands(tmp_path):
    pixels = texture(3, *SHAPE)
    path = save(tmp_path / "a.png", np.vstack([pixels, np.full_like(ALPHA, 128)]))
    np.testing.assert_array_equal(open_image(path), pixels)


def test_bands_choose_among_data_and_can_claim_the_alpha(tmp_path):
    pixels = np.vstack([texture(3, *SHAPE), ALPHA])
    path = save(tmp_path / "a.tif", pixels, **UTM)
    np.testing.assert_array_equal(open_image(path, bands=2), np.where(COLLAR, np.nan, pixels[1]))
    np.testing.assert_array_equal(open_image(path, bands=[4, 1]), pixels[[3, 0]])
    for bands in (0, [5], "swir", [], [1, 1]):
        with pytest.raises(ValueError, match="band"):
            open_image(path, bands=bands)
    with pytest.raises(ValueError, match="cannot occur"):
        open_image(path, nodata=-9999)


def test_a_strong_colour_is_not_nodata(tmp_path):
    pixels = texture(3, *SHAPE)
    pixels[2, :50] = 0
    assert not missing(save(tmp_path / "a.tif", pixels, nodata=0, **UTM)).any()


def test_small_saturated_patches_are_data(tmp_path):
    pixels = np.where(COLLAR, 255, texture(3, *SHAPE))
    pixels[:, 200:230, 30:70] = 255
    hole = np.zeros(SHAPE, bool)
    hole[150:250, 150:250] = True
    pixels[:, hole] = 255
    path = save(tmp_path / "a.tif", pixels, nodata=255, **UTM)
    np.testing.assert_array_equal(missing(path), COLLAR | hole)
    np.testing.assert_array_equal(missing(path, nodata=255), pixels[0] == 255)


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("a.tif", {"compress": "jpeg", **UTM}),
        ("a.tif", {"compress": "jpeg", "nodata": 0, **UTM}),
        ("a.jpg", {}),
    ],
)
def test_a_smeared_collar_is_masked_and_little_else(tmp_path, name, profile):
    pixels = np.where(COLLAR, 0, texture(3, *SHAPE))
    pixels[:, 200:220, 200:230] = 8  # a dark object
    found = missing(save(tmp_path / name, pixels, **profile))
    assert found[COLLAR].all() and not found[~wedge(SHAPE, 128)].any()


def test_an_undeclared_zero_fill_is_masked(tmp_path):
    for fill in (COLLAR, ~wedge(SHAPE, 170), np.indices(SHAPE)[1] < 5):
        path = save(tmp_path / "a.tif", np.where(fill, 0, texture(*SHAPE)).astype("uint16"), **UTM)
        np.testing.assert_array_equal(missing(path), fill)


@pytest.mark.parametrize(("name", "profile"), [("a.png", {}), ("a.bmp", {}), ("a.jpg", {}), ("a.tif", UTM)])
def test_black_grounds_and_black_objects_are_data(tmp_path, name, profile):
    parts = np.zeros(SHAPE, np.uint8)
    parts[40:120, 50:140] = parts[170:250, 180:270] = texture(80, 90)
    silhouettes = np.where((parts > 0) | COLLAR, 0, 230).astype(np.uint8)
    radius = np.hypot(*(np.indices(SHAPE) - 155))
    vignette = (texture(*SHAPE) * np.clip((205 - radius) / 90, 0, 1)).astype(np.uint8)
    for pixels in (parts,) if profile else (parts, silhouettes, vignette):
        assert open_image(save(tmp_path / name, pixels, **profile)).dtype == np.uint8


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from(["saturated", "exact", "smeared"]), st.integers(40, 170), st.integers(0, 999))
def test_no_rule_depends_on_the_window(tmp_path_factory, kind, side, seed):
    fill = 255 if kind == "saturated" else 0
    pixels = np.where(wedge((500, 520)), fill, texture(500, 520, seed=seed))
    for top, left, tall, wide in np.random.default_rng(seed).integers(0, [400, 400, 70, 160], (12, 4)):
        pixels[top : top + tall, left : left + wide] = fill
    profile = {"saturated": {"nodata": 255}, "exact": {}, "smeared": {"compress": "jpeg"}}[kind]
    reader = reader_of(
        open_image(save(tmp_path_factory.mktemp("w") / "a.tif", pixels, **UTM, **TILED, **profile))
    )
    whole = reader.read(Window.whole(pixels.shape))
    assert np.isnan(whole).any()
    for window in Window.whole(pixels.shape).split(side, side + 13):
        np.testing.assert_array_equal(reader.read(window), whole[:, *window.slices()])


@pytest.mark.parametrize("radius", [1, 2, 5, 16, 24])
def test_dilation_equals_scipy(radius):
    mask = np.random.default_rng(radius).random((90, 30)) < 0.002
    mask[0, 1] = mask[-2, -1] = True
    np.testing.assert_array_equal(_dilated(mask, radius), ndimage.maximum_filter(mask, 2 * radius + 1))
