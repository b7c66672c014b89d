"""Files that hold several rasters: the pages of a TIFF, and the variables of NetCDF, HDF5 and Zarr."""

import shutil

import numpy as np
import pandas as pd
import pytest
import rasterio.shutil
import tifffile
import xarray as xr
from f_parts import PART, POSES, assert_found, background, scene
from PIL import Image
from raster_files import UTM, save, texture

import rotlab
from rotlab import open_image
from rotlab.cli import main
from rotlab.io.images.image import view_of
from rotlab.io.images.labels import band_names

FRAMES = np.stack([background(), scene(), scene(seed=1)]).astype(np.uint8)
DIALECTS = {"imagej": {"imagej": True}, "ome": {"ome": True}, "tifffile": {}}


def paged(path, pixels, axes, dialect="imagej", **metadata):
    tifffile.imwrite(
        path, pixels, photometric="minisblack", metadata={"axes": axes} | metadata, **DIALECTS[dialect]
    )
    return path


@pytest.mark.parametrize(
    "kind", [*DIALECTS, "depth", "tif", "gif", "png", "webp", "appended", "netcdf", "zarr"]
)
def test_frames_give_one_table(tmp_path, kind):
    path, stack = tmp_path / "a.tif", xr.Dataset({"v": (("time", "y", "x"), FRAMES.astype(np.float32))})
    if kind in ("tif", "gif", "png", "webp"):
        first, *others = map(Image.fromarray, FRAMES)
        first.save(path := path.with_suffix(f".{kind}"), save_all=True, append_images=others, lossless=True)
    elif kind == "appended":
        for frame in FRAMES:
            tifffile.imwrite(path, frame, append=True)
    elif kind == "netcdf":
        stack.to_netcdf(path := tmp_path / "a.nc", engine="scipy")
    elif kind == "zarr":
        stack.rename(time="frame").to_zarr(path := tmp_path / "a.zarr", consolidated=False)
    else:
        paged(path, FRAMES, *(("ZYX",) if kind == "depth" else ("TYX", kind)))
    hits = rotlab.find(path, PART)
    assert len(hits) == 8
    for frame in (1, 2):
        assert_found(hits[hits["frame"] == frame])


@pytest.mark.parametrize(("dialect", "axes"), [("imagej", "TCYX"), ("ome", "TCYX"), ("ome", "CTYX")])
def test_channel_pages_are_bands(tmp_path, dialect, axes):
    pixels = texture(2, 3, 30, 40)
    path = paged(tmp_path / "a.tif", pixels if axes == "TCYX" else pixels.swapaxes(0, 1), axes, dialect)
    assert open_image(path).dims == ("frame", "band", "y", "x")
    np.testing.assert_array_equal(open_image(path), pixels)
    np.testing.assert_array_equal(open_image(path, bands=2), pixels[:, 1])


def test_named_channels_lie_where_the_first_page_does(tmp_path):
    pixels = texture(2, 30, 40)
    place = [(33550, "d", 3, (2.0, 2.0, 0.0), True), (33922, "d", 6, (0, 0, 0, 100.0, 900.0, 0), True)]
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(path := tmp_path / "a.ome.tif", pixels, metadata=metadata, extratags=place)
    assert band_names(open_image(path)) == ("DAPI", "GFP")
    np.testing.assert_array_equal(open_image(path, bands="gfp"), pixels[1])
    assert view_of(open_image(path, bands="gfp")).file_to_map(0, 0) == (101, 899)


def test_a_thumbnail_is_no_frame_and_other_layouts_are_refused(tmp_path):
    for name, second in {"small.tif": texture(10, 12), "odd.tif": texture(40, 30)}.items():
        tifffile.imwrite(tmp_path / name, texture(30, 40))
        tifffile.imwrite(tmp_path / name, second, append=True)
    np.testing.assert_array_equal(open_image(tmp_path / "small.tif"), texture(30, 40))
    for page in (texture(10, 12), texture(30, 40)):
        tifffile.imwrite(tmp_path / "late.tif", page, append=True)
    np.testing.assert_array_equal(open_image(tmp_path / "late.tif"), texture(30, 40))
    with pytest.raises(ValueError, match="different shapes"):
        open_image(tmp_path / "odd.tif")
    with pytest.raises(ValueError, match="several axes"):
        open_image(paged(tmp_path / "a.tif", texture(2, 2, 30, 40), "TZYX"))
    tifffile.imwrite(tmp_path / "long.tif", FRAMES, imagej=True, truncate=True, metadata={"axes": "TYX"})
    with pytest.raises(ValueError, match="a page for each plane"):
        open_image(tmp_path / "long.tif")


