import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from rotlab.geometry.boxes import Footprint
from rotlab.geometry.poses import Poses
from rotlab.geometry.suppression import survivors


def surviving(rows, footprint, max_overlap):
    poses = Poses.at(*rows.T[:5])
    return survivors(footprint.at(poses), poses.score, max_overlap).tolist()


@given(st.integers(0, 1000), st.floats(0, 0.9), st.sampled_from([1, 8]))
def test_suppression_equals_the_greedy_one_on_real_polygons(seed, max_overlap, variety):
    random = np.random.default_rng(seed)
    poses = random.uniform([-50, -50, 0, 0.7, 0, 1], [100, 100, 360, 1.4, 1, 1], (80, 6))
    poses[:, 3] **= variety
    boxes = [
        shapely.affinity.rotate(
            shapely.box(col - 6 * scale, row - 20 * scale, col + 6 * scale, row + 20 * scale), -angle
        )
        for row, col, angle, scale in poses[:, :4]
    ]

    def clash(a, b):
        is_same = np.hypot(*(poses[a, :2] - poses[b, :2])) <= max(0.2 * 12 * min(poses[[a, b], 3]), 1)
        return (
            is_same
            or boxes[a].intersection(boxes[b]).area > max_overlap * boxes[a].union(boxes[b]).area + 1e-6
        )

    kept = []
    for index in np.argsort(-poses[:, 4]):
        if not any(clash(index, other) for other in kept):
            kept.append(index)
    assert surviving(poses, Footprint(40, 12), max_overlap) == kept


def test_discs_overlap_as_circles_and_ties_go_to_the_first_position():
    poses = np.array([[0, 20, 0, 1, 1, 1], [0, 0, 70, 1, 1, 1]], float)
    lens = 2 * np.pi / 3 - np.sqrt(3) / 2
    overlap = lens / (2 * np.pi - lens)
    assert surviving(poses, Footprint(40, 40, True), overlap + 0.005) == [1, 0]
    assert surviving(poses, Footprint(40, 40, True), overlap - 0.005) == [1]
