import io
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from PIL import Image
from wine import needs_cluster

import rotlab
from rotlab.io.writing import geopackage
from rotlab.searching.running import Search

CENTRES = [(60, 60), (60, 180), (170, 60), (170, 180)]  # of chips turned by 0, 90, 180 and 270 degrees


def box(aircraft):
    return "--box " + " ".join(str(aircraft[name]) for name in ("row", "col", "height", "width", "angle"))


@pytest.fixture
def board(command):
    """board.png with four chips and an L, and chip.png and ell.png."""
    chip, ell = rotlab.samples.chip(41), np.full((31, 31), 120, np.uint8)
    ell[4:27, 6:12] = ell[21:27, 6:24] = 250
    pixels = np.random.default_rng(0).integers(115, 130, (240, 320), np.uint8)
    for turns, (row, col) in enumerate(CENTRES):
        pixels[row - 20 : row + 21, col - 20 : col + 21] = np.rot90(chip, turns)
    pixels[100:131, 260:291] = ell
    for name, picture in {"board": pixels, "chip": chip, "ell": ell}.items():
        Image.fromarray(picture).save(f"{name}.png")
    return pixels


def found(command, options, image="board.png"):
    command.succeeds(f"find {image} {options} -o hits.csv")
    return pd.read_csv("hits.csv")


def poses(hits):
    return sorted((round(hit.row), round(hit.col), round(hit.angle) % 360) for hit in hits.itertuples())


EVERY_CHIP = [(*centre, 90 * turns) for turns, centre in enumerate(CENTRES)]


@pytest.mark.parametrize(
    "what", ["--template chip.png", "--circle 60 60 20 --exact", "--box 60 60 41 41 --exact"]
)
def test_each_way_to_give_a_template_finds_every_copy(command, board, what):
    assert poses(found(command, what)) == EVERY_CHIP


def test_without_an_output_the_hits_are_printed(command, board):
    header, *rows, summary = command.succeeds("find board.png --template chip.png").splitlines()
    assert poses(pd.read_csv(io.StringIO("\n".join([header, *rows])), sep=r"\s+")) == EVERY_CHIP
    assert summary.startswith("Found 4 hits")


@pytest.mark.parametrize(
    ("options", "turns"), [("--angles -20:100", [0, 1]), ("--angles 90,270", [1, 3]), ("--angles -90", [3])]
)
def test_angles_restrict_the_hits(command, board, options, turns):
    hits = found(command, f"--template chip.png --threshold 0.95 {options}")
    assert poses(hits) == [EVERY_CHIP[turn] for turn in turns]


def test_search_options_reach_the_search(command, board, monkeypatch):
    given, search = {}, rotlab.search
    monkeypatch.setattr(
        rotlab, "search", lambda *a, **options: given.update(options) or search(*a, **options)
    )
    hits = found(command, "--template chip.png --top 2 --scales 0.9:1.1 --max-overlap 0 --min-visible 1")
    assert given.pop("checkpoint")
    assert given == {"top": 2, "scales": slice(0.9, 1.1), "max_overlap": 0, "min_visible": 1}
    assert len(hits) == 2


def test_several_templates_are_named_after_their_files(command, board):
    assert found(command, "--template chip.png ell.png").template.value_counts().to_dict() == {
        "chip": 4,
        "ell": 1,
    }
    Path("other").mkdir()
    Path("ell.png").rename("other/chip.png")
    hits = found(command, "--template chip.png --template other/chip.png")
    assert set(hits.template) == {"chip.png", "other/chip.png"}


def test_the_clear_pixels_of_a_template_do_not_count(command, board):
    rgba = np.dstack([rotlab.samples.chip(41)] * 3 + [np.full((41, 41), 255, np.uint8)])
    rgba[:6] = 255, 255, 255, 0
    Image.fromarray(rgba).save("clear.png")
    Image.fromarray(board).convert("RGB").save("colour.png")
    assert poses(found(command, "--template clear.png --threshold 0.99", "colour.png")) == EVERY_CHIP


def test_bands_are_chosen_in_the_image_and_in_a_picture_cut_from_it(command, board):
    colour = np.random.default_rng(1).integers(0, 255, (*board.shape, 3), np.uint8)
    colour[..., 1] = board
    Image.fromarray(colour).save("colour.png")
    Image.fromarray(colour[40:81, 40:81]).save("cut.png")
    assert len(found(command, "--template cut.png", "colour.png")) == 1
    for template in "cut.png", "chip.png":
        assert poses(found(command, f"--template {template} --bands 2", "colour.png")) == EVERY_CHIP


