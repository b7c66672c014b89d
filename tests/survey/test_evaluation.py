import geopandas
import numpy as np
import pytest
import shapely

import rotlab

LABELS = [(10, 10), (40, 10), (70, 10), (100, 10)]


@pytest.mark.parametrize("as_points", [False, True])
def test_a_case_worked_by_hand(boxes, as_points):
    """By score the hits are right, false, right, a second on the first object, right. One label is missed."""
    hits = boxes([(41, 11), (11, 9), (72, 10), (200, 200), (8, 12)], score=[0.7, 0.9, 0.5, 0.8, 0.6])
    labels = boxes(LABELS).set_axis(list("abcd"))
    result = rotlab.evaluate(hits, labels.centroid.to_frame() if as_points else labels)
    assert (result.precision, result.recall, result["f1"]) == pytest.approx((3 / 5, 3 / 4, 6 / 9))
    assert result.average_precision == pytest.approx((1 + 2 / 3 + 3 / 5) / 4)
    assert (result.best_threshold, result.best_f1) == pytest.approx((0.5, 6 / 9))
    assert result.hits.outcome.tolist() == ["right", "right", "right", "false", "false"]
    assert result.labels.outcome.tolist() == ["right", "right", "right", "missed"]
    assert result.labels.match[:3].tolist() == [1, 0, 2]
    assert result.classes[["right", "false", "missed"]].to_numpy().tolist() == [[3, 2, 1]]


def test_no_threshold_parts_equal_scores(boxes):
    for places in ([(10, 10), (200, 200), (300, 300)], [(300, 300), (200, 200), (10, 10)]):
        result = rotlab.evaluate(boxes(places, score=[0.8] * 3), boxes(LABELS[:1]))
        assert (result.average_precision, result.best_f1) == pytest.approx((1 / 3, 1 / 2))


def test_a_hit_of_the_wrong_class_is_false_and_its_object_missed(boxes):
    hits = boxes(LABELS[:3], template=["car", "car", "bus"], score=[0.9, 0.6, 0.8])
    labels = boxes(LABELS, Class=["car", "Bus ", "bus", "van"])
    result = rotlab.evaluate(hits, labels)
    assert result.classes.f1.to_dict() == pytest.approx({"car": 2 / 3, "bus": 2 / 3, "van": 0})
    assert result.classes.best_threshold["car"] == 0.9
    assert result.summary.loc["all classes", ["right", "false", "missed"]].tolist() == [2, 1, 2]
    assert (
        rotlab.evaluate(hits.assign(template=["1", "1", "2"]), labels.assign(Class=[1.0, 2, 2, 3])).f1
        == result.f1
    )
    assert rotlab.evaluate(hits, labels.drop(columns="Class")).precision == 1
    assert rotlab.evaluate(hits.assign(template="template"), labels).precision == 1


def test_a_hit_claims_the_nearest_of_overlapping_labels(boxes):
    result = rotlab.evaluate(boxes([(13, 10), (7, 10)], score=[0.9, 0.8]), boxes([(10, 10), (14, 10)]))
    assert result.hits.match.tolist() == [1, 0]


def test_the_middle_of_a_label_can_be_asked_for(boxes):
    hits, labels = boxes([(12.9, 10), (43.1, 10)]), boxes(LABELS[:2])
    assert rotlab.evaluate(hits, labels, middle=0.6).hits.outcome.tolist() == ["right", "false"]
    assert labels.area.tolist() == [100, 100]


def test_only_the_area_is_judged_and_a_pair_lies_with_its_label(boxes):
    hits = boxes([(10, 10), (43, 10), (20, 40), (300, 300)])
    result = rotlab.evaluate(hits, boxes(LABELS), area=shapely.box(0, 0, 42, 50))
    assert result.hits.outcome.tolist() == ["right", "right", "false"]
    assert result.recall == 1


def test_a_review_serves_as_labels_and_images_are_kept_apart(boxes):
    hits = boxes([(10, 10), (10, 10)], source=["a", "b"])
    labels = boxes([(10, 10), (10, 10)], source=["a", "b"], status=["rejected", "accepted"])
    assert rotlab.evaluate(hits, labels).hits.outcome.tolist() == ["false", "right"]
    with pytest.raises(ValueError, match="differ in source"):
        rotlab.evaluate(hits, boxes(LABELS))


def test_nothing_found_and_nothing_labelled(boxes):
    nothing_found, nothing_labelled = (
        rotlab.evaluate(boxes([]), boxes(LABELS)),
        rotlab.evaluate(boxes(LABELS), boxes([])),
    )
    assert (nothing_found.recall, nothing_found.f1, nothing_found.average_precision) == (0, 0, 0)
    assert np.isnan([nothing_found.precision, nothing_labelled.recall, nothing_labelled.best_threshold]).all()
    assert nothing_labelled.precision == 0


def test_points_need_polygons_and_many_may_be_one_feature(boxes):
    points = geopandas.GeoSeries([shapely.MultiPoint(LABELS)])
    assert rotlab.evaluate(boxes(LABELS[:3]), points).recall == 0.75
    with pytest.raises(ValueError, match="must be polygons"):
        rotlab.evaluate(points.explode().to_frame(), points)


def test_labels_in_a_file_and_another_crs(orchard, tmp_path):
    _, trees, _, hits = orchard
    trees.to_crs(4326).to_file(tmp_path / "trees.geojson")
    assert rotlab.evaluate(hits, tmp_path / "trees.geojson").f1 == rotlab.evaluate(hits, trees).f1 > 0.8