def test_what_takes_one_image_refuses_a_stack(tmp_path):
    path, region = paged(tmp_path / "a.tif", FRAMES, "TYX"), rotlab.Region(50, 60, 41, 41)
    for stack in (path, open_image(path)):
        for call in (rotlab.Template, lambda image: rotlab.learn(image, [region])):
            with pytest.raises(ValueError, match="3 frames"):
                call(stack)


def test_a_pillow_image_is_its_current_frame(tmp_path):
    with Image.open(paged(tmp_path / "a.tif", FRAMES, "TYX")) as picture:
        with pytest.warns(UserWarning, match="current frame"):
            assert rotlab.find(picture, PART).empty
        picture.seek(1)
        assert_found(rotlab.find(picture, PART))


def test_the_command_line_marks_and_draws_the_first_frame(tmp_path, capsys):
    path, table = paged(tmp_path / "a.tif", FRAMES[::-1], "TYX"), tmp_path / "hits.csv"
    main(["find", str(path), "--box", *map(str, POSES[0, :2]), "41", "41", "--exact", "-o", str(table)])
    assert pd.read_csv(table)["frame"].value_counts().to_dict() == {0: 4, 1: 4}
    assert "3 frames" in capsys.readouterr().err
    with pytest.warns(UserWarning, match="shows the first"):
        assert rotlab.plot.hits(path, rotlab.find(path, PART)).axes[0].get_title("left") == "4 hits"


def test_variables_of_netcdf_and_hdf5(tmp_path, monkeypatch):
    pixels = texture(3, 30, 40)
    original = save(tmp_path / "a.tif", pixels, **UTM)
    rasterio.shutil.copy(original, tmp_path / "a.nc", driver="netCDF", FORMAT="NC4", WRITE_BOTTOMUP="NO")
    shutil.copy(tmp_path / "a.nc", tmp_path / "a.h5")
    monkeypatch.chdir(tmp_path)
    images = [open_image(name) for name in ('NETCDF:"a.nc":Band2', "netcdf:a.nc:Band2", "a.nc/Band2")]
    images.append(open_image("a.nc", bands="Band2"))
    assert all(view_of(image).file_to_map(0, 0) == view_of(original).file_to_map(0, 0) for image in images)
    assert all(view_of(image).crs.to_epsg() == 32633 for image in images)
    images += [open_image('HDF5:"a.h5"://Band2'), open_image("a.h5/Band2"), open_image("a.h5", bands="Band2")]
    monkeypatch.chdir(tmp_path.parent)
    for image in images:
        np.testing.assert_array_equal(image, pixels[1])
    np.testing.assert_array_equal(open_image(tmp_path / "a.nc", bands=["Band3", "Band1"]), pixels[[2, 0]])
    with pytest.raises(ValueError, match="Band1, Band2, Band3"):
        open_image(tmp_path / "a.nc")
    with pytest.raises(OSError, match="absent"):
        open_image(tmp_path / "a.nc/absent")


def test_netcdf_in_degrees_and_packed(tmp_path):
    values = texture(30, 40) / 10 + 270
    lat = "lat", 50 - np.arange(30) / 100, {"units": "degrees_north"}
    lon = "lon", np.arange(40) / 100, {"units": "degrees_east"}
    packing = {"t": {"dtype": "int16", "scale_factor": 0.1, "add_offset": 270, "_FillValue": -1}}
    dataset = xr.Dataset({"t": (("lat", "lon"), values)}, {"lat": lat, "lon": lon})
    dataset.to_netcdf(tmp_path / "a.nc", engine="scipy", encoding=packing)
    image = open_image(tmp_path / "a.nc", bands="t")
    np.testing.assert_allclose(image, values, rtol=1e-6)
    assert view_of(image).crs.to_epsg() == 4326


@pytest.mark.parametrize("version", ["ZARR_V2", "ZARR_V3"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_zarr_store_that_gdal_wrote(tmp_path, version, count):
    original = save(tmp_path / "a.tif", texture(count, 30, 40), nodata=128 if count == 1 else None, **UTM)
    rasterio.shutil.copy(original, tmp_path / "a.zarr", driver="Zarr", FORMAT=version)
    images = [tmp_path / "a.zarr", tmp_path / "a.zarr/a"]
    if (version, count) == ("ZARR_V2", 1):
        images.append(xr.open_zarr(tmp_path / "a.zarr")["a"])
    for image in images:
        np.testing.assert_array_equal(
            image if hasattr(image, "dims") else open_image(image), open_image(original)
        )
        assert view_of(image).crs.to_epsg() == 32633
        assert view_of(image).file_to_map(0, 0) == (500_000.25, 3_999_999.75)
