"""Banks as people have them, against SciPy's correlation with their own filters."""

import numpy as np
import PIL.Image
import pytest
import xarray as xr
from scipy import ndimage
from skimage import data
from skimage.filters import gabor_kernel

import rotlab
from rotlab import banks, decompose, fit_manifold
from rotlab.manifolds.bank import as_bank
from rotlab.manifolds.filters import gabor

PATCH = data.camera()[::2, ::2][40:110, 90:171].astype(float)
CROP = data.astronaut()[100:121, 200:221]
COMPLEX = [gabor_kernel(0.2, theta) for theta in np.arange(12) * np.pi / 12]


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def test_complex_filters_of_unequal_size_give_their_magnitude_and_phase():
    assert len({kernel.shape for kernel in COMPLEX}) > 1
    image = PATCH - PATCH.mean()
    parts = decompose(image, fit_manifold(COMPLEX, 4, 4)).compute()
    responses = np.array(
        [ndimage.correlate(image, one.real) + 1j * ndimage.correlate(image, one.imag) for one in COMPLEX]
    )
    magnitudes = abs(responses) / np.array([np.linalg.norm(one.real) for one in COMPLEX])[:, None, None]
    assert relative_error(parts.strength, magnitudes.max(axis=0)) < 0.03
    chosen = np.take_along_axis(responses, parts.best_member.values[None] // 16, 0)[0]
    assert np.median(abs(np.angle(chosen * np.exp(-1j * np.radians(parts.best_phase)), deg=True))) < 8


def test_a_complex_grid_is_measured_between_its_members():
    even, odd = banks.gabor(n_angles=12), banks.gabor(part="odd", n_angles=24)[:12]
    manifold = fit_manifold(even.copy(data=even.values + 1j * odd.values))
    assert manifold.error < 0.1 and manifold.dimension_used <= 3
    between = {"angle": np.array([52]), "wavelength": np.array([6]), "bandwidth": 1.5}
    real, imaginary = (gabor(13, part=part, **between)[0] for part in ("even", "odd"))
    image = np.cos(np.radians(100)) * real + np.sin(np.radians(100)) * imaginary
    found = decompose(image, manifold).isel(y=6, x=6).compute()
    assert (found.best_angle, found.best_phase) == pytest.approx((52, 100), abs=0.5)


@pytest.mark.parametrize("order", [("angle", "sigma", "dy", "dx"), ("dx", "sigma", "dy", "angle")])
def test_a_grid_is_the_same_bank_as_its_members(order):
    flat = banks.gabor(wavelengths=[5, 6, 7], n_angles=8).rename(wavelength="sigma")
    coordinates = {"angle": np.unique(flat.angle), "sigma": [5, 6, 7]}
    grid = xr.DataArray(flat.values.reshape(8, 3, 15, 15), coordinates, ("angle", "sigma", "dy", "dx"))
    found, expected = (decompose(PATCH, fit_manifold(bank)) for bank in (grid.transpose(*order), flat))
    for name in ("strength", "best_sigma"):
        assert relative_error(found[name], expected[name]) < 0.01
    np.testing.assert_array_equal(as_bank(grid.values).dim_1, np.tile([0, 1, 2], 8))


def test_filters_of_unequal_size_respond_where_they_would_alone():
    rng = np.random.default_rng(0)
    filters = [rng.normal(size=shape) for shape in [(3, 3), (4, 7), (6, 2), (5, 5)]]
    for listed in (filters, [one.tolist() for one in filters], [filters[:2], filters[2:]]):
        for padded, one in zip(as_bank(listed).values, filters, strict=True):
            expected = ndimage.correlate(PATCH, one)
            np.testing.assert_allclose(ndimage.correlate(PATCH, padded), expected, atol=1e-9)


def test_a_list_keeps_the_parameters_of_its_filters_or_banks():
    small, large = (banks.gabor(wavelengths=length, n_angles=6) for length in (4, 8))
    for listed in ([small, large], [*small, *large]):
        bank = as_bank(listed)
        assert bank.shape == (12, 17, 17) and bank.angle.period == 180
        assert bank.wavelength.values.tolist() == [4] * 6 + [8] * 6


def test_a_template_a_crop_and_their_files_stand_for_their_rotations(tmp_path):
    template, picture = rotlab.Template(CROP), PIL.Image.fromarray(CROP)
    template.save(tmp_path / "crop.rotlab")
    picture.save(tmp_path / "crop.png")
    np.save(tmp_path / "crop.npy", CROP)
    labelled = xr.DataArray(CROP, dims=("y", "x", "band"))
    for bank in (template, CROP, picture, labelled, *tmp_path.iterdir(), str(tmp_path / "crop.png")):
        np.testing.assert_allclose(as_bank(bank), rotlab.rotations(template, 72), atol=1e-6)
    assert as_bank(CROP[..., 0]).dims == ("member", "dy", "dx")
    assert as_bank([CROP, CROP[::-1]]).shape == as_bank(np.array([CROP, CROP])).shape == (2, 3, 21, 21)


@pytest.mark.parametrize(
    ("bank", "error", "message"),
    [
        ("missing.png", OSError, "missing.png"),
        (None, TypeError, "list of filters, a Template"),
        ({"a": np.ones((3, 3))}, TypeError, "not a dict"),
        ([], ValueError, "shape"),
        ([CROP, CROP[..., 0]], ValueError, "number of bands"),
        (np.full((600, 3, 3), 1j), ValueError, "600 complex filters"),
        (np.zeros((100, 100, 3, 3)), ValueError, "10000 filters"),
        ([np.ones((3, 3))] * 99 + [np.ones((1000, 1000))], ValueError, "values in all"),
    ],
)
def test_what_is_no_bank_is_refused(bank, error, message):
    with pytest.raises(error, match=message):
        fit_manifold(bank)
