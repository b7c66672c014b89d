import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import rotlab
from rotlab.manifolds import unfolding
from rotlab.manifolds.semidefinite import widest_gram
from rotlab.manifolds.unfolding import neighbour_pairs, unfold


def test_a_crumpled_chain_becomes_a_straight_line():
    lengths = np.random.default_rng(0).uniform(0.5, 2, 19)
    gram, _ = widest_gram(20, np.array([np.arange(19), np.arange(1, 20)]), lengths**2)
    line = np.append(0, np.cumsum(lengths))
    line -= line.mean()
    np.testing.assert_allclose(gram, np.outer(line, line), atol=1e-3)


def test_a_crumpled_loop_becomes_the_regular_polygon():
    turns = np.arange(24) * 2 * np.pi / 24
    loop = np.column_stack([wave(k * turns) / k for k in (1, 2, 3) for wave in (np.cos, np.sin)])
    embedding = unfold(loop, 2)
    radius = np.linalg.norm(loop[1] - loop[0]) / (2 * np.sin(np.pi / 24))
    assert embedding.shape == (24, 2)
    np.testing.assert_allclose(np.linalg.norm(embedding, axis=1), radius, rtol=1e-4)


def test_the_steps_keep_their_neighbours_distances_and_spread_out():
    points = rotlab.banks.step_edges().values.reshape(90, -1)
    embedding = unfold(points, 6)
    before, after = squareform(pdist(points)), squareform(pdist(embedding))
    pairs = neighbour_pairs(before, 6)
    assert np.bincount(pairs.ravel()).min() >= 6
    np.testing.assert_allclose(after[*pairs], before[*pairs], rtol=1e-3)
    np.testing.assert_allclose(embedding.mean(axis=0), 0, atol=1e-9)
    assert embedding.var(axis=0).sum() > 2 * points.var(axis=0).sum()


@pytest.mark.parametrize("n_neighbours", [4, 5, 8, 12])
def test_the_fit_hardly_depends_on_the_neighbour_count(n_neighbours):
    assert 0.26 < rotlab.fit_manifold(rotlab.banks.step_edges(), n_neighbours=n_neighbours).error < 0.31


def test_separate_clusters_are_joined_and_stay_apart():
    rng = np.random.default_rng(1)
    points = rng.normal(size=(30, 12)) + 30 * np.repeat(np.eye(3, 12), 10, axis=0)
    centres = unfold(points, 3).reshape(3, 10, -1).mean(axis=1)
    assert 35 < pdist(centres).min() <= pdist(centres).max() < 130


def test_equal_points_share_a_place():
    points = np.random.default_rng(2).normal(size=(12, 5))
    embedding = unfold(np.tile(points, (3, 1)), 4)
    np.testing.assert_allclose(embedding[:12], embedding[24:], atol=1e-9)
    np.testing.assert_allclose(pdist(embedding[:12]), pdist(unfold(points, 4)), atol=1e-4)


def test_a_large_bank_is_placed_between_landmarks(monkeypatch):
    monkeypatch.setattr(unfolding, "MAX_LANDMARKS", 32)
    embedding = unfold(rotlab.banks.gabor(n_angles=128).values.reshape(128, -1), 4)
    turns = np.abs(np.diff(np.unwrap(np.arctan2(embedding[:, 1], embedding[:, 0]))))
    np.testing.assert_allclose(turns, 2 * np.pi / 128, rtol=0.1)
