"""The viewer in real JupyterLab, worked with mouse and keyboard. The tests share a kernel, to save time."""

import io
import itertools
import json
from pathlib import Path

import geopandas
import numpy as np
import PIL.Image
import pytest
import viewer_scenes as scenes
from viewer_driver import ViewerDriver

import rotlab

IMPORTS = f"""import sys
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import gc, os, time, weakref, numpy as np, rasterio, rotlab, viewer_scenes as scenes
from tile_gate import TileGate"""
# A south-up file with pixels twice as wide as they are tall, and one bright square.
OPEN_DISTORTED = """pixels = np.full((1, 1200, 700), 40, "uint8")
pixels[:, 900:960, 520:550] = 250
place = {"crs": "EPSG:32631", "transform": rasterio.Affine(2, 0, 500_000, 0, 1, 5_400_000)}
with rasterio.open("distorted.tif", "w", "GTiff", 700, 1200, 1, dtype="uint8", **place) as file:
    file.write(pixels)
viewer = rotlab.explore("distorted.tif")
viewer.mode = "exact"
viewer"""
OPEN_STRIP = """viewer = rotlab.explore(scenes.strip()[0], hits={hits!r})
viewer.mode = "exact"
if not viewer.count:
    viewer.mark(rotlab.Region(100, 512, 65, 65))
viewer"""
_folders = itertools.count()


@pytest.fixture(scope="module")
def shared(lab):
    with lab.notebook() as opened:
        opened.page.emulate_media(reduced_motion="reduce")
        opened.run(IMPORTS)
        yield opened


@pytest.fixture
def desk(shared, lab):
    """The shared notebook, with no viewer in it, and an empty working folder."""
    shared.folder = lab.folder / f"work{next(_folders)}"
    shared.folder.mkdir()
    shared.run(f"os.chdir({str(shared.folder)!r})\nviewer = gate = None")
    yield shared
    shared.run("gate and gate.remove()\nviewer and viewer.close()")
    notebook = "jupyterapp.shell.currentWidget.content.model.sharedModel"
    shared.page.evaluate(f"{notebook}.deleteCellRange(1, {notebook}.cells.length - 1)")
    shared.page.set_viewport_size({"width": 1280, "height": 1000})
    errors, shared.errors = shared.errors, []
    # anywidget complains of a widget that is closed before it has loaded, as that of a refused review is.
    assert [error for error in errors if "Failed to initialize model" not in error] == []
    assert shared.outside_requests == []


def opened(notebook, arguments):
    notebook.run(f"viewer = rotlab.explore({arguments})\nviewer")
    return ViewerDriver(notebook)


def taught(notebook, scene, hits=None, example=2):
    viewer = opened(notebook, f"scenes.{scene}()[0], hits={hits!r}")
    viewer.draw_box(getattr(scenes, scene)()[1].iloc[example])
    viewer.wait_for_phase("done")
    return viewer


def rerun(notebook, old="", new=""):
    """Edit the active cell and run it again."""
    notebook.page.evaluate(
        """([old, fresh]) => {
            const cell = jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel;
            cell.setSource(cell.getSource().replace(old, fresh));
        }""",
        [old, new],
    )
    notebook.command("notebook:run-cell")


def cells_of(notebook):
    return notebook.page.evaluate(
        "jupyterapp.shell.currentWidget.content.model.toJSON().cells.map(c => [c.cell_type, c.source])"
    )


def places_of(notebook):
    return notebook.evaluate("viewer.hits[['row', 'col', 'score', 'status']].to_numpy().tolist()")


def colour_at(page, x, y):
    shot = page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return np.array(PIL.Image.open(io.BytesIO(shot)).convert("RGB").getpixel((0, 0)))


