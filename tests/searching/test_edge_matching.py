import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from f_parts import assert_found
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scenes import errors, plant, texture, turn_between
from spoiled_parts import PART, PLATE, SPOILERS, photograph, spoiled

import rotlab
from rotlab.geometry.poses import Poses
from rotlab.imaging.pyramid import Pyramid
from rotlab.matchers.edges.field import Field
from rotlab.matchers.edges.fitter import MANY_POINTS
from rotlab.matchers.edges.table import Freedom
from rotlab.matchers.query import Query
from rotlab.tiling.window import Window

EDGES = rotlab.Template(PART, match="edges")
EITHER_WAY = rotlab.Template(PART, match="edges", polarity=False)
POSE = ["row", "col", "angle"]


def on_plain(*poses, part=PART, shape=(160, 200)):
    """Light parts that may overlap, on a dark background."""
    image = np.full(shape, part.min(), np.float32)
    for pose in poses:
        layer = np.full(shape, part.min(), np.float32)
        plant(layer, part, *pose)
        image = np.maximum(image, layer)
    return image


@pytest.mark.parametrize("condition", SPOILERS)
def test_spoiled_parts_are_found_to_a_tenth_of_a_pixel(condition):
    image, poses = spoiled(condition, count=12)
    hits = rotlab.find(image, EITHER_WAY if condition == "reversed" else EDGES)
    assert len(hits) == len(poses)
    assert np.sqrt(np.mean(np.square(errors(hits, poses)), axis=1)).max() < 0.1


def test_polarity_refuses_reversed_contrast():
    assert rotlab.find(spoiled("reversed")[0], EDGES).empty


@pytest.mark.parametrize("grain", [0.5, 1.5, 4])
def test_nothing_is_found_in_clutter(grain):
    assert rotlab.find(texture((700, 700), 3, grain), EITHER_WAY).empty


def test_a_blank_image_has_no_hits_even_for_top():
    assert rotlab.find(np.full((100, 100), 7.0), EDGES, top=3).empty


@pytest.mark.parametrize("hidden", [0, 0.1, 0.25, 0.5])
def test_the_score_is_the_share_of_the_outline_that_is_there(hidden):
    ring = photograph(shapely.Point(0, 0).buffer(40, 64), 101)
    down, right = np.indices(ring.shape) - 50
    image = np.pad(np.where(abs(np.arctan2(down, right)) < np.pi * hidden, 60, ring), 20, "edge")
    hits = rotlab.find(image, rotlab.Template(ring, match="edges"), threshold=0.4)
    assert hits.score.tolist() == pytest.approx([1 - hidden], abs=0.03)


def test_two_standard_errors_hold_most_errors_and_are_not_much_too_wide():
    ratios = []
    for seed, condition in enumerate(["clean", "glare", "shadow", "cover", "blur", "clutter"]):
        image, poses = spoiled(condition, count=12, seed=seed + 1)
        hits = rotlab.find(image, EDGES)
        hits = hits.iloc[np.hypot(hits.row.values - poses[:, :1], hits.col.values - poses[:, 1:2]).argmin(1)]
        wrong = hits[POSE].to_numpy() - poses
        wrong[:, 2] = turn_between(wrong[:, 2], 0)
        ratios.append(abs(wrong) / hits[["row_se", "col_se", "angle_se"]].to_numpy())
    assert (np.concatenate(ratios) < 2).mean() > 0.9
    assert (np.concatenate(ratios) > 0.5).mean() > 0.3


@given(
    st.floats(60, 100),
    st.floats(60, 140),
    st.floats(0, 360),
    st.sampled_from([1e-4, 1, 250]),
    st.floats(0, 5),
)
def test_any_pose_is_found_in_any_units(row, col, angle, gain, offset):
    hits = rotlab.find(gain * (on_plain((row, col, angle)) + 100 * offset), EDGES)
    assert_found(hits, np.array([[row, col, angle]]), distance=0.03, turn=0.05)
    assert hits.score[0] > 0.98


