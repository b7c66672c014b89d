"""Images on a server, which is one of the test's own on loopback. It stands in for S3 too."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
import web_server
import xarray as xr
from f_parts import PART, assert_found, scene
from raster_files import TILED, UTM, reader_of, save, texture

import rotlab
from rotlab import open_image
from rotlab.io.images import stores
from rotlab.io.images.image import view_of
from rotlab.tiling.window import Window

each_address = pytest.mark.parametrize("form", ["{}/b", "/vsicurl/{}/b", "s3://b", "/vsis3/b"])


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The URL of `tmp_path`, whose folder `b` is also a bucket."""
    (tmp_path / "b").mkdir()
    command = [sys.executable, web_server.__file__]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            host = f"127.0.0.1:{int(server.stdout.readline())}"
            settings = {
                "no_proxy": "127.0.0.1",
                "AWS_S3_ENDPOINT": host,
                "AWS_HTTPS": "NO",
                "AWS_VIRTUAL_HOSTING": "FALSE",
                "AWS_ACCESS_KEY_ID": "dummy",
                "AWS_SECRET_ACCESS_KEY": "dummy",
                "AWS_EC2_METADATA_DISABLED": "true",
                "CPL_AWS_AUTODETECT_EC2": "YES",
                "CPL_AWS_EC2_API_ROOT_URL": f"http://{host}",
                "GDAL_HTTP_RETRY_DELAY": "0.01",
            }
            for name, value in settings.items():
                monkeypatch.setenv(name, value)
            monkeypatch.setattr(stores, "FIRST_RETRY_DELAY", 0.01)
            yield f"http://{host}"
        finally:
            server.kill()


def noise(seed, side=512):
    return np.random.default_rng(seed).integers(1, 255, (side, side), np.uint8)


def test_a_cog_is_read_in_ranges_and_its_query_is_secret(tmp_path, served):
    pixels = noise(0, 2048)
    path = save(tmp_path / "a.tif", pixels, driver="COG", blocksize=256, **UTM)
    image = open_image(f"{served}/a.tif?token=secret")
    window = Window(300, 300, 400, 400)
    np.testing.assert_array_equal(reader_of(image).read(window)[0], pixels[window.slices()])
    assert sum(map(int, (tmp_path / "sent").read_text().split())) < path.stat().st_size / 10
    assert image.attrs["source"] == f"{served}/a.tif"
    with pytest.raises(OSError, match=r"c\.tif") as raised:
        open_image(f"{served}/c.tif?token=secret")
    assert "secret" not in str(raised.value)


@each_address
def test_a_busy_server_is_asked_again(tmp_path, served, form):
    save(tmp_path / "b/a.tif", noise(0), **UTM, **TILED)
    (tmp_path / "busy").write_text("3")
    image = open_image(form.format(served) + "/a.tif", nodata=False)
    (tmp_path / "busy").write_text("3")
    np.testing.assert_array_equal(image, noise(0))
    assert (tmp_path / "busy").read_text() == "0"


@each_address
@pytest.mark.parametrize("through_vrt", [False, True])
def test_a_rewritten_object_gives_its_new_pixels(tmp_path, served, form, through_vrt):
    address, earlier = form.format(served) + "/a.tif", []
    for seed in range(3):
        save(tmp_path / "b/a.tif", noise(seed), **UTM, **TILED, compress="lzw")
        if through_vrt and not seed:
            rasterio.shutil.copy(address.replace("s3://", "/vsis3/"), tmp_path / "a.vrt", driver="VRT")
        earlier.append(open_image(tmp_path / "a.vrt" if through_vrt else address))
        rows = slice(200 + 150 * seed)
        np.testing.assert_array_equal(
            reader_of(earlier[-1]).read(Window(0, 0, rows.stop, 512))[0], noise(seed)[rows]
        )
        if not through_vrt:
            with rasterio.open(address) as theirs:  # another library in the process shares GDAL's cache
                theirs.read()