def test_draw_review_and_export(desk):
    truth, page, viewer = scenes.airfield()[1], desk.page, taught(desk, "airfield", "review.gpkg")
    viewer.wait_for(added=1, count=len(truth))
    columns = ["row", "col", "angle"]
    drawn = desk.evaluate(f"viewer.hits.query('status == \"added\"')[{columns}].iloc[0].tolist()")
    assert drawn == pytest.approx(truth.iloc[2][columns].tolist(), abs=2)

    # A click in the gallery goes to the weakest hit, whose card has its numbers and rejects it.
    viewer.root.get_by_label("Order").select_option("weakest")
    viewer.wait_for_chips()
    weakest = desk.evaluate("viewer.hits.drop(columns='geometry').iloc[-1].to_dict()")
    viewer.chip(0).click()
    viewer.settle()
    assert viewer.camera()[2] > 1.2
    card = page.locator(".rotlab-verdict")
    angle, height, width = (f"{round(weakest[name], 1):g}" for name in ("angle", "height", "width"))
    assert f"{weakest['score']:.2f}" in card.inner_text()
    assert f"{angle}° · {height} \N{MULTIPLICATION SIGN} {width} px" in card.inner_text()
    card.locator(".rotlab-reject").click()
    viewer.wait_for(rejected=1)
    for key in "naa":
        page.keyboard.press(key)
    viewer.wait_for(accepted=2)
    viewer.slider.press("z")
    viewer.wait_for(accepted=1)

    viewer.slider.press("End")
    viewer.wait_for(threshold=1, count=2, rejected=1)
    viewer.button("Export").click()
    viewer.submit("Export")
    page.get_by_text("Exported 2 to hits.gpkg").wait_for()
    assert sorted(geopandas.read_file(desk.folder / "hits.gpkg")["status"]) == ["accepted", "added"]
    page.get_by_text("Saved to review.gpkg").wait_for()
    saved = geopandas.read_file(desk.folder / "review.gpkg").query("status == 'rejected'")
    assert saved[["row", "col"]].to_numpy().tolist() == [pytest.approx([weakest["row"], weakest["col"]])]

    light = colour_at(page, *np.add(list(viewer.root.bounding_box().values())[:2], (4, 20)))
    desk.use_theme("Dark")
    dark = colour_at(page, *np.add(list(viewer.root.bounding_box().values())[:2], (4, 20)))
    assert dark.max() < 60 < 200 < light.min()
    desk.use_theme("Light")
    page.set_viewport_size({"width": 480, "height": 1000})
    viewer.settle()
    assert viewer.root.evaluate("node => node.scrollWidth <= node.clientWidth")
    assert page.locator(".rotlab-gallery").bounding_box()["y"] > viewer.map.bounding_box()["y"] + 300


def test_a_distorted_file_is_shown_square_and_its_shapes_can_be_edited(desk):
    page = desk.page
    desk.run(OPEN_DISTORTED)
    viewer = ViewerDriver(desk)
    row, col = 1199 - 929.5, 2 * 534.5
    assert colour_at(page, *viewer.on_screen(row + 22, col + 22)).min() > 240
    assert colour_at(page, *viewer.on_screen(row + 38, col)).max() < 20
    assert page.locator(".rotlab-scale").inner_text() == "100 m"

    viewer.zoom_to(0.47)
    viewer.draw_circle(900, -30, 60)
    page.get_by_role("alert").get_by_text("outside the image").wait_for()
    viewer.wait_for(count=0)
    viewer.draw_circle(row + 40, col, 60)
    viewer.wait_for_phase("done")
    assert desk.evaluate("viewer.error") == ""
    viewer.drag(viewer.on_screen(row + 40, col), viewer.on_screen(row, col))
    x, y = viewer.on_screen(row - 60, col)
    viewer.drag((x, y - 24), viewer.on_screen(row, col + 200))
    viewer.choose("Add")
    viewer.click_at(600, 200)
    page.get_by_role("option", name="Added").wait_for()
    page.wait_for_function("document.querySelector('.rotlab-position').textContent.includes('° N')")
    example, added = desk.evaluate("viewer.hits[['row', 'col', 'angle']].to_numpy().tolist()")[:2]
    assert example == pytest.approx([929.5, 534.5, 270], abs=3)
    assert added == pytest.approx([599, 100, 0], abs=3)

    desk.run("viewer.close()")
    viewer.root.wait_for(state="detached")


