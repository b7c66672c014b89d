import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data, draw

from rotlab import banks, decompose, detect_edges, fit_manifold
from rotlab.manifolds import edges, model_edges
from rotlab.manifolds.filters import step_edge

CAMERA = data.camera()[::2, ::2]
BANK = banks.step_edges()
STEPS = fit_manifold(BANK)
RADII = np.hypot(*(np.indices((72, 72)) - 35.5))
DISC = np.clip(22.5 - RADII, 0, 1)
# The (row, column) ends of straight parts of the picture.
PARTS = {
    "left leg": (175, 140, 235, 124),
    "column": (180, 146, 235, 146),
    "right leg": (178, 158, 232, 188),
    "top of the camera": (70, 140, 70, 158),
    "back of the camera": (72, 161, 86, 161),
}


def share_found(edge, ends):
    return (ndimage.distance_transform_edt(~edge)[draw.line(*ends)] <= 3).mean()


def test_figure_7_has_the_camera_and_the_tripod_but_no_sky_or_grass():
    edge = detect_edges(CAMERA, manifold=STEPS).edge.values
    assert [name for name, ends in PARTS.items() if share_found(edge, ends) < 0.9] == []
    assert not edge[:25].any() and edge[135:220, 200:].mean() < 0.005
    assert edge.mean() < 0.07


def test_the_strength_is_that_of_the_decomposition():
    found = detect_edges(CAMERA, manifold=STEPS)
    np.testing.assert_allclose(found.strength, decompose(CAMERA, STEPS).strength, atol=0.02)


@settings(max_examples=6)
@given(st.integers(5, 256), st.integers(20, 256), st.sampled_from([0, 2**22]))
def test_chunks_change_nothing(down, across, held):
    image = CAMERA.astype(np.float32)
    image[190:210, :40] = np.nan
    whole = detect_edges(image, manifold=STEPS).compute()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(edges, "HELD_PIXELS", held)
        chunked = detect_edges(da.from_array(image, (down, across)), manifold=STEPS)
    xr.testing.assert_identical(chunked.compute(), whole)


def test_edges_are_linked_across_tiles(monkeypatch, no_computing):
    whole = detect_edges(CAMERA, manifold=STEPS).edge.values
    monkeypatch.setattr(model_edges, "TILE", 50)
    with no_computing():
        tiled = detect_edges(da.from_array(CAMERA, 64), manifold=STEPS)
    assert tiled.edge.data.numblocks == (6, 6)
    np.testing.assert_array_equal(tiled.edge, whole)


def test_a_straight_edge_is_thin_and_measured():
    rng = np.random.default_rng(0)
    for angle, offset in zip(rng.uniform(0, 360, 12), rng.uniform(-0.5, 0.5, 12), strict=True):
        image = step_edge(41, angle=np.array([angle]), offset=np.array([offset]))[0]
        found = detect_edges(image, manifold=STEPS).compute().isel(y=slice(15, 26), x=slice(15, 26))
        rows, cols = np.nonzero(found.edge.values)
        assert 10 <= len(rows) <= 12
        along = (cols - 5) * np.cos(np.deg2rad(angle)) - (rows - 5) * np.sin(np.deg2rad(angle))
        np.testing.assert_allclose(found.best_offset.values[rows, cols], offset - along, atol=0.1)
        np.testing.assert_allclose((found.best_angle.values[rows, cols] - angle + 180) % 360, 180, atol=2)


@pytest.mark.parametrize(
    "bank",
    [
        BANK,
        BANK.values,
        BANK.assign_coords(angle=(90 - BANK.angle) % 360),
        BANK + 0.05,
        banks.step_edges(offsets=1),
        step_edge(8, angle=np.arange(0, 360, 15.0), offset=np.zeros(24)),
    ],
    ids=["steps", "unlabelled", "compass angles", "with a mean", "off centre", "even size"],
)
def test_any_bank_of_steps_traces_a_disc_on_a_bright_ground(bank):
    found = detect_edges(1000 + DISC, manifold=fit_manifold(bank)).compute()
    rows, cols = np.nonzero(found.edge.values)
    angle, offset = np.deg2rad(found.best_angle.values[rows, cols]), found.best_offset.values[rows, cols]
    down, right = rows - offset * np.sin(angle) - 35.5, cols + offset * np.cos(angle) - 35.5
    assert 110 < len(rows) < 160
    assert abs(np.hypot(down, right) - 22).max() < 0.6
    assert (np.cos(angle - np.arctan2(down, -right)) > 0.95).all()


def test_all_bands_count_and_nodata_makes_no_edge():
    image = np.dstack([np.full_like(DISC, 5), 5 + DISC, 5 - DISC / 2])
    image[:4] = np.nan
    found = detect_edges(image, manifold=STEPS).compute()
    assert found.strength[:10].isnull().all() and found.strength[10:].notnull().all()
    np.testing.assert_array_equal(found.edge, detect_edges(DISC, manifold=STEPS).edge)


def test_noise_round_an_edge_is_left_out():
    image = DISC + np.random.default_rng(0).normal(0, 0.25, DISC.shape)
    edge = detect_edges(image, manifold=STEPS).edge.values
    assert edge[abs(RADII - 22) < 1.5].sum() > 110 and edge[abs(RADII - 22) > 7].sum() < 10


@pytest.mark.parametrize("value", [0, 0.1, np.nan])
def test_a_blank_image_has_no_edges(value):
    assert not detect_edges(np.full((30, 40), value), manifold=STEPS).edge.any()


def test_bad_models_are_refused():
    with pytest.raises(TypeError, match="fit_manifold"):
        detect_edges(DISC, manifold=BANK)
    with pytest.raises(ValueError, match="either manifold or scales"):
        detect_edges(DISC, manifold=STEPS, scales=2)
