"""Fill values, declared loosely or not at all."""

import numpy as np
import pytest
import rasterio
import rioxarray
import xarray as xr
from f_parts import PART, POSES, assert_found, letter, scene
from raster_files import UTM, save, texture, wedge

import rotlab
from rotlab.display import Stretch, preview
from rotlab.imaging.fill import without_fill
from rotlab.io.images.image import as_image

REGION = rotlab.Region(*POSES[0, :2], 41, 41, angle=0)
FAR = np.hypot(*(np.indices(scene().shape) - np.array([100, 128])[:, None, None])) > 45
each_fault = pytest.mark.parametrize(
    ("unit", "fill", "side"),
    [
        (1, -9999, 1),
        (1 / 255, -9999, 1),
        (1 / 255, -1e10, 1),
        (1 / 255, -3.4e38, 1),
        (1 / 255, 9.97e36, 9),
        (9, -32768, 9),
    ],
)


def scenes(unit, fill, side):
    """With and without a patch of fill, far from the parts."""
    clean = (scene() * unit).astype(np.int16 if fill == -32768 else np.float32)
    spoiled = clean.copy()
    spoiled[100 - side // 2 :, 128 - side // 2 :][:side, :side] = fill
    return clean, spoiled


@pytest.mark.parametrize(
    ("dtype", "fill", "tag"),
    [
        ("float32", np.finfo("float32").min, "-3.40282e+38"),
        ("float32", -9999.9, "-9999.9004"),
        ("float64", 1 / 3, "0.33333333"),
    ],
)
def test_a_rounded_tag_masks_what_gdal_masks(tmp_path, dtype, fill, tag):
    path = save(
        tmp_path / "a.tif",
        np.where(wedge((200, 260), 30), fill, scene().astype(dtype)),
        nodata=float(tag),
        **UTM,
    )
    with rasterio.open(path) as file:
        hidden = file.read_masks(1) == 0
    assert hidden.sum() == 465
    for image in (path, rioxarray.open_rasterio(path), rotlab.open_image(path, nodata=float(tag))):
        np.testing.assert_array_equal(as_image(image)[0].isnull(), hidden)
    assert_found(rotlab.find(path, PART))


@each_fault
def test_fill_changes_no_hit(unit, fill, side):
    clean, spoiled = (rotlab.find(image, PART * unit) for image in scenes(unit, fill, side))
    assert_found(spoiled)
    np.testing.assert_allclose(spoiled.score, clean.score, atol=1e-4)


@each_fault
def test_fill_changes_no_map_beyond_its_windows(unit, fill, side):
    basis = rotlab.rotation_basis(rotlab.Template.cut(scene(), rotlab.Region.circle(50, 60, 16)), n_basis=5)
    manifold = rotlab.fit_manifold(rotlab.banks.step_edges())
    images = scenes(unit, fill, side)
    for maps, tolerance in (
        ([rotlab.correlate(image, basis).best_score for image in images], 1e-3),
        ([rotlab.decompose(image, manifold).strength for image in images], 0.05 * unit),
    ):
        np.testing.assert_allclose(maps[1].values[FAR], maps[0].values[FAR], atol=tolerance)


@each_fault
def test_fill_changes_no_edge_and_no_stretch(unit, fill, side):
    clean, spoiled = scenes(unit, fill, side)
    expected, found = (rotlab.detect_edges(image).edge.values[FAR] for image in (clean, spoiled))
    assert expected.sum() > 300 and (expected != found).sum() <= 2
    for stretch in (Stretch.of, lambda image: preview(image, largest=10).stretch):
        np.testing.assert_allclose(stretch(spoiled)[1:], stretch(clean)[1:], rtol=0.01)


@pytest.mark.parametrize(
    ("place", "fill"), [((100, 128), -9999), ((52, 60), -9999), ((52, 60), 9999), ((145, 72), -9999)]
)
def test_fill_spoils_no_learning_or_tracking(place, fill):
    image = scene() / 255
    image[place] = fill
    assert_found(rotlab.find(image, rotlab.learn(image, [REGION])), distance=1.5, turn=5)
    assert_found(rotlab.find(image, rotlab.Template.cut(image, REGION)))
    assert rotlab.track([image, np.roll(image, 3, 1)], REGION).col[1] == pytest.approx(63, abs=0.2)


@pytest.mark.parametrize(
    ("image", "hot"), [(scene().astype(np.uint16), 65535), (scene() / 255, 255), (scene() / 255, -99)]
)
def test_a_hot_pixel_hides_no_edge(image, hot):
    image = image.copy()
    expected = rotlab.detect_edges(image).edge.values[FAR]
    image[100, 128] = hot
    assert (rotlab.detect_edges(image).edge.values[FAR] != expected).sum() <= 2


def test_measurements_are_not_fill():
    noise = np.random.default_rng(0).normal(size=(41, 41))
    for pixels in (
        1e12 * (letter() > 0.5),
        -1000.0 * (letter() > 0.5),
        6e4 * (letter() > 0.5) + noise,
        1e20 * noise,
        -1e6 + noise,
        np.where(letter() > 0.5, 1e7 * PART, noise),
    ):
        assert np.isfinite(without_fill(pixels[None])).all()


def test_a_guessed_collar_is_said_once(tmp_path, recwarn):
    for number in range(3):
        path = save(
            tmp_path / f"{number}.tif", np.where(wedge((200, 260), 40), 0, scene()).astype(np.uint8), **UTM
        )
    for call in (lambda: rotlab.find(path, PART), lambda: rotlab.track(tmp_path, REGION)):
        call()
        [said] = [str(warning.message) for warning in recwarn if "collar" in str(warning.message)]
        assert "nodata=False" in said and "--nodata none" in said
        recwarn.clear()
    assert rotlab.open_image(path, nodata=False).dtype == np.uint8 and not recwarn


def test_a_palette_with_two_nodata_values_has_two_keys(tmp_path):
    indices, table = texture(50, 60), {index: (index, 0, 255 - index) for index in range(256)}
    path = save(tmp_path / "a.tif", indices.astype(np.uint16), colormap=table, **UTM)
    both = xr.Dataset({str(value): rotlab.open_image(path, nodata=value) for value in (120, 130)}).compute()
    for value in (120, 130):
        np.testing.assert_array_equal(both[str(value)][0].isnull(), indices == value)