def test_the_screen_equals_the_direct_sum_over_the_outline():
    cascade = EDGES.model.matcher(EDGES.stencil, Query()).sizes[0].cascade(0.6)
    stage, field = cascade.stages[0], Field(Pyramid(spoiled()[0][None]), cascade.outline.step)
    level, window = field.directions(stage.cell), Window(10, 10, 40, 50)
    rows, cols = np.mgrid[window.slices()]
    for angle in (0, 77, 200):
        screened = np.empty(window.shape)
        for down, across, responses in cascade.screen.responses(level, window):
            screened[down, across] = np.tensordot(cascade.screen.basis.weights(angle), responses, 1)
        direct = stage.climbed(field, level.to_image(Poses.at(rows, cols, angle)), Freedom(), 0).score
        assert np.linalg.norm(screened.ravel() - direct) < 0.3 * np.linalg.norm(direct)


def test_the_cascade_finds_what_a_fit_from_every_pose_finds():
    image, _ = spoiled("cover", count=2, seed=4, shape=(120, 230))
    size = EDGES.model.matcher(EDGES.stencil, Query()).sizes[0]
    fitter, field = size.fitter, Field(Pyramid(image[None]), size.outline.step)
    starts = Poses.at(*np.mgrid[30:90:3, 30:200:3, 0:360:6])
    rough = fitter.roughly(field, starts, Freedom(), MANY_POINTS, 0.45)
    every = fitter.exactly(field, rough[rough.score > 0.45], Freedom(), size.reported).poses
    every, hits = every[every.score >= EDGES.threshold], rotlab.find(image, EDGES)
    distances = np.hypot(every.row - hits[["row"]].values, every.col - hits[["col"]].values)
    assert len(hits) == 2 and distances.min(axis=0).max() < 1
    assert hits.score.tolist() == pytest.approx([every.score[near < 1].max() for near in distances], abs=0.02)


def test_overlapping_parts_are_told_apart_by_their_edges():
    clip = photograph(
        shapely.Point(0, 0).buffer(30).difference(shapely.Point(5, 4).buffer(24) | shapely.box(0, 0, 40, 14))
    )
    poses = np.array([[80, 90, 10], [88, 104, 150.0]])
    image = on_plain(*poses, part=clip)
    hits = rotlab.find(image, rotlab.Template(clip, match="edges"))
    assert_found(hits, poses, distance=0.1, turn=0.2)
    first, second = hits.geometry
    assert (first & second).area / (first | second).area > 0.4


def test_parts_that_touch_all_round_are_each_found():
    tiles = 60.0 + 130 * (np.indices((4, 5)).sum(axis=0) % 2)
    image = np.pad(np.kron(tiles, np.ones((30, 30))), 20, constant_values=125)
    hits = rotlab.find(image, rotlab.Template.from_outline(shapely.box(0, 0, 30, 30)))
    assert len(hits) == 20
    assert abs((hits[["row", "col"]] - 19.5) % 30 - 15).max(axis=None) < 0.1


def test_a_template_that_is_part_of_another_leaves_it_its_edges():
    stem = photograph(PLATE - shapely.box(14, -30, 30, 0))
    templates = {"plate": EDGES, "stem": rotlab.Template(stem, match="edges"), "plain": rotlab.Template(PART)}
    image = np.hstack([on_plain((80, 100, 30)), on_plain((80, 100, 200), part=stem)])
    assert len(rotlab.find(image, templates["stem"])) == 2
    hits = rotlab.find(image, {name: templates[name] for name in ("plate", "stem")}).sort_values("col")
    assert hits.template.tolist() == ["plate", "stem"]
    mixed = rotlab.find(image, {name: templates[name] for name in ("plain", "stem")}).sort_values("col")
    assert mixed.template.tolist() == ["plain", "stem"]
    assert mixed.row_se.isna().tolist() == [True, False]


