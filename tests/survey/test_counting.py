import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import rotlab
from rotlab.io.writing.outputs import TABLE_FORMATS

BLANK = np.zeros((600, 800), np.uint8)
HALVES = geopandas.GeoDataFrame(
    {"Name": ["west", "east"]}, geometry=shapely.box([-0.5, 399.5], -0.5, [399.5, 799.5], 599.5)
)


@pytest.fixture(scope="module")
def herd(boxes):
    """Clustered cows and sheep. The detector misses a fifth, all sheep in one corner, and invents some."""
    random = np.random.default_rng(0)
    places = random.uniform((60, 60), (740, 540), (12, 1, 2)) + random.normal(0, 45, (12, 30, 2))
    places = places.reshape(-1, 2).clip(5, (794, 594))
    names = random.choice(["cow", "sheep"], len(places))
    is_found = (random.random(len(places)) > 0.2) & ~((names == "sheep") & (places < 250).all(axis=1))
    invented = random.uniform(5, (794, 594), (25, 2))
    hits = boxes(
        np.vstack([places[is_found] + random.normal(0, 1, (is_found.sum(), 2)), invented]),
        template=[*names[is_found], *["cow"] * 25],
        score=np.append(random.uniform(0.5, 1, is_found.sum()), random.uniform(0.5, 0.7, 25)),
    )
    return hits, geopandas.GeoDataFrame({"class": names}, geometry=shapely.points(places))


def test_hits_are_counted_by_zone_and_class_with_no_interval(boxes):
    hits = boxes(
        [(10, 10), (399.5, 20), (500, 30), (600, 30), (900, 30)],
        template=["cow", "cow", "sheep", "sheep", "cow"],
        status=["accepted", "", "unreviewed", "Rejected", "added"],
    )
    table = rotlab.count(hits, HALVES)
    assert table[["zone", "class", "found"]].to_numpy().tolist() == [
        ["west", "cow", 1],
        ["west", "sheep", 0],
        ["east", "cow", 1],  # on the line between the zones, and so in one of them
        ["east", "sheep", 1],
    ]
    assert table[["estimate", "low", "high"]].isna().all(axis=None)
    assert rotlab.count(hits).set_index("class").found.to_dict() == {"cow": 3, "sheep": 1}
    assert rotlab.count(hits[:0], HALVES).found.tolist() == [0, 0]


def test_counts_in_overlapping_zones_are_those_of_brute_force(boxes):
    random = np.random.default_rng(1)
    places = random.uniform(-500, 500, (2000, 2))
    zones = shapely.buffer(shapely.points(random.uniform(-500, 500, (60, 2))), random.uniform(5, 200, 60))
    expected = [shapely.contains_xy(zone, *places.T).sum() for zone in zones]
    assert rotlab.count(boxes(places), geopandas.GeoSeries(zones)).found.tolist() == expected


def test_zones_may_be_in_another_crs_or_drawn_in_qgis(orchard, boxes):
    _, trees, blocks, _ = orchard
    expected = [trees.centroid.within(block).sum() for block in blocks.geometry]
    assert rotlab.count(trees, blocks.to_crs(4326)).found.tolist() == expected
    hits = boxes([(10, 20), (10, 90)], row=[20, 90], col=[10, 10])
    assert rotlab.count(hits, shapely.box(0, -50, 50, 0)).found.tolist() == [1]
    with pytest.raises(ValueError, match="no CRS"):
        rotlab.count(hits, blocks)
    with pytest.raises(ValueError, match="not a polygon"):
        rotlab.count(hits, shapely.Point(3, 3))


def test_each_image_of_a_table_is_counted_apart(boxes):
    hits = boxes([(5, 5)] * 3, source=["b.png", "a.png", "b.png"])
    assert rotlab.count(hits)[["source", "found"]].to_numpy().tolist() == [["a.png", 1], ["b.png", 2]]
    hits.attrs["source"] = ["a.png", "b.png", "empty.png"]
    assert rotlab.count(hits).found.tolist() == [1, 2, 0]
    with pytest.raises(ValueError, match="one image"):
        rotlab.sample_quadrats(BLANK, hits)
    with pytest.raises(ValueError, match="No hit lies on this image"):
        rotlab.sample_quadrats(BLANK, boxes([(5000, 5000)]))


