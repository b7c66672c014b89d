import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scenes import disc, errors, plant, scattered, texture, turn_between
from scipy import ndimage
from skimage import data

import rotlab
from rotlab import Template, find
from rotlab.geometry.poses import Poses
from rotlab.matchers.intensity.climbing import exact_scores

PIXELS = texture((33, 21), 7)
TEMPLATE = Template(PIXELS)


@pytest.fixture(scope="module")
def scene():
    image = texture((420, 460))
    return image, scattered(image, PIXELS, 24)


def test_noisy_copies_are_placed_to_a_fraction_of_a_pixel():
    pixels, image = texture((49, 49), 1), texture((700, 700))
    poses = scattered(image, pixels, 40)
    hits = find(image + np.random.default_rng(0).normal(0, 8, image.shape), Template(pixels, disc(49)))
    assert len(hits) == 40
    distance, turn = errors(hits, poses)
    assert np.median(distance) < 0.05
    assert np.median(turn) < 0.1


@pytest.mark.parametrize("shape", [(15, 15), (16, 16), (15, 22), (40, 31)])
@pytest.mark.parametrize("quarters", [0, 1, 2, 3])
def test_an_l_turned_by_rot90_is_an_exact_copy(shape, quarters):
    pixels, image = np.zeros(shape), np.zeros((100, 110))
    pixels[2:-2, 2:6] = pixels[-6:-2, 2:-4] = 1
    turned = np.rot90(pixels, quarters)
    image[30 : 30 + turned.shape[0], 50 : 50 + turned.shape[1]] = turned
    hits = find(image, Template(pixels), threshold=1)
    centre = np.add((30, 50), (np.array(turned.shape) - 1) / 2)
    np.testing.assert_allclose(hits[["row", "col", "angle"]], [[*centre, 90 * quarters]], atol=0.05)


@pytest.mark.parametrize("grain", [0.01, 0.7, 3])
@pytest.mark.parametrize("shape", [(9, 9), (70, 6), (64, 64)])
def test_fine_thin_and_tiny_templates_are_found(shape, grain):
    pixels, image = texture(shape, 3, grain), texture((330, 330), 4, 1)
    poses = scattered(image, pixels, 9)
    assert errors(find(image, Template(pixels), threshold=0.7), poses)[0].max() < 0.5


@pytest.mark.parametrize("threshold", [0.5, 0.7, 0.85])
@pytest.mark.parametrize("mask", [disc(25), np.ones((36, 12), bool)])
def test_the_peaks_of_an_exhaustive_search_are_returned(threshold, mask):
    image = data.camera()[40:400, 100:460]
    template = Template(image[110 : 110 + mask.shape[0], 160 : 160 + mask.shape[1]], mask)
    best = (
        rotlab.correlate(image, rotlab.rotation_basis(template, 120, energy=1))
        .best_score.fillna(2)
        .to_numpy()
    )
    peaks = np.argwhere((best == ndimage.maximum_filter(best, 17)) & (best >= threshold + 0.02) & (best < 2))
    hits = find(image, template, threshold=threshold, max_overlap=1)
    assert len(peaks)
    assert (errors(hits, np.column_stack([peaks, peaks[:, 0]]))[0] < 6).all()


def test_ground_and_values_outside_the_mask_change_nothing():
    mask = np.zeros((44, 30), bool)
    mask[4:-4, 5:-5] = True
    pixels, scores = texture(mask.shape, 2), []
    for ground, outside in ((-110, 0), (370, 0), (370, 9999)):
        image = plant(
            np.full((120, 120), ground, np.float32), pixels, 60, 60, 45, mask=ndimage.binary_dilation(mask)
        )
        hits = find(image, Template(np.where(mask, pixels, outside), mask))
        np.testing.assert_allclose(hits[["row", "col", "angle"]], [[60, 60, 45]], atol=0.2)
        scores.append(hits.score[0])
    assert scores[0] == pytest.approx(scores[1], abs=0.01)
    assert scores[1] == scores[2] > 0.97


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("hidden_by", ["border", "nodata"])
def test_a_quarter_hidden_is_found(hidden_by, seed):
    pixels, image = texture((30, 40), seed + 1, 2), texture((150, 150))
    image[50:80, 50:90] = pixels
    image[:, :60] = np.nan
    hits = find(image[:, 60:] if hidden_by == "border" else image, Template(pixels))
    np.testing.assert_allclose(hits[["row", "visible", "score"]], [[64.5, 0.75, 1]], atol=0.03)
    assert find(image, Template(pixels), min_visible=0.9).empty


