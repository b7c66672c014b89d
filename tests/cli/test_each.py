from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from geopandas import GeoSeries
from PIL import Image
from raster_files import UTM, save

import rotlab
from rotlab.searching import checkpoint

CHIP = (rotlab.samples.chip() / rotlab.samples.chip().max() * 250).astype(np.uint8)


def board(copies):
    return np.tile(np.pad(np.rot90(CHIP), ((20, 30), (40, 10)), "edge"), copies)


@pytest.fixture(autouse=True)
def _folder(command):
    Path("scenes").mkdir()
    Image.fromarray(CHIP).save("chip.png")


def pictures(**copies):
    for name, count in copies.items():
        Image.fromarray(board(count)).save(f"scenes/{name}.png")


def counts(hits):
    return {Path(name).name: count for name, count in hits.source.value_counts(sort=False).items()}


def test_bad_files_are_listed_and_the_rest_are_searched(command):
    pictures(a2=2, a10=1)
    Path("scenes/a1.png").write_text("not a picture")
    Path("scenes/a3.png").write_bytes(Path("scenes/a2.png").read_bytes()[:-500])
    for name in ("notes.txt", "._a2.png", "a2.png.aux.xml"):
        Path("scenes", name).write_text("")
    status, printed, complaints = command.run("find scenes --each --template chip.png --bands 1 -o hits.gpkg")
    assert status == 1 and "3 hits in 2 of 4 images" in printed
    first, second, last = complaints.splitlines()
    assert "a1.png" in first and "a3.png" in second and "2 of 4" in last
    assert list(counts(rotlab.read("hits.gpkg")).items()) == [("a2.png", 2), ("a10.png", 1)]

    pictures(a1=1, a3=3)
    command.succeeds("find scenes --each --template chip.png -o hits.gpkg")
    assert len(rotlab.read("hits.gpkg")) == 7 and not Path("hits.gpkg.checkpoint").exists()


def test_an_older_output_stays_if_every_image_fails(command):
    Path("hits.csv").write_text("old")
    assert command.run("find a.png b.png --each --template chip.png -o hits.csv")[0] == 1
    assert Path("hits.csv").read_text() == "old"


def test_the_advice_for_a_folder_works(command):
    assert "no images" in command.fails("find scenes --each --template chip.png")
    pictures(a=1, b=1)
    advice = command.fails("edges scenes -o edges.tif")
    assert "--each" in advice and "*.png" in advice
    assert "--each" in command.fails("find scenes/*.png --template chip.png")
    assert "b.png" in command.succeeds("find scenes/*.png --each --template chip.png")


@pytest.mark.parametrize("suffix", [".gpkg", ".csv"])
@pytest.mark.parametrize("kinds", ["ab", "ac", "de", "ad"])
def test_each_image_gets_its_own_hits_back(command, kinds, suffix):
    save(Path("scenes/a.tif"), board(1), **UTM)
    save(Path("scenes/b.tif"), board(2), **UTM)
    save(Path("scenes/c.tif"), board(2), **UTM | {"crs": "EPSG:32734"})
    pictures(d=2)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(board(3)).save("scenes/e.png", exif=exif)
    names = [next(Path("scenes").glob(f"{kind}.*")).as_posix() for kind in kinds]
    status, _, complaints = command.run(f"find {' '.join(names)} --each --template chip.png -o hits{suffix}")
    assert status == 0 and ("no footprint" in complaints) == (kinds == "ad")
    assert rotlab.read(f"hits{suffix}").crs == {"ac": "EPSG:4326", "de": None}.get(kinds, UTM["crs"])
    for name in names:
        alone, back = rotlab.find(name, CHIP), rotlab.read(f"hits{suffix}", name)
        np.testing.assert_allclose(back[["row", "col", "angle"]], alone[["row", "col", "angle"]], atol=1e-6)
        assert (back.hausdorff_distance(alone) < 1e-6).all()


def test_images_outside_the_area_are_no_failures(command):
    save(Path("scenes/a.tif"), board(2), **UTM)
    save(Path("scenes/b.tif"), board(2), **UTM | {"crs": "EPSG:32634"})
    GeoSeries([shapely.Point(UTM["transform"] @ (72, 52)).buffer(9)], crs=UTM["crs"]).to_file("area.gpkg")
    assert "1 hit in 1 of 2" in command.succeeds("find scenes --each --template chip.png --area area.gpkg")


@pytest.mark.parametrize("line", ["scenes --each --template chip.png", "scenes/a.png --circle 52 72 30"])
def test_a_command_that_was_stopped_resumes_by_itself(command, monkeypatch, line):
    pictures(a=2, b=1)
    command.succeeds(f"find {line} -o unbroken.csv")

    def stop(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(rotlab, "write", stop)
        assert command.run(f"find {line} -o hits.csv")[0] == 130
    monkeypatch.setattr(checkpoint, "search_tile", stop)
    monkeypatch.setattr(rotlab, "learn", stop)
    assert command.run(f"find {line} -o hits.csv --threshold 2")[0] == 1
    command.succeeds(f"find {line} -o hits.csv")
    assert Path("hits.csv").read_bytes() == Path("unbroken.csv").read_bytes()
    assert not list(Path().glob("*.checkpoint"))


def test_a_pixel_size_gives_metres(command):
    pictures(a=1)
    command.succeeds("find scenes --each --template chip.png --pixel-size 0.02 -o hits.csv")
    hits = pd.read_csv("hits.csv")
    assert hits[["length_m", "width_m"]].values.tolist() == [pytest.approx([1.3, 1.3])]
    assert "above 0" in command.fails("find scenes/a.png --template chip.png --pixel-size 0")
