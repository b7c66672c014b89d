import threading

import geopandas
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rotlab
from rotlab.widgets.viewer import searching

COLUMNS = ["row", "col", "angle", "score"]


@pytest.fixture(scope="module")
def scene():
    image, truth = rotlab.samples.airfield((700, 1000))
    return image.compute(), truth


@pytest.fixture(autouse=True)
def no_pause(monkeypatch, tmp_path):
    monkeypatch.setattr(searching, "PAUSE", 0)
    monkeypatch.chdir(tmp_path)


def region_of(aircraft):
    return rotlab.Region(aircraft.row, aircraft.col, aircraft.height, aircraft.width, aircraft.angle)


def settled(viewer):
    assert viewer.wait(120)
    assert viewer.error == ""
    return viewer


def taught(scene, **options):
    viewer = rotlab.explore(scene[0], **options)
    viewer.mark(region_of(scene[1].iloc[2]))
    return settled(viewer)


def waiting(viewer):
    return viewer.hits.query("status == 'unreviewed'")


def statuses_near(hits, place):
    return hits["status"][np.hypot(hits["row"] - place.row, hits["col"] - place.col) < 15].tolist()


@pytest.fixture(scope="module")
def found(scene):
    return rotlab.find(scene[0], rotlab.Template.cut(scene[0], region_of(scene[1].iloc[2])), top=8)


def test_one_example_finds_each_aircraft_once(scene):
    viewer = taught(scene)
    hits = viewer.hits
    assert all(len(statuses_near(hits, aircraft)) == 1 for aircraft in scene[1].itertuples())
    assert statuses_near(hits, scene[1].iloc[2]) == ["added"]
    plain = rotlab.find(scene[0], viewer.template)
    assert viewer.count == len(plain)
    assert list(hits.columns) == [*plain.columns, "status"]
    assert hits.crs == plain.crs


def test_verdicts_teach_and_keep_their_places_whatever_the_threshold(scene):
    viewer = taught(scene)
    first, (good, bad) = viewer.template, waiting(viewer).tail(2).itertuples()
    viewer.accept(waiting(viewer).loc[[good.Index]])
    viewer.reject(waiting(viewer).tail(1))
    assert settled(viewer).template is not first
    for viewer.threshold in (0.2, 1):
        assert statuses_near(viewer.hits, good) == ["accepted"]
        assert statuses_near(viewer.hits, bad) == ["rejected"]
    assert viewer.count == 2
    assert sorted(geopandas.read_file(viewer.export("out.gpkg"))["status"]) == ["accepted", "added"]


def test_exact_mode_is_plain_correlation_and_the_threshold_never_searches(scene, monkeypatch):
    viewer = rotlab.explore(scene[0])
    viewer.mode = "exact"
    viewer.mark(region_of(scene[1].iloc[2]))
    assert settled(viewer).template.model.kind == "plain"
    monkeypatch.setattr(searching, "search", None)
    for viewer.threshold in (0.8, 0.5):
        assert settled(viewer).count == len(
            rotlab.find(scene[0], viewer.template, threshold=viewer.threshold)
        )


@pytest.mark.parametrize("name", ["review.gpkg", "review.geojson", "review.csv"])
def test_a_review_resumes_from_its_file(scene, name):
    viewer = taught(scene, hits=name)
    viewer.reject(waiting(viewer).tail(1))
    viewer.mark(rotlab.Region.circle(600, 500, 30))
    before = settled(viewer).hits
    resumed = settled(rotlab.explore(scene[0], hits=name))
    assert viewer.comm is None
    assert resumed.hits["status"].tolist() == before["status"].tolist()
    np.testing.assert_allclose(resumed.hits[COLUMNS], before[COLUMNS], atol=1e-3)
    assert resumed.template.model.kind == "learned"
    resumed.search()
    assert settled(resumed).hits.query("status != 'unreviewed'")["status"].tolist() == [
        "added",
        "added",
        "rejected",
    ]
    resumed.close()


