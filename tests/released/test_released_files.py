"""Files that released versions saved. They are never regenerated: each release adds its own.

The reviews are of `rotlab.samples.airfield((700, 1000))`, on the map with a box and in pixels with a circle.
The hits are what the learned template found on `airfield(1024, seed=1)`.
The review of a turned photograph is opened in tests/io/test_orientation.py.
"""

import shutil
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest

import rotlab
from rotlab.io.images.image import view_of
from rotlab.io.tables.hits import read_hits

FOLDER = Path(__file__).parent
POSE = ["row", "col", "angle", "size_ratio", "score"]
each_format = pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])


@pytest.fixture(scope="module")
def reviewed():
    return rotlab.samples.airfield((700, 1000))[0].compute()


@pytest.fixture(scope="module")
def searched():
    return rotlab.samples.airfield(1024, seed=1)[0].compute()


@pytest.fixture(scope="module")
def found_again(searched):
    return rotlab.find(searched, rotlab.Template.load(FOLDER / "aircraft_version_1.rotlab"))


@each_format
def test_a_version_1_template_gives_the_saved_hits(searched, found_again, suffix):
    saved = read_hits(FOLDER / f"hits_of_aircraft{suffix}", view_of(searched))
    columns = [*POSE, "height", "width", "heading", "length_m"]
    np.testing.assert_allclose(found_again[columns], saved[columns], atol=0.01)
    assert not saved.is_round.any()


def test_a_version_1_plain_template_finds_its_example(reviewed):
    [hit] = rotlab.find(reviewed, rotlab.Template.load(FOLDER / "plain_version_1.rotlab"), top=1).itertuples()
    assert (hit.row, hit.col, hit.score) == pytest.approx((301.81, 284.85, 1), abs=0.02)
    assert (hit.height, hit.width, hit.is_round) == (33, 33, True)


@each_format
@pytest.mark.parametrize("place", ["on_map", "in_pixels"])
@pytest.mark.filterwarnings("ignore:The image has no CRS")
def test_a_review_resumes_whole_and_survives_being_saved_again(reviewed, tmp_path, place, suffix):
    image = reviewed if place == "on_map" else reviewed.to_numpy().transpose(1, 2, 0)
    path = shutil.copy(FOLDER / f"review_{place}{suffix}", tmp_path)
    saved = pd.read_csv(FOLDER / f"review_{place}.csv")
    for _ in range(2):
        viewer = rotlab.explore(image, hits=path)
        assert viewer.wait(120) and viewer.error == "" and viewer.template is not None
        hits = viewer.hits
        np.testing.assert_allclose(hits[POSE], saved[POSE], atol=1e-6)
        assert hits.status.tolist() == saved.status.tolist()
        assert (
            hits.hausdorff_distance(geopandas.GeoSeries.from_wkt(saved.geometry, crs=hits.crs)).max() < 1e-3
        )
        assert hits[["height", "width"]].iloc[1].tolist() == pytest.approx([30, 18], abs=1e-3)
        assert hits.is_round.sum() == (0 if place == "on_map" else len(hits) - 1)
        viewer.reject(hits.query("status == 'accepted'"))
        assert viewer.wait(120)
        viewer.undo()
        viewer.close()
    # Such a file cannot name its image, so the review has moved.
    assert Path(path).read_bytes() == (FOLDER / Path(path).name).read_bytes()
    assert b"is_round" in (tmp_path / f"review_{place}-2{suffix}").read_bytes()


def test_a_users_own_height_column_is_kept(searched, tmp_path):
    pd.read_csv(FOLDER / "hits_of_aircraft.csv").assign(height=11.5).to_csv(tmp_path / "a.csv", index=False)
    hits = read_hits(tmp_path / "a.csv", view_of(searched))
    assert (hits.user_height == 11.5).all() and (hits.height > 30).all()
