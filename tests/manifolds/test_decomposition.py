import dask.array as da
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

import rotlab
from rotlab import banks, decompose, fit_manifold
from rotlab.manifolds import filters

CAMERA = data.camera()[::2, ::2]
PATCH = CAMERA[40:110, 90:171]


@pytest.fixture(scope="module")
def steps():
    return fit_manifold(banks.step_edges())


def correlations(image, kernels):
    return np.array([ndimage.correlate(image.astype(float), kernel) for kernel in kernels])


def assert_is_brute_force(image, manifold):
    parts = decompose(image, manifold).compute()
    responses = correlations(np.asarray(image), manifold.kernel.values)
    weights = manifold.weight.values / np.linalg.norm(manifold.weight.values, axis=1, keepdims=True)
    scores = np.tensordot(weights, responses, 1)
    np.testing.assert_allclose(parts.response, responses, atol=0.01)
    np.testing.assert_allclose(parts.strength, scores.max(axis=0), atol=0.02)
    chosen = np.take_along_axis(scores, parts.best_member.values[None], 0)[0]
    np.testing.assert_allclose(parts.strength, chosen, atol=0.01)


def at_centres(patches, manifold):
    size = patches.shape[-1]
    return decompose(np.hstack(patches), manifold).compute().isel(y=size // 2, x=slice(size // 2, None, size))


def turn(degrees, period=360):
    return (np.asarray(degrees) + period / 2) % period - period / 2


def rms(values):
    return np.sqrt(np.mean(np.square(np.asarray(values))))


@pytest.mark.parametrize(
    "bank", [banks.step_edges(), banks.gabor(), banks.log_gabor(part="odd")], ids=lambda bank: bank.name
)
def test_strength_is_the_models_maximum_and_within_five_percent_of_the_banks(bank):
    manifold = fit_manifold(bank)
    assert_is_brute_force(PATCH, manifold)
    exact = correlations(CAMERA, bank.values).max(axis=0)
    assert rms(decompose(CAMERA, manifold).strength - exact) < 0.05 * rms(exact)


@given(*[st.integers(1, 40)] * 4, st.integers(1, 6), st.integers(2, 6))
def test_any_filters_shape_and_chunks_give_the_brute_force_answer(height, width, down, across, rows, cols):
    manifold = fit_manifold(np.random.default_rng(rows).normal(size=(7, rows, cols)), 2, 2)
    assert_is_brute_force(da.from_array(PATCH[:height, :width], (down, across)), manifold)


def test_edges_between_the_members_are_measured(steps):
    rng = np.random.default_rng(0)
    angle, offset = rng.uniform(0, 360, 300), rng.uniform(-2, 2, 300)
    found = at_centres(filters.step_edge(13, angle=angle, offset=offset), steps)
    assert rms(turn(found.best_angle - angle)) < 0.35
    assert rms(found.best_offset - offset) < 0.04
    assert 0 <= found.best_angle.min() <= found.best_angle.max() < 360


def test_angle_and_wavelength_are_continuous_in_a_shuffled_bank():
    rng = np.random.default_rng(0)
    bank = banks.gabor(17, wavelengths=[5, 6, 7, 8], n_angles=12)[rng.permutation(48)]
    angle, wavelength = rng.uniform(0, 180, 50), rng.uniform(5, 8, 50)
    waves = filters.gabor(17, angle=angle, wavelength=wavelength, part="even", bandwidth=1.5)
    found = at_centres(waves, fit_manifold(bank, 4, 3))
    assert rms(turn(found.best_angle - angle, 180)) < 0.5
    assert rms(found.best_wavelength - wavelength) < 0.1


def test_parameters_off_a_grid_are_the_best_members():
    bank = banks.step_edges()[1:]
    parts = decompose(PATCH, fit_manifold(bank)).compute()
    np.testing.assert_array_equal(parts.best_angle, bank.angle.values[parts.best_member])


@pytest.mark.parametrize("bands", [(), (3,)])
def test_a_templates_rotations_find_it_turned(bands):
    rng = np.random.default_rng(0)
    pixels = ndimage.gaussian_filter(rng.normal(size=(15, 15, *bands)), 2, axes=(0, 1))
    manifold = fit_manifold(rotlab.rotations(rotlab.Template(pixels), n_angles=36), 4, 4)
    parts = decompose(np.pad(np.rot90(pixels), [(20, 20)] * 2 + [(0, 0)] * len(bands)), manifold).compute()
    assert parts.strength.values.argmax() == 27 * 55 + 27
    assert parts.best_angle[27, 27] == pytest.approx(90, abs=1)


def test_a_quarter_turn_adds_ninety_degrees():
    manifold = fit_manifold(banks.step_edges(n_angles=16))
    parts, turned = decompose(PATCH, manifold).compute(), decompose(np.rot90(PATCH), manifold).compute()
    np.testing.assert_allclose(turned.strength, np.rot90(parts.strength), atol=0.05)
    assert np.quantile(abs(turn(turned.best_angle - np.rot90(parts.best_angle) - 90)), 0.99) < 0.05


def test_bands_and_manifolds_are_each_decomposed_alone(steps):
    image = data.astronaut()[:40, :50]
    parts = decompose(image, {"step": steps, "wave": fit_manifold(banks.gabor(), 2, 3)}).compute()
    assert parts.strength.dims == ("manifold", "band", "y", "x")
    alone = decompose(image[..., 1], steps).compute()
    for name in alone:
        np.testing.assert_allclose(parts.sel(manifold="step").isel(band=1)[name], alone[name], atol=1e-3)
    assert parts.best_offset.sel(manifold="wave").isnull().all()
    assert parts.response.sel(manifold="wave").notnull().all(("band", "y", "x")).sum() == 7


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_nodata_changes_only_the_windows_that_touch_it(steps, bad):
    image = PATCH.astype(np.float32)
    image[0, 0] = bad
    parts, clean = decompose(image, steps).compute(), decompose(PATCH, steps).compute()
    touches = np.zeros(image.shape, bool)
    touches[:7, :7] = True
    np.testing.assert_array_equal(parts.best_member == -1, touches)
    np.testing.assert_array_equal(parts.best_angle.isnull(), touches)
    for name in ("strength", "response"):
        np.testing.assert_allclose(parts[name], np.where(touches, np.nan, clean[name]), atol=0.01)
    assert parts.block_mean.isnull().sum() == 1


def test_flat_and_empty_images(steps):
    flat = decompose(np.full((20, 20), 7, np.uint8), steps).compute()
    assert (flat.strength == 0).all()
    assert flat.best_angle.notnull().all()
    assert decompose(np.full((20, 20), np.nan), steps).strength.isnull().all()


@pytest.mark.parametrize(("dtype", "level", "gain"), [("u2", 30000, 1), ("f4", 30000, 1), ("f4", 1e-4, 1e-6)])
def test_faint_contrast_keeps_its_precision(steps, dtype, level, gain):
    pattern = np.random.default_rng(0).integers(-2, 3, (40, 40))
    strength = decompose((level + gain * pattern).astype(dtype), steps).strength / gain
    np.testing.assert_allclose(strength, decompose(pattern, steps).strength, atol=1e-3)


def test_maps_are_lazy_and_keep_coordinates(steps, no_computing):
    image = xr.DataArray(
        da.from_array(PATCH, 32), {"y": np.arange(70.0), "x": np.arange(81.0) * 2}, ("y", "x")
    )
    with no_computing():
        parts = decompose(image, steps)
    np.testing.assert_array_equal(parts.x, image.x)
    np.testing.assert_allclose(parts.block_mean, image.coarsen(y=8, x=8, boundary="pad").mean())


def test_a_bank_is_not_a_manifold():
    with pytest.raises(TypeError, match="fit_manifold"):
        decompose(PATCH, banks.step_edges())
