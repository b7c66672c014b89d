import csv
import json
import os
import re
import tempfile
from collections import Counter
from contextlib import contextmanager

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil
import rioxarray
import shapely
import xarray as xr
from drawn_hits import hits_on
from raster_files import UTM, save, texture
from rasterio import Affine
from rasterio.control import GroundControlPoint
from wine import needs_cluster, needs_symbolic_links

import rotlab
from rotlab import open_image, write
from rotlab.io.images import strips
from rotlab.io.images.image import view_of
from rotlab.io.tables.hits import read_hits
from rotlab.io.writing.atomic import atomic_path

PLACES = {
    "upright": UTM,
    "rotated": UTM | {"transform": UTM["transform"] @ Affine.rotation(30)},
    "points": {
        "crs": UTM["crs"],
        "gcps": [GroundControlPoint(r, c, 5e5 + c + r / 9, 4e6 - r) for r in (0, 600) for c in (0, 700)],
    },
    "plain": {},
}
computed = Counter()


@pytest.fixture
def image(tmp_path):
    return open_image(save(tmp_path / "input.tif", texture(600, 700), **UTM))


@contextmanager
def full_disk(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.filterwarnings("ignore:The image has no CRS")
@pytest.mark.parametrize("count", [0, 7])
@pytest.mark.parametrize("place", ["rotated", "plain"])
@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])
def test_hits_come_back_as_written(tmp_path, suffix, place, count):
    view = view_of(save(tmp_path / "a.tif", texture(60, 70), **PLACES[place]))
    hits = hits_on(view, count).assign(status="accepted")
    back = read_hits(write(hits, tmp_path / f"hits{suffix}"), view)
    assert back.crs == hits.crs and len(back) == count
    columns = [name for name in hits if name != "geometry" and (count or name != "status")]
    pd.testing.assert_frame_equal(back[columns], hits[columns], check_index_type=False)
    assert (back.hausdorff_distance(hits) < 1e-4).all()


def test_a_spoiled_table_is_refused(tmp_path, image):
    view = view_of(image)
    hits = hits_on(view)
    for table, message in (
        (hits.assign(angle=np.nan), "no angle"),
        (hits.drop(columns="row"), "no column row"),
    ):
        with pytest.raises(ValueError, match=message):
            read_hits(write(table, tmp_path / "a.csv"), view)
    (tmp_path / "a.csv").write_text("My hits\n" + hits.to_csv())
    with pytest.raises(ValueError, match="not a UTF-8 table"):
        read_hits(tmp_path / "a.csv", view)


@pytest.mark.parametrize("options", [{"sep": ";", "decimal": ","}, {"sep": "\t"}, {"encoding": "utf-8-sig"}])
def test_a_table_that_a_spreadsheet_saved_reads_the_same(tmp_path, image, options):
    view = view_of(image)
    hits = hits_on(view).assign(template="été; 1,5")
    pd.DataFrame(hits).rename(columns=str.title).to_csv(tmp_path / "a.csv", index=False, **options)
    back = read_hits(tmp_path / "a.csv", view)
    pd.testing.assert_frame_equal(back.drop(columns="geometry"), hits.drop(columns="geometry"))


def test_hits_from_a_crop_land_on_the_whole_image(tmp_path, image):
    hits = hits_on(view_of(image[100:, 50:]))
    back = read_hits(write(hits, tmp_path / "hits.gpkg"), view_of(image))
    np.testing.assert_allclose([back.row, back.col], [hits.row + 100, hits.col + 50])


def test_geojson_is_in_degrees_and_csv_runs_no_formula(tmp_path, image):
    hits = hits_on(view_of(image)).assign(**{"=note": "+1"})
    feature = json.loads(write(hits, tmp_path / "a.geojson").read_text("utf-8"))["features"][0]
    centre = shapely.geometry.shape(feature["geometry"]).centroid
    assert (centre.x, centre.y) == pytest.approx((hits.lon[0], hits.lat[0]), abs=1e-8)
    with write(hits, tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["template"] == "'=1+1" and rows[0]["'=note"] == "'+1" and float(rows[-1]["score"]) < 0


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])
def test_a_users_columns_are_written_whatever_their_names(tmp_path, image, suffix):
    view = view_of(image)
    own = dict.fromkeys(["geom", "Geom_", "FID", "fid_", "feature_id", "id", "WKT", 'a "b"'], "text")
    hits = hits_on(view).assign(**own, centre=lambda table: table.centroid)
    hits[5], hits["stay"] = np.float16(1.5), pd.Timedelta("36h")
    for _ in range(2):  # a new GeoPackage, and then one that exists
        back = read_hits(write(hits, tmp_path / f"a{suffix}"), view)
        assert back[list(own)].eq("text").all(axis=None) and back["5"].eq(1.5).all()
        assert (pd.to_timedelta(back.stay) == hits.stay).all()
        assert back.centre.tolist() == hits.centre.to_wkt(rounding_precision=-1).tolist()
    if suffix == ".gpkg":
        with pytest.raises(ValueError, match="'score' and 'Score'"):
            write(hits.assign(Score=5), tmp_path / "a.gpkg")
    else:
        back = read_hits(write(hits.assign(Score=5), tmp_path / f"a{suffix}"), view)
        assert back.Score.eq(5).all() and back.score[0] == 0.9
    with pytest.raises(ValueError, match="two columns are named 'row'"):
        write(hits.rename(columns={"col": "row"}), tmp_path / f"a{suffix}")


