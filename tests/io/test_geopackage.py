"""A GeoPackage is a database that other programs share."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import geopandas
import numpy as np
import pyogrio
import pytest
import rasterio.shutil
import shapely
from drawn_hits import hits_at, hits_on
from raster_files import UTM, save, texture

import rotlab
from rotlab import open_image, write
from rotlab.io.images.image import view_of
from rotlab.io.tables.hits import read_hits
from rotlab.io.writing import geopackage, tables

ROADS = geopandas.GeoDataFrame({"name": ["old"]}, geometry=[shapely.box(0, 0, 1, 1)], crs=4326)
ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lon_p=0 +o_lat_p=40 +lon_0=10 +datum=WGS84"
each_journal = pytest.mark.parametrize("journal", ["DELETE", "WAL"])


@pytest.fixture
def view(tmp_path):
    return view_of(save(tmp_path / "input.tif", texture(60, 70), **UTM))


@pytest.fixture
def project(tmp_path):
    ROADS.to_file(tmp_path / "project.gpkg", layer="roads", SPATIAL_INDEX="NO")
    return tmp_path / "project.gpkg"


@pytest.fixture
def elsewhere(project):
    """Runs SQL on the project in another process, which keeps it open as QGIS does."""
    program = (
        "import sqlite3, sys\n"
        "database = sqlite3.connect(sys.argv[1], isolation_level=None)\n"
        "database.create_function('ST_IsEmpty', 1, lambda shape: 1)\n"
        "for name in ('MinX', 'MaxX', 'MinY', 'MaxY'): database.create_function('ST_' + name, 1, len)\n"
        "for line in sys.stdin: print(database.execute(line).fetchall(), flush=True)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program, project], **pipes) as process:

        def run(statement):
            print(statement, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield run


def test_it_records_its_search_and_keeps_other_layers(project, view):
    hits = hits_on(view)
    hits.attrs = {"source": "a.tif", "template": ["a", "b"], "threshold": 0.8, "area": "POINT (1 2)"}
    write(hits, project, layer="Hits")
    write(hits, project, layer='earlier "one"')
    write(hits[:2], project)
    assert sorted(pyogrio.list_layers(project)[:, 0]) == ['earlier "one"', "hits", "roads"]
    assert geopandas.read_file(project, layer="roads").equals(ROADS)
    back = read_hits(project, view)
    assert len(back) == 2 and back.attrs == hits.attrs and back.crs == hits.crs
    with closing(sqlite3.connect(project)) as database:
        assert database.execute("SELECT count(*) FROM gpkg_metadata").fetchall() == [(2,)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []


def test_a_copied_layer_has_an_index_that_gdal_uses_and_keeps_up(project, view):
    hits = hits_at(view, [(10, 10), (40, 50)])
    write(hits, project)
    hits[1:].to_file(project, layer="hits", mode="a")
    info = pyogrio.read_info(project, layer="hits")
    assert info["features"] == 3 and info["capabilities"]["fast_spatial_filter"]
    assert geopandas.read_file(project, layer="hits", bbox=hits.geometry[1].bounds).row.tolist() == [40, 40]


def test_each_layer_keeps_a_crs_that_has_no_code(project, view):
    systems = [f"+proj=laea +lat_0={latitude} +datum=WGS84" for latitude in (10, 20, 10)] + [ROTATED_POLE]
    layers = {f"n{n}": hits_on(view).set_crs(crs, allow_override=True) for n, crs in enumerate(systems)}
    for name, hits in layers.items():
        write(hits, project, layer=name)
    with closing(sqlite3.connect(project)) as database:
        numbers = dict(database.execute("SELECT table_name, srs_id FROM gpkg_contents"))
        for name, hits in layers.items():
            back = geopandas.read_file(project, layer=name)
            assert back.crs.equals(hits.crs, ignore_axis_order=True) and back.geometry.to_wkb().equals(
                hits.geometry.to_wkb()
            )
            [(shape,)] = database.execute(f"SELECT geom FROM {name} LIMIT 1")
            assert int.from_bytes(shape[4:8], "little") == numbers[name]
    assert numbers["n0"] == numbers["n2"] != numbers["n1"]


def test_it_keeps_its_rasters(tmp_path, view):
    path = tmp_path / "rasters.gpkg"
    rasterio.shutil.copy(tmp_path / "input.tif", path, driver="GPKG")
    write(hits_on(view), path)
    with pytest.raises(OSError, match="'rasters' holds tiles"):
        write(hits_on(view), path, layer="rasters")
    np.testing.assert_array_equal(open_image(path), open_image(tmp_path / "input.tif"))
    assert len(geopandas.read_file(path)) == 7


@each_journal
def test_an_uncommitted_edit_is_kept(project, view, elsewhere, journal, monkeypatch):
    monkeypatch.setattr(geopackage, "LOCK_SECONDS", 0.1)
    for statement in (f"PRAGMA journal_mode={journal}", "BEGIN", "UPDATE roads SET name = 'new'"):
        elsewhere(statement)
    with pytest.raises(OSError, match=r"project\.gpkg: another program has it locked"):
        write(hits_on(view), project)
    elsewhere("COMMIT")
    write(hits_on(view), project)
    assert geopandas.read_file(project, layer="roads").name.tolist() == ["new"]


@each_journal
def test_a_reader_sees_the_new_hits(project, view, elsewhere, journal):
    elsewhere(f"PRAGMA journal_mode={journal}")
    for count in (7, 3):
        write(hits_on(view, count), project)
        assert elsewhere("SELECT count(*) FROM hits") == f"[({count},)]"


@pytest.mark.parametrize("name", ["project.gpkg", "new.gpkg"])
def test_a_layer_that_is_added_during_the_write_is_kept(project, view, name, monkeypatch):
    path, write_layer = project.with_name(name), tables.write_layer

    def write_both(*arguments, **options):
        write_layer(*arguments, **options)
        ROADS.to_file(path, layer="rivers")

    monkeypatch.setattr(tables, "write_layer", write_both)
    write(hits_on(view), path)
    assert {"hits", "rivers"} <= set(pyogrio.list_layers(path)[:, 0])


def test_a_failure_half_way_keeps_the_old_layer(project, view, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = write(hits_on(view), project).read_bytes()
    monkeypatch.setattr(geopackage, "_add_system", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(hits_on(view, 2), project)
    assert project.read_bytes() == before


@each_journal
def test_a_review_moves_aside_only_for_an_edit_of_its_own_layer(project, view, elsewhere, journal):
    elsewhere(f"PRAGMA journal_mode={journal}")
    hits = hits_at(view, [(10, 10), (40, 50)])
    hits.attrs["source"] = str(project.with_name("input.tif"))  # as `find` records it
    write(hits, project)
    viewer = rotlab.explore(project.with_name("input.tif"), project)
    for row, (edit, has_moved) in enumerate(
        [("roads SET name = 'new'", False), ("hits SET angle = 9", True)]
    ):
        elsewhere(f"UPDATE {edit}")
        viewer.accept(viewer.hits.query("status == 'unreviewed'")[:1])
        assert viewer.wait(60) and project.with_name("project-2.gpkg").exists() == has_moved
        assert (viewer.hits.status == "accepted").sum() == row + 1
    viewer.close()
    assert elsewhere("SELECT angle FROM hits") == "[(9.0,), (9.0,)]"
