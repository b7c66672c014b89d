import gc
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import xarray as xr
import zarr
from PIL import Image
from raster_files import TILED, UTM, reader_of, save, texture, wedge
from rasterio import Affine

from rotlab import open_image
from rotlab.io.images import handles, idle, strips
from rotlab.io.images.files import FileSource
from rotlab.io.images.image import view_of
from rotlab.tiling.window import Window


@pytest.fixture
def decoded(monkeypatch):
    """The windows that GDAL has been asked for."""
    windows, decode = [], FileSource._decode
    monkeypatch.setattr(
        FileSource, "_decode", lambda self, window: windows.append(window) or decode(self, window)
    )
    return windows


def tile(folder, pixels, top, left, **profile):
    place = UTM | {"transform": UTM["transform"] @ Affine.translation(left, top)}
    return save(folder / f"tile_{top}_{left}.tif", pixels, **(place | profile))


@pytest.mark.parametrize(
    ("name", "dtype", "profile"),
    [
        ("a.tif", "uint8", {"compress": "lzw"}),
        ("a.tif", "uint16", TILED),
        ("a.tif", "float64", {}),
        ("a.png", "uint16", {}),
        ("a.jp2", "uint16", {"reversible": True, "quality": 100}),
    ],
)
def test_formats_give_the_plain_pixels(tmp_path, name, dtype, profile):
    pixels = texture(3, 130, 150).astype(dtype)
    path = save(tmp_path / name, pixels, **UTM, **profile)
    rasterio.shutil.copy(path, tmp_path / "a.vrt", driver="VRT")
    for image in (open_image(path), open_image(tmp_path / "a.vrt")):
        assert image.dtype == dtype and image.chunks
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(image)), pixels)
        assert view_of(image).file_to_map(0, 0) == (500_000.25, 3_999_999.75)


def test_palettes_bits_and_complex_values(tmp_path):
    indices = texture(50, 60)
    colours = np.random.default_rng(0).integers(1, 256, (256, 3))
    table = {index: tuple(colour) for index, colour in enumerate(colours.tolist())}
    path = save(tmp_path / "palette.tif", indices, colormap=table, nodata=128, **UTM)
    expected = np.where(indices == 128, np.nan, colours[indices].transpose(2, 0, 1))
    np.testing.assert_array_equal(open_image(path), expected)
    bits = indices > 128
    for name in ("bits.tif", "bits.png", "bits.bmp"):
        Image.fromarray(bits).save(tmp_path / name)
        np.testing.assert_array_equal(open_image(tmp_path / name) > 0, bits)
    radar = (indices * np.exp(1j * indices)).astype("complex64")
    np.testing.assert_allclose(open_image(save(tmp_path / "radar.tif", radar, **UTM)), indices, rtol=1e-6)


def test_a_world_file_places_a_jpeg_without_a_crs(tmp_path):
    Image.fromarray(texture(40, 50)).save(tmp_path / "a.jpg")
    (tmp_path / "a.jgw").write_text("2\n0\n0\n-2\n101\n199\n")
    view = view_of(tmp_path / "a.jpg")
    assert view.file_to_map(1, 2) == (105, 197) and view.crs is None and view.resolution is None


def test_tiles_join_into_one_mosaic(tmp_path):
    pixels = texture(3, 100, 120)
    pixels[:, 45:55, 55:65] = 255  # an overexposed object on the seams
    paths = [
        tile(tmp_path, pixels[:, t : t + 50, c : c + 60], t, c, nodata=255) for t in (50, 0) for c in (60, 0)
    ]
    (tmp_path / "tile_0_0.tif.aux.xml").write_text("<PAMDataset/>")
    for image in (open_image(paths), open_image(tmp_path / "tile_*")):
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(image)), pixels)
        assert view_of(image).file_to_map(0, 0) == (500_000.25, 3_999_999.75)
    gap = open_image(paths[1:])
    assert np.isnan(gap[:, 50:, 60:]).all() and not np.isnan(gap[:, :40]).any()
    assert reader_of(gap).is_blank(Window(50, 60, 100, 120))


