import numpy as np
import pytest

from rotlab import banks


@pytest.mark.parametrize("make", [banks.step_edges, banks.gabor, banks.log_gabor])
def test_filters_have_zero_mean_and_unit_norm(make):
    bank = make()
    assert bank.dims == ("member", "dy", "dx")
    np.testing.assert_allclose(bank.sum(("dy", "dx")), 0, atol=1e-12)
    np.testing.assert_allclose((bank**2).sum(("dy", "dx")), 1)


def test_steps_hold_the_share_of_each_pixel_on_the_bright_side():
    bank = banks.step_edges(5, n_angles=9, offsets=[-0.7, 0.2])
    fine = (np.arange(5 * 200) + 0.5) / 200 - 2.5
    for step in bank:
        angle = np.deg2rad(float(step.angle))
        bright = np.cos(angle) * fine - np.sin(angle) * fine[:, None] > float(step.offset)
        shares = bright.reshape(5, 200, 5, 200).mean((1, 3))
        shares -= shares.mean()
        np.testing.assert_allclose(step, shares / np.linalg.norm(shares), atol=1e-3)


def test_default_steps_are_the_papers_ninety():
    assert banks.step_edges().shape == (90, 13, 13)
    assert np.unique(banks.step_edges().offset).tolist() == [-2, -1, 0, 1, 2]
    assert np.unique(banks.step_edges(3).offset).tolist() == [-0.5, -0.25, 0, 0.25, 0.5]


@pytest.mark.parametrize("make", [banks.gabor, banks.log_gabor])
@pytest.mark.parametrize(("part", "sign"), [("even", 1), ("odd", -1)])
def test_waves_have_their_parity_direction_and_wavelength(make, part, sign):
    bank = make(31, part=part, wavelengths=[5, 8], n_angles=12)
    np.testing.assert_allclose(bank.values[:, ::-1, ::-1], sign * bank.values, atol=1e-9)
    for wave in bank:
        spectrum = np.abs(np.fft.fft2(wave.values, (256, 256)))
        down, right = np.fft.fftfreq(256)[list(np.unravel_index(spectrum.argmax(), spectrum.shape))]
        assert 1 / np.hypot(down, right) == pytest.approx(float(wave.wavelength), rel=0.06)
        assert abs(np.sin(np.arctan2(-down, right) - np.deg2rad(float(wave.angle)))) < 0.05


@pytest.mark.parametrize("make", [banks.gabor, banks.log_gabor])
def test_odd_waves_run_from_dark_to_bright_like_steps(make):
    steps = banks.step_edges(n_angles=36, offsets=0).values
    assert (make(part="odd").values * steps).sum((1, 2)).min() > 0.1


def test_a_gabor_bank_has_one_round_support_at_every_angle():
    bank = banks.gabor()
    radius = np.hypot(bank.dy, bank.dx).values
    assert ((bank.values != 0) == (radius < 7)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: banks.step_edges(12), "odd size"),
        (lambda: banks.step_edges(1), "size must be from 3"),
        (lambda: banks.step_edges(offsets=[40]), "flat"),
        (lambda: banks.step_edges(offsets=[]), "offsets"),
        (lambda: banks.step_edges(n_angles=4000), "20000 filters"),
        (lambda: banks.step_edges(1001), "values in all"),
        (lambda: banks.gabor(part="real"), "'even' or 'odd'"),
        (lambda: banks.gabor(wavelengths=1.5), "wavelength of 1.5"),
        (lambda: banks.log_gabor(spread=0), "spread"),
    ],
)
def test_bad_settings_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
