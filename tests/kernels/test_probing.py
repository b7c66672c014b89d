import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from rotlab.kernels.probing import equal_windows


@pytest.mark.parametrize("shape", [(2, 3), (3, 5), (9, 16), (40, 53)])
def test_every_equal_window_is_given_and_few_others(shape):
    plane = np.random.default_rng(0).integers(0, 2, shape).astype(np.float32)
    pattern, places = plane[-2:, -3:], np.argwhere(np.ones((2, 3)))
    rows, cols, _ = equal_windows(plane, places[None], pattern.ravel(), 1e-6)
    expected = np.argwhere((sliding_window_view(plane, (2, 3)) == pattern).all(axis=(2, 3)))
    found = set(zip(rows.tolist(), cols.tolist(), strict=True))
    assert found >= set(map(tuple, expected.tolist()))
    # Only the last rows, and windows that run over the right edge, go unchecked.
    assert all(
        row >= shape[0] - 3 or col >= shape[1] - 2 for row, col in found - set(map(tuple, expected.tolist()))
    )