def test_a_review_is_refused_for_another_image_and_resumes_on_its_own(desk):
    viewer = taught(desk, "airfield", "review.geojson")
    desk.page.get_by_text("Saved to review.geojson").wait_for()
    count, saved = viewer.shown("count"), (desk.folder / "review.geojson").read_bytes()
    rerun(desk, "airfield()", "airfield(3)")
    desk.page.get_by_text("review.geojson is a review of another image").last.wait_for()
    assert viewer.root.count() == 0 and (desk.folder / "review.geojson").read_bytes() == saved
    rerun(desk, "airfield(3)", "airfield()")
    viewer.wait_for_phase("resumed")
    assert viewer.shown("count") == count


def test_a_stopped_search_resumes_as_it_was_even_after_its_file_has_moved(desk):
    page = desk.page
    desk.run("gate = TileGate(2)")
    desk.run(OPEN_STRIP.format(hits="review.csv"))
    viewer = ViewerDriver(desk)
    page.get_by_text("Searching, 25%").wait_for()
    viewer.button("Stop").click()
    viewer.wait_for_phase("stopped")
    page.get_by_text("Saved to review.csv").wait_for()
    desk.evaluate("gate.open()")
    with (desk.folder / "review.csv").open("a") as file:
        file.write("\n")
    viewer.slider.fill("0.66")
    page.get_by_text("Saved to review-2.csv").wait_for()
    count = viewer.shown("count")

    rerun(desk)
    page.get_by_text("Resumed from the file, 25% searched").wait_for()
    page.get_by_text("review-2.csv, where this review moved").wait_for()
    viewer.wait_for(threshold=0.66, count=int(count))
    viewer.button("Export").click()
    viewer.submit("Export", File_name="part.csv")
    page.get_by_text("from 25% of the image").wait_for()


def test_a_round_says_what_it_changed_and_one_undo_brings_back_the_hits(desk):
    viewer, truth = taught(desk, "tray"), scenes.tray()[1]
    # A bracket that is wrongly taught as a chip brings in the other brackets.
    for number in (12, 13, 14):
        before, count = places_of(desk), int(viewer.shown("count"))
        viewer.draw_box(truth.iloc[number])
        viewer.wait_for_phase("done")
        if (after := int(viewer.shown("count"))) > count + 1:
            break
    remark = viewer.root.locator("[data-topic=round]")
    assert f"from {count + 1} to {after}: {after - count - 1} gained" in remark.inner_text()
    desk.evaluate("globals().update(gate=TileGate(0))")
    remark.get_by_role("button", name="Undo").click()
    viewer.wait_for_phase("done")
    assert (viewer.shown("count"), places_of(desk)) == (count, before)

    # No search can end now, and yet a rejection that is taken back is counted again.
    for key in ("z", "u"):
        viewer.click_at(*truth.iloc[5][["row", "col"]])
        viewer.map.press("Delete")
        viewer.wait_for(rejected=1, count=count - 1)
        viewer.map.press(key)
        viewer.wait_for_answer()
        assert viewer.shown("count") == count == desk.evaluate("viewer.count")


def test_add_measures_an_object_and_never_counts_one_twice(desk):
    page, truth = desk.page, scenes.tray()[1]
    viewer, example, large = opened(desk, "scenes.tray()[0]"), truth.iloc[2], truth.iloc[11]
    viewer.look_at(example.row, example.col, zoom=4)
    viewer.draw_circle(example.row, example.col, 1.5)
    page.get_by_role("alert").get_by_text("at least 6 pixels").wait_for()
    viewer.wait_for_answer()
    assert viewer.shown("count") == 0
    viewer.map.press("0")
    viewer.settle()
    viewer.draw_box(example)
    viewer.wait_for_phase("done")
    assert viewer.shown("count") == 11
    drawn = places_of(desk)[0]

    viewer.choose("Add")
    for target in (truth.iloc[5], truth.iloc[5], example):
        viewer.click_at(target.row, target.col + 20)
        viewer.wait_for_phase("done")
        viewer.wait_for(count=11, accepted=1, added=1)
    viewer.map.press("u")
    viewer.click_at(large.row + 8, large.col - 8)
    viewer.map.press("u")
    viewer.wait_for_phase("done")
    viewer.wait_for(count=12, added=2)
    assert drawn in places_of(desk)
    added = desk.evaluate("viewer.hits.query('col > 600')[['row', 'col', 'size_ratio']].to_numpy().tolist()")
    assert added == [pytest.approx([large.row, large.col, 2.3], rel=0.1)]


