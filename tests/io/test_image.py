import dask
import dask.array as da
import numpy as np
import pytest
import rioxarray
import xarray as xr
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from raster_files import TILED, UTM, save, texture, wedge

from rotlab import open_image
from rotlab.io.images.image import as_image, image_coordinates, view_of
from rotlab.io.images.labels import band_names
from rotlab.tiling.sources import follows_chunks, read_window
from rotlab.tiling.window import Window


def refuse(*arguments, **options):
    raise AssertionError("something was computed")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint16", "float32", "float64", "bool"])
@pytest.mark.parametrize("shape", [(9, 11), (9, 11, 3)])
def test_numpy_data_is_not_copied(dtype, shape):
    pixels = np.ones(shape, dtype)
    image = as_image(pixels)
    assert image.dims == ("band", "y", "x") and image.shape[1:] == (9, 11)
    assert np.shares_memory(image.data, pixels)
    assert as_image(image) is image
    assert image_coordinates(image) == {}


@pytest.mark.parametrize("wrap", [np.asanyarray, lambda pixels: da.from_array(pixels, 20)])
def test_conversions(wrap):
    grey, hidden = texture(50, 60), wedge((50, 60), 20)
    expected = np.where(hidden, np.nan, grey)
    np.testing.assert_array_equal(as_image(wrap(np.ma.array(grey, mask=hidden)))[0], expected)
    rgba = np.dstack([grey] * 3 + [np.uint8(255) * ~hidden])
    np.testing.assert_array_equal(as_image(wrap(rgba)), [expected] * 3)
    np.testing.assert_allclose(as_image(wrap(grey * np.complex64(0.6 + 0.8j)))[0], grey, rtol=1e-6)
    assert as_image(wrap(grey.astype(">u2"))).dtype == np.dtype("=u2")
    assert as_image(wrap(grey.astype("float16"))).dtype == np.float32
    assert as_image(wrap(np.dstack([grey] * 4))).shape == (4, 50, 60)  # infrared, not alpha
    assert as_image(wrap(np.stack([grey] * 3))).shape == (3, 50, 60)


@pytest.mark.parametrize("dims", [("y", "x", "band"), ("x", "band", "y"), ("channel", "lon", "lat")])
def test_dimensions_in_any_order(dims):
    pixels = texture(3, 10, 12)
    order = [{"y": 1, "lat": 1, "x": 2, "lon": 2}.get(name, 0) for name in dims]
    labelled = xr.DataArray(pixels.transpose(order), dims=dims).expand_dims(time=1)
    np.testing.assert_array_equal(as_image(labelled), pixels)


def test_plain_coordinates_are_not_a_mirrored_map():
    labelled = xr.DataArray(texture(10, 12), {"y": np.arange(10), "x": np.arange(12)})
    view = view_of(labelled)
    assert view.is_identity and not view.is_georeferenced
    assert set(image_coordinates(labelled)) == {"y", "x"}


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.sampled_from([0, 255, 7]), st.integers(20, 200), st.integers(20, 200), st.integers(0, 99))
def test_declared_nodata_does_not_depend_on_chunks(value, height, width, seed):
    generator = np.random.default_rng(seed)
    pixels = texture(2, 300, 280, seed=seed)
    for top, left, tall, wide in generator.integers(0, [300, 280, 90, 150], (6, 4)):
        pixels[:, top : top + tall, left : left + wide] = value
    pixels[:, 0, 0] = value
    labelled = xr.DataArray(pixels, dims=("band", "y", "x"), attrs={"_FillValue": value})
    with dask.config.set(scheduler=refuse):
        lazy = as_image(labelled.chunk(band=1, y=height, x=width))
    assert np.isnan(lazy[0, 0, 0])
    np.testing.assert_array_equal(lazy, as_image(labelled))
    assert as_image(lazy) is lazy


@pytest.mark.parametrize("options", [{}, {"chunks": 64}, {"masked": True}])
@pytest.mark.parametrize("kind", ["value", "alpha"])
def test_rioxarray_arrays_equal_open_image_and_stay_lazy(tmp_path, options, kind):
    pixels = texture(4, 150, 170)
    pixels[3] = 255
    pixels[:, wedge(pixels.shape)] = 0
    profile = {"nodata": 0} if kind == "value" else {}
    path = save(tmp_path / "a.tif", pixels[: 3 + (kind == "alpha")], **UTM, **TILED, **profile)
    theirs = rioxarray.open_rasterio(path, **options)
    with dask.config.set(scheduler=refuse):
        image = as_image(theirs)
    assert not theirs.variable._in_memory and image.chunks
    np.testing.assert_array_equal(image, open_image(path))
    assert view_of(theirs).resolution == pytest.approx(view_of(path).resolution)


@pytest.mark.parametrize("dims", [("band", "y", "x"), ("x", "y", "band")])
def test_a_lazily_indexed_store_is_read_only_where_asked(tmp_path, monkeypatch, dims):
    pixels = texture(3, 100, 120)
    xr.Dataset({"image": (("band", "y", "x"), pixels)}).transpose(*dims).to_zarr(tmp_path, consolidated=False)
    stored = xr.open_zarr(tmp_path, consolidated=False, chunks=None).image
    sizes, read = [], zarr.Array.__getitem__

    def counted(self, key):
        sizes.append((part := read(self, key)).size)
        return part

    monkeypatch.setattr(zarr.Array, "__getitem__", counted)
    image = as_image(stored)
    assert not sizes
    np.testing.assert_array_equal(read_window(image.data, Window(5, 10, 25, 40)), pixels[:, 5:25, 10:40])
    assert sizes == [3 * 20 * 30]


def test_a_one_band_file_is_still_read_in_any_window(tmp_path):
    image = open_image(save(tmp_path / "a.tif", texture(40, 50), **UTM))
    assert image.dims == ("y", "x")
    assert not follows_chunks(as_image(image).data)


def test_band_names(tmp_path):
    assert band_names(as_image(np.ones((5, 5)))) == ("grey",)
    assert band_names(as_image(np.ones((5, 5, 2)))) == ("band 1", "band 2")
    path = save(tmp_path / "a.tif", texture(3, 9, 9), **UTM)
    assert band_names(as_image(path)) == ("red", "green", "blue")
    assert band_names(open_image(path, bands=["blue", 1])) == ("blue", "red")


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (None, TypeError, "NoneType"),
        (np.array([["a"]]), TypeError, "numbers"),
        (np.ones(5), ValueError, r"\(5,\)"),
        (np.ones((2, 3, 4, 5)), ValueError, "Select one"),
        (np.ones((0, 4)), ValueError, "empty"),
        (xr.Dataset({name: (("y", "x"), np.ones((3, 3))) for name in "ab"}), ValueError, "Pick one"),
    ],
)
def test_what_is_not_an_image_is_refused(image, error, message):
    with pytest.raises(error, match=message):
        as_image(image)