def test_a_patch_of_misses_that_the_quadrats_may_not_meet_is_allowed_for(orchard):
    image, trees, *_ = orchard
    hits = trees[18:]  # the first two rows of one block
    draws = (rotlab.sample_quadrats(image, hits, seed=seed) for seed in range(40))
    table = pd.concat(rotlab.count(hits, quadrats=quadrats, truth=trees) for quadrats in draws)
    assert (table.estimate == len(hits)).sum() >= 8
    assert ((table.low <= len(trees)) & (len(trees) <= table.high)).sum() >= 37


def test_estimates_are_unbiased_and_their_intervals_hold_the_truth(herd):
    hits, truth = herd
    draws = [rotlab.sample_quadrats(BLANK, hits, seed=seed) for seed in range(150)]
    for zones in (None, HALVES):
        tables = [rotlab.count(hits, zones, quadrats=quadrats, truth=truth) for quadrats in draws]
        true = rotlab.count(truth, zones).found.to_numpy()
        estimate, low, high = (
            np.array([table[name] for table in tables]) for name in ("estimate", "low", "high")
        )
        tolerance = 3.5 * estimate.std(axis=0) / np.sqrt(len(draws))
        assert (abs(estimate.mean(axis=0) - true) < tolerance).all()
        assert (abs(tables[0].found - true) > tolerance).any()  # so the hits alone would fail
        assert (((low <= true) & (true <= high)).mean(axis=0) >= 0.88).all()
        assert np.median((high - low) / true) < (0.6 if zones is None else 1)


def test_truth_outside_the_quadrats_changes_nothing(herd):
    hits, truth = herd
    quadrats = rotlab.sample_quadrats(BLANK, hits)
    checked = truth[truth.within(quadrats.union_all())]
    pd.testing.assert_frame_equal(
        *(rotlab.count(hits, quadrats=quadrats, truth=own) for own in (truth, checked))
    )


def test_a_check_of_every_cell_is_exact(herd):
    hits, truth = herd
    quadrats = rotlab.sample_quadrats(BLANK, hits, n=12, side=200)
    table = rotlab.count(hits, HALVES, quadrats=quadrats, truth=truth)
    for name in ("estimate", "low", "high"):
        assert table[name].tolist() == rotlab.count(truth, HALVES).found.tolist()


def test_hits_that_were_corrected_in_the_quadrats_do_not_flatter_the_count(herd):
    hits, truth = herd
    estimates = []
    for seed in range(40):
        quadrats = rotlab.sample_quadrats(BLANK, hits, seed=seed)
        checked = quadrats.union_all()
        added = truth[truth.within(checked)].rename(columns={"class": "template"})
        corrected = pd.concat([hits[~hits.centroid.within(checked)], added])
        estimates.append(
            rotlab.count(corrected, quadrats=quadrats, truth=truth).set_index("class").estimate["sheep"]
        )
    true, flattered = ((truth["class"] == "sheep").sum(), (corrected.template == "sheep").sum())
    assert abs(np.mean(estimates) - true) < 3.5 * np.std(estimates) / np.sqrt(40) < true - flattered


def test_a_class_or_a_scene_without_hits_is_still_estimated(herd):
    hits, truth = herd
    for own in (hits[hits.template == "cow"], hits[:0]):
        draws = (rotlab.sample_quadrats(BLANK, own, seed=seed) for seed in range(40))
        tables = pd.concat(rotlab.count(own, quadrats=quadrats, truth=truth) for quadrats in draws)
        sheep, true = tables[tables["class"] == "sheep"], (truth["class"] == "sheep").sum()
        assert (sheep.found == 0).all()
        assert ((sheep.low <= true) & (true <= sheep.high)).sum() >= 34