def test_hits_from_elsewhere_keep_their_rows_and_columns_through_a_search(scene, found):
    rotlab.write(found.assign(note=[f"n{number}" for number in range(8)]), "mine.gpkg")
    viewer = rotlab.explore(scene[0], hits="mine.gpkg")
    assert viewer.count == 8
    viewer.reject(viewer.hits.tail(1))
    viewer.mark(region_of(scene[1].iloc[5]))
    viewer.threshold = 0.99
    settled(viewer).close()
    saved = geopandas.read_file("mine.gpkg").dropna(subset="note").set_index("note")
    assert sorted(saved.index) == [f"n{number}" for number in range(8)]
    assert saved.loc["n7", "status"] == "rejected"


def test_a_file_that_was_changed_elsewhere_is_left_alone(scene, found):
    rotlab.write(found, "hits.gpkg")
    viewer = rotlab.explore(scene[0], hits="hits.gpkg")
    rotlab.write(found.head(3), "hits.gpkg")
    viewer.accept(viewer.hits.head(1))
    viewer.wait()
    assert "hits-2.gpkg" in viewer.error
    assert len(geopandas.read_file("hits.gpkg")) == 3
    assert geopandas.read_file("hits-2.gpkg")["status"][0] == "accepted"
    again = rotlab.explore(scene[0], hits="hits.gpkg")
    assert (again.count, again.hits["status"][0], viewer.comm) == (8, "accepted", None)
    assert "hits-2.gpkg, where this review moved" in again._canvas.notice
    again.close()


@pytest.fixture(scope="module")
def other_image():
    return rotlab.samples.airfield((700, 1000), seed=3)[0].roll(x=300).compute()


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])
def test_a_review_knows_its_image_wherever_both_are_moved(scene, found, other_image, tmp_path, suffix):
    review = rotlab.write(found, f"review{suffix}")
    viewer = rotlab.explore(rotlab.write(scene[0], "scene.tif"), hits=review)
    viewer.reject(viewer.hits.tail(1))
    viewer.close()
    review, picture = review.rename(f"moved{suffix}"), (tmp_path / "scene.tif").rename("moved.tif")
    saved = review.read_bytes()
    with pytest.raises(ValueError, match="review of another image"):
        rotlab.explore(rotlab.write(other_image, "scene.tif"), hits=review)
    assert review.read_bytes() == saved
    assert rotlab.explore(other_image, rotlab.read(review)).count == 7
    viewer = rotlab.explore(picture, hits=review)
    assert viewer.count == 7 and "review_image" not in viewer.hits
    viewer.close()


def test_a_file_that_cannot_name_its_image_is_checked_against_the_pixels(scene, found, other_image):
    with pytest.raises(ValueError, match="review of another image"):
        rotlab.explore(other_image, hits=rotlab.write(found, "many.csv"))
    few = rotlab.write(found.head(2), "few.csv")
    saved, viewer = few.read_bytes(), rotlab.explore(other_image, hits=few)
    viewer.reject(viewer.hits.head(1))
    viewer.close()
    assert "may be of another image" in viewer.error
    assert few.read_bytes() == saved
    assert rotlab.read("few-2.csv")["status"].tolist() == ["rejected", "unreviewed"]


@pytest.mark.parametrize("name", ["review.gpkg", "review.geojson", "review.csv"])
def test_a_stopped_search_resumes_as_stopped_and_with_its_threshold(scene, name):
    viewer = taught(scene, hits=name)
    viewer._searcher.coverage, viewer.threshold = 0.11, 0.37
    viewer.close()
    resumed = settled(rotlab.explore(scene[0], hits=name))
    assert (resumed.threshold, resumed._canvas.search["progress"]) == (0.37, 0.11)
    assert resumed.hits.attrs["share_searched"] == 0.11
    resumed.close()


def test_a_count_that_the_marks_cannot_support_says_so(scene, monkeypatch):
    assert "Do not trust" not in taught(scene)._canvas.notice
    monkeypatch.setattr("rotlab.widgets.viewer.viewer.POOR_QUALITY", 1.1)
    assert "Do not trust this count" in taught(scene)._canvas.notice