def test_keys_stay_in_the_viewer_but_for_the_notebooks_own_chords(desk):
    viewer, page = taught(desk, "airfield"), desk.page
    cells = cells_of(desk)
    desk.evaluate("viewer.show_error(ValueError('Something went wrong.'))")
    for place in (
        page.get_by_role("button", name="Dismiss"),
        viewer.chip(0),
        viewer.map,
        page.locator(".rotlab-summary strong"),
        page.locator(".rotlab-legend"),
        viewer.button("Undo (Z)"),  # which then disables itself
    ):
        place.click()
        viewer.wait_for_answer()
        for key in ("x", "d", "d", "y", "o", "v", "Escape", "x"):
            page.keyboard.press(key)
        viewer.wait_for_answer()
        assert cells_of(desk) == cells
    assert viewer.button("Undo (Z)").is_disabled()

    page.keyboard.press("Control+s")
    page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
    [path] = desk.folder.parent.glob(page.evaluate("jupyterapp.shell.currentWidget.context.path"))
    assert "scenes.airfield()" in str(json.loads(path.read_text(encoding="utf-8"))["cells"][-1]["source"])
    first = desk.evaluate("viewer.model_id")
    viewer.map.press("Shift+Enter")
    page.wait_for_function(f"document.querySelector('.rotlab:not(.rotlab-{first})')")
    assert len(cells_of(desk)) == len(cells) + 1


def test_search_again_goes_on_from_where_it_was_stopped(desk):
    desk.run("gate = TileGate(4)")
    desk.run(OPEN_STRIP.format(hits=None))
    viewer = ViewerDriver(desk)
    desk.page.get_by_text("Searching, 50%").wait_for()
    viewer.button("Stop").click()
    desk.page.get_by_text("Stopped at 50%").wait_for()
    count = viewer.shown("count")
    viewer.button("Search again").click()
    viewer.wait_for_phase("searching")
    assert "50%" in viewer.root.get_by_role("status").inner_text() and viewer.shown("count") == count
    desk.evaluate("gate.open()")
    viewer.wait_for_phase("done")
    viewer.wait_for(count=8)
    cores = desk.evaluate("gate.cores")
    assert [cores.count(core) for core in cores[:4]] == [1] * 4


def test_running_a_cell_again_stops_and_frees_its_old_viewer(desk):
    desk.run("gate = TileGate(2)\nold = []")
    desk.run(
        OPEN_STRIP.format(hits="review.gpkg").replace(
            "\nviewer.mode", "\nold.append(weakref.ref(viewer))\nviewer.mode"
        )
    )
    viewer = ViewerDriver(desk)
    desk.page.get_by_text("Searching, 25%").wait_for()
    rerun(desk, "scenes.strip()[0], hits='review.gpkg'", "scenes.strip()[0][:, :1000]")
    assert desk.evaluate("old[0]() is None or old[0]()._session.searcher.phase == 'stopped'")
    desk.evaluate("gate.open()")
    viewer.wait_for_phase("done")
    assert rotlab.read(desk.folder / "review.gpkg")["share_searched"][0] == 0.25
    assert desk.evaluate("len(gate.cores)") <= 4  # of the old viewer's eight, and the new one's one
    rerun(desk, "viewer.mark(", "len or (")
    for _ in range(4):
        rerun(desk)
    # The second has marks and no file, so `Out` keeps it. IPython also keeps its last three values.
    alive = "gc.collect() + 1 and [number for number, one in enumerate(old) if one()]"
    assert set(desk.evaluate(alive)) <= {1, 4, 5, 6}

    desk.run("viewer = old[1]()\nviewer")
    desk.page.locator(".rotlab-summary[data-count='1']").wait_for()
    desk.run("old[6]().close()")


