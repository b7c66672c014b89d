"""How rotlab starts in Jupyter, and what is left of it in a saved notebook. Every URL has a prefix."""

import base64
import io
import json

import numpy as np
import PIL.Image
import pytest
from jupyter_browser import BASE_URL
from viewer_driver import ViewerDriver

import rotlab

WIDGETS = [
    "image, aircraft = rotlab.samples.airfield(384)\nviewer = rotlab.explore(image)\nviewer",
    "rotlab.widgets.BasisExplorer(rotlab.samples.chip())",
    "rotlab.widgets.ManifoldExplorer()",
    "frames = rotlab.samples.moving_target(30)[0][:3]\nregion = rotlab.Region(240, 320, 64, 64)\n"
    "player = rotlab.widgets.TrackPlayer(frames, region, rotlab.track(frames, region))\nplayer",
]
STILLS = 'img[alt="A picture of the widget"]'


def test_a_reopened_notebook_shows_the_latest_picture_of_each_widget(notebook):
    page = notebook.page
    notebook.run("import rotlab")
    for code in WIDGETS:
        notebook.run(code)
    page.wait_for_function(f"document.querySelectorAll('.rotlab').length === {len(WIDGETS)}")
    assert page.locator(STILLS).count() == len(WIDGETS)
    assert page.locator(f"{STILLS}:visible").count() == 0

    first = page.locator(STILLS).last.get_attribute("src")
    notebook.run("player.frame.value = 2")
    page.wait_for_function(
        "([s, old]) => [...document.querySelectorAll(s)].at(-1).src !== old", arg=[STILLS, first]
    )
    latest = np.array(notebook.evaluate("__import__('numpy').asarray(player.picture())[::16, ::16].tolist()"))

    notebook.reopen()
    page.get_by_text("model not found").nth(len(WIDGETS) - 1).wait_for(state="attached")
    assert "model not found" not in page.locator(".jp-Notebook").inner_text()
    assert page.locator(f"{STILLS}:visible").count() == len(WIDGETS)
    png = base64.b64decode(page.locator(STILLS).last.get_attribute("src").partition(",")[2])
    np.testing.assert_array_equal(np.asarray(PIL.Image.open(io.BytesIO(png)))[::16, ::16], latest)


@pytest.mark.parametrize("interface", ["lab", "notebooks"])
def test_the_magic_opens_a_viewer_that_finds_aircraft(lab, interface):
    with lab.notebook(interface=interface) as notebook:
        assert (
            notebook.page.evaluate("jupyterapp.name")
            == {
                "lab": "JupyterLab",
                "notebooks": "Jupyter Notebook",
            }[interface]
        )
        assert BASE_URL in notebook.page.url
        notebook.errors.clear()  # Notebook 7.7 throws one of its own as it starts
        notebook.run(
            "import rotlab\nimage, aircraft = rotlab.samples.airfield(640)\n"
            f"rotlab.write(image, 'my {interface} - copy.tif')"
        )
        assert "--hits" in notebook.run("%load_ext rotlab\n%rotlab --help")[0]["text"]
        outputs = notebook.run(
            f"%load_ext rotlab\nviewer = %rotlab my {interface} - copy.tif --hits my {interface}.csv\nviewer"
        )
        assert [output["output_type"] for output in outputs] == ["display_data"] * 2
        viewer, aircraft = ViewerDriver(notebook), rotlab.samples.airfield(640)[1]
        viewer.draw_box(aircraft.iloc[0])
        viewer.wait_for_phase("done")
        viewer.wait_for(count=len(aircraft))
        assert notebook.errors == notebook.outside_requests == []


def test_the_tile_has_an_icon_and_opens_a_notebook(notebook):
    page, complaints = notebook.page, []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    notebook.reopen()
    notebook.command("launcher:create")
    tile = page.locator(".jp-LauncherCard", has_text="rotlab viewer")
    tile.locator('svg rect[fill="#2b74e2"]').wait_for()
    tile.click()
    page.get_by_role("heading", name="Find objects at any angle").wait_for()
    # JupyterLab's debugger complains now and then, when a notebook opens just as another's kernel starts.
    assert [text for text in complaints if "debugger" not in text] == []


def test_rotlab_lab_shows_the_folder_that_it_was_started_in(lab):
    """The server of every test here is `rotlab lab`, as root if need be, on a port that was chosen."""
    (running,) = (lab.folder / ".jupyter").glob("jpserver-*.json")
    server = json.loads(running.read_text())
    assert (server["root_dir"], server["base_url"]) == (str(lab.folder), BASE_URL)
    assert (lab.folder / "rotlab-tutorials/01-quickstart.ipynb").exists()
