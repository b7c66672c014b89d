import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from rotlab.kernels import correlation, nodata
from rotlab.kernels.correlation import Correlator, SingleCorrelator
from rotlab.kernels.family import family_maximum


def brute_force(block, kernels):
    return np.array([signal.correlate(block.astype(float), kernel, "valid")[0] for kernel in kernels])


@given(*[st.integers(1, n) for n in (5, 3, 40, 40, 300, 300)])
def test_responses_equal_plain_correlation(count, channels, dy, dx, height, width):
    random = np.random.default_rng(0)
    kernels = random.normal(size=(count, channels, dy, dx))
    block = random.integers(0, 255, (channels, height + dy - 1, width + dx - 1), np.uint8)
    expected = brute_force(block, kernels)
    np.testing.assert_allclose(Correlator(kernels)(block), expected, atol=1e-5 * abs(expected).max() + 1e-3)
    single = SingleCorrelator(kernels[:1])(block)
    np.testing.assert_allclose(single, expected[:1], atol=1e-5 * abs(expected).max() + 1e-3)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 3e4), (np.uint16, 3e4), (np.float64, 1e9)])
def test_brightness_does_not_reach_zero_mean_kernels(dtype, offset):
    random = np.random.default_rng(1)
    kernels = random.normal(size=(2, 1, 9, 9))
    kernels -= kernels.mean(axis=(2, 3), keepdims=True)
    block = random.integers(0, 4, (1, 60, 70))
    found = Correlator(kernels)((block + offset).astype(dtype))
    np.testing.assert_allclose(found, brute_force(block, kernels), atol=1e-3)


def test_kernels_too_many_to_keep_give_the_same_responses(monkeypatch):
    random = np.random.default_rng(2)
    kernels, block = random.normal(size=(7, 2, 5, 5)), random.normal(size=(2, 50, 50))
    monkeypatch.setattr(correlation, "_SPECTRA_BYTES", 1)
    correlator = pickle.loads(pickle.dumps(Correlator(kernels)))
    np.testing.assert_allclose(correlator(block), brute_force(block, kernels), atol=1e-4)
    np.testing.assert_allclose(correlator.respond_precisely(block), brute_force(block, kernels), atol=1e-5)


def test_nodata_changes_only_the_windows_that_touch_it():
    random = np.random.default_rng(3)
    support = random.random((7, 7)) > 0.4
    kernels, block = random.normal(size=(1, 1, 7, 7)) * support, random.normal(size=(1, 40, 40))
    expected = brute_force(block, kernels)
    block[0, 20, 9], block[0, 0, 39] = np.nan, np.inf
    touched = nodata.touched(block, support)
    assert (touched == ndimage.maximum_filter(~np.isfinite(block[0]), footprint=support)[3:-3, 3:-3]).all()
    np.testing.assert_allclose(Correlator(kernels)(block)[:, ~touched], expected[:, ~touched], atol=1e-4)


@given(st.integers(1, 20), st.integers(1, 30), st.integers(1, 100))
def test_family_maximum_equals_the_cube(kernels, members, pixels):
    random = np.random.default_rng(4)
    responses, weights = random.normal(size=(kernels, 2, pixels)), random.normal(size=(members, kernels))
    cube = np.tensordot(weights, responses, 1)
    value, member = family_maximum(responses, weights)
    np.testing.assert_allclose(value, cube.max(axis=0), atol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(cube, member[None], 0)[0], value, atol=1e-4)


def test_all_correlators_together_keep_a_bounded_share_of_their_spectra(monkeypatch):
    monkeypatch.setattr(correlation, "_KEPT_BYTES", 1 << 20)
    random = np.random.default_rng(0)
    block = random.normal(size=(1, 100, 100))
    many = [Correlator(random.normal(size=(4, 1, 9, 9))) for _ in range(30)]
    responses = [one(block) for one in many]
    assert 0 < sum(kept.nbytes for one in many for kept in one.spectra.values()) <= 1 << 20
    np.testing.assert_array_equal(many[0](block), responses[0])
