import pickle

import dask
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

import rotlab
from rotlab.geometry.boxes import Boxes
from rotlab.io.images.image import view_of
from rotlab.io.tables.hits import hit_table
from rotlab.samples.drawing import Drawing, paint
from rotlab.tiling.sources import read_window
from rotlab.tiling.window import Window


@pytest.fixture(scope="module")
def strip():
    """Wide enough to cross from one airport into the next."""
    image, truth = rotlab.samples.airfield((1300, 4700), seed=3)
    return image, image.values, truth


def test_the_airfield_is_a_lazy_georeferenced_colour_image():
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("pixels were computed")):
        image, truth = rotlab.samples.airfield((600, 900))
    assert (image.dims, image.shape, image.dtype) == (("band", "y", "x"), (3, 600, 900), np.uint8)
    assert image.rio.crs == truth.crs
    assert truth.crs.utm_zone is not None
    assert view_of(image).resolution == pytest.approx(0.5, rel=1e-3)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.integers(0, 4400), st.integers(1, 300), st.integers(1, 300))
def test_a_window_is_the_same_however_it_is_read(strip, top, left, height, width):
    image, pixels, _ = strip
    window = Window(top, left, top + height, left + width)
    np.testing.assert_array_equal(read_window(image.data, window), pixels[:, *window.slices()])


def test_the_seed_decides_the_picture():
    first, again, other = (rotlab.samples.airfield(300, seed)[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, pickle.loads(pickle.dumps(again)))
    assert (first != other).mean() > 0.01


@pytest.mark.parametrize("seed", range(10))
def test_a_small_airfield_holds_several_whole_aircraft(seed):
    image, truth = rotlab.samples.airfield(512, seed)
    assert len(truth) >= 3
    assert truth.within(shapely.box(*image.rio.bounds())).all()
    assert truth.height.between(50, 75).all()


def test_the_truth_follows_the_conventions_of_hits(strip):
    image, _, truth = strip
    boxes = Boxes(*truth[["row", "col", "height", "width", "angle"]].to_numpy().T, np.zeros(len(truth), bool))
    hits = hit_table(view_of(image), boxes, score=1, template="aircraft", has_front=True)
    for column in "x", "y", "lon", "lat", "heading":
        np.testing.assert_allclose(truth[column], hits[column], rtol=0, atol=1e-5)
    assert truth.hausdorff_distance(hits).max() < 1e-6


def test_each_true_aircraft_is_painted_with_its_nose_at_its_angle(strip):
    _, pixels, truth = strip
    forward = -1j * np.exp(-1j * np.radians(truth.angle))

    def brightness(ahead, right):
        points = truth.col + 1j * truth.row + forward * (ahead * truth.height + 1j * right * truth.width)
        return ndimage.map_coordinates(pixels.max(axis=0), [points.values.imag, points.values.real], order=1)

    assert truth.col.max() > 4000
    for point in (0.3, 0), (0, 0), (-0.2, 0), (-0.085, 0.35), (-0.085, -0.35), (-0.43, 0.1):
        assert brightness(*point).min() > 190
    # The wings sweep back, so the same place ahead of the centre is bare ground.
    assert np.median(brightness(0.085, -0.35)) < 170


def test_a_huge_airfield_has_aircraft_to_its_far_corner():
    image, truth = rotlab.samples.airfield(100_000)
    centres = truth[["row", "col"]].to_numpy()
    assert KDTree(centres).query(centres, k=2)[0][:, 1].min() > 60
    row, col = np.rint(centres[centres.sum(axis=1).argmax()]).astype(int)
    assert row + col > 190_000
    assert read_window(image.data, Window(row, col, row + 1, col + 1)).max() > 190


@pytest.mark.parametrize("size", [0, -5, 2.5, "big", (3,), (1, 2, 3), 10**7])
def test_bad_sizes_are_refused(size):
    with pytest.raises(ValueError, match="size must be"):
        rotlab.samples.airfield(size)


@pytest.mark.parametrize("degrees", [0, 0.3, 30, 90, 135])
def test_a_shape_covers_its_area_across_tiles(degrees):
    drawing = Drawing()
    drawing.box(
        128 + 128j, 200, 30, (200, 200, 200), along=np.exp(1j * np.radians(degrees)), shear=0.3, taper=0.1
    )
    pixels = paint(drawing.table().astype(float), Window(0, 0, 256, 256))[0]
    assert pixels[pixels > 5].sum() / 200 == pytest.approx(200 * 30, rel=0.015)


@pytest.mark.parametrize("size", [32, 65])
def test_the_chip_is_nearly_but_not_quite_symmetric_under_a_half_turn(size):
    chip = rotlab.samples.chip(size)
    assert (chip.shape, chip.dtype) == ((size, size), np.uint8)
    quarter, half = (np.corrcoef(chip.ravel(), np.rot90(chip, turns).ravel())[0, 1] for turns in (1, 2))
    assert quarter < 0.3 < 0.6 < half < 0.95
