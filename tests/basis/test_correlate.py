import dask.array as da
import numpy as np
import pytest
import rioxarray  # noqa: F401 - registers the rio accessor
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scenes import disc, plant, texture, turn_between
from skimage import data
from skimage.feature import match_template

import rotlab


def basis_of(pixels, mask=None, **options):
    return rotlab.rotation_basis(rotlab.Template(pixels, mask), **options)


def upright_scores(image, pixels, mask):
    """Brute force in float64, on (band, y, x) arrays."""
    windows = sliding_window_view(image.astype(float), mask.shape, axis=(1, 2))[..., mask]
    windows, values = windows - windows.mean(axis=-1, keepdims=True), pixels[:, mask].astype(float)
    values -= values.mean(axis=-1, keepdims=True)
    energy = (windows**2).sum(axis=(0, -1))
    scores = np.einsum("byxn,bn->yx", windows, values) / np.sqrt(
        np.where(energy > 0, energy, 1) * (values**2).sum()
    )
    return np.pad(scores, [(side // 2, (side - 1) // 2) for side in mask.shape], constant_values=np.nan)


def assert_close_where_valid(found, expected, tolerance):
    valid = np.isfinite(found)
    assert valid.mean() > 0.3
    np.testing.assert_allclose(np.asarray(found)[valid], expected[valid], atol=tolerance)


@pytest.mark.parametrize("shape", [(15, 15), (16, 16), (12, 21)])
def test_every_kernel_gives_match_template(shape):
    image = data.camera()[60:220, 150:330]
    pixels = image[70 : 70 + shape[0], 90 : 90 + shape[1]]
    score = rotlab.correlate(image, basis_of(pixels, n_angles=36, energy=1)).score.sel(angle=0).to_numpy()
    assert_close_where_valid(
        score, match_template(image.astype(float), pixels.astype(float), pad_input=True), 2e-3
    )


def test_bands_lose_their_own_means_under_any_mask():
    image = texture((3, 70, 80)) + np.array([0, 500, -90])[:, None, None]
    pixels, mask = image[:, 20:35, 30:42], texture((15, 12), 1) > 115
    basis = rotlab.rotation_basis(rotlab.Template.from_planes(pixels, mask), 24, energy=1)
    score = rotlab.correlate(np.moveaxis(image, 0, -1), basis).score[0].to_numpy()
    assert_close_where_valid(score, upright_scores(image, pixels, mask), 1e-4)


@pytest.mark.parametrize("mask", [disc(25), np.ones((25, 25), bool), np.tri(25, dtype=bool)])
def test_truncation_stays_within_the_error_and_the_best_is_the_maximum(mask):
    image = data.camera()[100:200, 200:310]
    basis = basis_of(image[40:65, 50:75], mask)
    maps = rotlab.correlate(image, basis).compute()
    exact = rotlab.correlate(image, basis_of(image[40:65, 50:75], mask, energy=1)).score
    assert abs(maps.score - exact).max() <= basis.error[-1]
    shortfall = maps.score.max("angle") - maps.best_score
    assert shortfall.min() > -1e-5
    assert shortfall.quantile(0.99) < 2e-3
    chosen = maps.score.sel(angle=maps.best_angle.fillna(0))
    np.testing.assert_allclose(chosen, maps.best_score, atol=1e-5)


@pytest.mark.parametrize("energy", [0.7, 0.95, 0.995])
@pytest.mark.parametrize("mask", [np.ones((21, 6), bool), np.tri(16, dtype=bool), texture((15, 15), 1) > 120])
def test_faint_windows_beside_harsh_ones_stay_within_the_error(mask, energy):
    image = texture((90, 90), grain=1) / 100
    image[:, 45] = image[20, 20] = image[60:, :30] = 255
    pixels = texture(mask.shape, 2, grain=1)
    basis = basis_of(pixels, mask, n_angles=72, energy=energy)
    score = rotlab.correlate(image, basis).score[0].to_numpy()
    assert_close_where_valid(score, upright_scores(image[None], pixels[None], mask), float(basis.error[-1]))


def test_responses_are_plain_correlations():
    image, basis = texture((60, 60)), basis_of(texture((11, 11), 1), disc(11))
    expected = np.einsum("yxij,kij->kyx", sliding_window_view(image - 128, (11, 11)), basis.kernel)
    np.testing.assert_allclose(rotlab.correlate(image, basis).response[:, 5:-5, 5:-5], expected, atol=1e-3)


@pytest.mark.parametrize("mask", [disc(15), np.tri(15, dtype=bool), np.ones((15, 15), bool)])
def test_flat_windows_score_zero_and_the_pattern_wins(mask):
    pixels, image = texture((15, 15), grain=1), np.zeros((120, 120), np.float32)
    image[50:65, 70:85] = pixels * mask
    maps = rotlab.correlate(image, basis_of(pixels, mask)).compute().isel(y=slice(12, -12), x=slice(12, -12))
    assert (abs(maps.score) <= 1).all()
    assert (maps.score[:, :20] == 0).all()
    assert np.unravel_index(maps.best_score.to_numpy().argmax(), maps.best_score.shape) == (57 - 12, 77 - 12)


@pytest.mark.parametrize("mask", [disc(15), np.ones((15, 15), bool)])
@pytest.mark.parametrize("kind", ["uint16", "float32", "beside zeros", "reflectance", "huge"])
def test_faint_contrast_scores_as_in_float64(kind, mask):
    steps = np.random.default_rng(0).integers(-2, 3, (90, 100))
    image = {
        "uint16": (30000 + steps).astype(np.uint16),
        "float32": (30000 + steps).astype(np.float32),
        "beside zeros": ((30000 + steps) * (np.arange(100) < 70)).astype(np.uint16),
        "reflectance": (1e-4 + 1e-6 * steps).astype(np.float32),
        "huge": 1e10 + steps,
    }[kind]
    pixels = image[30:45, 20:35]
    score = rotlab.correlate(image, basis_of(pixels, mask, n_angles=8, energy=1)).score[0].to_numpy()
    assert_close_where_valid(score[:, :55], upright_scores(image[None], pixels[None], mask)[:, :55], 1e-3)
    hits = rotlab.find(image, rotlab.Template(pixels, mask))
    np.testing.assert_allclose(hits[["row", "col", "score"]], [[37, 27, 1]], atol=0.01)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nodata_spoils_only_the_windows_that_touch_it(bad):
    image, basis = texture((60, 60)), basis_of(texture((11, 11), 1), disc(11))
    clean = rotlab.correlate(image, basis).compute()
    image[30, 20] = bad
    spoilt = rotlab.correlate(image, basis).compute()
    rows, cols = np.mgrid[:60, :60]
    expected = (
        (np.hypot(rows - 30, cols - 20) <= 5) | (np.minimum(rows, cols) < 5) | (np.maximum(rows, cols) > 54)
    )
    for name in ("response", "score", "best_score"):
        assert (spoilt[name].isnull() == expected).all()
        assert abs(spoilt[name] - clean[name]).max() < 1e-3


def test_all_nodata_gives_nan():
    maps = rotlab.correlate(np.full((40, 40), np.nan), basis_of(texture((9, 9)), n_angles=8)).compute()
    assert all(variable.isnull().all() for variable in maps.values())


@given(st.integers(20, 131), st.integers(20, 131), st.integers(9, 65), st.integers(9, 65))
def test_chunking_changes_nothing(height, width, down, across):
    image, basis = texture((height, width)), basis_of(texture((14, 9), 1), n_angles=24)
    names = ["response", "score", "best_score"]
    chunked = rotlab.correlate(da.from_array(image, (down, across)), basis)[names]
    xr.testing.assert_allclose(chunked.compute(), rotlab.correlate(image, basis)[names].compute(), atol=1e-3)


def test_only_what_is_selected_is_computed(no_computing):
    reads = []

    def read(block, block_id=None):
        reads.append(block_id)
        return block

    image = da.from_array(texture((400, 400)), 100).map_blocks(read, meta=np.empty((0, 0), np.float32))
    with no_computing():
        maps = rotlab.correlate(
            xr.DataArray(image, {"y": -np.arange(400.0), "x": np.arange(400.0)}), basis_of(texture((9, 9)))
        )
    assert maps.y[7] == -7
    maps[["best_score", "best_angle", "response"]].isel(y=slice(50), x=slice(50)).compute()
    assert sorted(reads) == [(0, 0), (0, 1), (1, 0), (1, 1)]


def test_maps_of_a_mirrored_grid_show_ground_angles():
    pixels = texture((21, 21), 1)
    ground = plant(texture((80, 80)), pixels, 30, 50, 40)
    south_up = xr.DataArray(ground[::-1], {"y": 5e6 + np.arange(80.0), "x": 5e5 + np.arange(80.0)})
    best = rotlab.correlate(south_up.rio.write_crs(32633), basis_of(pixels, disc(21))).isel(y=49, x=50)
    assert best.best_score > 0.9
    assert turn_between(float(best.best_angle), 40) <= 1


def test_a_template_larger_than_the_image_gives_both_sizes():
    with pytest.raises(ValueError, match=r"30 x 12.*20 x 25"):
        rotlab.correlate(texture((20, 25)), basis_of(texture((30, 12))))