def test_a_partly_hidden_match_scores_as_a_whole_one_that_is_as_significant():
    pixels = texture((30, 40), 1, 2)
    noisy = pixels + np.random.default_rng(0).normal(0, 19, pixels.shape)
    cut = np.pad(noisy, 20, constant_values=128)[:, 30:]
    hit = find(cut, Template(pixels), top=1).iloc[0]
    seen = exact_scores(cut[None], Template(pixels).stencil.pattern, Poses.at(hit.row, hit.col, hit.angle))[0]
    assert hit.visible == pytest.approx(0.75, abs=0.02)
    assert hit.score == pytest.approx(np.tanh(np.arctanh(seen) * hit.visible**0.5), abs=2e-3)
    assert find(cut, Template(pixels), threshold=hit.score + 0.002).empty
    assert len(find(cut, Template(pixels), threshold=hit.score - 0.002)) == 1


def test_an_image_as_small_as_its_template_is_all_visible():
    np.testing.assert_allclose(
        find(PIXELS, TEMPLATE)[["row", "col", "visible", "score"]], [[16, 10, 1, 1]], atol=0.01
    )


def test_parallel_bars_are_both_kept():
    image, bar = np.zeros((140, 140), np.float32), np.pad(np.ones((40, 8)), 2)
    centres = np.array([[70, 64, 45], [70 - 12 / 2**0.5, 64 + 12 / 2**0.5, 45]])
    for centre in centres:
        plant(image, bar, *centre)
    hits = find(image, Template(bar))
    assert len(hits) == 2
    assert errors(hits, centres)[0].max() < 0.5


def test_a_small_mark_on_a_round_part_fixes_its_angle():
    radius = np.hypot(*np.mgrid[-50:51, -50:51])
    part = np.sin(radius / 5) * 100
    part[18:23, 48:53] += 150
    image = texture((480, 480)) / 10
    poses = scattered(image, part, 9)
    assert errors(find(image, Template(part, disc(101))), poses)[1].max() < 1


def test_nothing_to_find_gives_the_same_columns(scene):
    full = find(scene[0], TEMPLATE)
    for image in (np.full((80, 80), np.nan), np.zeros((80, 80), np.uint8), texture((80, 80))):
        hits = find(image, TEMPLATE)
        assert hits.empty
        assert hits.dtypes.equals(full.dtypes)


def test_top_alone_ignores_the_threshold_and_agrees_with_it(scene):
    image, poses = scene
    ranked = find(image, TEMPLATE, top=40)
    assert len(ranked) == 40
    assert ranked.score.is_monotonic_decreasing
    assert errors(ranked[:24], poses)[0].max() < 0.2
    np.testing.assert_allclose(find(image, TEMPLATE, threshold=0.3).score[:40], ranked.score, atol=0.005)
    assert len(find(image, TEMPLATE, top=40, threshold=0.8)) == 24


@given(st.integers(15, 300), st.integers(15, 300))
def test_chunking_changes_nothing(scene, down, across):
    pd.testing.assert_frame_equal(
        find(da.from_array(scene[0], (down, across)), TEMPLATE), find(scene[0], TEMPLATE)
    )


def test_objects_where_tiles_meet_are_found_once():
    image = np.tile(texture((512, 512)), (4, 4))
    poses = np.array(
        [[1023.5, 1023.5, 20], [1024, 300, 100], [500, 1023, 200], [1022.4, 1500, 300], [1700, 1025.5, 45]]
    )
    for pose in poses:
        plant(image, PIXELS, *pose)
    for hits in (find(image, TEMPLATE), find(da.from_array(image, 1024), TEMPLATE, top=5)):
        assert len(hits) == 5
        assert errors(hits, poses)[0].max() < 0.1


@given(
    st.integers(0, 3), st.booleans(), st.sampled_from([np.uint8, np.uint16, np.int32, np.float32, np.float64])
)
def test_turning_or_flipping_everything_moves_the_hits_alike(scene, quarters, is_flipped, dtype):
    def change(array):
        return np.rot90(array[::-1] if is_flipped else array, quarters)

    hits = find(change(scene[0].clip(0, 255).astype(dtype)), Template(PIXELS[::-1] if is_flipped else PIXELS))
    rows, cols = (
        ndimage.map_coordinates(change(axis), hits[["row", "col"]].T, order=1)
        for axis in np.indices(scene[0].shape) * 1.0
    )
    angles = (hits.angle - 90 * quarters) * (-1 if is_flipped else 1)
    distance, turn = errors(pd.DataFrame({"row": rows, "col": cols, "angle": angles}), scene[1])
    assert len(hits) == 24
    assert distance.max() < 0.1
    assert turn.max() < 0.3