def counted(block, block_id=None):
    computed[block_id] += 1
    return block.astype("float32")


def maps_of(image):
    shared = image.copy(data=image.data.rechunk((300, 256)).map_blocks(counted, meta=np.empty((0, 0), "f4")))
    turned = xr.concat([shared, shared * 2], "angle").assign_coords(angle=[0, 90])
    return xr.Dataset({"best": shared.where(shared > 100), "edge": shared > 128, "score": turned})


def layers_in(path):
    if path.suffix == ".tif":
        return open_image(path)
    maps = xr.open_zarr(path, consolidated=False, decode_coords="all")
    return xr.concat([maps.best, maps.edge, *maps.score.drop_vars("angle")], "band")


def expected_layers(maps):
    return np.array([maps.best, maps.edge, *maps.score.values])


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
def test_maps_keep_their_place_and_each_chunk_is_computed_once(tmp_path, suffix, place):
    image = open_image(save(tmp_path / "input.tif", texture(600, 700), **PLACES[place]))[7:, 9:]
    maps = maps_of(image)
    computed.clear()
    back = layers_in(write(maps, tmp_path / f"maps{suffix}"))
    assert list(computed.values()) == [1] * 6
    np.testing.assert_array_equal(back, expected_layers(maps))
    view, expected = view_of(back), view_of(image)
    assert view.crs == expected.crs
    np.testing.assert_allclose(view.file_to_map(500, 600), expected.file_to_map(500, 600), rtol=1e-12)
    if suffix == ".tif" and place == "upright":
        with rasterio.open(tmp_path / "maps.tif") as file:
            assert file.descriptions == ("best", "edge", "score angle=0", "score angle=90")
            assert file.profile["tiled"] and file.xy(0, 0) == (image.x[0], image.y[0])
    elif place == "upright":
        assert back.rio.crs == UTM["crs"]


@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
def test_an_image_survives_writing(tmp_path, suffix):
    pixels = texture(3, 40, 50)
    pixels[:, 0] = 0
    path = save(tmp_path / "input.tif", pixels, nodata=0, **UTM)
    for image in (open_image(path), rioxarray.open_rasterio(path), open_image(path).compute()):
        back = open_image(write(image, tmp_path / f"copy{suffix}"))
        np.testing.assert_array_equal(back, open_image(path))
        assert view_of(back).file_to_map(3, 4) == view_of(path).file_to_map(3, 4)


@needs_cluster
def test_workers_read_the_file_and_write_the_maps(tmp_path, image):
    distributed = pytest.importorskip("distributed")
    maps = maps_of(image)
    expected = expected_layers(maps)
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(**options, processes=False, protocol="tcp"):
        for name in ("maps.tif", "maps.zarr"):
            np.testing.assert_array_equal(layers_in(write(maps, tmp_path / name)), expected)


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
@pytest.mark.parametrize("suffix", [".tif", ".zarr"])
def test_a_failure_keeps_the_old_output(tmp_path, image, suffix, error):
    def fail(block, block_id=None):
        if block_id == (1, 1):
            raise error
        return block

    write(image, tmp_path / f"maps{suffix}")
    before = contents(tmp_path)
    with pytest.raises(error):
        write(
            image.copy(data=image.data.rechunk(256).map_blocks(fail, meta=image.data._meta)),
            tmp_path / f"maps{suffix}",
        )
    assert contents(tmp_path) == before


@pytest.mark.parametrize("share", [0.3, 0.999])
@pytest.mark.parametrize("suffix", [".tif", ".zarr", ".gpkg", ".geojson", ".csv"])
def test_a_full_disk_keeps_the_old_output(tmp_path, image, suffix, share):
    result = image if suffix in (".tif", ".zarr") else hits_on(view_of(image), 300)
    path = write(result, tmp_path / f"out{suffix}")
    size = max(file.stat().st_size for file in (path, *path.rglob("*")))
    before = contents(tmp_path)
    with full_disk(int(size * share)), pytest.raises(OSError, match=f"out{suffix}"):
        write(result, path)
    assert contents(tmp_path) == before


def test_a_geopackage_is_whole_or_refused_wherever_the_disk_fills(tmp_path, image):
    hits = hits_on(view_of(image), 300)
    hits.attrs = {"threshold": 0.8}
    size = write(hits, tmp_path / "whole.gpkg").stat().st_size
    for room in range(size - 80_000, size, 8192):
        with full_disk(room), pytest.raises(OSError, match=r"short\.gpkg"):
            write(hits, tmp_path / "short.gpkg")
    assert {path.name for path in tmp_path.iterdir()} == {"input.tif", "whole.gpkg"}


