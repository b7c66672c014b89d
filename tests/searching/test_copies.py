"""`find` loses no copy, and its threshold only filters."""

import copies
import numpy as np
import pytest
from scenes import errors, plant, texture
from scipy import spatial
from skimage import data

from rotlab import Template, find

SCENES = [data.astronaut(), np.dstack([data.brick()] * 3), np.dstack([data.camera()] * 3)]


def quick_cases(make, seeds):
    """The benchmark has the large templates of fine detail, which take seconds each."""
    cases = {seed: make(seed, SCENES) for seed in seeds}
    return {
        seed: case
        for seed, case in cases.items()
        if len(case.poses) and (max(case.template.shape) <= 64 or case.kind == "smooth")
    }


def test_no_exact_copy_is_lost():
    cases = quick_cases(copies.exact_copies, range(20_000, 20_300))
    assert [seed for seed, case in cases.items() if copies.lost(case, copies.PERFECT).any()] == []


def test_copies_that_barely_pass_the_threshold_are_returned():
    lost = np.concatenate(
        [*map(copies.lost, quick_cases(copies.noisy_copies, range(20_000, 20_200)).values())]
    )
    assert len(lost) > 500
    assert lost.mean() <= 0.002


@pytest.mark.parametrize("gain", [1, 0.7])
def test_touching_copies_of_a_small_even_template_are_all_found(gain):
    """With another gain no pixel equals the template's, so the cascade must find them alone."""
    cell = np.full((8, 8), 200, "uint8")
    cell[0] = cell[:, 0] = 30
    cell[3:5, 3:7] = 90
    assert len(find(gain * np.pad(np.tile(cell, (10, 10)), 20, constant_values=200), Template(cell))) == 100


@pytest.mark.parametrize("gain", [1, 0.7])
@pytest.mark.parametrize("threshold", [0.8, 0.95, 1])
@pytest.mark.parametrize(
    ("image", "side"), [(data.brick()[:200, :200], 16), (np.random.default_rng(0).random((200, 200)), 64)]
)
def test_a_slice_finds_itself(image, side, threshold, gain):
    hits = find(gain * image, Template(image[64:, 32:][:side, :side]), threshold=threshold)
    middle = (side - 1) / 2
    np.testing.assert_allclose(hits[["row", "col", "score"]][:1], [[64 + middle, 32 + middle, 1]], atol=0.05)


@pytest.mark.parametrize("shape", [(24, 24), (40, 11)])
def test_a_faint_template_is_found_at_any_angle_on_harsh_background(shape):
    pixels, image = texture(np.add(shape, 2), 1) / 15, 255.0 * (texture((200, 200), 2) > 128)
    poses = np.array([[50.3, 50.5, 17], [50, 140.2, 130], [140.5, 60.5, 225], [150.1, 150.7, 301]])
    for pose in poses:
        plant(image, pixels, *pose)
    assert errors(find(image, Template(pixels[1:-1, 1:-1]), threshold=0.9), poses)[0].max() < 0.2


def test_an_exact_copy_keeps_to_the_allowed_angles_and_scales():
    pixels, image = texture((12, 17), 1, 0.5), texture((80, 80))
    image[20:37, 30:42] = np.rot90(pixels)
    assert find(image, Template(pixels), angles=[90], scales=slice(0.9, 1.3)).score.tolist() == [1]
    assert find(image, Template(pixels), angles=slice(120, 60)).empty
    assert find(image, Template(pixels), scales=[1.5]).empty


def test_the_threshold_only_filters():
    """Copies of all qualities lie along the borders and under nodata, more or less hidden."""
    pixels, image, random = texture((30, 20), 1, 2), texture((300, 300)), np.random.default_rng(0)
    for row, col in np.mgrid[8:300:47, 8:300:47].reshape(2, -1).T:
        plant(
            image,
            pixels + random.normal(0, random.uniform(0, 40), pixels.shape),
            row,
            col,
            random.uniform(0, 360),
        )
    image[110:135] = np.nan
    every = find(image, Template(pixels), threshold=0.5)
    assert (every.visible < 0.95).sum() > 10
    for threshold in (0.6, 0.7, 0.8, 0.9, 0.97):
        hits = find(image, Template(pixels), threshold=threshold)
        # White noise splits a summit into tops of nearly one height, and searches may end on different ones.
        for these, those in ((hits, every), (every, hits)):
            sure = these[these.score >= threshold + 0.005]
            distances = spatial.distance.cdist(sure[["row", "col"]], those[["row", "col"]])
            assert distances.min(axis=1).max() < 1
            np.testing.assert_allclose(those.score.iloc[distances.argmin(axis=1)], sure.score, atol=0.005)


@pytest.mark.parametrize("offset", np.arange(-1.5, 2, 0.5))
def test_a_copy_on_the_seam_of_tiles_that_screen_differently_is_found(offset):
    """Only the left tile is harsh, so that the two choose different levels."""
    pixels, image = texture((41, 41), 1, 3), texture((100, 2048)) / 2 + 64
    image[:, :50] = 3000
    plant(image, pixels, 50, 1023.5 + offset, 30)
    np.testing.assert_allclose(find(image, Template(pixels)).col, [1023.5 + offset], atol=0.05)
