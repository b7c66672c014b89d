import numpy as np
import rasterio

import rotlab


def test_edges_keep_their_place_on_the_map(command, airfield):
    command.succeeds("edges scene.tif -o edges.tif")
    with rasterio.open("edges.tif") as edges, rasterio.open("scene.tif") as scene:
        assert (edges.crs, edges.transform, edges.count) == (scene.crs, scene.transform, 1)
        assert 0.005 < edges.read(1).mean() < 0.3
        np.testing.assert_array_equal(edges.read(1), rotlab.detect_edges("scene.tif")["edge"])


def test_all_adds_the_other_maps(command, airfield):
    command.succeeds("edges scene.tif --all --bands 1 -o edges.tif")
    with rasterio.open("edges.tif") as edges:
        assert {"edge", "strength", "best_angle", "best_offset"} <= set(edges.descriptions)


def test_bad_outputs_are_refused(command, airfield):
    assert "would overwrite" in command.fails("edges scene.tif -o scene.tif")
    assert ".tif" in command.fails("edges scene.tif -o edges.csv")


def test_scales_are_passed_on(command, airfield):
    command.succeeds("edges scene.tif --scales 1.5 -o edges.tif")
    with rasterio.open("edges.tif") as edges:
        np.testing.assert_array_equal(edges.read(1), rotlab.detect_edges("scene.tif", scales=1.5)["edge"])
