"""Counts on generated scenes that a fixed threshold, or an outline alone, gets wrong."""

import geopandas
import numpy as np
import pytest
import shapely
from drawn_scenes import AIRCRAFT, DECOY, HOOK, draw, ground, mark, scene
from scenes import errors, texture
from scipy import ndimage

import rotlab

pytestmark = pytest.mark.filterwarnings("ignore:These marks do not tell")


def f1(hits, places, reach=7):
    if hits.empty:
        return 0
    found = (errors(hits, np.column_stack([places[:, :2], np.zeros(len(places))]))[0] < reach).sum()
    return 2 * found / (len(hits) + len(places))


def grid(shape, step, seed, jitter=4):
    random = np.random.default_rng(seed)
    places = (np.argwhere(np.ones(np.floor_divide(shape, step))) + 0.5) * step
    return random.permutation(places + random.uniform(-jitter, jitter, places.shape))


def blot(shape, row, col, radius, random):
    """A ragged patch, unlike any other."""
    down, right = np.ogrid[: shape[0], : shape[1]]
    angle, distance = np.arctan2(down - row, right - col), np.hypot(down - row, right - col)
    rim = radius * (1 + sum(0.11 * np.cos(n * angle + random.uniform(0, 7)) for n in (2, 3, 5, 8)))
    return np.clip((rim - distance) / 3 + 0.5, 0, 1)


def orchard(paints, shape=(360, 440), step=40, seed=0):
    """Leafy crowns of the given colours in turn, on rough soil."""
    random, places = np.random.default_rng(seed), grid(shape, step, seed)
    soil = np.resize([130, 110, 80, 100, 90], len(paints[0]))
    image = soil + (texture(shape, seed, grain=3)[..., None] - 128) * 0.5
    leaves = (texture(shape, seed + 1, grain=1.2)[..., None] - 128) * 0.8
    for number, (row, col) in enumerate(places):
        cover = blot(shape, row, col, random.uniform(10, 13), random)[..., None]
        image += cover * (paints[number % len(paints)] + leaves - image)
    return image.astype(np.float32), places


def squares(places, side=26):
    return [rotlab.Region(row, col, side, side) for row, col in places]


GREEN, RED = np.array([70, 130, 60]), np.array([150, 60, 55])


@pytest.mark.parametrize("count", [1, 3, 10])
def test_crowns_without_a_steady_outline_are_counted(count):
    image, places = orchard([GREEN])
    assert f1(rotlab.find(image, rotlab.learn(image, squares(places[:count]))), places) > 0.93


def test_a_band_that_is_not_shown_tells_the_living_from_the_dead():
    image, places = orchard([np.array([70, 130, 60, 200]), np.array([70, 130, 60, 70])], seed=1)
    image = image.transpose(2, 0, 1)
    template = rotlab.learn(image, squares(places[:6:2]), squares(places[1:6:2]))
    assert f1(rotlab.find(image, template), places[::2]) > 0.93


def test_mounds_are_told_from_pits():
    shape, places = (360, 440), grid((360, 440), 40, 2)
    heights = np.zeros(shape)
    for number, (row, col) in enumerate(places):
        heights[int(row), int(col)] = (-1) ** number
    shaded = ndimage.gaussian_filter(heights, 6, order=(0, 1))
    image = texture(shape, grain=2) * 0.2 + shaded * 50 / shaded.max()
    template = rotlab.learn(image, squares(places[:8:2]), squares(places[1:6:2]))
    assert f1(rotlab.find(image, template), places[::2]) > 0.9


def test_complete_ground_teaches_what_is_not_wanted():
    image, poses = scene([AIRCRAFT, DECOY] * 10, seed=6, sizes=(0.95, 1.05))
    wanted, examples = poses[::2], [mark(poses[0])]
    assert f1(rotlab.find(image, rotlab.learn(image, examples)), wanted) < 0.9
    plots = [rotlab.Region(row, col, 90, 90) for row, col in poses[[0, 1, 3, 5], :2]]
    shape = shapely.union_all([shapely.box(p.col - 45, p.row - 45, p.col + 45, p.row + 45) for p in plots])
    for complete in (plots, shape):
        assert f1(rotlab.find(image, rotlab.learn(image, examples, complete=complete)), wanted) == 1


