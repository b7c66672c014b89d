import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import texture
from scipy import ndimage

from rotlab.geometry.boxes import Footprint
from rotlab.geometry.poses import Fits, Poses, turned
from rotlab.geometry.suppression import Trace, unexplained
from rotlab.kernels import profiles
from rotlab.kernels.directions import gradient_cells
from rotlab.kernels.simd import LANES


@pytest.mark.parametrize("origin", [(0, 0), (5, 8)])
def test_cells_sum_scharrs_gradient_with_its_angle_doubled(origin):
    plane = texture((47, 61))
    scharr = np.outer([-1, 0, 1], [3, 10, 3])
    gradient = ndimage.correlate(plane.astype(float), scharr) + 1j * ndimage.correlate(
        plane.astype(float), scharr.T
    )
    cells, (top, left) = gradient_cells(plane, origin)
    _, height, width = cells.shape
    inner = gradient[2 * top - origin[0] :, 2 * left - origin[1] :][: 2 * height, : 2 * width]
    doubled = inner**2 / abs(inner)
    sums = np.reshape([doubled.real, doubled.imag, abs(inner)], (3, height, 2, width, 2)).sum(axis=(2, 4))
    np.testing.assert_allclose(cells, sums, atol=0.02)


def test_profiles_are_the_gradient_of_the_spline_along_and_across_each_normal():
    plane, random = texture((60, 60)), np.random.default_rng(0)
    points, ways = np.zeros((profiles.POINT_ROWS, LANES), np.float32), random.uniform(0, 7, LANES)
    points[:4] = *random.uniform(-12, 12, (2, LANES)), np.cos(ways), np.sin(ways)
    seen = np.empty((profiles.MEASURES, LANES), np.float32)
    profiles.sample_profiles(plane, points, np.array([30.3, 28.6, np.radians(50), 1.1, 0, 0.4]), 1.5, seen)
    normals = np.array(turned(points[2], points[3], 50))[:, None]
    places = 1.1 * np.array(turned(points[0], points[1], 50))[:, None] + np.reshape([30.3, 28.6], (2, 1, 1))
    places = places + normals * (1.65 * np.arange(-3, 4)[:, None] + 0.4)
    for first, way in ((profiles.ALONG, normals), (profiles.ACROSS, normals[::-1] * [[[-1]], [[1]]])):
        ahead, behind = (
            ndimage.map_coordinates(plane, places + nudge * way, float, prefilter=False)
            for nudge in (1e-4, -1e-4)
        )
        np.testing.assert_allclose(seen[first : first + profiles.SAMPLES], (ahead - behind) / 2e-4, atol=2e-3)


@given(st.integers(0, 1000), st.floats(0, 0.5))
def test_claims_equal_a_comparison_of_all_points(seed, max_overlap):
    random, count = np.random.default_rng(seed), 25
    normals = np.exp(2j * np.pi * np.arange(40) / 40)
    points = np.array([normals.real / 2, normals.imag / 2, normals.real, normals.imag, np.full(40, 1 / 40)])
    poses = Poses.at(
        *random.uniform(0, 150, (2, count)), random.uniform(0, 360, count), 1, random.random(count)
    )
    found = random.random((count, 40)) < 0.8
    bits, numbers = Fits.of_poses(poses, found=found).found_bits, np.zeros(count, int)
    kept = unexplained(
        Footprint(60, 60).at(poses), poses.score, max_overlap, {0: Trace(points, 0.08, 0.1)}, numbers, bits
    )

    facing = normals * np.exp(1j * np.radians(poses.angle))[:, None]
    places, expected = (poses.row + 1j * poses.col)[:, None] + 30 * facing, []
    for index in np.argsort(-poses.score):
        rivals = [
            other for other in expected if abs(places[other].mean() - places[index].mean()) < 60 * 2**0.5
        ]
        theirs, their_facing = places[rivals][found[rivals]], facing[rivals][found[rivals]]
        gaps = (theirs - places[index, found[index], None]) / their_facing
        agrees = (facing[index, found[index], None] / their_facing).real >= 0.8
        if (agrees & (abs(gaps.real) <= 6) & (abs(gaps.imag) <= 10.8)).any(
            axis=1
        ).mean() <= max_overlap + 1e-6:
            expected.append(index)
    assert kept.tolist() == expected
