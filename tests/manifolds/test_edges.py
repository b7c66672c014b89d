import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data
from wine import needs_cluster

from rotlab import banks, decompose, detect_edges, fit_manifold, reconstruct
from rotlab.manifolds import edges, steered_edges
from rotlab.manifolds.filters import step_edge
from rotlab.manifolds.hysteresis import linked_edges
from rotlab.tiling.sources import lazy_array

CAMERA = data.camera()[::2, ::2]
SQUARE = np.pad(np.ones((32, 32), bool), 24)
both_ways = pytest.mark.parametrize("scales", [2, (2, 6)])


@both_ways
def test_a_straight_edge_is_thin_and_measured(scales):
    rng = np.random.default_rng(0)
    for angle, offset in zip(rng.uniform(0, 360, 12), rng.uniform(-0.5, 0.5, 12), strict=True):
        image = step_edge(71, angle=np.array([angle]), offset=np.array([offset]))[0]
        found = detect_edges(image, scales=scales).compute().isel(y=slice(30, 41), x=slice(30, 41))
        rows, cols = np.nonzero(found.edge.values)
        assert len(rows) == 11
        along = (cols - 5) * np.cos(np.deg2rad(angle)) - (rows - 5) * np.sin(np.deg2rad(angle))
        np.testing.assert_allclose(found.best_offset.values[rows, cols], offset - along, atol=0.04)
        np.testing.assert_allclose((found.best_angle.values[rows, cols] - angle + 180) % 360, 180, atol=0.5)
        np.testing.assert_allclose(found.strength.values[rows, cols], np.ptp(image), rtol=0.1)


@both_ways
def test_one_square_in_any_dtype_has_the_same_closed_outline(scales):
    outline = detect_edges(SQUARE, scales=scales).edge.values
    assert ndimage.label(~outline)[1] == 2
    assert 110 < outline.sum() < 130
    levels = [
        ("u1", 0, 255),
        ("u2", 0, 65535),
        ("u2", 30000, 2),
        ("f4", 0, 1),
        ("f4", 0, 1e-12),
        ("f8", 1e15, 1e12),
    ]
    for dtype, level, gain in levels:
        image = (level + gain * SQUARE).astype(dtype)
        np.testing.assert_array_equal(detect_edges(image, scales=scales).edge, outline)


def test_colours_of_equal_brightness_have_an_edge():
    image = np.where(SQUARE[..., None], [150, 100, 50], [50, 100, 150]).astype(np.uint8)
    np.testing.assert_array_equal(detect_edges(image).edge, detect_edges(SQUARE).edge)


def test_two_scales_pass_over_texture():
    image = np.random.default_rng(0).normal(0, 1.2, (128, 128))
    image[:, 64:] += 1
    one, two = (detect_edges(image, scales=scales).edge.values for scales in (2, (2, 6)))
    assert two[:, 61:67].any(axis=1).mean() > 0.7
    assert two[:, :56].sum() < one[:, :56].sum() / 2


def test_an_image_full_of_equal_edges_keeps_them():
    stripes = np.tile(np.arange(96) // 8 % 2, (40, 1))
    assert (detect_edges(stripes, scales=2).edge.sum("x") == 11).all()


@pytest.mark.parametrize("value", [0, 0.1, np.nan])
def test_a_blank_image_has_no_edges(value):
    assert not detect_edges(np.full((30, 40), value)).edge.any()


@pytest.mark.parametrize("held", [0, 2**22])
@pytest.mark.parametrize("chunks", [(85, 51), (7, 256)])
def test_chunks_change_nothing(monkeypatch, chunks, held):
    image = CAMERA.astype(np.float32)
    image[90:120, 140:] = np.nan
    whole = detect_edges(image).compute()
    monkeypatch.setattr(edges, "HELD_PIXELS", held)
    monkeypatch.setattr(steered_edges, "PIECE", 100)
    chunked = detect_edges(da.from_array(image, chunks) + 0).compute()
    np.testing.assert_array_equal(chunked.edge, whole.edge)
    np.testing.assert_allclose(chunked.strength, whole.strength, atol=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 3)])
