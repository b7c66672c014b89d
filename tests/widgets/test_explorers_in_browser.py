"""The explorers in real Chromium against real JupyterLab, moved by keyboard and mouse."""

import io

import numpy as np
import PIL.Image
import pytest

import rotlab

CHIP = "rotlab.Template.cut(rotlab.samples.chip(33), rotlab.Region.circle(16, 16, 16))"
SCENE = "np.pad(rotlab.samples.chip(33), 30, 'reflect')"


class Page:
    def __init__(self, notebook, code):
        notebook.page.set_viewport_size({"width": 1280, "height": 1700})
        notebook.run(f"import numpy as np, rotlab\nexplorer = rotlab.widgets.{code}\nexplorer")
        self.page, self.board = notebook.page, notebook.page.locator(".rotlab-board")

    def part(self, name):
        return self.board.locator(f'[data-part="{name}"]')

    def number(self, name):
        return float(self.part(name).inner_text().rstrip("%"))

    def pixels(self, name):
        read = "c => Array.from(c.getContext('2d').getImageData(0, 0, c.width, c.height).data)"
        return np.reshape(self.part(name).evaluate(read), (-1, 4))

    def seen(self, locator):
        """The (y, x, 3) colours on the screen, with whatever lies behind a canvas."""
        locator.evaluate("node => node.scrollIntoView({ block: 'center' })")  # clear of the sliders
        return np.array(PIL.Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), int)

    def slider(self, description):
        return self.page.locator(".widget-slider", has_text=description)

    def press(self, description, key):
        self.slider(description).locator(".noUi-handle").press(key)

    def enter(self, description, value):
        readout = self.slider(description).locator(".widget-readout")
        readout.fill(str(value))
        readout.press("Enter")

    def shows(self, **data):
        attributes = "".join(f'[data-{name.replace("_", "-")}="{value}"]' for name, value in data.items())
        self.page.wait_for_selector(f".rotlab-board{attributes}")

    def fits_a_narrow_window(self):
        self.page.set_viewport_size({"width": 480, "height": 1700})
        self.page.wait_for_function("document.querySelector('.rotlab-board').clientWidth < 480")
        return self.board.evaluate("board => board.scrollWidth <= board.clientWidth + 1")


def test_p_k_and_the_angle(notebook):
    chip = rotlab.Template.cut(rotlab.samples.chip(33), rotlab.Region.circle(16, 16, 16))
    page = Page(notebook, f"BasisExplorer({CHIP}, {SCENE}, n_basis=4)")

    def check(n_angles, n_basis):
        page.shows(n_angles=n_angles, n_basis=n_basis, previews=f"{n_angles} {n_basis}")
        expected = rotlab.rotation_basis(chip, n_angles, n_basis)["error"][-1].item()
        assert page.number("error") == pytest.approx(expected, abs=6e-4)
        assert page.number("cost") == pytest.approx(100 * n_basis / n_angles, abs=0.06)

    def mismatch():
        return abs(page.pixels("rotated") - page.pixels("approximation")).max()

    check(360, 4)
    assert mismatch() > 50
    page.press("Kernels K", "ArrowRight")
    check(360, 5)
    page.part("gallery").get_by_title("Keep 9 kernels").click()
    check(360, 9)
    assert page.slider("Kernels K").locator(".widget-readout").inner_text() == "9"
    page.enter("Rotations P", 12)
    check(12, 9)

    # With every kernel a sample is drawn exactly, but not an angle between two samples.
    notebook.run("explorer.n_basis.value = 12")
    check(12, 12)
    assert mismatch() <= 3
    page.enter("Angle", 45)
    page.shows(angle=45)
    assert mismatch() > 50 and "between" in page.part("sample").inner_text()

    page.enter("Rotations P", 200)
    check(200, 12)
    page.enter("Kernels K", 150)
    check(200, 150)
    assert mismatch() <= 5
    curve = page.part("errors").locator(".line.first")
    before = curve.bounding_box()["width"]
    notebook.use_theme("Dark")
    assert curve.bounding_box()["width"] == pytest.approx(before, rel=0.05)
    assert page.fits_a_narrow_window()
    notebook.run("explorer.close()")
    page.board.wait_for(state="detached")