def test_a_count_from_choosing_a_file_to_the_report_needs_no_code(desk):
    page, (image, truth) = desk.page, scenes.tray()
    (scans := desk.folder / "scans &amp; more").mkdir()
    PIL.Image.fromarray(image).save(scans / "tray.png")
    desk.run("viewer = rotlab.explore()\nviewer")
    page.get_by_role("button", name=scans.name).click()
    page.get_by_role("button", name="tray.png").click()
    viewer, names = ViewerDriver(desk), ["<i>chip</i>", "bracket"]
    for name, example in zip(names, (2, 12), strict=True):
        viewer.add_class(name)
        viewer.draw_box(truth.iloc[example])
        viewer.wait_for_phase("done")
    assert viewer.class_counts() == dict(zip(names, (11, 6), strict=True))

    viewer.click_at(*truth.iloc[0][["row", "col"]])
    viewer.root.get_by_label("Move to a class").select_option(label="bracket")
    viewer.wait_for_phase("done")
    assert desk.evaluate("viewer.hits.query('status == \"accepted\"')['template'].tolist()") == ["bracket"]
    viewer.map.press("1")
    viewer.wait_for_phase("done")
    assert viewer.class_counts() == dict(zip(names, (11, 6), strict=True))

    # The checker sees just one bracket in each quadrat. That must show in the estimate, and not in the hits.
    before = places_of(desk)
    viewer.start_audit(5)
    viewer.wait_for_answer()
    corners = np.array(desk.evaluate("[q.shape.bounds[1::-1] for q in viewer._review.work.audit.quadrats]"))
    for number, corner in enumerate(corners + 12):
        viewer.check_quadrat(number, [(*corner, 1)], reach=1)
    estimates = viewer.estimates()
    counts = desk.evaluate("viewer.counts.set_index('class').to_dict('index')")
    for name in names:
        assert estimates[name] == pytest.approx(
            [counts[name][end] for end in ("estimate", "low", "high")], abs=1
        )
    assert estimates["bracket"][0] > 6
    seen = desk.evaluate("viewer.audit['truth'].get_coordinates()[['y', 'x']].to_numpy().tolist()")
    np.testing.assert_allclose(seen, corners + 12, atol=1)
    assert places_of(desk) == before
    viewer.button("Write the report").click()
    viewer.submit("Write")
    report = (desk.folder / "report.html").read_text(encoding="utf-8")
    assert "95%" in report and "&lt;i&gt;chip" in report

    page.get_by_text("Saved to tray-review.gpkg").wait_for()
    rerun(desk)
    page.get_by_label("Path", exact=True).fill(str(scans / "tray.png"))
    page.keyboard.press("Enter")
    viewer.wait_for_phase("resumed")
    viewer.root.get_by_role("tab", name="Audit").click()
    assert viewer.estimates() == estimates


def test_a_sample_opens_and_a_template_is_saved_and_loaded_after_starting_afresh(desk):
    desk.run("viewer = rotlab.explore()\nviewer")
    desk.page.get_by_role("button", name="Conveyor").click()
    viewer, parts = ViewerDriver(desk), rotlab.samples.conveyor(1)[1]
    viewer.choose_mode("Exact")
    viewer.draw_circle(*parts.query("template == 'nut'").iloc[0][["row", "col"]], 28)
    viewer.wait_for_phase("done")
    viewer.wait_for(count=3)
    viewer.file_menu("Save the template")
    viewer.submit("Save", File_name="nut.rotlab")
    viewer.file_menu("Start afresh")
    viewer.submit("Clear the review")
    viewer.wait_for(count=0)
    viewer.file_menu("Load a template")
    viewer.button("nut.rotlab", exact=False).click()
    viewer.wait_for(count=3, added=0)
    viewer.file_menu("Save the review")
    viewer.submit("Save", File_name="nuts.csv")
    desk.page.get_by_text("Saved to nuts.csv").wait_for()
    assert len(rotlab.read(desk.folder / "nuts.csv")) == 3


