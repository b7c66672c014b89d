import io
from pathlib import Path

import geopandas
import numpy as np
import PIL.Image
import pytest
from viewer_driver import ViewerDriver

import rotlab

SIZE = 700, 1000
OPEN = f"""%load_ext rotlab
import rotlab
image = rotlab.samples.airfield({SIZE})[0]
viewer = %rotlab image --hits review.gpkg
viewer"""
# A south-up file with pixels twice as wide as they are tall, and one bright square.
OPEN_DISTORTED = """import numpy as np, rasterio, rotlab
pixels = np.full((1, 1200, 700), 40, "uint8")
pixels[:, 900:960, 520:550] = 250
place = {"crs": "EPSG:32631", "transform": rasterio.Affine(2, 0, 500_000, 0, 1, 5_400_000)}
with rasterio.open("distorted.tif", "w", "GTiff", 700, 1200, 1, dtype="uint8", **place) as file:
    file.write(pixels)
viewer = rotlab.explore("distorted.tif")
viewer.mode = "exact"
viewer"""


@pytest.fixture(scope="module", autouse=True)
def launcher_tile():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JUPYTER_APP_LAUNCHER_PATH", str(Path(__file__).parents[2] / "launcher"))
        yield


def colour_at(page, x, y):
    shot = page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return np.array(PIL.Image.open(io.BytesIO(shot)).convert("RGB").getpixel((0, 0)))


def test_draw_review_and_export(notebook):
    truth, page = rotlab.samples.airfield(SIZE)[1], notebook.page
    assert "image/png" in notebook.run(OPEN)[-1]["data"]
    viewer = ViewerDriver(notebook)
    viewer.draw_box(truth.iloc[2])
    viewer.wait_for_phase("done")
    viewer.wait_for(added=1, count=notebook.evaluate("viewer.count"))
    assert viewer.shown("count") >= len(truth)
    columns = ["row", "col", "angle"]
    drawn = notebook.evaluate(f"viewer.hits.query('status == \"added\"')[{columns}].iloc[0].tolist()")
    assert drawn == pytest.approx(truth.iloc[2][columns].tolist(), abs=2)

    # A click in the gallery goes to the weakest hit, and its button rejects it.
    viewer.wait_for_chips()
    weakest = notebook.evaluate("viewer.hits[['row', 'col']].iloc[-1].tolist()")
    page.locator(".rotlab-chip[data-number='0']").click()
    viewer.settle()
    assert viewer.camera()[2] > 1.2
    page.locator(".rotlab-verdict .rotlab-reject").click()
    viewer.wait_for(rejected=1)

    # Keys reach the viewer, not JupyterLab, for which A adds a cell.
    cells = page.locator(".jp-Cell").count()
    for key in "naa":
        page.keyboard.press(key)
    viewer.wait_for(accepted=2)
    page.locator(".rotlab-threshold .noUi-handle").press("z")
    viewer.wait_for(accepted=1)
    assert page.locator(".jp-Cell").count() == cells

    assert notebook.evaluate("viewer.wait(100)")
    page.locator(".rotlab-threshold .noUi-handle").press("End")
    viewer.wait_for(threshold=1, count=2, rejected=1)
    viewer.button("Export").click()
    page.get_by_text("Exported 2 to hits.gpkg").wait_for()
    assert sorted(geopandas.read_file(notebook.folder / "hits.gpkg")["status"]) == ["accepted", "added"]
    assert notebook.evaluate("viewer.wait(100)")
    saved = geopandas.read_file(notebook.folder / "review.gpkg").query("status == 'rejected'")
    assert saved[["row", "col"]].to_numpy().tolist() == [pytest.approx(weakest)]

    light = colour_at(page, *np.add(list(viewer.root.bounding_box().values())[:2], (4, 20)))
    notebook.use_theme("Dark")
    dark = colour_at(page, *np.add(list(viewer.root.bounding_box().values())[:2], (4, 20)))
    assert dark.max() < 60 < 200 < light.min()
    notebook.use_theme("Light")
    page.set_viewport_size({"width": 480, "height": 1000})
    viewer.settle()
    assert viewer.root.evaluate("node => node.scrollWidth <= node.clientWidth")
    assert page.locator(".rotlab-gallery").bounding_box()["y"] > viewer.map.bounding_box()["y"] + 300


def test_a_distorted_file_is_shown_square_and_its_shapes_can_be_edited(notebook):
    page = notebook.page
    notebook.run(OPEN_DISTORTED)
    viewer = ViewerDriver(notebook)
    row, col = 1199 - 929.5, 2 * 534.5
    assert colour_at(page, *viewer.on_screen(row + 22, col + 22)).min() > 240
    assert colour_at(page, *viewer.on_screen(row + 38, col)).max() < 20
    assert page.locator(".rotlab-scale").inner_text() == "200 m"

    viewer.choose("Circle")
    viewer.drag(viewer.on_screen(900, -30), viewer.on_screen(900, 30))
    page.get_by_role("alert").get_by_text("outside the image").wait_for()
    viewer.wait_for(count=0)
    viewer.choose("Circle")
    viewer.drag(viewer.on_screen(row + 40, col), viewer.on_screen(row + 100, col))
    viewer.wait_for_phase("done")
    assert notebook.evaluate("viewer.error") == ""
    viewer.drag(viewer.on_screen(row + 40, col), viewer.on_screen(row, col))
    x, y = viewer.on_screen(row - 60, col)
    viewer.drag((x, y - 24), viewer.on_screen(row, col + 200))
    viewer.choose("Add")
    page.mouse.click(*viewer.on_screen(600, 200))
    page.get_by_role("option", name="Added").wait_for()
    page.wait_for_function("document.querySelector('.rotlab-position').textContent.includes('° N')")
    example, added = notebook.evaluate("viewer.hits[['row', 'col', 'angle']].to_numpy().tolist()")[:2]
    assert example == pytest.approx([929.5, 534.5, 270], abs=3)
    assert added == pytest.approx([599, 100, 0], abs=3)

    notebook.run("viewer.close()")
    viewer.root.wait_for(state="detached")

    notebook.command("launcher:create")
    page.locator(".jp-LauncherCard", has_text="rotlab viewer").last.click()
    page.get_by_role("heading", name="Find objects at any angle").wait_for()