@pytest.mark.parametrize("polarity", [True, False])
@pytest.mark.parametrize("condition", ["clean", "shadow"])
def test_a_mirrored_part_is_not_passed_though_most_of_its_outline_fits(polarity, condition):
    keyed = photograph(
        shapely.box(-18, -26, 18, 26) - shapely.Point(0, 12).buffer(8) - shapely.box(9, -16, 18, -8)
    )
    template = rotlab.Template(keyed, match="edges", polarity=polarity)
    good, poses = spoiled(condition, part=keyed)
    assert_found(rotlab.find(good, template), poses)
    assert rotlab.find(good[:, ::-1], template).empty


def test_a_symmetric_part_is_its_own_mirror_image():
    tee = photograph(shapely.box(-25, 10, 25, 24) | shapely.box(-7, -24, 7, 10))
    image, poses = spoiled("cover", part=tee)
    assert len(rotlab.find(image[:, ::-1], rotlab.Template(tee, match="edges"))) == len(poses)


def test_a_symbol_in_lines_of_one_pixel_is_found_on_a_plan():
    corners = np.array([[-20, -25], [20, -25], [20, 5], [0, 25], [0, 0], [-20, 0], [-20, -25]]) @ [1, 1j]

    def drawn(shape, poses):
        picture = Image.new("L", shape[::-1], 255)
        for row, col, angle in poses:
            points = corners * np.exp(-1j * np.radians(angle)) + complex(col, row)
            ImageDraw.Draw(picture).line([(round(at.real), round(at.imag)) for at in points], 0)
        return np.array(picture)

    poses = np.array([[50, 60, 0], [60, 150, 33], [130, 70, 118], [140, 170, 290.0]])
    plan = drawn((200, 240), poses)
    plan[::23] = plan[:, ::37] = 0
    template = rotlab.Template(drawn((61, 51), [(30, 25, 0)]), match="edges")
    assert_found(rotlab.find(plan, template), poses, distance=0.6, turn=1.5)


def test_angles_scales_and_area_hold():
    poses = np.array([[70, 70, 20, 1], [70, 190, 100, 0.8], [190, 80, 350, 1.3], [190, 200, 200, 1]])
    image = on_plain(*poses, shape=(270, 270))
    hits = rotlab.find(image, EDGES, scales=slice(0.7, 1.4))
    assert_found(hits, poses, distance=0.1, turn=0.2)
    assert sorted(hits.size_ratio) == pytest.approx(sorted(poses[:, 3]), abs=0.005)
    assert_found(rotlab.find(image, EDGES, angles=slice(340, 30)), poses[:1])
    assert rotlab.find(image, EDGES, angles=[21, 90]).angle.tolist() == pytest.approx([21])
    assert_found(rotlab.find(image, EDGES, area=shapely.box(150, 150, 270, 270)), poses[3:])


@pytest.mark.parametrize("condition", ["cover", "clutter"])
def test_threshold_and_top_only_filter(condition):
    image, _ = spoiled(condition, count=10)
    every = rotlab.find(image, EDGES, threshold=0.3)[[*POSE, "score"]]
    cut = every.score[4] - 1e-4
    passing, best = rotlab.find(image, EDGES, threshold=cut), rotlab.find(image, EDGES, top=7)
    np.testing.assert_allclose(passing[every.columns], every[every.score >= cut], atol=1e-3)
    np.testing.assert_allclose(best[every.columns], every[:7], atol=1e-3)


def test_a_part_on_the_seam_of_tiles_is_found_once_whatever_the_chunks(tmp_path):
    poses = np.array([[80, 1023.6 + shift, 40 + shift] for shift in (-150, 0.0, 130)])
    image = on_plain(*poses, shape=(160, 2048))
    hits = rotlab.find(image, EDGES, checkpoint=tmp_path / "kept")
    assert_found(hits, poses, distance=0.03, turn=0.05)
    pd.testing.assert_frame_equal(rotlab.find(da.from_array(image, (50, 333)), EDGES), hits)
    resumed = rotlab.search(image, EDGES, checkpoint=tmp_path / "kept")
    pd.testing.assert_frame_equal(resumed.result(), hits)
    assert resumed.resumed_tiles == 2
    other = rotlab.search(image, EITHER_WAY, threshold=EDGES.threshold, checkpoint=tmp_path / "kept")
    assert other.wait() and other.resumed_tiles == 0


