import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotlab.kernels.nodata import continued
from rotlab.kernels.resampling import shrink, turning, warp, warp_about


def bowl(rows, cols):
    return 0.01 * rows**2 + 0.02 * rows * cols - 0.3 * cols


@given(st.floats(0, 360))
def test_cubic_sampling_is_exact_on_a_quadratic(angle):
    found = warp_about(bowl(*np.mgrid[:40, :45])[None], turning(angle), (20.3, 21.6), (11, 13))[0]
    rows, cols = np.tensordot(turning(angle), np.mgrid[-5:6, -6:7], 1)
    np.testing.assert_allclose(found, bowl(rows + 20.3, cols + 21.6), atol=1e-4)


@given(st.integers(1, 20), st.integers(1, 20))
def test_a_quarter_turn_moves_pixels_and_nodata_exactly(height, width):
    planes = np.random.default_rng(0).random((2, height, width), np.float32)
    planes[:, height // 2, width // 3] = np.nan
    found = warp_about(planes, turning(-90), ((height - 1) / 2, (width - 1) / 2), (width, height))
    np.testing.assert_array_equal(found, np.rot90(planes, axes=(1, 2)))


def test_points_outside_are_nodata():
    found = warp(np.ones((1, 6, 6)), np.eye(2), np.array([-2, 3]), (9, 9))[0]
    assert np.isfinite(found[2:8, :3]).all()
    assert np.isfinite(found).sum() == 18


@pytest.mark.parametrize("factor", [1.3, 1.5, 2, 3, 4.7])
@pytest.mark.parametrize("start", [(0, 0), (7, 12), (30, 1)])
def test_reducing_a_crop_gives_a_crop_of_the_reduced_image(factor, start):
    planes = np.random.default_rng(1).random((2, 120, 141), np.float32)
    planes[:, 60:70, 50:53] = np.nan
    whole, _ = shrink(planes, factor)
    part, (top, left) = shrink(planes[:, start[0] :, start[1] :], factor, start)
    np.testing.assert_allclose(part[:, 1:, 1:], whole[:, top + 1 :, left + 1 :], atol=1e-6)


@pytest.mark.parametrize("factor", [2, 3])
def test_reduced_pixels_are_centred_as_documented(factor):
    reduced, _ = shrink(np.mgrid[:60, :90], factor)
    expected = (np.mgrid[: 60 // factor, : 90 // factor] + 0.5) * factor - 0.5
    np.testing.assert_allclose(reduced[:, 1:-1, 1:-1], expected[:, 1:-1, 1:-1], atol=1e-4)


def test_known_pixels_continue_for_the_distance_asked():
    planes, known = np.full((1, 5, 12), 99.0), np.zeros((5, 12), bool)
    planes[..., :3], known[:, :3] = 7, True
    found = continued(planes, known, 4)
    assert (found[..., :7] == 7).all()
    assert np.isnan(found[..., 7:]).all()


@given(st.integers(1, 70), st.integers(1, 70), st.just(2.0) | st.floats(1, 12), st.integers(-9, 9))
def test_reducing_equals_a_tent_over_the_pixels_with_their_edges_repeated(height, width, factor, start):
    planes = np.random.default_rng(2).random((2, height, width), np.float32)
    found, origin = shrink(planes, factor, (start, start))
    tents = []
    for first, count, length in zip(origin, found.shape[1:], planes.shape[1:], strict=True):
        centres = (first + np.arange(count) + 0.5) * factor - 0.5 - start
        tent = np.maximum(factor - abs(np.arange(-30, length + 30) - centres[:, None]), 0)
        tents.append(tent / tent.sum(axis=1, keepdims=True))
    expected = tents[0] @ np.pad(planes, ((0, 0), (30, 30), (30, 30)), "edge") @ tents[1].T
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("step", [0.5, 0.71, 1, -1.3])
def test_upright_sampling_equals_the_general_kind(step):
    planes = np.random.default_rng(0).normal(size=(2, 30, 45)).astype(np.float32)
    planes[:, 12, 20] = np.nan
    start = (-3.3, -4.6) if step > 0 else (33.3, 50.6)
    upright, tilted = (warp(planes, [[step, tilt], [tilt, step]], start, (70, 99)) for tilt in (0, 1e-30))
    assert np.isfinite(upright).sum() > 1000
    np.testing.assert_allclose(upright, tilted, atol=1e-5)