@pytest.mark.parametrize("nodata", [(0, 0), (None, None), (0, 1)])
def test_one_tile_shows_through_the_collar_of_another(tmp_path, nodata):
    pixels = texture(100, 200)
    right = np.where(wedge((100, 120), 30), 0, pixels[:, 80:])
    paths = (
        tile(tmp_path, right, 0, 80, nodata=nodata[0]),
        tile(tmp_path, pixels[:, :120], 0, 0, nodata=nodata[1]),
    )
    np.testing.assert_array_equal(open_image(paths), pixels)


def test_tiles_that_do_not_fit_are_refused(tmp_path):
    pixels = texture(20, 20)
    first = tile(tmp_path, pixels, 0, 0)
    for message, other in {
        "offset by 0.50": tile(tmp_path, pixels, 0, 20.5),
        "CRSs": tile(tmp_path, pixels, 0, 1, crs="EPSG:32634"),
        "pixel sizes": tile(tmp_path, pixels, 0, 2, transform=UTM["transform"] @ Affine.scale(2)),
        "bands": tile(tmp_path, texture(3, 20, 20), 0, 3),
        "no geotransform": save(tmp_path / "plain.tif", pixels),
    }.items():
        with pytest.raises(ValueError, match=message):
            open_image([first, other])


@pytest.mark.parametrize("version", [2, 3])
def test_zarr(tmp_path, version):
    pixels = texture(40, 50)
    image = open_image(save(tmp_path / "a.tif", pixels, **UTM))
    store = tmp_path / "a.zarr"
    xr.Dataset({"red": image, "nir": image + 1}).to_zarr(store, zarr_format=version, consolidated=False)
    for opened in (open_image(store / "red"), open_image(store, bands="red")):
        np.testing.assert_array_equal(opened, pixels)
        assert view_of(opened) == view_of(image)
    np.testing.assert_array_equal(open_image(store, bands=["nir", "red"]), [pixels + 1, pixels])
    with pytest.raises(ValueError, match="Pick one"):
        open_image(store)
    zarr.save_array(str(tmp_path / "bare.zarr"), pixels, zarr_format=version)
    np.testing.assert_array_equal(open_image(tmp_path / "bare.zarr", nodata=128).isnull(), pixels == 128)


def test_a_damaged_zarr_store_is_named(tmp_path):
    store = tmp_path / "a.zarr"
    xr.Dataset({"image": (("y", "x"), texture(40, 50))}).to_zarr(store, consolidated=False)
    (store / "image/c/0/0").write_text("not a chunk")
    with pytest.raises(OSError, match=r"rows 0 to 39, columns 0 to 49 of .*a\.zarr"):
        open_image(store).compute()
    (store / "zarr.json").write_text("{")
    with pytest.raises(OSError, match=r"a\.zarr"):
        open_image(store)


def test_a_vrt_follows_its_rewritten_source(tmp_path):
    rasterio.shutil.copy(save(tmp_path / "a.tif", texture(50, 50), **UTM), tmp_path / "a.vrt", driver="VRT")
    old = open_image(tmp_path / "a.vrt")
    old.compute()
    save(tmp_path / "a.tif", texture(50, 50, seed=1), compress="lzw", **UTM)
    np.testing.assert_array_equal(open_image(tmp_path / "a.vrt"), texture(50, 50, seed=1))


def test_a_window_of_an_opened_file_reads_little(tmp_path, decoded):
    open_image(save(tmp_path / "a.tif", texture(600, 600), **UTM, **TILED))
    assert sum(np.prod(window.shape) for window in decoded) < 100


@pytest.mark.parametrize("in_memory", [True, False])
@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.vrt"])
def test_rows_are_decoded_once_in_any_order(tmp_path, monkeypatch, decoded, name, in_memory):
    monkeypatch.setattr(strips, "SLAB_BYTES", 100_000)
    monkeypatch.setattr(strips, "MEMORY_BYTES", 10**9 * in_memory)
    path = save(tmp_path / name.replace("vrt", "tif"), texture(3, 100, 3100), **UTM)
    if name == "a.vrt":
        rasterio.shutil.copy(path, tmp_path / name, driver="VRT")
    with rasterio.open(path) as file:
        pixels = file.read()
    reader = reader_of(open_image(tmp_path / name))
    windows = Window.whole(pixels.shape).split(33, 700)[::-1]
    with ThreadPoolExecutor(3) as pool:
        for window, block in zip(windows, pool.map(reader.read, windows), strict=True):
            np.testing.assert_array_equal(block, pixels[:, *window.slices()])
    assert sum(window.shape[0] for window in decoded) == 100
    assert name in ("a.tif", "a.vrt") or decoded == sorted(decoded)


