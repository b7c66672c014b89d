"""What the explorers send to the page, against mathematics. The browser tests look at the page itself."""

import base64
import io
import threading

import numpy as np
import PIL.Image
import pytest
import skimage
import xarray as xr

import rotlab
from rotlab.widgets import BasisExplorer, ManifoldExplorer
from rotlab.widgets.explorers import explorer as shared

CHIP = rotlab.Template.cut(rotlab.samples.chip(33), rotlab.Region.circle(16, 16, 16))
SCENE = skimage.data.camera()[100:164, 200:280]


def array(message):
    return np.frombuffer(message["data"], message["dtype"]).reshape(message["shape"])


def pictures(message):
    return array(message["levels"]) * array(message["scales"])[:, None, None, None]


def settled(explorer):
    assert explorer.wait(120)
    assert explorer.error == ""
    return explorer._board


def test_the_errors_are_those_of_the_basis_and_of_an_svd():
    explorer = BasisExplorer(CHIP)
    explorer.n_angles.value = 48
    fit = settled(explorer).fit
    rows = rotlab.rotations(CHIP, 48).values.reshape(48, -1).astype(float)
    kernels = pictures(fit["kernels"]).reshape(48, -1)
    strengths = np.linalg.svd(rows, compute_uv=False)
    for kept in (1, 5, 20, 48):
        left = rows - rows @ np.linalg.pinv(kernels[:kept]) @ kernels[:kept]
        assert array(fit["errors"])[kept - 1] == pytest.approx(np.linalg.norm(left) / 48**0.5, abs=0.015)
        assert array(fit["optimum"])[kept - 1] == pytest.approx(
            np.linalg.norm(strengths[kept:]) / 48**0.5, abs=1e-5
        )
    np.testing.assert_allclose(pictures(fit["inner_products"])[0, 0], rows @ rows.T, atol=0.005)


def test_k_stays_within_p():
    explorer = BasisExplorer(CHIP, n_angles=72, n_basis=40)
    explorer.n_angles.value = 12
    assert explorer.basis.sizes["basis"] == explorer.n_basis.value == 12
    assert explorer.basis["error"][-1] < 1e-3
    explorer.n_angles.value = 10
    explorer.n_basis.value = 30
    assert explorer.n_basis.value == 10


def test_k_comes_back_with_p_unless_it_was_moved():
    explorer = BasisExplorer(CHIP, n_angles=72, n_basis=40)
    for n_angles, n_basis in [(12, 12), (2, 2), (30, 30), (72, 40), (12, 12)]:
        explorer.n_angles.value = n_angles
        assert explorer.n_basis.value == n_basis
    explorer.n_basis.value = 7
    explorer.n_angles.value = 72
    assert explorer.n_basis.value == 7
    explorer.close()


def test_the_band_that_holds_the_pattern_is_drawn():
    planes = np.ones((5, 15, 15))
    planes[4] = rotlab.samples.chip(15)
    kernels = pictures(settled(BasisExplorer(rotlab.Template.from_planes(planes), n_angles=4)).fit["kernels"])
    np.testing.assert_allclose(np.linalg.norm(kernels.reshape(4, -1), axis=1), 1, atol=0.01)


def test_the_score_error_is_measured_against_brute_force():
    pixels = SCENE[20:41, 30:51].astype(float)
    explorer = BasisExplorer(pixels, SCENE, n_angles=4, n_basis=2)
    note = settled(explorer).previews["pictures"]["1"]["note"]
    exact = np.max(
        [skimage.feature.match_template(SCENE, np.rot90(pixels, k), pad_input=True) for k in range(4)], 0
    )
    errors = abs(rotlab.correlate(SCENE, explorer.basis)["best_score"].values - exact)
    rms, worst = (float(part.split()[1]) for part in note.split(","))
    assert (rms, worst) == pytest.approx((np.nanmean(errors**2) ** 0.5, np.nanmax(errors)), abs=2e-3)
    assert rms > 0.01


def test_only_the_middle_of_a_huge_image_is_read_and_the_caption_says_so():
    image, _ = rotlab.samples.airfield(30_000)
    board = settled(BasisExplorer(CHIP, image, n_angles=24))
    assert board.scene["rgba"]["shape"] == [384, 384, 4]
    assert "middle" in board.scene["note"] and "30,000" in board.scene["note"]


@pytest.mark.parametrize("shape", [(20, 31), (21, 21, 3), (5, 14, 14), (2, 14, 14), (120, 90)])
def test_any_template_can_be_drawn(shape):
    pixels = np.random.default_rng(0).random(shape)
    template = rotlab.Template.from_planes(pixels) if shape[0] <= 5 else pixels
    board = settled(BasisExplorer(template, n_angles=8))
    _, bands, *sides = board.fit["kernels"]["levels"]["shape"]
    assert board.template["turned"]["levels"]["shape"] == [360, bands, *sides]
    assert bands == len(board.template["levels"]) in (1, 3) and max(sides) <= 100