@pytest.mark.parametrize("hiding", ["nodata", "border"])
def test_what_lies_off_the_valid_pixels_is_missing(hiding):
    image = on_plain((80.3, 100.2, 0))
    image[:, 112:] = np.nan
    image = image if hiding == "nodata" else image[:, :112]
    hits = rotlab.find(image, EDGES)
    assert_found(hits, np.array([[80.3, 100.2, 0]]), distance=0.05, turn=0.1)
    assert 0.8 < hits.visible[0] < 0.95 and hits.visible[0] - 0.08 < hits.score[0] <= hits.visible[0]
    assert rotlab.find(image, EDGES, min_visible=0.95).empty


@pytest.mark.parametrize("size", [0.985, 1.015])
def test_a_part_of_a_slightly_other_size_is_still_centred(size):
    large = photograph(shapely.transform(PLATE, lambda points: 3 * points), 171)
    pose = np.array([[140.3, 139.6, 25, size]])
    hits = rotlab.find(on_plain(*pose, part=large, shape=(280, 280)), rotlab.Template(large, match="edges"))
    assert_found(hits, pose, distance=0.05, turn=0.05)
    assert hits.size_ratio[0] == 1


def test_specks_of_nodata_hide_no_edges():
    small = photograph(shapely.transform(PLATE, lambda points: 0.8 * points), 55)
    image, poses = spoiled(part=small)
    image[np.random.default_rng(0).random(image.shape) < 0.08] = np.nan
    hits = rotlab.find(image, rotlab.Template(small, match="edges"))
    assert_found(hits, poses, distance=0.1, turn=0.3)
    assert hits.score.min() > 0.9


def test_a_ring_has_no_error_of_angle_and_rings_may_lie_within_each_other():
    ring = shapely.Point(0, 0).buffer(30, 64) - shapely.Point(0, 0).buffer(20, 64)
    circle = rotlab.Template.from_outline(shapely.Point(0, 0).buffer(25, 64))
    hits = rotlab.find(np.pad(photograph(ring), 10, "edge"), circle, scales=slice(0.7, 1.3))
    assert sorted(25 * hits.size_ratio) == pytest.approx([20, 30], abs=0.1)
    assert hits.angle_se.isna().all() and hits.row_se.max() < 0.05


def test_a_mask_leaves_out_edges_and_adds_none():
    marked, mask = PART.copy(), np.ones(PART.shape, bool)
    marked[2:8, 50:68], mask[:12, 46:] = 255, False
    image = on_plain((80, 100, 70))
    assert rotlab.find(image, rotlab.Template(marked, match="edges")).score[0] < 0.9
    assert rotlab.find(image, rotlab.Template(marked, mask, match="edges")).score[0] > 0.98


def test_edges_of_colour_alone_are_matched():
    def coloured(grey):
        return np.dstack([grey, 250 - grey * 0.299 / 0.587, np.full_like(grey, 90)])

    poses = np.array([[70.2, 90.7, 123]])
    image = coloured(on_plain(*poses)) + np.random.default_rng(0).normal(0, 3, (160, 200, 3))
    assert_found(rotlab.find(image, rotlab.Template(coloured(PART), match="edges")), poses, distance=0.1)
    assert_found(rotlab.find(np.dstack(3 * [on_plain(*poses)]), EDGES), poses, distance=0.1)


def test_a_cut_template_finds_its_example_and_the_others():
    image, poses = spoiled()
    region = rotlab.Region(*poses[0, :2], 62, 54, angle=poses[0, 2])
    template = rotlab.Template.cut(image, region, match="edges", polarity=False)
    assert_found(rotlab.find(255 - image, template), poses, distance=0.1, turn=0.2)


