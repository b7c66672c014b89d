import os
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.shutil
import shapely
import tifffile
import xarray as xr
from raster_files import UTM, save
from wine import needs_cluster

import rotlab
from rotlab.io.writing.journal import Journal
from rotlab.searching import checkpoint, running

CHIP = rotlab.samples.chip()
TEMPLATE = rotlab.Template(CHIP)
TILES = 6


def strip(turns=1):
    """Six tiles in a row, with one copy in each, and more noise on every next one."""
    image = np.tile(np.pad(np.rot90(CHIP, turns), ((20, 20), (400, 559)), "edge"), TILES)
    noise = np.random.default_rng(0).normal(size=image.shape) * np.linspace(1, 9, image.shape[1])
    return (image / image.max() * 200 + noise).clip(1, 255).astype(np.uint8)


class Tiles:
    """Counts the tiles that are really searched, and interrupts the one after `allowed`."""

    def __init__(self, search):
        self.search, self.count, self.allowed = search, 0, None

    def __call__(self, *arguments):
        if self.count == self.allowed:
            raise KeyboardInterrupt
        self.count += 1
        return self.search(*arguments)

    def searched_by(self, image, template=TEMPLATE, **options):
        """How many a search with the checkpoint takes. Its hits must be those of one without."""
        self.count, self.allowed = 0, None
        hits = rotlab.find(image, template, checkpoint="kept", **options)
        count, self.count = self.count, 0
        pd.testing.assert_frame_equal(hits, rotlab.find(image, template, **options), check_exact=True)
        self.unbroken = self.count
        return count


@pytest.fixture
def tiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoint, "search_tile", counter := Tiles(checkpoint.search_tile))
    with dask.config.set(scheduler="synchronous"):
        yield counter


IMAGES = {
    "file": lambda: save(Path("a.tif").absolute(), strip(), **UTM),
    "array": strip,
    "stack": lambda: xr.DataArray(da.stack([strip(1), strip(2)]), dims=("frame", "y", "x")),
}


@pytest.mark.parametrize("options", [{}, {"top": 4}, {"top": 4, "threshold": 0.7}])
@pytest.mark.parametrize("kind", IMAGES)
def test_an_interrupted_search_repeats_no_tile(tiles, kind, options):
    image, tiles.allowed = IMAGES[kind](), 5
    with pytest.raises(KeyboardInterrupt):
        rotlab.find(image, TEMPLATE, checkpoint="kept", **options)
    assert tiles.searched_by(image, **options) == tiles.unbroken - 5
    assert tiles.searched_by(image, **options) == 0


def test_another_template_or_option_starts_afresh(tiles):
    image = IMAGES["file"]()
    tiles.searched_by(image)
    area = shapely.box(*rasterio.transform.array_bounds(105, 6000, UTM["transform"]))
    for change in (
        {"template": rotlab.Template(np.rot90(CHIP))},
        {"template": rotlab.Template(CHIP, mask=np.tri(65, k=30))},
        {"template": {"a": TEMPLATE, "b": rotlab.Template(CHIP.T)}},
        {"threshold": 0.7},
        {"angles": slice(0, 45)},
        {"scales": [1.05]},
        {"min_visible": 0.9},
        {"area": area},
        {"image": rotlab.open_image(image, nodata=100)},
        {"image": rotlab.open_image(image)[::-1]},
    ):
        assert tiles.searched_by(**{"image": image} | change) == tiles.unbroken, change
    assert tiles.searched_by(image, rotlab.Template(CHIP.copy())) == 0


@pytest.mark.parametrize("name", ["a.tif", "outer.vrt"])
def test_a_file_that_was_rewritten_in_place_starts_afresh(tiles, name):
    path = IMAGES["file"]()
    rasterio.shutil.copy(path, "inner.vrt", driver="VRT")
    Path("outer.vrt").write_text(Path("inner.vrt").read_text().replace("a.tif", "inner.vrt"))
    tiles.searched_by(name)
    assert tiles.searched_by(name) == 0
    before = Path(path).stat()
    with rasterio.open(path, "r+") as file:
        file.write(strip(2), 1)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert tiles.searched_by(name) == TILES