@pytest.mark.parametrize("shape", [(600, 800), (40, 3000), (3000, 333), (97, 101)])
@pytest.mark.parametrize("n", [2, 7, 20, 60])
def test_quadrats_are_squares_apart_that_cover_at_most_a_quarter(boxes, shape, n):
    hits = boxes(np.random.default_rng(n).uniform(0, shape[::-1], (30, 2)) - 0.5)
    quadrats = rotlab.sample_quadrats(np.zeros(shape, np.uint8), hits, n)
    sides = quadrats.bounds.to_numpy()[:, 2:] - quadrats.bounds.to_numpy()[:, :2]
    assert len(quadrats) == n
    assert (sides.max(axis=1) / sides.min(axis=1)).max() < 1.7
    assert quadrats.union_all().area == pytest.approx(quadrats.area.sum())
    most = min(np.prod(shape) / 4, n * min(shape) ** 2)  # no square is wider than the image
    assert 0.6 < quadrats.area.sum() / most <= 1 + 1e-9
    assert quadrats.within(shapely.box(-0.51, -0.51, shape[1] - 0.49, shape[0] - 0.49)).all()
    assert (quadrats.cells / quadrats.drawn * quadrats.area).sum() == pytest.approx(np.prod(shape))


def test_a_quadrat_holds_a_handful_however_many_hits_there_are(boxes):
    hits = boxes(np.random.default_rng(0).uniform(0, (799, 599), (20_000, 2)), side=2)
    assert 3 < rotlab.sample_quadrats(BLANK, hits).found.mean() < 10


def test_quadrats_keep_to_the_searched_and_valid_ground():
    chip = rotlab.samples.chip(33)
    image = np.tile(np.pad(chip, 15, "edge"), (8, 8)).astype(np.float32)
    image[:, :252] = np.nan
    area = shapely.Polygon([(0, 0), (500, 0), (500, 500)])
    hits = rotlab.find(image, chip, area=area)
    ground = area & shapely.box(251.5, -1, 600, 600)
    draws = [rotlab.sample_quadrats(image, hits, seed=seed) for seed in range(12)]
    assert max(quadrats.area.sum() for quadrats in draws) <= ground.area / 4
    every = pd.concat(draws)
    assert every.within(area.buffer(0.01)).all()
    assert (every.intersection(ground).area > 0).all()


@pytest.mark.filterwarnings("ignore:The image has no CRS")
@pytest.mark.parametrize("suffix", TABLE_FORMATS)
@pytest.mark.parametrize("is_on_map", [True, False])
def test_quadrats_and_truth_can_be_saved_and_checked_in_a_gis(orchard, tmp_path, suffix, is_on_map):
    image, trees, _, hits = orchard
    if not is_on_map:
        image = image.to_numpy()
        hits = hits[["row", "col", "score"]].set_geometry(shapely.points(hits.col, hits.row))
        hits.attrs = {}
        trees = trees[["row", "col"]].set_geometry(shapely.points(trees.col, trees.row))
    quadrats = rotlab.sample_quadrats(image, hits)
    paths = {
        name: rotlab.write(table, tmp_path / f"{name}{suffix}")
        for name, table in {"hits": hits, "quadrats": quadrats, "truth": trees}.items()
    }
    expected = rotlab.count(hits, quadrats=quadrats, truth=trees)
    pd.testing.assert_frame_equal(rotlab.count(**paths), expected)
    pd.testing.assert_frame_equal(
        rotlab.count(hits, quadrats=rotlab.read(paths["quadrats"]), truth=trees), expected
    )
    assert expected.low[0] < len(trees) < expected.high[0]


def test_what_would_bias_a_count_is_refused(herd):
    hits, truth = herd
    quadrats = rotlab.sample_quadrats(BLANK, hits)
    for changes, message in [
        ({"truth": None}, "needs both"),
        ({"quadrats": quadrats[1:]}, "not one whole sample"),
        ({"quadrats": quadrats[quadrats.stratum > 1]}, "not one whole sample"),
        ({"quadrats": pd.concat([quadrats, quadrats])}, "not one whole sample"),
        ({"quadrats": quadrats[["geometry"]]}, "have no stratum"),
        ({"truth": truth.set_geometry(truth.translate(5000, 5000))}, "near the quadrats"),
        ({"truth": truth.assign(**{"class": "goat"})}, "none of the hits'"),
    ]:
        with pytest.raises(ValueError, match=message):
            rotlab.count(hits, **{"quadrats": quadrats, "truth": truth} | changes)
