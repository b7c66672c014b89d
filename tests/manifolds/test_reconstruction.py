import dask.array as da
import numpy as np
import pytest
from skimage import data, transform

from rotlab import banks, decompose, fit_manifold, reconstruct
from rotlab.manifolds import reconstruction
from rotlab.manifolds.dual import AnalysisOperator

CAMERA = transform.downscale_local_mean(data.camera(), 2)
PATCH = CAMERA[40:101, 90:165]


def decibels(image, truth):
    return 20 * np.log10(255 / np.sqrt(np.nanmean((np.asarray(image) - truth) ** 2)))


@pytest.fixture(scope="module")
def small_steps():
    return fit_manifold(banks.step_edges(3))


@pytest.mark.parametrize(
    ("bank", "least"), [(banks.step_edges(), 33), (banks.step_edges(3), 45), (banks.log_gabor(), 37)]
)
def test_the_cameraman_comes_back(bank, least):
    manifold = fit_manifold(bank)
    parts = decompose(CAMERA, manifold).compute()
    assert decibels(reconstruct(parts.drop_vars("response"), manifold), CAMERA) > least
    assert decibels(reconstruct(parts[["response", "block_mean"]], manifold, exact=True), CAMERA) > 100


def test_tiles_leave_no_seams(monkeypatch):
    manifold = fit_manifold(banks.step_edges())
    whole = reconstruct(decompose(CAMERA, manifold), manifold).values
    monkeypatch.setattr(reconstruction, "TILE", 128)
    tiled = reconstruct(decompose(da.from_array(CAMERA, (100, 85)), manifold), manifold).values
    assert abs(decibels(tiled, CAMERA) - decibels(whole, CAMERA)) < 0.5
    jumps = [np.std((image - CAMERA)[:, 128] - (image - CAMERA)[:, 127]) for image in (tiled, whole)]
    assert jumps[0] < 1.2 * jumps[1]


@pytest.mark.parametrize("shape", [(20, 17), (2, 3)])
def test_synthesis_is_the_adjoint_of_analysis(shape):
    rng = np.random.default_rng(0)
    frame, image, responses = (
        AnalysisOperator(rng.normal(size=(3, 7, 4))),
        rng.normal(size=shape),
        rng.normal(size=(3, *shape)),
    )
    forward = np.vdot(frame.analyse(image), responses)
    assert np.vdot(image, frame.synthesise(responses)) == pytest.approx(forward, rel=1e-4)


def test_it_is_lazy_and_keeps_no_source(small_steps, no_computing):
    image = PATCH.copy()
    parts = decompose(image, small_steps).compute()
    image[:] = 0
    with no_computing():
        result = reconstruct(parts, small_steps)
    assert decibels(result, PATCH) > 40


def test_colour_and_two_manifolds():
    image = data.astronaut()[100:148, 200:250]
    pair = [fit_manifold(banks.gabor(part=part)) for part in ("even", "odd")]
    parts, truth = decompose(image, pair).compute(), np.moveaxis(image, -1, 0)
    both = decibels(reconstruct(parts, pair), truth)
    assert both > decibels(reconstruct(parts.isel(manifold=0), pair[0]), truth) + 1
    assert decibels(reconstruct(parts, pair, exact=True), truth) > 100
    with pytest.raises(ValueError, match="order"):
        reconstruct(parts, pair[::-1])


@pytest.mark.parametrize(("exact", "least"), [(False, 40), (True, 90)])
def test_nodata_stays_nodata(small_steps, exact, least):
    image = PATCH + 30000
    image[20:30, 20:30] = np.nan
    result = reconstruct(decompose(image, small_steps), small_steps, exact=exact)
    assert result.isnull().sum() == 12 * 12
    assert decibels(result, image) > least
    assert reconstruct(decompose(image * np.nan, small_steps), small_steps, exact=exact).isnull().all()


def test_what_cannot_be_inverted_is_refused(small_steps):
    parts = decompose(PATCH, small_steps)
    with pytest.raises(ValueError, match="other manifolds"):
        reconstruct(parts, fit_manifold(banks.step_edges(3), 4, 3))
    with pytest.raises(ValueError, match="were cut"):
        reconstruct(parts.isel(x=slice(3, None)), small_steps)
    with pytest.raises(ValueError, match="block_mean"):
        reconstruct(parts[["strength", "best_member"]], small_steps)
    smooth = fit_manifold(banks.gabor(41, wavelengths=8), 2, 2)
    with pytest.raises(ValueError, match="do not fix the image"):
        reconstruct(decompose(PATCH, smooth), smooth, exact=True)