def test_the_threshold_follows_the_marks():
    """Aircraft and decoys share most of their outline. Which of them count is for the marks to say."""
    image, poses = scene([AIRCRAFT, DECOY] * 10, seed=6, sizes=(0.95, 1.05))
    both = rotlab.learn(image, map(mark, poses[:4]))
    one = rotlab.learn(image, map(mark, poses[:6:2]), map(mark, poses[1:6:2]))
    assert f1(rotlab.find(image, both), poses) == f1(rotlab.find(image, one), poses[::2]) == 1


@pytest.fixture(scope="module")
def airfield():
    image, poses = scene([AIRCRAFT] * 12, seed=2)
    draw(image, AIRCRAFT, 1, 250, 40)
    free = next(
        place for place in grid(image.shape, 100, 0, 0) if np.hypot(*(poses[:, :2] - place).T).min() > 60
    )
    odd = {
        "cut by the border": rotlab.Region(8, 250, 17, 44),
        "sloppy": mark(poses[5] + [7, -6, 0, 0.3], angle=None),
        "far too small": mark(poses[5], height=9, width=8),
        "far too large": mark(poses[5], height=150, width=140),
        "on nothing": rotlab.Region(*free, 44, 42),
    }
    return image, poses, odd


@pytest.mark.parametrize("place", [0, 3])
@pytest.mark.parametrize(
    "flaw", ["cut by the border", "sloppy", "far too small", "far too large", "on nothing"]
)
def test_one_bad_mark_changes_little_and_is_still_found(airfield, flaw, place):
    image, poses, odd = airfield
    examples = list(map(mark, poses[:3]))
    examples.insert(place, odd[flaw])
    hits = rotlab.find(image, rotlab.learn(image, examples))
    assert len(hits) <= len(poses) + 1
    assert (errors(hits, poses)[0] < 12).all()
    assert np.hypot(hits.row - odd[flaw].row, hits.col - odd[flaw].col).min() < 12


def test_a_wrong_negative_is_refused_alone(airfield):
    image, poses, _ = airfield
    hits = rotlab.find(image, rotlab.learn(image, map(mark, poses[:3]), [mark(poses[4])]))
    assert f1(hits, np.delete(poses, 4, axis=0)) == 1


def test_marks_are_remembered_only_on_their_own_pixels(airfield):
    image, poses, odd = airfield
    template = rotlab.learn(image, [*map(mark, poses[:3]), odd["on nothing"]])
    assert rotlab.find(ground(image.shape, seed=9), template).empty


def test_a_class_may_have_two_looks():
    image, poses = scene([AIRCRAFT, HOOK] * 8, seed=4)
    assert f1(rotlab.find(image, rotlab.learn(image, map(mark, poses[:4]))), poses, 12) == 1


def test_a_large_example_finds_the_smaller_majority():
    image, poses = scene([AIRCRAFT] * 14, seed=3, sizes=(0.52, 0.6))
    assert f1(rotlab.find(image, rotlab.learn(image, [mark(poses[0])])), poses) == 1


@pytest.fixture(scope="module")
def depot():
    """Buses of many lengths and cars, as (row, col, angle, length, width)."""
    random, image = np.random.default_rng(0), ground((480, 600))
    places = grid(image.shape, 100, 0)
    lengths = np.where(np.arange(len(places)) % 2, 24, random.uniform(48, 84, len(places)))
    lengths[0] = 60
    vehicles = np.column_stack(
        [places, random.uniform(0, 180, len(places)), lengths, np.where(lengths > 30, 15, 11)]
    )
    down, right = np.indices(image.shape)
    for row, col, angle, length, width in vehicles:
        local = ((down - row) + 1j * (right - col)) * np.exp(-1j * np.radians(angle))
        cover = np.clip(np.minimum(length / 2 - abs(local.real), width / 2 - abs(local.imag)) + 0.5, 0, 1)
        image += cover * (random.uniform(190, 240) - image)
    regions = [rotlab.Region(row, col, length, width, angle) for row, col, angle, length, width in vehicles]
    return ndimage.gaussian_filter(image, 0.6), vehicles, regions


def test_each_hit_is_measured(depot):
    image, vehicles, regions = depot
    hits = rotlab.find(image, rotlab.learn(image, regions[:1], regions[1:4:2]))
    buses = vehicles[::2]
    assert f1(hits, buses) == 1
    nearest = hits.iloc[[np.hypot(hits.row - row, hits.col - col).argmin() for row, col in buses[:, :2]]]
    misfit = abs(nearest[["height", "width"]].to_numpy() / buses[:, 3:] - 1)
    assert (np.median(misfit, axis=0) < 0.07).all()
    assert np.median(abs(60 / buses[:, 3] - 1)) > 0.15  # as the example's own box would be