def test_nodata_hides_pixels(command, board):
    board[:48] = 7
    Image.fromarray(board).save("board.png")
    hits = found(command, "--template chip.png --nodata 7").sort_values("row")
    np.testing.assert_allclose(hits.visible, [33 / 41, 33 / 41, 1, 1], atol=0.03)


@pytest.mark.parametrize("extension", ["gpkg", "geojson"])
def test_hits_land_on_the_map_and_in_the_overlay(command, airfield, extension):
    truth = airfield[1]
    command.succeeds(
        f"find scene.tif {box(truth.iloc[2])} --exact --top 1 -o hits.{extension} --overlay hits.png"
    )
    hit = geopandas.read_file(f"hits.{extension}").to_crs(truth.crs).iloc[0]
    assert hit.geometry.hausdorff_distance(truth.geometry[2]) < 0.5
    assert hit.heading == pytest.approx(truth.heading[2], abs=0.2)
    assert (np.asarray(Image.open("hits.png"))[..., :3] == (0, 229, 255)).all(axis=-1).sum() > 100


@pytest.mark.parametrize("tiles", ["left.tif right.tif", "'*t.tif'"])
def test_tiles_are_one_mosaic(command, airfield, tiles):
    image, truth = airfield
    seam = round(truth.col[1])
    rotlab.write(image[..., :seam], "left.tif")
    rotlab.write(image[..., seam:], "right.tif")
    options = f"{box(truth.iloc[1])} --exact --threshold 0.6"
    pd.testing.assert_frame_equal(
        found(command, options, tiles), found(command, options, "scene.tif"), atol=1e-3
    )
    assert "would overwrite" in command.fails(f"edges {tiles} -o right.tif")


def test_an_area_in_another_crs_limits_the_search(command, airfield):
    truth = airfield[1]
    truth.iloc[[1]].to_crs(4326).to_file("area.geojson")
    hits = found(command, f"{box(truth.iloc[0])} --exact --threshold 0.3 --area area.geojson", "scene.tif")
    assert shapely.contains_xy(truth.geometry[1], hits.x, hits.y).tolist() == [True]


def test_a_learned_template_finds_the_kind_and_can_be_used_again(command, airfield):
    truth = airfield[1]
    hits = found(command, f"{box(truth.iloc[0])} --save-template aircraft.rotlab", "scene.tif")
    on_aircraft = shapely.contains_xy(truth.union_all(), hits.x, hits.y)
    assert on_aircraft.sum() >= 0.9 * len(truth)
    assert (~on_aircraft).sum() <= 1
    again = found(command, "--template aircraft.rotlab", "scene.tif")
    np.testing.assert_allclose(again[["row", "col", "score"]], hits[["row", "col", "score"]], atol=1e-3)
    assert set(again.template) == {"aircraft"}


def test_drawn_shapes_are_examples_and_rejected_ones_negatives(command, airfield, monkeypatch):
    image, truth = airfield
    marked = truth.iloc[:3].assign(status=["accepted", "rejected", None])
    marked.to_crs(4326).to_file("marked.gpkg")
    given = []

    def learn(_, examples, negatives, complete):
        given.extend([(region.row, region.col) for region in regions] for regions in (examples, negatives))
        return rotlab.Template.cut(image, examples[0])

    monkeypatch.setitem(vars(rotlab), "learn", learn)
    command.succeeds("find scene.tif --examples marked.gpkg")
    for regions, places in zip(given, ([0, 2], [1]), strict=True):
        np.testing.assert_allclose(regions, truth[["row", "col"]].iloc[places], atol=0.01)


def test_classes_and_complete_ground_come_from_files(command, airfield):
    _, truth = airfield
    marked = truth.iloc[:2].assign(**{"class": ["first", "second"]})
    marked.to_file("marked.gpkg")
    truth.iloc[:3].to_file("complete.gpkg")
    command.succeeds("find scene.tif --examples marked.gpkg --complete complete.gpkg -o hits.gpkg")
    hits = geopandas.read_file("hits.gpkg")
    on = [hits[np.hypot(hits.row - one.row, hits.col - one.col) < 8] for one in truth[:3].itertuples()]
    assert [list(own.template) for own in on] == [["first"], ["second"], []]