def test_doubtful_hits_come_first_and_several_are_judged_at_once(desk):
    scores = [0.95, 0.9, 0.85, 0.62, 0.57, 0.55, 0.53, 0.2]
    hits = f"rotlab.find(scenes.tray()[0], rotlab.samples.parts()['chip'], top=8).assign(score={scores})"
    viewer, page = opened(desk, f"scenes.tray()[0], {hits}"), desk.page
    viewer.slider.fill("0.6")
    viewer.wait_for(count=4)
    captions = [viewer.chip(chip["number"]).inner_text() for chip in viewer.chips()]
    assert captions == ["0.62", "Missed? 0.57", "Missed? 0.55", "Missed? 0.53", "0.85", "0.90", "0.95"]
    page.get_by_text("3 more lie just under the threshold").wait_for()

    viewer.chip(1).click()
    viewer.chip(3).click(modifiers=["Shift"])
    viewer.chip(6).click(modifiers=["ControlOrMeta"])
    page.keyboard.press("a")
    viewer.wait_for(count=7, accepted=4)
    assert page.get_by_text("just under the threshold").count() == 0
    viewer.map.press("0")
    viewer.settle()
    page.keyboard.down("Shift")
    viewer.drag(viewer.on_screen(5, 5), viewer.on_screen(400, 500))
    page.keyboard.up("Shift")
    page.keyboard.press("r")
    viewer.wait_for(count=0, rejected=7)
    page.keyboard.press("z")
    viewer.wait_for(count=7, accepted=4)
    assert desk.evaluate("viewer.count") == 7


def test_another_kind_of_object_beside_hits_from_elsewhere_gets_its_own_count(desk):
    viewer = opened(desk, "image := scenes.tray()[0], rotlab.find(image, rotlab.samples.parts()['chip'])")
    bracket = scenes.tray()[1].iloc[12]
    viewer.draw_box(bracket)
    viewer.root.get_by_text("The hits that you opened stay counted").wait_for()
    viewer.map.press("z")
    viewer.add_class("bracket")
    viewer.draw_box(bracket)
    viewer.wait_for_phase("done")
    assert viewer.class_counts() == {"objects": 11, "bracket": 6}


def test_an_area_confines_the_count_and_a_complete_patch_teaches(desk):
    viewer = taught(desk, "tray")
    viewer.choose("Area")
    for corner in [(10, 10), (10, 500), (250, 500), (250, 10), (10, 10)]:
        viewer.click_at(*corner)
    viewer.wait_for_phase("done")
    assert viewer.shown("count") == 8 == desk.evaluate("viewer.count")
    viewer.choose("Complete")
    viewer.drag(viewer.on_screen(10, 10), viewer.on_screen(130, 500))
    viewer.wait_for_phase("done")
    viewer.wait_for(count=8, accepted=3, added=1)
    assert desk.evaluate("viewer._review.work.findings.training.complete.area") == pytest.approx(
        120 * 490, rel=0.05
    )
    viewer.file_menu("Clear the search area")
    viewer.wait_for(count=11)


def test_parts_that_overlap_are_counted_once_the_options_allow_it(desk):
    viewer, truth = opened(desk, "scenes.heap()[0]"), scenes.heap()[1]
    viewer.choose_mode("Exact")
    viewer.slider.fill("0.65")
    viewer.draw_circle(truth.row[0], truth.col[0], 30)
    viewer.wait_for_phase("done")
    assert viewer.shown("count") == 2
    sizes = {"Least_size": 0.9, "Greatest_size": 1.5}
    for options, count in [({"Overlap": 0.8}, 3), (sizes | {"Least_angle": 10, "Greatest_angle": 20}, 4)]:
        viewer.button("Search options").click()
        viewer.submit("Apply", **options)
        viewer.wait_for_phase("done")
        assert viewer.shown("count") == count
    assert desk.evaluate("viewer.hits['angle'][1:].between(9.9, 20.1).tolist()") == [True] * 3