def test_the_gaps_of_a_sparse_file_are_not_decoded(tmp_path, decoded):
    profile = {"count": 1, "height": 4000, "width": 4000, "dtype": "uint8", "nodata": 0, "sparse_ok": True}
    with rasterio.open(tmp_path / "a.tif", "w", **profile, **UTM, tiled=True) as file:
        file.write(texture(1, 50, 50), window=((3000, 3050), (3000, 3050)))
    reader = reader_of(open_image(tmp_path / "a.tif"))
    assert np.isnan(reader.read(Window(0, 0, 2000, 2000))).all()
    assert sum(np.prod(window.shape) for window in decoded) < 10
    assert np.isfinite(reader.read(Window(2000, 2000, 3100, 3100))).sum() == 2500


def test_a_rewritten_file_is_never_served_stale(tmp_path):
    path = save(tmp_path / "a.tif", texture(50, 50), **UTM)
    old = open_image(path)
    old.compute()
    save(path, texture(50, 51, seed=1), **UTM)
    assert open_image(path).data.name == open_image(path).data.name != old.data.name
    np.testing.assert_array_equal(open_image(path), texture(50, 51, seed=1))
    with pytest.raises(OSError, match="changed after it was opened"):
        old.compute()


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors as Linux lists them")
def test_handles_are_few_and_close_with_their_image(tmp_path):
    def open_here():
        return sum(tmp_path in link.resolve().parents for link in Path("/proc/self/fd").iterdir())

    image = open_image([tile(tmp_path, texture(10, 10), 0, 10 * number) for number in range(60)])
    image.compute()
    assert 0 < open_here() <= idle.OPEN_FILES
    assert rasterio.env.get_gdal_config("GDAL_CACHEMAX") <= handles.BLOCK_CACHE_BYTES
    del image
    gc.collect()
    assert open_here() == 0


def test_what_cannot_be_opened_is_named(tmp_path):
    (tmp_path / "notes.tif").write_text("not an image")
    (tmp_path / "empty.tif").touch()
    (tmp_path / "header.tif").write_bytes(save(tmp_path / "a.tif", texture(50, 50)).read_bytes()[:20])
    (tmp_path / "folder").mkdir()
    causes = {
        "notes.tif": "not an image",
        "empty.tif": "is empty",
        "header.tif": "truncated",
        "folder": "a folder",
    }
    for name, cause in (causes | {"absent.tif": "no such file", "*.png": "no file matches"}).items():
        with pytest.raises(OSError, match=f"{re.escape(name)}: .*{cause}"):
            open_image(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "profile"),
    [
        ("a.tif", {}),
        ("a.tif", {"compress": "deflate", "nodata": 0, **TILED}),
        ("a.tif", {"compress": "jpeg", **TILED}),
        ("a.png", {}),
        ("a.jpg", {}),
        ("a.bmp", {}),
        ("a.jp2", {}),
    ],
)
def test_a_truncated_file_names_the_window(tmp_path, name, profile):
    path = save(tmp_path / name, texture(3, 300, 300), **UTM, **profile)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(OSError, match=rf"(rows 0 to 299, columns 0 to 299 of|open) .*{name}.*truncated"):
        open_image(path).compute()


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_where_open_files_are_locked_none_stays_open(tmp_path, monkeypatch, name):
    monkeypatch.setattr(idle, "LOCKS_OPEN_FILES", True)
    opened, open_dataset = [], rasterio.open
    path = save(tmp_path / name, texture(300, 300))
    monkeypatch.setattr(rasterio, "open", lambda *a, **k: opened.append(open_dataset(*a, **k)) or opened[-1])
    image = open_image(path)
    assert len(opened) == 1 and opened[0].closed
    np.testing.assert_array_equal(image, texture(300, 300))
    assert all(dataset.closed for dataset in opened)
    save(tmp_path / f"new-{name}", texture(9, 9)).replace(path)
    path.unlink()