def test_exporting_replaces_neither_the_review_nor_by_button_any_other_file(scene, found, tmp_path):
    viewer = rotlab.explore(scene[0], hits="review.csv")
    with pytest.raises(ValueError, match="holds the review"):
        viewer.export("review.csv")
    (tmp_path / "hits.gpkg").write_text("precious")
    viewer._controls.export.click()
    assert "exists already" in viewer.error
    assert (tmp_path / "hits.gpkg").read_text() == "precious"
    viewer.close()


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from(["accept", "reject"]), st.integers(0, 7)), max_size=6))
def test_the_last_verdict_holds_and_undo_takes_back_each(scene, found, verdicts):
    viewer = rotlab.explore(scene[0], hits=found)
    states = [["unreviewed"] * 8]
    for verb, number in verdicts:
        getattr(viewer, verb)(found.iloc[[number]])
        state = [f"{verb}ed" if index == number else old for index, old in enumerate(states[-1])]
        states += [state] * (state != states[-1])
    for state in reversed(states):
        assert viewer.hits["status"].tolist() == state
        viewer.undo()


def test_undoing_the_example_clears_its_hits(scene):
    viewer = taught(scene)
    viewer.undo()
    assert (len(settled(viewer).hits), viewer.template) == (0, None)


class Endless:
    """A search that is half done for ever."""

    progress = 0.5

    def __init__(self, hits):
        self.partial_hits, self.cancelled, self.polls = hits, threading.Event(), threading.Semaphore(0)

    def wait(self, timeout):
        self.polls.release()
        self.cancelled.wait(timeout)
        return False

    def cancel(self):
        self.cancelled.set()


@pytest.mark.parametrize("action", ["cancel", "close"])
def test_stopping_or_closing_ends_the_search_and_saves_the_hits_so_far(scene, found, monkeypatch, action):
    job = Endless(found.tail(3))
    monkeypatch.setattr(searching, "search", lambda *_, **__: job)
    viewer = rotlab.explore(scene[0], hits="review.gpkg")
    viewer.mode, viewer.threshold = "exact", 0.5
    viewer.mark(region_of(scene[1].iloc[2]))
    assert job.polls.acquire(timeout=60) and job.polls.acquire(timeout=60)
    getattr(viewer, action)()
    assert viewer.wait(60) and job.cancelled.is_set()
    assert len(geopandas.read_file("review.gpkg")) == 1 + (found.tail(3)["score"] >= 0.5).sum() > 1
    viewer.close()


def test_a_failed_search_says_why():
    viewer = rotlab.explore(np.zeros((200, 200)))
    viewer.mode = "exact"
    viewer.mark(rotlab.Region.circle(100, 100, 20))
    viewer.wait()
    assert "constant" in viewer.error


def test_bad_input_is_refused(scene, found):
    viewer = rotlab.explore(scene[0])
    for error, words, call in [
        (ValueError, "must end in", lambda: rotlab.explore(scene[0], hits="hits.txt")),
        (FileNotFoundError, "folder", lambda: rotlab.explore(scene[0], hits="nowhere/hits.csv")),
        (TypeError, "not int", lambda: rotlab.explore(scene[0], hits=3)),
        (ValueError, "'maybe'", lambda: rotlab.explore(scene[0], hits=found.assign(status="maybe"))),
        (ValueError, "no column", lambda: rotlab.explore(scene[0], hits=scene[1])),
        (ValueError, "outside", lambda: viewer.mark(rotlab.Region.circle(-50, 0, 9))),
        (ValueError, "Mark an example", viewer.search),
        (ValueError, "threshold", lambda: setattr(viewer, "threshold", 2)),
        (ValueError, "'fuzzy'", lambda: setattr(viewer, "mode", "fuzzy")),
    ]:
        with pytest.raises(error, match=words):
            call()