def test_edges_find_a_part_whose_light_and_dark_are_swapped_if_that_is_allowed(desk):
    viewer = opened(desk, "np.hstack([(tray := scenes.tray()[0][:130, :250]), 255 - tray])")
    viewer.choose_mode("Edges")
    viewer.draw_box(scenes.tray()[1].iloc[0])
    viewer.wait_for_phase("done")
    assert viewer.shown("count") == 2
    viewer.button("Search options").click()
    viewer.root.get_by_label("Light and dark may swap").check()
    viewer.submit("Apply")
    viewer.wait_for_phase("done")
    assert viewer.shown("count") == 4


def test_bands_and_contrast_change_the_picture(desk):
    ramp = "np.tile(np.linspace(0, 1000, 300), (200, 1))"
    viewer = opened(desk, f"np.stack([{ramp}] * 3 + [1000 - {ramp}])")

    def brightness():
        viewer.wait_for_answer()
        viewer.settle()
        return colour_at(desk.page, *viewer.on_screen(180, 30)).mean()

    assert brightness() == pytest.approx(25, abs=5)
    viewer.button("Bands and contrast").click()
    viewer.root.get_by_label("Show", exact=True).select_option("grey")
    viewer.root.get_by_label("Red or grey").select_option("3")
    assert brightness() == pytest.approx(230, abs=5)
    viewer.root.get_by_label("Contrast", exact=True).select_option("strong")
    assert brightness() == pytest.approx(241, abs=5)


def test_a_count_that_the_marks_cannot_support_says_so(desk):
    desk.run("noise = rotlab.samples.sequences.texture((400, 400), grain=6)")
    viewer = opened(desk, "noise")
    viewer.draw_circle(200, 200, 14)
    viewer.wait_for_phase("done")
    quality = desk.evaluate("viewer.template.quality")
    assert f"F1 {quality:.1f}" in viewer.root.get_by_text("Do not trust this count").inner_text()


def test_a_viewer_says_when_its_kernel_is_busy_offline_or_gone(desk):
    page, session = desk.page, "jupyterapp.shell.currentWidget.sessionContext"
    viewer = taught(desk, "airfield", "kernel.gpkg")
    status, cells = viewer.root.get_by_role("status"), cells_of(desk)
    saved = status.get_by_text("Saved to kernel.gpkg")
    saved.wait_for()

    hold = """with viewer._review.lock:
        print("held", flush=True)
        while not os.path.exists("free"):
            time.sleep(0.05)"""
    page.evaluate(
        f"code => new Promise(done => {session}.session.kernel.requestExecute({{ code }}).onIOPub ="
        " ({ content }) => content.text && done())",
        hold,
    )
    viewer.slider.fill("0.45")
    status.get_by_text("Waiting for the kernel").wait_for()
    assert saved.count() == 0
    (desk.folder / "free").touch()
    saved.wait_for()

    reconnect = f"void {session}.session.kernel.reconnect().catch(() => {{}})"
    page.context.set_offline(True)
    page.evaluate(reconnect)
    status.get_by_text("cannot be reached").wait_for()
    for key in "nr":
        viewer.map.press(key)
    viewer.next_frame()
    assert (saved.count(), viewer.shown("rejected")) == (0, 0)
    page.context.set_offline(False)
    page.evaluate(reconnect)
    saved.wait_for()
    viewer.map.press("r")
    viewer.wait_for(rejected=1)
    viewer.wait_for_phase("done")

    page.evaluate(f"{session}.restartKernel()")
    status.get_by_text("The kernel is gone").wait_for()
    for key in "rxdd":
        page.keyboard.press(key)
    viewer.next_frame()
    assert (saved.count(), viewer.shown("rejected"), cells_of(desk)) == (0, 1, cells)
    desk.errors[:] = [error for error in desk.errors if "Failed to fetch" not in error]  # JupyterLab's own
    desk.run(f"{IMPORTS}\nviewer = gate = None")
