"""Searches that could crash or hang a process, so each has one of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

SCENE = """
import dask, numpy as np, rotlab, shapely
dask.config.set(num_workers=4)
chip = rotlab.samples.chip()
image = np.tile(np.pad(np.rot90(chip), (63, 128), "edge"), (8, 8))  # a copy at (95, 95) in every 256 pixels
"""


def printed_by(program):
    line = [sys.executable, "-c", SCENE + textwrap.dedent(program)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_threads_share_an_area_of_many_parts():
    program = """
        centres = np.mgrid[:69, :69].reshape(2, -1).T * 16 + 15
        area = shapely.multipolygons(shapely.buffer(shapely.points(centres), 6))
        print(len(rotlab.find(image, chip, area=area)))

        # Tiles seldom reach a new area at the same instant, so these threads are made to.
        from concurrent.futures import ThreadPoolExecutor
        from rotlab.searching.area import Area

        with ThreadPoolExecutor(8) as pool:
            for _ in range(10):
                shared = Area(shapely.from_wkb(area.wkb))
                print(*set(pool.map(lambda _: shared.holds(*centres.T).sum(), range(8))))
    """
    assert printed_by(program) == ["16"] + ["4761"] * 10


@pytest.mark.skipif(sys.platform != "linux", reason="only there is a fork without an exec safe")
def test_a_forked_pool_searches_after_its_parent_has(tmp_path):
    program = f"""
        import multiprocessing, xarray
        path = rotlab.write(xarray.DataArray(image, dims=("y", "x")), {os.fspath(tmp_path / "a.tif")!r})
        opened = rotlab.open_image(path)

        def counts(_):
            opened.chunk(512).sum().compute(num_workers=None)
            return len(rotlab.find(opened, chip))

        print(counts(0))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map_async(counts, range(2)).get(120))
    """
    assert printed_by(program) == ["64"] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="only there can memory be capped")
def test_passing_the_limit_of_hits_fits_in_8_gigabytes():
    program = """
        import resource
        from rotlab.searching import checkpoint, ledger

        def a_disc_every_other_pixel(plan, pixels, window, core, demand):
            rows, cols = np.mgrid[core.top : core.bottom : 2, core.left : core.right : 2].reshape(2, -1)
            found = ledger.NO_DETECTIONS
            found = ledger.Detections(*(np.ones(len(rows), column.dtype) for column in vars(found).values()))
            return ledger.Entry(core, found.replace(row=1.0 * rows, col=1.0 * cols, template=0, label=0), -1)

        checkpoint.search_tile = a_disc_every_other_pixel
        dask.config.set(num_workers=2)
        resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9,) * 2)
        try:
            rotlab.find(np.zeros((5120, 5120), np.uint8), chip)
        except ValueError as error:
            print("limit of 5,000,000 hits" in str(error), len(error.partial_hits))
    """
    assert printed_by(program) == ["True", "500000"]
