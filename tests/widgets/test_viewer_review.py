import os
import shutil
import threading
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import PIL.ImageColor
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rotlab
from rotlab.widgets.viewer import searching
from rotlab.widgets.viewer.pictures import COLOURS

COLUMNS = ["row", "col", "angle", "score"]
RELEASED = Path(__file__).parents[1] / "released"
each_format = pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv"])


@pytest.fixture(scope="module")
def scene():
    image, truth = rotlab.samples.airfield((700, 1000))
    return image.compute(), truth


@pytest.fixture(autouse=True)
def in_empty_folder(monkeypatch, tmp_path):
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


def ask(viewer, kind, **request):
    """Send what the page would."""
    viewer._session.canvas._handle_custom_msg({"kind": kind, "view": "test", "number": 1, **request}, [])


def pose_of(hit):
    return [*hit[["row", "col", "height", "width", "angle", "score"]], False, True, 0]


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
    assert "hits-2.gpkg, where this review moved" in again._session.canvas.saving
    again.close()


@pytest.fixture(scope="module")
def other_image():
    return rotlab.samples.airfield((700, 1000), seed=3)[0].roll(x=300).compute()


@each_format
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


def test_hits_that_name_the_image_open_however_unlike_they_are(found, other_image):
    image = rotlab.open_image(rotlab.write(other_image, "scene.tif"))
    unlike = found.copy()
    unlike.attrs["source"] = image.attrs["source"]
    viewer = rotlab.explore(image, hits=rotlab.write(unlike, "hits.gpkg"))
    assert viewer.count == len(found)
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


@each_format
def test_an_old_review_is_never_overwritten_for_another_date_of_its_place(scene, tmp_path, suffix):
    later = scene[0].copy(data=(scene[0].data * 0.9).astype("uint8"))
    path = Path(shutil.copy(RELEASED / f"review_on_map{suffix}", tmp_path))
    saved, viewer = path.read_bytes(), rotlab.explore(later, hits=path)
    rejected = (viewer.hits["status"] == "rejected").sum()
    viewer.reject(waiting(viewer).tail(1))
    viewer.close()
    assert path.read_bytes() == saved
    assert (rotlab.read(f"review_on_map-2{suffix}")["status"] == "rejected").sum() == rejected + 1
    # On its own image, the first file is still the one that resumes.
    viewer = rotlab.explore(scene[0], hits=path)
    assert (viewer.hits["status"] == "rejected").sum() == rejected
    viewer.close()


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_path_vouches_for_an_image_only_if_that_is_older_than_the_review(scene, found, is_replaced):
    image = rotlab.write(scene[0], Path("scene.tif").absolute())
    review = found.assign(status="accepted")
    review.attrs["source"] = str(image)
    path = rotlab.write(review, "review.gpkg")
    if is_replaced:
        os.utime(path, (image.stat().st_mtime - 60,) * 2)
    viewer = rotlab.explore(image, hits=path)
    viewer.reject(viewer.hits.tail(1))
    viewer.close()
    assert Path("review-2.gpkg").exists() == is_replaced


@each_format
def test_a_stopped_search_resumes_as_stopped_and_with_its_threshold(scene, suffix):
    viewer = taught(scene, hits=f"review{suffix}")
    viewer._review.work.findings.coverage, viewer.threshold = 0.11, 0.37
    viewer.close()
    resumed = settled(rotlab.explore(scene[0], hits=f"review{suffix}"))
    assert (resumed.threshold, resumed._session.canvas.search["progress"]) == (0.37, 0.11)
    assert resumed.hits.attrs["share_searched"] == 0.11
    resumed.close()


def test_exporting_replaces_neither_the_review_nor_by_button_any_other_file(scene, found, tmp_path):
    viewer = rotlab.explore(scene[0], hits="review.csv")
    with pytest.raises(ValueError, match="holds the review"):
        viewer.export("review.csv")
    for kind, name in {
        "export": "a.gpkg",
        "report": "a.html",
        "saveReview": "a.csv",
        "saveTemplate": "a.rotlab",
    }.items():
        (tmp_path / name).write_text("precious")
        ask(viewer, kind, name=name)
        assert "exists already" in viewer.error
        assert (tmp_path / name).read_text() == "precious"
    viewer.close()


def test_undo_brings_back_the_very_hits_and_template_of_each_round_without_a_search(scene, monkeypatch):
    viewer, states = taught(scene), []
    for _ in range(2):
        states.append((viewer.hits, viewer.template))
        viewer.reject(waiting(viewer).head(1))
        assert settled(viewer).template is not states[-1][1]
    monkeypatch.setattr(searching, "search", None)
    for hits, template in reversed(states):
        viewer.undo()
        pd.testing.assert_frame_equal(viewer.hits, hits)
        assert settled(viewer).template is template