def test_bands_must_agree_unless_grey_meets_rgb(scene):
    colour = np.dstack([scene[0]] * 3)
    assert len(find(colour, TEMPLATE)) == len(find(colour, Template(np.dstack([PIXELS] * 3)))) == 24
    with pytest.raises(ValueError, match="3 bands and the image has 1"):
        find(scene[0], Template(np.dstack([PIXELS] * 3)))


@pytest.mark.parametrize(("low", "high"), [(10, 120), (300, 40), (-60, 40), (20, 350), (100, 104)])
def test_a_range_of_angles_keeps_its_own(scene, low, high):
    image, poses = scene
    inside = (poses[:, 2] - low) % 360 <= (high - low) % 360
    hits = find(image, TEMPLATE, angles=slice(low, high), threshold=0.5)
    assert ((hits.angle - low) % 360 <= (high - low) % 360 + 1e-9).all()
    assert (errors(hits, poses[inside])[1] < 0.3).all()


@pytest.mark.parametrize("allowed", [[0], [0, 90, 180, 270], [-30, 17.5], list(range(0, 360, 5))])
def test_a_list_of_angles_gives_exactly_those(allowed):
    image = texture((300, 300))
    chosen = np.resize(allowed[::-1], 4) % 360
    poses = np.column_stack([[50, 110, 170.3, 240], [60, 200.6, 90, 220], chosen])
    for pose in poses:
        plant(image, PIXELS, *pose)
    hits = find(image, TEMPLATE, angles=allowed)
    assert sorted(hits.angle) == sorted(chosen)
    assert errors(hits, poses)[0].max() < 0.1


def test_scale_is_continuous_within_its_range():
    image, sizes = texture((300, 300)), [0.74, 0.93, 1.17, 1.38]
    for size, (row, col) in zip(sizes, [(60, 60), (60, 200), (200, 70), (210, 210)], strict=True):
        plant(image, PIXELS, row, col, 100 * size, size)
    np.testing.assert_allclose(
        sorted(find(image, TEMPLATE, scales=slice(0.7, 1.4)).size_ratio), sizes, atol=0.015
    )
    assert find(image, TEMPLATE, scales=[0.5, 1.17], threshold=0.9).size_ratio.tolist() == [1.17]


def test_templates_compete_for_an_object():
    other = PIXELS + 0.5 * (texture(PIXELS.shape, 9) - 128)
    image = plant(plant(texture((200, 200)), PIXELS, 50, 50, 30), other, 140, 140, 200)
    assert len(find(image, TEMPLATE)) == 2
    hits = find(image, {"a": TEMPLATE, "=1+1": Template(other)}).sort_values("row")
    assert hits.template.tolist() == ["a", "=1+1"]


@pytest.mark.parametrize("dimension", ["time", "frame"])
def test_a_stack_gives_one_table(dimension):
    frames = [plant(texture((90, 90), n), PIXELS, 30 + 10 * n, 45, 20 * n) for n in range(3)]
    hits = find(xr.DataArray(frames, {dimension: [10, 20, 30]}, (dimension, "y", "x")), TEMPLATE, top=1)
    hits = hits.sort_values(dimension)
    np.testing.assert_allclose(hits[[dimension, "row"]], [[10, 30], [20, 40], [30, 50]], atol=0.1)
    assert turn_between(hits.angle, [0, 20, 40]).max() < 0.3


def test_an_area_keeps_the_centres_in_it(scene):
    image, poses = scene
    area = shapely.Point(200, 150).buffer(130)
    inside = shapely.contains_xy(area, poses[:, 1], poses[:, 0])
    assert len(find(image, TEMPLATE, area=area)) == inside.sum() > 2
    assert errors(find(image, TEMPLATE, area=area, top=int(inside.sum())), poses[inside])[0].max() < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 80}, "threshold"),
        ({"top": 0}, "top"),
        ({"top": 10**9}, "limit"),
        ({"angles": []}, "angles"),
        ({"angles": [np.nan]}, "angles"),
        ({"scales": slice(2, 1)}, "scales"),
        ({"scales": [0]}, "scales"),
        ({"scales": [20]}, r"660 x 420.*420 x 460"),
        ({"max_overlap": 30}, "max_overlap"),
        ({"area": shapely.box(900, 900, 950, 950)}, "area"),
    ],
)
def test_bad_options_are_named(scene, options, message):
    with pytest.raises(ValueError, match=message):
        find(scene[0], TEMPLATE, **options)
