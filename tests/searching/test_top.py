import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import errors, plant, scattered, texture

import rotlab
from rotlab.tiling.sources import lazy_array

SMALL = texture((15, 15), 1, grain=2)
LARGE = texture((91, 91), 2, grain=3)
for top, left in np.mgrid[8:70:30, 8:70:30].reshape(2, -1).T:
    LARGE[top : top + 15, left : left + 15] = SMALL
BOTH = {"small": rotlab.Template(SMALL), "large": rotlab.Template(LARGE)}


def noisy(pixels, deviation, random):
    return pixels + random.normal(0, deviation, pixels.shape).astype(np.float32)


def test_hits_that_a_better_one_suppresses_do_not_use_up_top():
    image, random = texture((300, 300), 3, grain=0.7), np.random.default_rng(0)
    plant(image, LARGE, 70, 70)
    for col in (50, 150, 250):
        plant(image, noisy(SMALL, 8, random), 230, col)
    every = rotlab.find(image, BOTH, threshold=0.8, max_overlap=0)
    assert len(every) >= 4
    for threshold in (0.8, 0.3, None):
        best = rotlab.find(image, BOTH, threshold=threshold, max_overlap=0, top=3)
        np.testing.assert_allclose(best[["row", "col"]], every[["row", "col"]][:3], atol=0.01)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 1000),
    width=st.sampled_from([400, 6200]),
    names=st.permutations(list(BOTH)),
    top=st.integers(1, 12),
    threshold=st.sampled_from([0.7, 0.8, 0.9, None]),
    max_overlap=st.sampled_from([0, 0.01, 0.3, 1]),
    has_area=st.booleans(),
)
def test_top_is_the_first_of_the_same_search_without_it(
    seed, width, names, top, threshold, max_overlap, has_area
):
    """In the last of several tiles, a large part suppresses small ones that have raised the floor."""
    image, random = texture((240, width), seed, grain=0.7), np.random.default_rng(seed)
    for col in np.linspace(15, width - 15, 16):
        plant(
            image,
            noisy(SMALL, random.uniform(2, 9), random),
            random.uniform(150, 225),
            col,
            random.uniform(0, 360),
        )
    for col in (70, width * 4 // 6 + 10, width - 55):
        plant(image, noisy(LARGE, random.uniform(0, 2), random), 60, col)
    options = {
        "max_overlap": max_overlap,
        "area": shapely.box(width / 9, 0, width, 215) if has_area else None,
    }
    templates = {name: BOTH[name] for name in names}
    every = rotlab.find(image, templates, threshold=threshold, **options)
    best = rotlab.find(image, templates, threshold=threshold, top=top, **options)
    if threshold is None:
        assert len(best) == top
        np.testing.assert_allclose(best.score[: len(every)], every.score[:top], atol=1e-4)
    else:
        pd.testing.assert_frame_equal(best, every[:top], check_exact=True)


def test_top_reads_only_near_the_area():
    class Reader:
        shape, dtype = (1, 4096, 4096), np.dtype(np.float32)

        def read(self, window):
            assert window.top > 3000 and window.left > 3000
            return texture(window.shape)[None]

    image = lazy_array(Reader(), 1024, "corner", squeeze=True)
    assert (
        len(rotlab.find(image, texture((41, 41), 5, 2), top=20, area=shapely.box(3700, 3700, 4000, 4000)))
        == 20
    )


@pytest.fixture(scope="module")
def airfield():
    image, truth = rotlab.samples.airfield(1024)
    one = truth.iloc[0]
    region = rotlab.Region(one.row, one.col, one.height, one.width, angle=one.angle)
    return image.compute(), region, rotlab.learn(image, [region])


@pytest.mark.parametrize("threshold", [None, 0, 0.2, 0.5])
def test_top_of_a_learned_template_starts_with_its_usual_hits(airfield, threshold):
    image, _, learned = airfield
    usual, best = rotlab.find(image, learned), rotlab.find(image, learned, threshold=threshold, top=40)
    np.testing.assert_allclose(best.score[best.score >= 0.5], usual.score)


def test_a_learned_hit_outranks_a_plain_one_that_is_under_its_threshold():
    """A correlation of 0.75 is no match, while a learned score of 0.6 is one."""
    image, part = texture((400, 400), 3, grain=0.7), texture((41, 41), 4, grain=2.5)
    poses = scattered(image, part, 6)
    learned = rotlab.learn(image, [rotlab.Region(*poses[0, :2], 41, 41, poses[0, 2])])
    assert learned.model.merit(np.array([0.6])) > 0.8 > learned.model.merit(np.array([0.4]))
    spoilt = noisy(part, 26, np.random.default_rng(0))
    assert 0.6 < rotlab.find(image, spoilt, top=1).score[0] < 0.8
    hits = rotlab.find(image, {"plain": spoilt, "learned": learned}, top=6)
    assert set(hits.template) == {"learned"} and errors(hits, poses)[0].max() < 1


def test_a_near_copy_outranks_a_member_of_a_learned_class(airfield):
    """Learned scores crowd near 1, where they would beat any copy that has a little noise."""
    image, _, learned = airfield
    other = rotlab.find(image, learned).iloc[1]
    pixels = rotlab.Template.cut(
        image, rotlab.Region(other.row, other.col, other.height, other.width, other.angle)
    ).pixels
    plain = rotlab.Template.from_planes(noisy(pixels, 0.2 * pixels.std(), np.random.default_rng(0)))
    alone, both = rotlab.find(image, learned), rotlab.find(image, {"plain": plain, "learned": learned})
    assert both.template.tolist()[:2] == ["learned", "plain"] and both.score[1] < alone.score[1]
    assert len(both) == len(alone)