def test_an_example_is_found_at_its_marked_size_despite_a_wake():
    image, random = np.random.default_rng(0).normal(60, 3, (480, 600)), np.random.default_rng(1)
    places = grid(image.shape, 120, 0)
    angles = random.uniform(0, 360, len(places))
    for (row, col), angle in zip(places, angles, strict=True):
        draw(image, [((-20, 0), (50, 0), 9)], row, col, angle, paint=200)
        draw(image, [((-20, 0), (20, 0), 9)], row, col, angle, paint=220)
    hits = rotlab.find(image, rotlab.learn(image, [rotlab.Region(*places[0], 49, 9, angles[0])]))
    assert len(hits) == len(places)
    assert hits[["height", "width"]].iloc[0].tolist() == pytest.approx([49, 9], rel=0.01)


def test_classes_share_one_template_and_no_object(depot, tmp_path):
    image, vehicles, regions = depot
    template = rotlab.learn(image, {"bus": regions[:6:2], "car": regions[1:6:2]})
    template.save(tmp_path / "depot.rotlab")
    hits = rotlab.find(image, rotlab.Template.load(tmp_path / "depot.rotlab"))
    assert template.classes == ("bus", "car") and hits.equals(rotlab.find(image, template))
    assert (
        f1(hits[hits.template == "bus"], vehicles[::2])
        == f1(hits[hits.template == "car"], vehicles[1::2])
        == 1
    )
    assert hits[:7].equals(rotlab.find(image, template, threshold=0.5, top=7))


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_classes_come_from_a_column(tmp_path):
    image, places = orchard([GREEN, RED], seed=4)
    boxes = [shapely.box(col - 13, row - 13, col + 13, row + 13) for row, col in places[:6]]
    table = geopandas.GeoDataFrame({"Class": ["lime", " beech"] * 3}, geometry=boxes)
    table.to_file(tmp_path / "marks.gpkg")
    hits = rotlab.find(image, rotlab.learn(image, tmp_path / "marks.gpkg"))
    assert (
        min(f1(hits[hits.template == name], places[n::2]) for n, name in enumerate(["lime", "beech"])) > 0.93
    )
    with pytest.raises(ValueError, match="Name the class of each"):
        rotlab.learn(image, table.assign(Class=["lime", None] * 3))


@pytest.mark.parametrize(
    "recode",
    [
        lambda pixels: pixels / 255,
        lambda pixels: pixels.astype(np.uint16) * 16,
        lambda pixels: pixels * 0.02 + 30_000,
        lambda pixels: (pixels @ [0.299, 0.587, 0.114]).astype(np.uint8),
        lambda pixels: pixels.mean(axis=2) / 255,
    ],
    ids=["reflectance", "12 bits", "offset", "grey", "grey reflectance"],
)
def test_a_template_carries_to_other_units_and_to_grey(recode):
    def photograph(seed):
        image, poses = scene([AIRCRAFT] * 8, seed=seed)
        return np.dstack([image, image * 0.9 + 12, image * 0.8]).clip(0, 255).astype(np.uint8), poses

    (home, marks), (away, poses) = photograph(0), photograph(5)
    assert f1(rotlab.find(recode(away), rotlab.learn(home, [mark(marks[0])])), poses) == 1


def test_a_class_known_by_colour_is_not_sought_in_grey():
    image, poses = scene([AIRCRAFT] * 8)
    template = rotlab.learn(np.dstack([image, 255 - image, 0 * image]), [mark(poses[0])])
    with pytest.raises(ValueError, match="mostly by their colour"):
        rotlab.find(image, template)


def test_marks_that_tell_nothing_are_reported(airfield):
    image = texture((300, 300), grain=2.5)
    with pytest.warns(UserWarning, match=r"do not tell the objects.*\(row, column\) \(\d+, \d+\).*complete="):
        poor = rotlab.learn(image, squares(grid(image.shape, 60, 0)[:1]))
    good = rotlab.learn(airfield[0], [mark(airfield[1][0])])
    assert poor.quality < 0.6 and good.quality > 0.85
    assert "expected F1" in repr(good) and "expected F1" in good._repr_html_()
