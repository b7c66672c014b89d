import pickle

import dask.array
import numpy as np
import pytest
import xarray as xr
from drawn_scenes import AIRCRAFT, BUS, DECOY, HOOK, draw, ground, mark, scene
from scenes import errors, texture, turn_between
from scipy import ndimage

import rotlab
from rotlab.geometry.poses import Poses
from rotlab.imaging.pyramid import Pyramid
from rotlab.matchers.query import Query
from rotlab.tiling.sources import lazy_array
from rotlab.tiling.window import Window


def assert_finds(hits, poses, distance=1.5, turn=4):
    assert len(hits) == len(poses)
    distances, turns = errors(hits, poses)
    assert distances.max() < distance
    assert turns.max() < turn


@pytest.fixture(scope="module")
def airfield():
    image, poses = scene([AIRCRAFT] * 10 + [HOOK] * 5)
    return image, poses[:10], rotlab.learn(image, [mark(poses[0])])


def test_one_example_finds_its_class_and_nothing_else(airfield):
    image, poses, template = airfield
    hits = rotlab.find(image, template)
    assert_finds(hits, poses)
    nearest = [np.hypot(hits.row - row, hits.col - col).argmin() for row, col in poses[:, :2]]
    np.testing.assert_allclose(hits.size_ratio[nearest], poses[:, 3], rtol=0.05)


def test_the_example_is_found_as_it_was_marked(airfield):
    image, poses, _ = airfield
    marked = poses[:1] + np.array([3, -2, 50, 0])
    distance, turn = errors(rotlab.find(image, rotlab.learn(image, mark(marked[0]))), marked)
    assert distance < 0.5
    assert turn < 1.5


def test_scores_are_graded_and_top_goes_under_the_threshold(airfield):
    image, _, template = airfield
    scores = rotlab.find(image, template, top=15).score
    assert template.threshold == 0.5
    assert scores.is_unique
    assert scores.between(0, 1, inclusive="neither").all()
    np.testing.assert_array_equal(scores[:10], rotlab.find(image, template).score)
    assert scores[10] < 0.5


def test_another_scene_and_empty_ground(airfield):
    image, poses = scene([AIRCRAFT] * 6, seed=5)
    assert_finds(rotlab.find(image, airfield[2]), poses)
    assert rotlab.find(ground((900, 900), seed=7), airfield[2]).empty
    assert rotlab.find(np.zeros((200, 200)), airfield[2], top=5).empty


def test_learning_is_deterministic_and_a_template_can_be_pickled(airfield):
    image, poses, template = airfield
    again = rotlab.learn(dask.array.from_array(image, chunks=90), [mark(poses[0])])
    assert rotlab.find(image, pickle.loads(pickle.dumps(again))).equals(rotlab.find(image, template))


def test_tiling_changes_nothing(airfield):
    image, _, template = airfield
    matcher, whole = (
        template.model.matcher(template.stencil, Query(scales=(template.scales,))),
        Window.whole(image.shape),
    )

    def poses(cores):
        windows = [core.grown(matcher.reach(0.05)).clipped(whole) for core in cores]
        pairs = zip(cores, windows, strict=True)
        found = Poses.joined(
            part
            for core, window in pairs
            for part in matcher.match(Pyramid(image[None, *window.slices()], window[:2]), core, lambda: 0.05)
        )
        return list(vars(found.best_first()).values())

    np.testing.assert_allclose(poses(whole.split(147, 151)), poses([whole]), atol=2e-3)


def test_angles_and_scales_are_obeyed(airfield):
    image, poses, template = airfield
    hits = rotlab.find(image, template, top=30, angles=slice(300, 100), scales=[1, 1.1])
    assert (turn_between(hits.angle, 20) <= 80 + 1e-6).all()
    assert set(hits.size_ratio.round(6)) <= {1, 1.1}
    wanted = poses[(turn_between(poses[:, 2], 20) < 80) & (poses[:, 3] > 0.95)]
    assert errors(hits[hits.score > 0.5], wanted)[0].max() < 2


