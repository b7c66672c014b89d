import os
import sys
import threading
from concurrent.futures import CancelledError

import cloudpickle
import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from scenes import errors, plant, texture
from wine import needs_cluster

import rotlab
from rotlab import limits
from rotlab.tiling.sources import lazy_array
from rotlab.tiling.window import Window

PIXELS = texture((41, 41), 7, 3)
TEMPLATE = rotlab.Template(PIXELS)
POSES = np.array([[row, col, row + col] for row in (500, 1500, 2500) for col in (500, 1500, 2500)], float)


@pytest.fixture(scope="module")
def mosaic():
    image = np.tile(texture((512, 512)), (6, 6))
    for pose in POSES:
        plant(image, PIXELS, *pose)
    return image.clip(0, 255).astype(np.uint8)


class Reader:
    def __init__(self, pixels, before_reading):
        self.pixels, self.before_reading = pixels[None], before_reading
        self.shape, self.dtype = self.pixels.shape, pixels.dtype

    def read(self, window):
        self.before_reading(window)
        return self.pixels[:, *window.slices()]


def lazy(pixels, before_reading):
    return lazy_array(Reader(pixels, before_reading), 1024, str(id(before_reading)), squeeze=True)


def test_a_search_shows_its_progress_and_can_be_cancelled(mosaic):
    reached, released, reads = threading.Event(), threading.Event(), []

    def hold_the_third(window):
        reads.append(window)
        if len(reads) == 3:
            reached.set()
            released.wait(60)

    with dask.config.set(scheduler="synchronous"):
        job = rotlab.search(lazy(mosaic, hold_the_third), TEMPLATE, first=Window(2400, 2400, 2600, 2600))
    assert reached.wait(120)
    assert (job.done, job.progress) == (False, pytest.approx(2 / 9))
    assert errors(job.partial_hits, POSES[-1:])[0] < 0.1
    with pytest.raises(TimeoutError):
        job.result(0.01)
    job.cancel()
    released.set()
    with pytest.raises(CancelledError):
        job.result()
    assert len(reads) == len(job.partial_hits) == 3
    assert job.progress == pytest.approx(3 / 9)


def test_hits_outlive_an_unreadable_block(mosaic):
    def fail_at_the_end(window):
        if window.top > 1900 and window.left > 1900:
            raise OSError("bad block")

    with pytest.raises(OSError, match="bad block") as failure:
        rotlab.find(lazy(mosaic, fail_at_the_end), TEMPLATE)
    assert len(failure.value.partial_hits) == 8


def test_too_many_hits_are_refused(mosaic, monkeypatch):
    monkeypatch.setattr(limits, "HITS", 3)
    monkeypatch.setattr(limits, "PARTIAL_HITS", 2)
    with pytest.raises(ValueError, match="limit of 3 hits") as failure:
        rotlab.find(mosaic, TEMPLATE)
    np.testing.assert_allclose(sorted(failure.value.partial_hits.col), [500, 1500], atol=0.1)


@needs_cluster
def test_a_cluster_gives_the_same_hits_even_when_a_worker_dies(mosaic, tmp_path):
    marker = tmp_path / "died"

    def die_once(window):
        if window.top > 900 and not marker.exists():
            marker.touch()
            os._exit(1)

    expected = rotlab.search(mosaic, TEMPLATE).result()
    assert errors(expected, POSES)[0].max() < 0.1
    rotlab.write(xr.DataArray(mosaic, dims=("y", "x")), tmp_path / "mosaic.tif")
    # The workers cannot import this module, so its reader travels whole.
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster):
        pd.testing.assert_frame_equal(rotlab.find(tmp_path / "mosaic.tif", TEMPLATE), expected)
        pd.testing.assert_frame_equal(rotlab.find(lazy(mosaic, die_once), TEMPLATE), expected)
    assert marker.exists()