def test_a_template_is_resized_to_the_ground_of_a_coarser_image():
    image = xr.DataArray(
        on_plain((80, 100, 30, 0.7)), {"y": 4e6 - np.arange(160), "x": 5e5 + np.arange(200)}, ("y", "x")
    ).assign_attrs(crs="EPSG:32633")
    template = rotlab.Template(PART, match="edges", resolution=0.7)
    hits = rotlab.find(image, template)
    assert_found(hits, np.array([[80, 100, 30]]), distance=0.1, turn=0.3)
    stretches = rotlab.outlines(image, hits, template)
    assert stretches.crs == hits.crs and stretches.within(hits.geometry[0]).all()
    assert stretches.length.sum() == pytest.approx(0.7 * PLATE.length, rel=0.1)


def test_hits_have_their_place_in_metres_and_keep_their_errors_in_files(tmp_path):
    Image.fromarray(on_plain((80, 120, 30)).astype(np.uint8)).save(tmp_path / "tray.png")
    hits = rotlab.find(rotlab.open_image(tmp_path / "tray.png", pixel_size=5e-5), EDGES)
    assert [hits.x_m[0], hits.y_m[0]] == pytest.approx([0.006, 0.004], abs=2e-6)
    for suffix in ("csv", "gpkg", "shp", "parquet"):
        names = ["row_se", "col_se", "angle_se", "x_m", "y_m"]
        saved = rotlab.read(rotlab.write(hits, tmp_path / f"hits.{suffix}"), tmp_path / "tray.png")
        np.testing.assert_allclose(saved[names], hits[names], rtol=1e-3)


def test_the_missing_stretch_of_an_outline_is_where_the_part_is_chipped():
    chipped = photograph(PLATE - shapely.Point(14, 2).buffer(6))
    image = np.hstack([on_plain((80, 100, 0)), on_plain((80, 100, 90), part=chipped)])
    hits = rotlab.find(image, EDGES)
    stretches = rotlab.outlines(image, hits, EDGES)
    [missing] = stretches[~stretches.is_found].itertuples()
    assert hits.col[missing.hit] == pytest.approx(300, abs=0.1)
    assert missing.geometry.centroid.distance(shapely.Point(298, 72)) < 1.5
    assert missing.length_px == pytest.approx(12, abs=3)
    [red] = [
        one
        for one in rotlab.plot.hits(image, hits, template=EDGES).axes[0].collections
        if one.get_linewidth()[0] > 2
    ]
    np.testing.assert_allclose(red.get_segments()[0], missing.geometry.coords)
    with pytest.raises(ValueError, match="edges"):
        rotlab.outlines(image, hits, rotlab.Template(PART))


@pytest.mark.parametrize("template", [EDGES, EITHER_WAY], ids=["polarity", "either way"])
def test_a_saved_or_pickled_template_finds_the_same(template, tmp_path):
    image = np.hstack([spoiled("reversed", 2, shape=(120, 230))[0], spoiled("glare", 2, shape=(120, 230))[0]])
    hits = rotlab.find(image, template)
    assert len(hits) == (2 if template is EDGES else 4)
    template.save(tmp_path / "part.rotlab")
    for copy in (rotlab.Template.load(tmp_path / "part.rotlab"), pickle.loads(pickle.dumps(template))):
        pd.testing.assert_frame_equal(rotlab.find(image, copy), hits)


@pytest.mark.parametrize("shape", [(12, 12), (12, 300), (90, 13)])
def test_a_tiny_part_is_found_in_a_tiny_image(shape):
    part = photograph(shapely.Polygon([(0, 0), (8, 0), (0, 7)]), 12)
    image = np.pad(part, [(0, side - 12) for side in shape], "edge")
    assert_found(rotlab.find(image, rotlab.Template(part, match="edges")), np.array([[5.5, 5.5, 0]]))


@pytest.mark.parametrize(
    ("pixels", "options", "message"),
    [
        (PART, {"match": "edge"}, "match must be"),
        (PART, {"polarity": False}, 'Add match="edges"'),
        (PART, {"match": "edges", "polarity": "no"}, "True or False"),
        (np.eye(2), {"match": "edges"}, "no edges"),
    ],
)
def test_bad_arguments_are_named(pixels, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rotlab.Template(pixels, **options)