@pytest.mark.parametrize("kind", ["header", "s3"])
def test_credentials_of_an_env_serve_every_read_and_reach_no_output(tmp_path, served, kind):
    save(tmp_path / "b/a.tif", scene(), **UTM, **TILED)
    (tmp_path / "token").write_text("sesame")
    address = f"{served}/b/a.tif" if kind == "header" else "s3://b/a.tif"
    with rasterio.Env(**({"GDAL_HTTP_HEADERS": "X-Key: sesame"} if kind == "header" else {})):
        if kind == "s3":
            rasterio.env.setenv(AWS_ACCESS_KEY_ID="sesame", AWS_SECRET_ACCESS_KEY="dummy")
        image = open_image(address)
    reader = pickle.loads(pickle.dumps(reader_of(image)))
    with ThreadPoolExecutor(3) as pool:
        rows = list(pool.map(reader.read, Window.whole(image.shape).split(64, 999)))
    np.testing.assert_array_equal(np.hstack(rows)[0], scene())
    assert_found(hits := rotlab.find(image, PART))
    assert b"sesame" not in rotlab.write(hits, tmp_path / "hits.gpkg").read_bytes()
    assert "sesame" not in f"{image!r} {image.data.dask.keys()}"
    with pytest.raises(OSError, match=r"a\.tif"):
        open_image(address)


def test_credentials_do_not_stay_on_a_worker_thread(tmp_path, served):
    save(tmp_path / "a.tif", noise(0), **UTM, **TILED)
    with ThreadPoolExecutor(1) as pool:
        with rasterio.Env(GDAL_HTTP_HEADERS="X-Key: sesame"):
            pool.submit(reader_of(open_image(f"{served}/a.tif")).read, Window(0, 0, 99, 99)).result()
            assert rasterio.env.get_gdal_config("GDAL_HTTP_HEADERS") == "X-Key: sesame"
        assert pool.submit(rasterio.env.get_gdal_config, "GDAL_HTTP_HEADERS").result() is None


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_consolidated_zarr_store(tmp_path, served, version):
    image = open_image(save(tmp_path / "a.tif", texture(40, 50), **UTM))
    xr.Dataset({"red": image}).to_zarr(tmp_path / "one.zarr", zarr_format=version)
    xr.Dataset({"red": image, "nir": image + 1}).to_zarr(tmp_path / "two.zarr", zarr_format=version)
    (tmp_path / "token").write_text("sesame")
    with rasterio.Env(GDAL_HTTP_HEADERS="X-Key: sesame"):
        opened = [open_image(f"{served}/one.zarr"), open_image(f"{served}/two.zarr/", bands="red")]
    opened.append(open_image(f"{served}/two.zarr/red?token=sesame"))
    for one in opened:
        (tmp_path / "busy").write_text("2")
        np.testing.assert_array_equal(one, image)
        assert view_of(one) == view_of(image) and "sesame" not in repr(one)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(opened[-1])), image)
    (tmp_path / "token").write_text("changed")
    with pytest.raises(OSError, match="403") as raised:
        opened[-1].compute()
    assert "sesame" not in str(raised.value)


def test_a_zarr_store_that_cannot_be_listed_opens_by_name(tmp_path, served):
    image = open_image(save(tmp_path / "a.tif", texture(40, 50), **UTM))
    xr.Dataset({"red": image}).to_zarr(tmp_path / "a.zarr", consolidated=False)
    with pytest.raises(OSError, match="consolidate"):
        open_image(f"{served}/a.zarr")
    np.testing.assert_array_equal(opened := open_image(f"{served}/a.zarr/red"), image)
    assert view_of(opened) == view_of(image)


def test_pages_over_http(tmp_path, served):
    pixels = texture(2, 3, 40, 50)
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, metadata={"axes": "TCYX"})
    np.testing.assert_array_equal(open_image(f"{served}/a.tif?token=secret"), pixels)


def _read_rows(reader, top):
    return np.hstack([reader.read(Window(row, 0, row + 64, 1024)) for row in range(top, top + 256, 64)])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("name", ["a.png", "a.tif", "{}/a.tif"])
def test_forked_children_share_no_handle_or_connection(tmp_path, served, name):
    pixels = noise(0, 1024)
    save(tmp_path / "a.tif", pixels, **UTM, **TILED)
    save(tmp_path / "a.png", pixels)
    reader = reader_of(open_image(name.format(served) if "{" in name else tmp_path / name, nodata=False))
    reader.read(Window(0, 0, 9, 9))

    def check(top):
        sys.exit(not np.array_equal(_read_rows(reader, top)[0], pixels[top : top + 256]))

    children = [
        multiprocessing.get_context("fork").Process(target=check, args=[top]) for top in (256, 512, 768)
    ]
    for child in children:
        child.start()
    try:
        np.testing.assert_array_equal(_read_rows(reader, 0)[0], pixels[:256])
        for child in children:
            child.join(30)
        assert [child.exitcode for child in children] == [0, 0, 0]
    finally:
        for child in children:
            child.kill()