def test_the_manifold_follows_its_controls():
    explorer = ManifoldExplorer(rotlab.banks.step_edges(), SCENE)
    assert explorer.bank.value == "Step edges, 13 px"
    explorer.member.value = 89
    explorer.bank.value, explorer.dimension.value, explorer.order.value = "Gabor, even", 2, 2
    fit, bank = settled(explorer).fit, rotlab.banks.gabor()
    expected = rotlab.fit_manifold(bank, 2, 2)
    xr.testing.assert_allclose(explorer.manifold, expected)
    assert (fit["n_terms"], explorer.member.value) == (6, 35)
    assert (fit["error"], fit["error_between"]) == pytest.approx(
        (expected["error"].item(), expected["error_between"].item())
    )
    assert array(fit["optimum"])[fit["rank"] - 1] == pytest.approx(expected["error_optimum"].item(), abs=1e-6)
    approximations = (pictures(fit["filters"]) - pictures(fit["residuals"]))[:, 0]
    np.testing.assert_allclose(approximations, expected["weight"] @ expected["kernel"], atol=0.003)
    assert sorted(map(sorted, array(fit["links"]).tolist())) == sorted(
        sorted([n, (n + 1) % 36]) for n in range(36)
    )


def test_the_edge_preview_traces_a_disc():
    radii = np.hypot(*(np.indices((64, 64)) - 31.5))
    previews = settled(ManifoldExplorer(image=np.clip(20.5 - radii, 0, 1))).previews["pictures"]
    edges = array(previews["1"]["rgba"])[..., 0] > 0
    assert edges.sum() > 100 and abs(radii[edges] - 20).max() < 1.5


def test_the_edge_preview_is_detect_edges_and_nodata_is_clear_in_every_preview():
    image = SCENE.astype(float)
    image[:8] = np.nan
    explorer = ManifoldExplorer(image=image)
    previews = [array(one["rgba"]) for one in settled(explorer).previews["pictures"].values()]
    expected = rotlab.detect_edges(image, manifold=explorer.manifold).edge
    np.testing.assert_array_equal(previews[1][..., 0] > 0, expected)
    assert all((rgba[:14, :, 3] == 0).all() and (rgba[14:, :, 3] == 255).all() for rgba in previews)


@pytest.mark.parametrize(
    "bank",
    [
        rotlab.banks.gabor(n_angles=12).values,
        rotlab.rotations(CHIP, 24),
        rotlab.rotations(skimage.data.astronaut()[100:109, 200:209], 16),
        rotlab.banks.step_edges(7, offsets=1),
        skimage.data.astronaut()[100:109, 200:209],
        rotlab.Template(rotlab.samples.chip(15)),
        [skimage.filters.gabor_kernel(0.3, theta) for theta in np.arange(6) * np.pi / 6],
    ],
    ids=["unlabelled", "rotations", "colour", "one offset", "colour crop", "template", "complex"],
)
def test_any_bank_gets_its_previews_even_beside_nodata(bank):
    image = skimage.data.astronaut()[80:150, 180:260].astype(float)
    image[:5, :5] = np.nan
    explorer = ManifoldExplorer(bank, image)
    assert len(settled(explorer).previews["pictures"]) == 3
    assert explorer.bank.value == "Your bank"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: BasisExplorer(np.ones((9, 9))), "constant"),
        (lambda: BasisExplorer(CHIP, n_angles=10, n_basis=11), "cannot exceed"),
        (lambda: BasisExplorer(np.random.default_rng(0).random((9, 9, 3)), SCENE), "3 bands"),
        (lambda: ManifoldExplorer(np.ones((9, 9))), "shape"),
        (lambda: ManifoldExplorer(order=0), "order must be from 1"),
    ],
)
@pytest.mark.filterwarnings("error")
def test_bad_arguments_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_failure_in_the_background_shows_until_it_is_put_right():
    explorer = ManifoldExplorer({"flat": rotlab.banks.gabor(), "same": np.ones((5, 3, 3))}, SCENE)
    explorer.bank.value = "same"
    assert explorer.wait(120) and "the same" in explorer.error
    explorer.bank.value = "flat"
    assert settled(explorer).fit["bank"] == "flat"


def test_stale_previews_are_dropped_and_closing_stops_the_work(monkeypatch):
    explorer = BasisExplorer(CHIP, SCENE, n_angles=36, n_basis=3)
    shown, released = [], threading.Event()
    settled(explorer).observe(lambda change: shown.append(change.new["settings"]), "previews")
    monkeypatch.setattr(shared, "settles", lambda worker: released.wait(60))
    for kept in range(4, 12):
        explorer.n_basis.value = kept
    released.set()
    settled(explorer)
    assert shown == ["36 11"] * 2
    released.clear()
    explorer.n_basis.value = 12
    explorer.close()
    released.set()
    assert explorer.wait(60) and shown == ["36 11"] * 2


@pytest.mark.parametrize(
    "make", [lambda: BasisExplorer(CHIP, n_angles=24), lambda: ManifoldExplorer(image=SCENE)]
)
def test_a_saved_notebook_gets_a_picture(make):
    explorer = make()
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(explorer._repr_mimebundle_()["image/png"])))
    explorer.close()
    assert picture.width > 500 and np.std(picture) > 20