@pytest.mark.parametrize("kind", ["file", "crop", "pages", "sample"])
def test_finished_tiles_of_a_file_or_sample_are_not_read_again(tiles, monkeypatch, kind):
    path = IMAGES["file"]()
    tifffile.imwrite("pages.tif", np.stack([strip(1), strip(2)]), photometric="minisblack")
    opening = {
        "file": lambda: path,
        "crop": lambda: rotlab.open_image(path)[5:, :3000],
        "pages": lambda: "pages.tif",
        "sample": lambda: rotlab.samples.airfield(128)[0],
    }[kind]
    hits = rotlab.find(opening(), TEMPLATE, checkpoint="kept")
    monkeypatch.setattr(running, "answer_tile", None)
    assert rotlab.find(opening(), TEMPLATE, checkpoint="kept").equals(hits)


def test_a_computed_array_is_not_trusted_by_its_name(tiles):
    for turns in (1, 2):
        image = da.from_array(strip(turns), name="same")[:, :3000]
        assert tiles.searched_by(image) == 3


def test_an_array_or_store_is_judged_by_its_pixels(tiles):
    image = strip()
    tiles.searched_by(image)
    image[:, :700] = strip(2)[:, :700]
    assert tiles.searched_by(image) == 1
    rotlab.write(xr.DataArray(image, dims=("y", "x")), "a.zarr")
    tiles.searched_by("a.zarr")
    assert tiles.searched_by("a.zarr") == 0
    rotlab.write(xr.DataArray(strip(), dims=("y", "x")), "a.zarr")
    assert tiles.searched_by("a.zarr") == 1


def test_a_torn_or_damaged_checkpoint_costs_only_what_it_lost(tiles):
    image = IMAGES["file"]()
    tiles.searched_by(image)
    whole = Path("kept").read_bytes()
    flipped = whole[:-3] + bytes([whole[-3] ^ 1]) + whole[-2:]
    for contents, lost in ((whole[:-9], 1), (flipped, 1), (whole + bytes(99), 0), (whole[:7], 6), (b"", 6)):
        Path("kept").write_bytes(contents)
        assert [tiles.searched_by(image), tiles.searched_by(image)] == [lost, 0]


def test_a_journal_that_is_cut_anywhere_gives_no_wrong_value(tmp_path):
    path, values = tmp_path / "kept", {"a": b"first", "b": b"", "c": b"third"}
    for key, value in values.items():
        Journal(path).put(key, value)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        Journal(path).put("d", b"later")
        journal = Journal(path)
        assert all(journal.get(key) in (value, None) for key, value in values.items())
        assert journal.get("c") is None and journal.get("d") == b"later"


def test_a_file_that_is_no_checkpoint_is_left_alone(tiles):
    Path("kept").write_text("My notes")
    with pytest.raises(FileExistsError, match="not a checkpoint"):
        rotlab.find(strip(), TEMPLATE, checkpoint="kept")
    assert Path("kept").read_text() == "My notes"


def test_a_process_that_is_killed_resumes(tiles):
    image = IMAGES["file"]()
    program = """if True:
        import dask, itertools, rotlab, time
        from rotlab.searching import checkpoint

        def stall(*arguments, search=checkpoint.search_tile, calls=itertools.count()):
            if next(calls) == 4:
                print(flush=True)
                time.sleep(300)
            return search(*arguments)

        checkpoint.search_tile = stall
        with dask.config.set(num_workers=1):
            rotlab.find("a.tif", rotlab.samples.chip(), checkpoint="kept")
    """
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.kill()
    assert tiles.searched_by(image) == TILES - 4


@needs_cluster
def test_a_cluster_keeps_each_tile_of_a_wave_that_fails(tiles, monkeypatch):
    from distributed import Client

    image, put = IMAGES["file"](), Journal.put
    kept = []

    def put_three(journal, key, value):
        if len(kept) == 3:
            raise KeyboardInterrupt
        kept.append(put(journal, key, value))

    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Journal, "put", put_three)
            rotlab.find(image, TEMPLATE, checkpoint="kept")
        assert dask.base.get_scheduler() == client.get
        search = rotlab.search(image, TEMPLATE, checkpoint="kept")
        assert len(search.result()) == TILES and search.resumed_tiles == 3
    assert tiles.searched_by(image) == 0