def test_an_image_narrower_than_the_filters(shape):
    image = (np.indices(shape).max(axis=0) >= 25).astype(np.uint8)
    assert detect_edges(image).edge.sum() == (min(shape) if image.any() else 0)


@given(st.integers(0, 99), st.integers(1, 20), st.integers(1, 20), st.booleans())
def test_hysteresis_across_chunks_is_that_of_the_whole(seed, down, across, hold):
    maps = np.random.default_rng(seed).random((3, 19, 23), np.float32)
    maps[2, maps[1] < 0.3] = np.nan
    labels = ndimage.label((maps[0] > 0.4) & (maps[1] >= 0.3), np.ones((3, 3)))[0]
    expected = np.isin(labels, labels[maps[0] > 0.97]) & (labels > 0)
    found = linked_edges(da.from_array(maps, (3, down, across)), 0.4, 0.97, hold=hold)
    np.testing.assert_array_equal(found, expected)


def test_a_weak_edge_is_kept_by_a_strong_end_many_chunks_away():
    image = np.zeros((40, 600))
    image[20:] = np.interp(np.arange(600), [520, 599], [0.3, 1])
    chunked = da.from_array(image, 64)
    assert detect_edges(chunked, low=0.2, high=0.8).edge.any("y").all()
    assert not detect_edges(chunked[:, :500], low=0.2, high=0.8).edge.any()


@both_ways
def test_nodata_makes_no_edge_and_hides_only_what_it_touches(scales):
    image = 100.0 + SQUARE
    image[:12], image[-1, -1] = np.nan, np.inf
    found = detect_edges(image, scales=scales).compute()
    np.testing.assert_array_equal(found.edge, detect_edges(SQUARE, scales=scales).edge)
    assert found.strength[:17].isnull().all()
    assert found.strength[17:70].notnull().all()


class Tiled:
    """A reader of repeats of the cameraman."""

    dtype = CAMERA.dtype

    def __init__(self, side):
        self.shape = (1, side, side)

    def read(self, window):
        rows, cols = (np.arange(part.start, part.stop) % 256 for part in window.slices())
        return CAMERA[np.ix_(rows, cols)][None]


@pytest.mark.parametrize("is_read_directly", [True, False])
def test_a_large_image_is_never_held(monkeypatch, no_computing, is_read_directly):
    monkeypatch.setattr(edges, "HELD_PIXELS", 0)
    image = lazy_array(Tiled(768), 48, "tiled")
    with no_computing():
        found = detect_edges(image if is_read_directly else image * 1, scales=1)
    held = []

    def count(key, result, graph, state, worker):
        held.append(sum(getattr(value, "size", 0) >= 48**2 for value in state["cache"].values()))

    with Callback(posttask=count):
        (found.edge.data.sum() + found.strength.data.max()).compute(scheduler="synchronous")
    assert max(held) < (8 if is_read_directly else 100)


@needs_cluster
def test_everything_runs_on_a_cluster(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(edges, "HELD_PIXELS", 0)
    image, manifold = da.from_array(CAMERA[30:94, 80:144], 32), fit_manifold(banks.step_edges(3))
    expected = detect_edges(image).edge.values, reconstruct(decompose(image, manifold), manifold).values
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):
        for source in (image, image.persist()):
            np.testing.assert_array_equal(detect_edges(source).edge, expected[0])
        np.testing.assert_allclose(reconstruct(decompose(image, manifold), manifold), expected[1], atol=0.5)


@pytest.mark.parametrize(
    "options", [{"scales": []}, {"scales": 100}, {"scales": np.nan}, {"low": -1}, {"low": 2, "high": 1}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        detect_edges(SQUARE, **options)