@needs_cluster
def test_a_cluster_gives_the_same_hits(command, board):
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 1, "threads_per_worker": 1, "processes": False, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", protocol="tcp://", **settings) as cluster:
        hits = found(command, f"--template chip.png --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    assert poses(hits) == EVERY_CHIP


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("", "Say what to find"),
        ("--template chip.png --circle 60 60 20", "not both"),
        ("--template missing.png", "missing.png"),
        ("--template missing.rotlab", "missing.rotlab"),
        ("--examples missing.gpkg", "missing.gpkg"),
        ("--box 60 60 41", "not 3 numbers"),
        ("--circle 900 60 20 --exact", "outside the image"),
        ("--circle 60 nan 20", "not a number"),
        ("--template chip.png --angles 1:2:3", "neither a range"),
        ("--template chip.png --top 0", "1 or more"),
        ("--template chip.png --min-visible 70", "between 0 and 1"),
        ("--template chip.png --bands 4", "no band 4"),
        ("--template chip.png --area missing.gpkg", "missing.gpkg"),
        ("--template chip.png -o hits.xlsx", ".gpkg"),
        ("--template chip.png -o nowhere/hits.csv", "does not exist"),
        ("--template chip.png -o folder.csv", "is a folder"),
        ("--template chip.png --overlay hits.gpkg", ".png"),
        ("--template chip.png --save-template chip.npy", ".rotlab"),
        ("--template chip.png ell.png --save-template both.rotlab", "one template"),
        ("--template chip.png --overlay board.png", "would overwrite"),
        ("--template chip.png --overlay folder.csv/../chip.png", "would overwrite"),
        ("--template chip.png --overlay link.png", "would overwrite"),
        ("--template chip.png --area shapes.geojson -o shapes.geojson", "would overwrite"),
        ("--examples shapes.geojson -o shapes.geojson", "would overwrite"),
    ],
)
def test_mistakes_are_one_line_before_any_search(command, board, monkeypatch, options, complaint):
    Path("folder.csv").mkdir()
    Path("link.png").hardlink_to("board.png")
    Path("shapes.geojson").write_text(shapely.to_geojson(shapely.box(40, 40, 80, 80)))
    monkeypatch.setattr(rotlab, "search", lambda *_, **__: pytest.fail("the search started"))
    assert complaint in command.fails(f"find board.png {options}")


@pytest.mark.parametrize("name", ["missing.tif", "notes.txt", "folder"])
def test_an_unreadable_image_is_named(command, name):
    Path("notes.txt").write_text("not a picture")
    Path("folder").mkdir()
    assert name in command.fails(f"find {name} --circle 9 9 5")


def test_an_interruption_cancels_the_search_and_keeps_the_old_output(command, board, monkeypatch):
    Path("hits.csv").write_text("old")
    cancelled = []

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(rotlab, "search", Search)  # a search that never starts
    monkeypatch.setattr(Search, "wait", interrupt)
    monkeypatch.setattr(Search, "cancel", lambda job: cancelled.append(job))
    assert command.fails("find board.png --template chip.png -o hits.csv") == "rotlab: cancelled\n"
    assert cancelled


def test_hits_found_before_a_damaged_block_are_kept_apart(command, board):
    tall = np.vstack([board, np.full((4000, 320), 120, np.uint8)])
    profile = {"width": 320, "height": len(tall), "count": 1, "dtype": "uint8", "tiled": True}
    with rasterio.open("tall.tif", "w", transform=rasterio.Affine(2, 0, 0, 0, -2, 0), **profile) as file:
        file.write(tall, 1)
    Path("tall.tif").write_bytes(Path("tall.tif").read_bytes()[:-300_000])
    status, _, complaint = command.run("find tall.tif --template chip.png -o hits.csv")
    assert status == 1
    assert len(complaint.splitlines()) == 1
    assert "tall.tif" in complaint
    assert "hits.partial.csv" in complaint
    assert poses(pd.read_csv("hits.partial.csv")) == EVERY_CHIP
    assert not Path("hits.csv").exists()


def test_a_locked_geopackage_is_refused_early_or_the_hits_are_kept_apart(command, board, monkeypatch):
    def lock_and_search(*arguments, **options):
        elsewhere.execute("BEGIN IMMEDIATE")
        return search(*arguments, **options)

    line, search = "find board.png --template chip.png -o hits.gpkg", rotlab.search
    command.succeeds(line)
    monkeypatch.setattr(geopackage, "LOCK_SECONDS", 0.1)
    monkeypatch.setattr(rotlab, "search", lock_and_search)
    with closing(sqlite3.connect("hits.gpkg")) as elsewhere:
        assert "hits.partial.gpkg" in command.run(line)[2]
        monkeypatch.setattr(rotlab, "search", lambda *_, **__: pytest.fail("the search started"))
        assert "has it locked" in command.run(line)[2]
    assert poses(geopandas.read_file("hits.partial.gpkg")) == EVERY_CHIP


def test_a_pattern_of_templates_needs_no_shell(command, board):
    command.succeeds("find board.png --template chi?.png -o hits.csv")
    hits = pd.read_csv("hits.csv")
    assert poses(hits) == EVERY_CHIP and set(hits.template) == {"chip"}


def test_a_terminal_gets_a_progress_bar(command, board, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    command.succeeds("find board.png --template chip.png")
    assert "Searching:   0%" in terminal.getvalue()
