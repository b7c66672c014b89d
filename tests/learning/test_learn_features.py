"""The compiled steps of learning against their definitions."""

import numpy as np
import pytest
from scenes import texture
from scipy import ndimage

from rotlab.geometry.boxes import Boxes
from rotlab.geometry.poses import Poses
from rotlab.imaging.pyramid import Level, Pyramid
from rotlab.kernels.features import DOUBLED, ORDERS, feature_cells
from rotlab.learning.discriminant import Discriminant
from rotlab.learning.layout import Layout
from rotlab.matchers.learned.appearance import POOLING, POOLING_TABLES, pooled_at
from rotlab.matchers.learned.field import Field, Filter, Optics
from rotlab.matchers.learned.screen import FeatureScreen
from rotlab.matchers.query import Angles, Query
from rotlab.tiling.window import Window

OPTICS = Optics(2.0, np.array([[0.1, 0.1], [0.1, -0.1]]), np.array([128.0, 128.0]))
LAYOUT = Layout.over(np.array([12, 8]), False, axis=0)
FREE = Query(scales=((0.5, 2),))


def field_of(pixels):
    return Field(Pyramid(np.ascontiguousarray(pixels)), Window.whole(pixels.shape), 0, OPTICS)


def test_features_match_their_definition():
    pixels = texture((2, 80, 96))
    light, tint = np.tensordot(OPTICS.mixing, pixels - 128, 1)
    scharr = np.outer([3, 10, 3], [-1, 0, 1]) / 32
    gradient = ndimage.correlate(light, scharr) - 1j * ndimage.correlate(light, scharr.T)

    def pooled(plane):
        return ndimage.correlate(plane, np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 64)[1::2, 1::2]

    def around(plane):
        return ndimage.gaussian_filter(plane, 3, radius=6)

    energy = around(pooled(abs(gradient) ** 2)) + 0.3**2
    tint = pooled(tint) - around(pooled(tint))
    expected = [pooled(abs(gradient)) / energy**0.5 - 0.7, 0.6 * tint / np.sqrt(tint**2 + 4 * energy)]
    for order, gain in zip(ORDERS[1:], (0.6, 1, 0.7), strict=True):
        turned = abs(gradient) * np.exp(1j * order * np.angle(gradient))
        expected += [gain * pooled(part) / energy**0.5 for part in (turned.real, turned.imag)]
    cells = feature_cells(pixels, (0, 0), (40, 48), OPTICS.mixing, OPTICS.means)
    np.testing.assert_allclose(cells[8:-8, 8:-8], np.dstack(expected)[8:-8, 8:-8], atol=1e-4)


def test_descriptors_turn_and_mirror_with_the_image():
    pixels = texture((2, 96, 96))

    def described(pixels, angle):
        return field_of(pixels).describe(Poses.at(47.5, 47.5, angle), LAYOUT.points)[0]

    upright = described(pixels, 25)
    np.testing.assert_allclose(described(np.rot90(pixels, axes=(1, 2)), 115), upright, atol=1e-5)
    np.testing.assert_allclose(described(pixels[..., ::-1], -25), LAYOUT.mirrored(upright), atol=1e-5)


def test_the_climb_scores_the_descriptor_and_finds_its_peak():
    field, true = field_of(texture((2, 96, 96), grain=2.5)), Poses.at(46.2, 49.7, 70, 1.05)
    scorer = Filter(LAYOUT.points, field.describe(true, LAYOUT.points)[0][0], 0.25)
    climbed = field.climb(Poses.at(47.2, 48.7, 75, 0.99), scorer, FREE, range(3))
    assert (abs(np.subtract(climbed.pose(0), true.pose(0))) < [0.15, 0.15, 0.7, 0.015]).all()
    exact = np.vdot(field.describe(climbed, LAYOUT.points)[0], scorer.weights) - 0.25
    assert climbed.score[0] == pytest.approx(exact, abs=1e-5)


def test_the_screen_peaks_where_its_weights_came_from():
    pixels = texture((2, 120, 120), grain=3)
    field, true = field_of(pixels), Poses.at(60.5, 54.5, 135)
    (descriptor,), (length,) = field.describe(true, LAYOUT.points)
    weights = np.zeros_like(descriptor)
    weights[:, DOUBLED] = descriptor[:, DOUBLED]
    screen = FeatureScreen(Filter(LAYOUT.points, weights, 0), OPTICS, 1.0, Angles())
    peaks = screen.candidates(field, Window.whole(pixels.shape), 0.0)
    best = peaks.best_first()
    np.testing.assert_allclose(best.pose(0), true.pose(0))
    assert 0.85 < best.score[0] / (np.vdot(descriptor, weights) * length) <= 1


def test_the_discriminant_inverts_the_covariance():
    random = np.random.default_rng(0)
    ground, target = random.normal(size=(30, 50)).astype(np.float32), random.normal(size=50)
    weights = random.uniform(1, 5, 30)
    mean, covariance = np.average(ground, 0, weights), np.cov(ground.T, aweights=weights, bias=True)
    expected = np.linalg.solve(covariance + 0.01 * np.trace(covariance) * np.eye(50), target - mean)
    fit = Discriminant.fit(target[None], np.ones(1), ground, weights, ridge=0.01)
    direction, zero = fit.weights, fit.zero
    np.testing.assert_allclose(direction, expected / (expected @ (target - mean)), atol=1e-5)
    assert direction @ mean == pytest.approx(zero, abs=1e-5)


@pytest.mark.parametrize("features", [12, 50])
def test_held_out_evidence_is_that_of_a_fit_without_the_sample(features):
    random = np.random.default_rng(1)
    objects, background = random.normal(1, size=(4, features)), random.normal(size=(30, features))
    fit = Discriminant.fit(objects, np.ones(4), background, np.ones(30), ridge=0.01, examples=4, negatives=1)
    centred = background - background.mean(axis=0)
    damping = 0.01 * np.square(centred).sum() / 30 * np.eye(features)
    whitening, target = np.linalg.inv(centred.T @ centred / 30 + damping), objects - background.mean(axis=0)
    unit = target.mean(axis=0) @ whitening @ target.mean(axis=0)
    expected = [target[n] @ whitening @ np.delete(target, n, 0).mean(axis=0) / unit for n in range(4)]
    np.testing.assert_allclose(fit.held_out_examples(objects[:, None])[:, 0], expected, atol=1e-4)
    without = np.linalg.inv(centred[1:].T @ centred[1:] / 30 + damping)
    assert fit.held_out_negatives(background[:1, None]) == pytest.approx(
        centred[0] @ without @ target.mean(axis=0) / unit, abs=1e-4
    )


def test_pooling_matches_bilinear_sampling():
    cells = texture((16, 30, 30)).transpose(1, 2, 0).copy()
    boxes = Boxes(*np.array([[14.3], [15.6], [9.0], [5.0], [25.0], [0]]))
    rings, shading = pooled_at(Level(cells, (0, 0), 1), boxes, 11, POOLING_TABLES)
    steps = np.mgrid[-6:7, -6:7].reshape(2, -1) / 3.5
    square = boxes.replace(height=45**0.5, width=45**0.5, angle=0)
    for found, frame, kernels in zip((rings, shading), (boxes, square), POOLING, strict=True):
        samples = [
            ndimage.map_coordinates(cells[..., n], np.array(frame.points(*steps))[:, 0], order=1)
            for n in range(11)
        ]
        np.testing.assert_allclose(found[0], samples @ kernels.reshape(len(kernels), -1).T, atol=2e-3)
