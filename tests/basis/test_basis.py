import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import disc, texture
from skimage import data

import rotlab


def relative_error(turned, basis):
    rebuilt = basis.weight.dot(basis.kernel).transpose(*turned.dims)
    return float(np.linalg.norm(turned - rebuilt) / np.linalg.norm(turned))


@given(
    st.integers(5, 24),
    st.integers(5, 24),
    st.sampled_from([1, 3]),
    st.integers(1, 50),
    st.integers(1, 50),
    st.booleans(),
)
def test_the_reported_error_is_the_real_one(height, width, bands, n_angles, n_basis, is_masked):
    mask = texture((height, width), 1) > 110 if is_masked else None
    template = rotlab.Template.from_planes(texture((bands, height, width)), mask)
    turned = rotlab.rotations(template, n_angles)
    basis = rotlab.rotation_basis(template, n_angles, min(n_basis, n_angles))
    assert relative_error(turned, basis) == pytest.approx(float(basis.error[-1]), abs=1e-4)
    np.testing.assert_allclose(turned.sum(["dy", "dx"]), 0, atol=1e-4)
    np.testing.assert_allclose((turned**2).sum(turned.dims[1:]), 1, atol=1e-4)
    assert (turned.sizes["dy"] - height) % 2 == (turned.sizes["dx"] - width) % 2 == 0


@pytest.mark.parametrize("size", [15, 24, 49])
@pytest.mark.parametrize("is_disc", [True, False])
def test_the_basis_is_as_good_as_the_svd(size, is_disc):
    template = rotlab.Template(
        data.camera()[130 : 130 + size, 250 : 250 + size], disc(size) if is_disc else None
    )
    energy = np.linalg.svd(rotlab.rotations(template).to_numpy().reshape(360, -1), compute_uv=False) ** 2
    optimum = np.sqrt(np.cumsum(energy[::-1])[::-1][1:81] / 360)
    excess = rotlab.rotation_basis(template, n_basis=80).error.to_numpy() - optimum
    assert -1e-4 < excess.min() <= excess.max() < 0.01


def test_rotations_turn_as_rot90_and_leave_angle_zero_alone():
    pixels = texture((10, 14))
    turned = rotlab.rotations(rotlab.Template(pixels), 4).to_numpy()
    np.testing.assert_allclose(turned[1], np.rot90(turned[0]), atol=1e-6)
    expected = (pixels - pixels.mean()) / np.linalg.norm(pixels - pixels.mean())
    np.testing.assert_allclose(turned[0][turned[0] != 0], expected.ravel(), atol=1e-6)


def test_eigenvalues_are_the_transform_of_the_autocorrelation():
    template = rotlab.Template(texture((31, 31)), disc(31))
    stack = rotlab.rotations(template, 72).to_numpy().reshape(72, -1)
    products = stack @ stack.T
    basis = rotlab.rotation_basis(template, 72, energy=1)
    np.testing.assert_allclose(
        basis.autocorrelation, [np.roll(products, -lag, 1).diagonal().mean() for lag in range(72)], atol=1e-5
    )
    np.testing.assert_allclose(basis.eigenvalue[:20], np.linalg.eigvalsh(products)[::-1][:20], rtol=0.05)


@pytest.mark.parametrize("energy", [0.3, 0.8, 0.95, 0.99])
def test_energy_keeps_the_fewest_whole_pairs(energy):
    basis = rotlab.rotation_basis(rotlab.Template(texture((25, 25)), disc(25)), energy=energy)
    frequencies, counts = np.unique(basis.frequency, return_counts=True)
    assert (counts == 1 + (frequencies > 0)).all()
    before = basis.error[basis.frequency != basis.frequency[-1]]
    assert basis.error[-1] ** 2 <= 1 - energy < np.min(before.to_numpy(), initial=1) ** 2


def test_a_stack_of_rotations_gives_the_same_basis():
    template = rotlab.Template(texture((12, 17)))
    assert rotlab.rotation_basis(rotlab.rotations(template, 36)).identical(
        rotlab.rotation_basis(template, 36)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_angles": 0}, "n_angles"),
        ({"n_angles": 10**6}, "limit"),
        ({"n_basis": 361}, "exceed"),
        ({"energy": 95}, "energy"),
    ],
)
def test_bad_sizes_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        rotlab.rotation_basis(rotlab.Template(texture((9, 9))), **options)
