import math

import numpy as np
import pytest
import xarray as xr

import rotlab
from rotlab import banks, fit_manifold, manifold_distance
from rotlab.manifolds import stack

TABLE_1 = {(2, 2): 6, (2, 3): 10, (3, 3): 20, (4, 3): 35, (5, 3): 56, (6, 3): 84, (7, 3): 120}
STEPS = banks.step_edges()


def filters_of(manifold):
    return np.tensordot(manifold.weight.values, manifold.kernel.values, 1)


@pytest.mark.parametrize(("dimension", "order"), [*TABLE_1, (3, 7), (7, 7)])
def test_the_model_is_the_polynomial_and_has_the_errors_that_it_reports(dimension, order):
    manifold = fit_manifold(STEPS, dimension, order)
    assert manifold.n_terms == TABLE_1.get((dimension, order), math.comb(dimension + order, order))
    monomials = (manifold.embedding**manifold.exponent).prod("axis")
    np.testing.assert_allclose(xr.dot(monomials, manifold.coefficient), manifold.weight, atol=1e-6)
    error = np.linalg.norm(filters_of(manifold) - STEPS.values) / np.sqrt(90)
    assert manifold.error == pytest.approx(error, abs=1e-6)
    strengths = np.linalg.svd(STEPS.values.reshape(90, -1), compute_uv=False)
    optimum = np.linalg.norm(strengths[manifold.sizes["basis"] :]) / np.sqrt(90)
    assert manifold.error_optimum == pytest.approx(optimum, abs=1e-6)


def test_every_dimension_lowers_the_error_but_high_ones_overfit():
    fits = [fit_manifold(STEPS, *size) for size in TABLE_1]
    assert np.diff([fit.error for fit in fits]).max() < -0.02
    assert fits[2].error_between < 0.31
    assert fits[-1].error_between > 3 * fits[-1].error


def test_the_default_step_model_has_thirteen_orthonormal_kernels():
    kernels = fit_manifold(STEPS).kernel.values.reshape(-1, 169)
    np.testing.assert_allclose(kernels @ kernels.T, np.eye(13), atol=1e-9)


def test_taylors_expansion_holds_only_near_its_member():
    manifold = fit_manifold(STEPS, method="taylor")
    errors = np.linalg.norm(filters_of(manifold) - STEPS.values, axis=(1, 2))
    outwards = errors[np.linalg.norm(manifold.embedding, axis=1).argsort()]
    assert outwards[0] < 1e-9
    assert outwards[:5].max() < fit_manifold(STEPS).error
    assert manifold.error > 1


def test_refitting_does_not_unfold_again_unless_the_bank_changed(monkeypatch):
    calls, unfold = [], stack.unfold
    monkeypatch.setattr(stack, "unfold", lambda *arguments: calls.append(1) or unfold(*arguments))
    filters = banks.gabor(n_angles=11).values
    fit_manifold(filters, 2, 2), fit_manifold(filters.copy(), 3, 4)
    assert len(calls) == 1
    filters[0] *= 2
    fit_manifold(filters, 2, 2)
    assert len(calls) == 2


def test_a_bank_of_unknown_formula_is_judged_on_members_left_out():
    rng = np.random.default_rng(0)
    noise = fit_manifold(rng.normal(size=(16, 4, 6)), 5, 4)
    assert noise.error < 1e-3
    assert noise.error_between > 0.7
    altered = banks.gabor()
    altered *= np.hanning(13)
    assert fit_manifold(altered).error_between < 0.05


@pytest.mark.parametrize(
    ("bank", "period"),
    [
        (STEPS, 360),
        (banks.gabor(), 180),
        (banks.gabor(part="odd"), 360),
        (banks.gabor(part="odd")[:18], None),
    ],
)
def test_angles_loop_only_when_the_filters_do(bank, period):
    assert fit_manifold(bank).angle.attrs.get("period") == period


def test_distance_is_found_between_the_members():
    ring = banks.gabor(n_angles=24)
    evens, odds = fit_manifold(ring[::2], 2, 5), fit_manifold(ring[1::2], 2, 5)
    assert np.linalg.norm(ring[0] - ring[1]) > 0.1
    assert manifold_distance(evens, odds) < 0.01


def test_distance_between_uncorrelated_or_scaled_families():
    even, odd = fit_manifold(banks.gabor()), fit_manifold(banks.gabor(17, part="odd"), 4, 3)
    assert manifold_distance(even, odd) == pytest.approx(np.sqrt(2), abs=0.01)
    assert manifold_distance(odd, even) == pytest.approx(manifold_distance(even, odd), abs=1e-5)
    assert manifold_distance(even, fit_manifold(3 * banks.gabor().values)) == pytest.approx(2, abs=0.01)
    with pytest.raises(ValueError, match="centre on centre"):
        manifold_distance(even, fit_manifold(banks.gabor().values[:, 1:]))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((STEPS, 20, 20), ValueError, "terms, past the limit"),
        ((STEPS, 0, 3), ValueError, "dimension must be from 1"),
        ((STEPS, 3, 2.5), TypeError, "order"),
        ((np.zeros((5000, 3, 3)),), ValueError, "5000 filters"),
        ((np.ones((5, 3, 3)),), ValueError, "the same"),
        ((np.zeros((5, 3, 3)),), ValueError, "zero"),
        ((np.full((5, 3, 3), np.nan),), ValueError, "NaN"),
        ((np.full((5, 3, 3), "a"),), TypeError, "numbers"),
        ((np.ones((5, 3)),), ValueError, "shape"),
    ],
)
def test_bad_fits_are_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        rotlab.fit_manifold(*arguments)