def test_d_o_the_bank_and_pointing(notebook):
    name = "<b>steps</b>"
    banks = f"{{{name!r}: rotlab.banks.step_edges(), 'same': np.ones((5, 3, 3))}}"
    page = Page(notebook, f"ManifoldExplorer({banks}, {SCENE})")

    def check(label, bank, dimension, order):
        page.shows(previews=f"{label} {dimension} {order}")
        expected = rotlab.fit_manifold(bank, dimension, order)
        assert page.number("error") == pytest.approx(expected["error"].item(), abs=6e-4)
        assert page.number("between") == pytest.approx(expected["error_between"].item(), abs=6e-4)
        assert page.number("terms") == expected.attrs["n_terms"]

    check(name, rotlab.banks.step_edges(), 3, 3)
    box, first = page.part("scatter").bounding_box(), page.pixels("filter")
    page.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] * 0.25)
    page.page.wait_for_selector('.rotlab-board:not([data-member="0"])')
    assert (page.pixels("filter") != first).any()
    member = page.slider("Member").locator(".widget-readout").inner_text()
    assert page.part("filter-note").inner_text() == f"member {member}"

    page.press("Dimension D", "ArrowLeft")
    check(name, rotlab.banks.step_edges(), 2, 3)
    page.press("Order O", "ArrowLeft")
    check(name, rotlab.banks.step_edges(), 2, 2)
    choice = page.page.locator(".rotlab-sliders select")
    assert choice.locator("option").first.inner_text() == name
    choice.select_option(index=1)
    assert "the same" in page.page.locator(".rotlab-error:visible").inner_text()
    choice.select_option("Gabor, even")
    check("Gabor, even", rotlab.banks.gabor(), 2, 2)

    assert page.part("expansion").is_hidden() and page.slider("Centre").is_hidden()
    page.page.get_by_role("button", name="Taylor").click()
    page.enter("Centre", 9)
    page.shows(method="taylor", previews="Gabor, even 2 2 9")
    expected = rotlab.fit_manifold(rotlab.banks.gabor(), 2, 2, method="taylor", centre=9)
    assert page.number("error") == pytest.approx(expected["error"].item(), abs=6e-4)
    read = "lines => lines.map(line => Array.from(line.points, point => -point.y))"
    fitted, first, second = page.part("expansion").locator("polyline").evaluate_all(read)
    assert second[3] < first[3] < fitted[3] and fitted[-1] < min(first[-1], second[-1])
    page.page.get_by_role("button", name="Least squares").click()
    check("Gabor, even", rotlab.banks.gabor(), 2, 2)
    assert page.part("expansion").is_hidden()
    assert page.fits_a_narrow_window()


def test_a_template_of_hues_on_a_tall_image_with_nodata_in_a_small_dark_window(notebook):
    notebook.run(
        "import numpy as np, rotlab\n"
        "pattern = rotlab.samples.chip(33) / 2\n"
        "hues = np.dstack([60 + pattern, 190 - pattern, 120 + 0 * pattern])\n"
        "template = rotlab.Template(hues, rotlab.Region.circle(16, 16, 16).mask)\n"
        "image = np.tile(hues, (10, 3, 1))\n"
        "image[:80] = np.nan"
    )
    page = Page(notebook, "BasisExplorer(template, image, n_basis=9)")
    notebook.page.set_viewport_size({"width": 900, "height": 650})
    notebook.use_theme("Dark")
    page.shows(previews="360 9")

    gallery = page.part("gallery").locator("canvas")
    for picture in page.part("residual"), gallery.nth(1), gallery.nth(10):
        grey = page.seen(picture).mean(axis=2)
        assert np.ptp(grey[len(grey) // 5 : -len(grey) // 5, len(grey) // 5 : -len(grey) // 5]) > 50
    assert "cos 2" in page.part("gallery").locator("small").all_inner_texts()

    # Nodata looks the same in each preview as in the key: two colours in stripes.
    previews = page.part("preview-list").locator("canvas").all()
    for picture in [*previews, page.board.locator(".gap-key")]:
        colours = page.seen(picture)[3:30].reshape(-1, 3)
        assert all(
            abs(colours - stripe).max(axis=1).min() < 25 for stripe in [(214, 245, 240), (31, 158, 143)]
        )
    assert all(picture.bounding_box()["height"] <= 241 for picture in previews)

    sliders = notebook.page.locator(".rotlab-sliders")
    sliders.evaluate("sliders => sliders.parentElement.scrollIntoView()")
    assert previews[0].bounding_box()["y"] - sliders.bounding_box()["y"] < 250
    page.part("matrix").scroll_into_view_if_needed()
    assert page.board.bounding_box()["y"] < -200 and 0 < sliders.bounding_box()["y"] < 200

    handle = page.slider("Rotations P").locator(".noUi-handle").bounding_box()
    x, y = handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2
    notebook.page.mouse.move(x, y)
    notebook.page.mouse.down()
    notebook.page.mouse.move(0, y, steps=15)
    page.shows(n_angles=2, n_basis=2)
    notebook.page.mouse.move(x + 50, y, steps=15)
    notebook.page.mouse.up()
    page.shows(n_angles=360, n_basis=9, previews="360 9")

    notice = page.board.get_by_text("Run the cell again")
    assert notice.is_hidden()
    notebook.page.evaluate(
        "async () => { await jupyterapp.shell.currentWidget.sessionContext.restartKernel(); }"
    )
    notice.wait_for()
    assert np.ptp(page.seen(page.part("rotated")), axis=2).max() < 10
