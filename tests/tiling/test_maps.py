import dask.array as da
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from rotlab.tiling.blocks import from_blocks
from rotlab.tiling.maps import map_windows
from rotlab.tiling.sources import follows_chunks, lazy_array, read_window, with_band_axis
from rotlab.tiling.window import Window


class ArrayReader:
    def __init__(self, pixels):
        self.pixels, self.shape, self.dtype, self.windows = pixels, pixels.shape, pixels.dtype, []

    def read(self, window):
        self.windows.append(window)
        return self.pixels[:, *window.slices()]


def box_mean(block, window, halo):
    return ndimage.uniform_filter(block.sum(axis=0), 2 * halo + 1)[window.slices(window.grown(halo))]


def smoothed(array, halo, **options):
    return map_windows(
        box_mean, array, halo=halo, boundary="reflect", layers=(), dtype=float, arguments=(halo,), **options
    )


@given(*[st.integers(1, 90)] * 2, *[st.integers(7, 50)] * 2, st.integers(0, 25))
def test_maps_do_not_depend_on_source_or_chunking(height, width, down, across, halo):
    pixels = np.random.default_rng(0).random((2, height, width))
    expected = ndimage.uniform_filter(pixels.sum(axis=0), 2 * halo + 1, mode="reflect")
    from_reader = lazy_array(ArrayReader(pixels), (down, across), "pixels")
    for source in (pixels, da.from_array(pixels, (1, down, across)), from_reader):
        np.testing.assert_allclose(smoothed(source, halo, chunks=40).compute(), expected)


def test_a_window_of_a_map_reads_one_haloed_window():
    reader = ArrayReader(np.zeros((1, 400, 400)))
    array = with_band_axis(lazy_array(reader, 100, "zeros", squeeze=True))
    assert not follows_chunks(array)
    smoothed(array, 5)[110:120, 210:220].compute()
    assert reader.windows == [Window(95, 195, 205, 305)]


def test_windows_past_the_border_are_nodata():
    found = read_window(da.ones((1, 5, 5), dtype=np.uint8), Window(-1, 3, 2, 7))
    assert found.shape == (1, 3, 4)
    assert np.nansum(found) == np.isfinite(found[0, 1:, :2]).sum() == 4


def test_a_window_of_a_huge_map_makes_only_its_own_tasks():
    asked = []

    def recipe(*block):
        asked.append(block)
        return np.full, (10, 10), sum(block)

    huge = from_blocks("huge", ((10,) * 5000,) * 2, int, recipe)
    assert huge[15:25, 30:35].compute().tolist() == [[4] * 5] * 5 + [[5] * 5] * 5
    assert set(asked) == {(1, 3), (2, 3)}