def test_a_geopackage_that_cannot_grow_keeps_its_old_layers(tmp_path, image):
    view, path = view_of(image), tmp_path / "project.gpkg"
    write(hits_on(view, 900), path, layer="earlier")
    before = write(hits_on(view), path).read_bytes()
    with full_disk(len(before)), pytest.raises(OSError, match=r"Cannot add to .*project\.gpkg"):
        write(hits_on(view, 300), path)
    assert path.read_bytes() == before


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(strips, "MEMORY_BYTES", 0)
    monkeypatch.setattr(strips, "SPARE_DISK_BYTES", 0)
    path = save(tmp_path / "a.png", texture(600, 700))
    with full_disk(0), pytest.raises(OSError, match=f"{re.escape(tempfile.gettempdir())}.*TMPDIR"):
        open_image(path).compute()


def test_a_crs_that_tiff_cannot_hold_is_kept_beside_it(tmp_path, image):
    pole = "+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=40 +lon_0=10 +datum=WGS84"
    place = {"crs": pole, "transform": Affine(0.01, 0, 1, 0, -0.01, 2)}
    turned = open_image(save(tmp_path / "pole.tif", texture(60, 70), **place))
    assert view_of(turned).crs.is_derived
    for each in (turned, image):
        assert view_of(write(each, tmp_path / "out.tif")).crs == view_of(each).crs


def test_a_tile_of_a_nested_vrt_is_never_overwritten(tmp_path, image):
    source = "input.tif"
    for name in ("inner.vrt", "middle.vrt", "outer.vrt"):
        (tmp_path / name).write_text(
            '<VRTDataset rasterXSize="700" rasterYSize="600"><VRTRasterBand dataType="Byte" band="1">'
            f'<SimpleSource><SourceFilename relativeToVRT="1">{source}</SourceFilename></SimpleSource>'
            "</VRTRasterBand></VRTDataset>"
        )
        source = name
    nested = open_image(tmp_path / "outer.vrt")
    for result in (nested, nested.compute()):
        with pytest.raises(ValueError, match="overwrite the input"):
            write(result, tmp_path / "input.tif")


def test_an_input_is_never_overwritten(tmp_path, image):
    source = tmp_path / "input.tif"
    (tmp_path / "link.tif").hardlink_to(source)
    store = write(image, tmp_path / "a.zarr")
    before = contents(tmp_path)
    bare = xr.DataArray(da.exp(image.data), dims=("y", "x"))
    theirs = xr.DataArray(rioxarray.open_rasterio(source, chunks=200).data[0] + 1, dims=("y", "x"))
    for result in (image, (image * 2).compute().drop_attrs(deep=False), bare, theirs):
        for target in (source, tmp_path / "link.tif"):
            with pytest.raises(ValueError, match="overwrite the input"):
                write(result, target)
    for target in (store, store / "inside.tif"):
        with pytest.raises(ValueError, match="overwrite the input"):
            write(xr.DataArray(open_image(store).data + 1, dims=("y", "x")), target)
    by_xarray = xr.DataArray(xr.open_zarr(store, consolidated=False).image.data + 1, dims=("y", "x"))
    edges = rotlab.detect_edges(xr.DataArray(image.data, dims=("y", "x"))).edge
    for result, target in ((by_xarray, store), (edges, source)):
        with pytest.raises(ValueError, match="overwrite the input"):
            write(result, target)
    assert contents(tmp_path) == before


def test_bad_targets_are_refused(tmp_path, image):
    (tmp_path / "photos.zarr").mkdir()
    (tmp_path / "photos.zarr" / "keep.txt").touch()
    with pytest.raises(IsADirectoryError, match="other contents"):
        write(image, tmp_path / "photos.zarr")
    with pytest.raises(FileNotFoundError, match="does not exist"):
        write(image, tmp_path / "absent" / "a.tif")
    with pytest.raises(ValueError, match=r"\.gpkg"):
        write(hits_on(view_of(image)), tmp_path / "a.tif")
    with pytest.raises(TypeError, match="then a path"):
        write("a.tif", image)


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (tmp_path / "a.txt").touch(0o600)
    before = (tmp_path / "a.txt").stat().st_mode
    with atomic_path(tmp_path / "a.txt") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "a.txt").read_text() == "new" and (tmp_path / "a.txt").stat().st_mode == before


@needs_symbolic_links
def test_a_symbolic_link_stands_for_its_file(tmp_path, image):
    (tmp_path / "link.txt").symlink_to("a.txt")
    with atomic_path(tmp_path / "link.txt") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "a.txt").read_text() == "new"
    (tmp_path / "link.tif").symlink_to("input.tif")
    with pytest.raises(ValueError, match="overwrite the input"):
        write(image, tmp_path / "link.tif")


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses")
def test_a_file_that_another_program_has_open_is_named(tmp_path, image):
    path = write(hits_on(view_of(image)), tmp_path / "a.csv")
    with path.open(), pytest.raises(PermissionError, match=r"a\.csv.*open in a program"):
        write(hits_on(view_of(image), 2), path)
    assert len(pd.read_csv(path)) == 7