@pytest.mark.parametrize("status", ["accepted", "rejected"])
def test_a_verdict_that_was_prepared_needs_no_learning_and_gives_the_same_hits(scene, monkeypatch, status):
    plain, prepared = taught(scene), taught(scene)
    before, pose = prepared.hits, pose_of(waiting(prepared).iloc[-1])
    prepared._session.canvas._handle_custom_msg({"kind": "consider", "view": "test", "pose": pose}, [])
    pd.testing.assert_frame_equal(settled(prepared).hits, before)
    ask(plain, "judge", poses=[pose], status=status)
    assert not settled(plain).hits["score"].equals(before["score"])
    monkeypatch.setattr("rotlab.widgets.viewer.training.learn", None)
    monkeypatch.setattr("rotlab.searching.checkpoint.search_tile", None)
    ask(prepared, "judge", poses=[pose], status=status)
    pd.testing.assert_frame_equal(settled(prepared).hits, plain.hits)


def test_a_cleared_rejection_is_counted_again_at_once(scene):
    viewer = taught(scene)
    before, pose = viewer.count, pose_of(waiting(viewer).iloc[0])
    ask(viewer, "judge", poses=[pose], status="rejected")
    assert settled(viewer).count == before - 1
    with viewer._review.lock:  # which holds off the next round
        ask(viewer, "judge", poses=[pose], status="unreviewed")
        assert viewer.count == before
    assert settled(viewer).count == before


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".csv", ".shp"])
def test_classes_areas_patches_options_and_the_audit_survive_in_the_file(scene, suffix):
    viewer, aircraft = rotlab.explore(scene[0], hits=f"review{suffix}"), scene[1]
    viewer.configure(max_overlap=0.25, scales=slice(0.7, 1.5))
    viewer.add_area(rotlab.Region(350, 480, 690, 900))
    viewer.mark(region_of(aircraft.iloc[2]), '=jet, "été"')
    viewer.accept(waiting(settled(viewer)).tail(1), "007")
    settled(viewer).mark_complete(rotlab.Region.circle(aircraft.row[2], aircraft.col[2], 120))
    ask(settled(viewer), "addClass", name="none yet")
    ask(settled(viewer), "audit", count=4)
    for number, quadrat in enumerate(viewer._review.work.audit.quadrats):
        centre = quadrat.shape.centroid
        ask(
            viewer,
            "quadrat",
            quadrat=number,
            objects=[*quadrat.objects, (centre.y, centre.x, 1)],
            isChecked=True,
        )
    work, hits, counts = settled(viewer)._review.work, viewer.hits, viewer.counts
    assert counts["estimate"].sum() > counts["found"].sum()
    resumed = settled(rotlab.explore(scene[0], hits=f"review{suffix}"))
    for name in ("classes", "settings", "areas", "patches", "audit"):
        assert getattr(resumed._review.work, name) == getattr(work, name)
    assert list(resumed.hits.columns.sort_values()) == list(hits.columns.sort_values())
    assert resumed.hits[["template", "status"]].equals(hits[["template", "status"]])
    pd.testing.assert_frame_equal(resumed.counts, counts)
    assert resumed.template.classes == ('=jet, "été"', "007")
    resumed.close()


@each_format
def test_classes_and_areas_survive_before_there_is_any_hit(scene, suffix):
    viewer = rotlab.explore(scene[0], hits=f"review{suffix}")
    viewer.add_area(rotlab.Region(350, 480, 300, 300))
    ask(viewer, "addClass", name="jet")
    work, resumed = viewer._review.work, settled(rotlab.explore(scene[0], hits=f"review{suffix}"))
    assert (resumed._review.work.areas, resumed._review.work.classes) == (work.areas, {0: "jet"})
    assert len(resumed.hits) == rotlab.count(f"review{suffix}")["found"].sum() == 0
    resumed.close()


def test_damaged_notes_cost_neither_the_hits_nor_the_file(scene, found):
    viewer = rotlab.explore(scene[0], hits=rotlab.write(found, "review.csv"))
    viewer.add_area(rotlab.Region(350, 500, 700, 1000))
    viewer.close()
    table = pd.read_csv("review.csv")
    table.assign(review_notes=table["review_notes"].str[:20]).to_csv("review.csv", index=False)
    saved, viewer = Path("review.csv").read_bytes(), rotlab.explore(scene[0], hits="review.csv")
    assert "damaged review_notes" in viewer.error and viewer.count == 8
    viewer.reject(viewer.hits.tail(1))
    viewer.close()
    assert Path("review.csv").read_bytes() == saved and Path("review-2.csv").exists()


