from pathlib import Path

import pandas as pd
import pytest

import rotlab


@pytest.fixture
def saved(command):
    """The orchard's trees and blocks, with the hits of three marks, all in files."""
    image, trees, blocks = rotlab.samples.orchard()
    marks = " ".join(
        f"--circle {tree.row} {tree.col} {1.1 * tree.radius}" for tree in trees[5::180].itertuples()
    )
    for name, result in {"scene.tif": image, "trees.geojson": trees, "blocks.shp": blocks}.items():
        rotlab.write(result, name)
    assert "found.html" in command.succeeds(f"find scene.tif {marks} -o hits.gpkg --report found.html")
    return rotlab.read("hits.gpkg"), trees, blocks


def test_from_hits_to_an_audited_report(command, saved):
    hits, trees, blocks = saved
    assert f"<b>{len(hits)}</b>" in Path("found.html").read_text("utf-8")
    assert command.succeeds("count hits.gpkg").split() == ["class", "found", "template", str(len(hits))]
    assert "12 squares" in command.succeeds(
        "quadrats scene.tif --hits hits.gpkg -n 12 --seed 3 -o squares.kml"
    )
    audit = "count hits.gpkg --zones blocks.shp --quadrats squares.kml --truth trees.geojson"
    command.succeeds(f"{audit} -o counts.csv --image scene.tif --report count.html --title 'Apples & pears'")
    quadrats = rotlab.sample_quadrats("scene.tif", hits, 12, 3)
    pd.testing.assert_frame_equal(
        pd.read_csv("counts.csv"),
        rotlab.count(hits, blocks, quadrats=quadrats, truth=trees),
        check_dtype=False,
    )
    assert "<h1>Apples &amp; pears</h1>" in Path("count.html").read_text("utf-8")
    assert "needs --image" in command.fails(f"{audit} --report other.html")
    assert "needs both" in command.fails("count hits.gpkg --quadrats squares.kml")
    assert "overwrite the input" in command.fails("quadrats scene.tif --hits hits.gpkg -o hits.gpkg")


def test_hits_are_judged_against_labels_in_any_format(command, saved):
    hits, trees, _ = saved
    expected = rotlab.evaluate(hits, trees)
    assert f"{expected.f1:.3f}" in command.succeeds("evaluate hits.gpkg trees.geojson -o judged.gpkg")
    outcomes = rotlab.read("judged.gpkg").outcome.value_counts().to_dict()
    assert outcomes == expected.classes[["right", "false", "missed"]].sum().to_dict()
    trees[["row", "col"]].to_csv("pixels.csv", index=False)
    assert "--image" in command.fails("evaluate hits.gpkg pixels.csv")
    printed = command.succeeds("evaluate hits.gpkg pixels.csv --image scene.tif --report accuracy.html")
    assert f"{rotlab.evaluate(hits, trees.centroid).f1:.3f}" in printed
    assert "<h2>Accuracy</h2>" in Path("accuracy.html").read_text("utf-8")