def test_sizes_beyond_its_own_range_can_be_asked_for(airfield):
    image, poses, template = airfield
    large = ndimage.zoom(image, 2.5, order=1, grid_mode=True, mode="nearest")
    assert_finds(
        rotlab.find(large, template, scales=slice(2, 3.2)), poses * [2.5, 2.5, 1, 1] + [0.75, 0.75, 0, 0], 4
    )


def test_an_example_that_is_alone_of_its_kind():
    image, poses = scene([HOOK] + [AIRCRAFT] * 12, seed=1)
    template = rotlab.learn(image, [mark(poses[0])])
    assert_finds(rotlab.find(image, template), poses[:1])
    image, poses = scene([HOOK] * 4 + [AIRCRAFT] * 4, seed=2, sizes=(0.95, 1.05))
    assert_finds(rotlab.find(image, template), poses[:4])


@pytest.mark.parametrize(("hooks", "seed"), [(1, 6), (2, 1)])
def test_learning_does_not_drift_to_a_commoner_kind(hooks, seed):
    image, poses = scene([HOOK] * hooks + [AIRCRAFT] * 12, seed=seed)
    hits = rotlab.find(image, rotlab.learn(image, [mark(poses[0])]))
    assert errors(hits, poses[:hooks])[0].max() < 2
    assert len(hits) <= hooks + 2


def test_examples_at_unknown_angles_are_aligned():
    image, poses = scene([HOOK] * 8, seed=3)
    circles = [rotlab.Region.circle(row + 2, col - 2, 26 * scale) for row, col, _, scale in poses[1:3]]
    assert_finds(rotlab.find(image, rotlab.learn(image, [mark(poses[0]), *circles])), poses)


def test_examples_of_very_different_sizes_widen_the_range():
    image, poses = scene([AIRCRAFT] * 4, seed=4, sizes=(0.45, 0.5))
    template = rotlab.learn(image, [mark(poses[0]), mark(poses[1])])
    assert_finds(rotlab.find(image, template), poses, turn=6)


def test_negatives_remove_their_kind():
    image, poses = scene([AIRCRAFT] * 6 + [DECOY] * 6, seed=6, sizes=(0.95, 1.05))
    assert len(rotlab.find(image, rotlab.learn(image, [mark(poses[0])]))) == 12
    template = rotlab.learn(image, [mark(poses[0])], [mark(pose, angle=None) for pose in poses[6:8]])
    assert_finds(rotlab.find(image, template), poses[:6])


def test_a_circle_round_one_bus_finds_the_whole_row():
    image = ground((200, 300))
    along = 150 + 100j + (np.arange(10) - 4.5) * 15 * np.exp(-1j * np.radians(20))
    for place in along:
        draw(image, BUS, place.imag, place.real, 20)
    hits = rotlab.find(
        image, rotlab.learn(image, [rotlab.Region.circle(along[4].imag, along[4].real + 2, 25)])
    )
    assert len(hits) == 10
    assert errors(hits, np.column_stack([along.imag, along.real, np.zeros(10)]))[0].max() < 2


@pytest.mark.parametrize(
    "recode",
    [
        lambda grey: (grey * 0.02 + 30_000).astype(np.float32),
        lambda grey: grey * 1e-6,
        lambda grey: np.dstack([grey, 255 - grey, np.full_like(grey, 90)]).astype(np.uint8),
        lambda grey: np.dstack([grey * gain for gain in (100, 80, 30, 200, 5)]).astype(np.uint16),
    ],
    ids=["offset", "tiny", "colour only", "five bands"],
)
def test_any_units_and_bands(airfield, recode):
    image, poses = recode(airfield[0]), airfield[1]
    assert_finds(rotlab.find(image, rotlab.learn(image, [mark(poses[0])])), poses)