def test_an_audit_neither_teaches_nor_outlasts_its_ground(scene, monkeypatch):
    viewer = taught(scene)
    hits = viewer.hits
    ask(viewer, "audit", count=6)
    with monkeypatch.context() as patch:
        patch.setattr(searching, "search", None)
        for number in range(6):
            assert viewer.audit is None
            ask(viewer, "quadrat", quadrat=number, objects=[], isChecked=True)
        pd.testing.assert_frame_equal(settled(viewer).hits, hits)
    assert viewer.counts["estimate"][0] < viewer.count
    viewer.add_area(rotlab.Region(350, 300, 600, 500))
    assert settled(viewer).audit is None


def test_starting_afresh_keeps_a_copy_and_can_be_undone(scene, found):
    viewer = rotlab.explore(scene[0], hits=rotlab.write(found, "review.gpkg"))
    viewer.reject(viewer.hits.tail(1))
    viewer.start_afresh()
    assert settled(viewer).count == len(rotlab.read("review.gpkg")) == 0
    assert rotlab.read("review-earlier.gpkg")["status"].tolist() == ["unreviewed"] * 7 + ["rejected"]
    viewer.undo()
    assert settled(viewer).count == 7 and len(rotlab.read("review.gpkg")) == 8
    viewer.close()


def test_a_loaded_template_resumes_when_its_folder_is_moved(scene, tmp_path):
    (tmp_path / "a").mkdir()
    taught(scene).template.save("a/jet.rotlab")
    viewer = rotlab.explore(scene[0], hits="a/review.csv")
    viewer.load_template("a/jet.rotlab")
    assert settled(viewer).count == len(scene[1])
    viewer.close()
    (tmp_path / "a").rename("b")
    viewer = settled(rotlab.explore(scene[0], hits="b/review.csv"))
    assert (viewer.mode, viewer.count, viewer.template.model.kind) == ("loaded", len(scene[1]), "learned")
    viewer.close()
    Path("b/jet.rotlab").unlink()
    viewer = rotlab.explore(scene[0], hits="b/review.csv")
    assert viewer.count == len(scene[1]) and "jet.rotlab, which cannot be read" in viewer.error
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
    job = Endless(found.tail(3).assign(template="viewer-exact"))
    monkeypatch.setattr(searching, "search", lambda *_, **__: job)
    viewer = rotlab.explore(scene[0], hits="review.gpkg")
    viewer.mode, viewer.threshold = "exact", 0.5
    viewer.mark(region_of(scene[1].iloc[2]))
    assert job.polls.acquire(timeout=60) and job.polls.acquire(timeout=60)
    getattr(viewer, action)()
    assert viewer.wait(60) and job.cancelled.is_set()
    assert len(geopandas.read_file("review.gpkg")) == 1 + (found.tail(3)["score"] >= 0.5).sum() > 1
    viewer.close()


def test_a_failed_search_says_why_and_undo_takes_back_its_cause(scene):
    viewer = taught(scene)
    viewer.configure(scales=slice(40, 50))
    viewer.wait()
    assert "larger than the image" in viewer.error
    viewer.undo()
    assert viewer.count == len(scene[1])
    first = viewer.template
    viewer.reject(waiting(viewer).tail(1))
    assert viewer.wait(120) and viewer.template is not first


def test_the_picture_shows_each_class_in_its_colour(scene, found):
    viewer = rotlab.explore(scene[0], found)
    viewer.accept(viewer.hits.head(1), "other")
    pixels = {tuple(pixel) for pixel in np.asarray(viewer.picture().convert("RGB")).reshape(-1, 3)}
    assert [PIL.ImageColor.getrgb(colour) in pixels for colour in COLOURS[:3]] == [True, True, False]


def test_an_example_that_is_refused_leaves_no_mark():
    viewer = rotlab.explore(np.zeros((200, 200)))
    with pytest.raises(ValueError, match="constant"):
        viewer.mark(rotlab.Region.circle(100, 100, 20))
    assert viewer.count == 0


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
        (TypeError, "no option 'overlap'", lambda: viewer.configure(overlap=0.5)),
        (ValueError, "must rise", lambda: viewer.configure(scales=slice(2, 1))),
        (ValueError, "one band or three", lambda: viewer.show_bands(["red", "nir", "blue"])),
        (ValueError, "cannot be named", lambda: viewer.mark(region_of(scene[1].iloc[2]), " ")),
        (ValueError, "No image is open", lambda: rotlab.explore().export("hits.csv")),
    ]:
        with pytest.raises(error, match=words):
            call()
