import numpy as np
import pytest

from rotlab import banks, fit_manifold
from rotlab.manifolds.expansion import expansion_errors

STEPS, GABORS = banks.step_edges(), banks.gabor(n_angles=72)


@pytest.mark.parametrize(
    ("centre", "member"), [(7, 7), ({"angle": 42}, 12), ({"angle": 355, "offset": -1.2}, 1)]
)
def test_the_expansion_is_exact_at_the_chosen_centre(centre, member):
    manifold = fit_manifold(STEPS, method="taylor", centre=centre)
    model = np.tensordot(manifold.weight.values, manifold.kernel.values, 1)
    assert manifold.centre == member and manifold.distance[member] == 0
    np.testing.assert_allclose(model[member], STEPS[member], atol=1e-4)
    np.testing.assert_allclose(manifold.member_error, np.linalg.norm(model - STEPS, axis=(1, 2)), atol=1e-6)


def test_distance_runs_along_the_ring_and_not_across_it():
    manifold = fit_manifold(GABORS, method="taylor", centre=0)
    half_way_round = np.linalg.norm(np.diff(GABORS[:37], axis=0), axis=(1, 2)).sum()
    assert manifold.distance[36] == pytest.approx(half_way_round, rel=0.01)
    assert half_way_round > 1.5 * np.linalg.norm(GABORS[36] - GABORS[0])


def test_the_error_grows_as_the_next_power_of_the_distance():
    errors = expansion_errors(GABORS, 1, [1, 2, 3], None)
    near = errors.isel(member=(errors.distance > 0.25) & (errors.distance < 0.6))
    slopes = np.polyfit(np.log(near.distance), np.log(near.taylor).T, 1)[0]
    assert slopes == pytest.approx([2, 3, 4], abs=0.4)
    assert (near.taylor < near.least_squares).all()
    assert (errors.taylor.mean("member") > errors.least_squares.mean("member")).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"centre": 3}, "Only a Taylor"),
        ({"method": "taylor", "centre": 90}, "centre must be from 0"),
        ({"method": "taylor", "centre": {"sigma": 1}}, "angle"),
        ({"method": "taylor", "centre": {"angle": np.nan}}, "finite"),
    ],
)
def test_a_bad_centre_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        fit_manifold(STEPS, **options)