def test_nodata_makes_no_hits_and_is_reported(airfield):
    image, poses, _ = airfield
    image = image.copy()
    row, col = poses[1, :2].astype(int)
    image[row - 45 : row + 45, col + 14 : col + 45] = np.nan
    image[::97, ::89] = np.inf
    hits = rotlab.find(image, rotlab.learn(image, [mark(poses[0])]), min_visible=0.6)
    assert_finds(hits, poses, 2.5, 6)
    assert 0.7 < hits.visible.min() < 0.92
    assert hits.visible.nsmallest(2).max() > 0.98


class Repeating:
    """A gigapixel reader that counts what is read."""

    shape, dtype = (1, 40_000, 40_000), np.dtype(np.float32)

    def __init__(self, tile):
        self.tile, self.pixels_read = tile, 0

    def read(self, window):
        self.pixels_read += np.prod(window.shape)
        rows, cols = np.arange(window.top, window.bottom), np.arange(window.left, window.right)
        return self.tile.take(rows, 0, mode="wrap").take(cols, 1, mode="wrap")[None]


def test_a_huge_mosaic_is_only_sampled(airfield):
    image, poses, _ = airfield
    reader = Repeating(image)
    mosaic = xr.DataArray(lazy_array(reader, (2048, 2048), "repeating"), dims=("band", "y", "x"))
    template = rotlab.learn(
        mosaic, [mark(poses[0] + [20_000, 10_000, 0, 0])], [rotlab.Region(50, 39_000, 20, 20)]
    )
    assert 0 < reader.pixels_read < 15e6
    assert_finds(rotlab.find(image, template), poses)


def test_the_sample_airfield_on_the_map():
    image, truth = rotlab.samples.airfield(1024)
    image = image.compute()
    one = truth.iloc[(truth.height - truth.height.median()).abs().argmin()]
    template = rotlab.learn(image, [rotlab.Region(one.row, one.col, one.height, one.width, angle=one.angle)])
    coarse = image.coarsen(y=2, x=2).mean()
    hits = rotlab.find(coarse, template)
    distances, turns = errors(hits, truth[["row", "col", "angle"]].to_numpy() * [0.5, 0.5, 1])
    right = ((distances < 4) & (turns < 10)).sum()
    assert right >= 0.85 * max(len(truth), len(hits))


@pytest.mark.parametrize(
    ("examples", "negatives", "error", "words"),
    [
        ([], [], ValueError, "no examples"),
        ([(50, 50, 20, 20)], [], TypeError, "rotlab.Region"),
        ([rotlab.Region(50, 50, 20, 20)], "none", TypeError, "negatives"),
        ([rotlab.Region(50, 900, 20, 20)], [], ValueError, "outside the image"),
        ([rotlab.Region(50, 50, 4, 4)], [], ValueError, "at least 6"),
        ([rotlab.Region(50, 50, 20, 20)], [rotlab.Region(51, 50, 20, 20)], ValueError, "both an example"),
        ([rotlab.Region(50, 50, 20, 20)] * 501, [], ValueError, "limit of 500"),
        ([rotlab.Region(170, 170, 20, 20)], [], ValueError, "constant"),
    ],
)
def test_bad_marks_are_refused(examples, negatives, error, words):
    image = texture((200, 200))
    image[140:, 140:] = 7
    with pytest.raises(error, match=words):
        rotlab.learn(image, examples, negatives)


def test_a_negative_that_is_a_copy_of_the_example_is_reported():
    image = np.zeros((200, 300), np.float32)
    for col in (70, 210):
        draw(image, HOOK, 100, col, 0)
    with pytest.warns(UserWarning, match="just like an example"):
        template = rotlab.learn(image, [rotlab.Region(100, 70, 42, 42)], [rotlab.Region(100, 210, 42, 42)])
    assert (rotlab.find(image, template).col - 70).abs().min() < 1


def test_an_image_that_holds_nothing_but_the_example():
    image = np.zeros((44, 44), np.float32)
    draw(image, HOOK, 21.5, 21.5, 0)
    hits = rotlab.find(image, rotlab.learn(image, [rotlab.Region(21.5, 21.5, 42, 42)]))
    assert_finds(hits, np.array([[21.5, 21.5, 0]]))
