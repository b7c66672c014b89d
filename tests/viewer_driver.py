"""Working the mosaic viewer with mouse and keyboard, for tests, the benchmark and the animation."""

import json
import math
import re

import shapely

WHEEL_RATE = 0.003  # as in gestures.js


class ViewerDriver:
    """The one viewer in a `jupyter_browser.Notebook`. Places are rows and columns of the ground view."""

    def __init__(self, notebook, *, settled=True):
        self.page = notebook.page
        self.root = self.page.locator(".rotlab-viewer")
        self.map = self.page.locator(".rotlab-map")
        self.slider = self.root.get_by_label("Threshold")
        self.page.wait_for_selector(".rotlab-map[data-zoom]")
        self.root.evaluate("node => node.scrollIntoView({ block: 'center' })")
        if settled:
            self.settle()

    def settle(self):
        """Wait until the map is still and has all of its tiles."""
        self.next_frame()
        self.page.wait_for_selector(".rotlab-map[data-settled=true]")

    def next_frame(self):
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def wait_for_answer(self):
        """Wait until the kernel has dealt with all that was done on the page."""
        self.next_frame()
        self.page.wait_for_selector(".rotlab-status[data-kernel=ready]")

    def wait_for_phase(self, phase):
        self.wait_for_answer()
        self.page.wait_for_selector(f".rotlab-status[data-phase={phase}]")

    def wait_for(self, **counts):
        """Wait until the summary shows these values of `count`, `accepted`, `threshold` and so on."""
        selector = "".join(f'[data-{name}="{value}"]' for name, value in counts.items())
        self.page.wait_for_selector(f".rotlab-summary{selector}")

    def wait_for_chips(self):
        self.page.wait_for_function(
            "[...document.querySelectorAll('.rotlab-chip img')].every(image => image.naturalWidth)"
        )

    def shown(self, name):
        return float(self.page.locator(".rotlab-summary").get_attribute(f"data-{name}"))

    def camera(self):
        """The row and column in the middle of the map, and the screen pixels for one of the view's."""
        return self.map.evaluate("({ dataset }) => [+dataset.row, +dataset.col, +dataset.zoom]")

    def on_screen(self, row, col):
        box, (middle_row, middle_col, zoom) = self.map.bounding_box(), self.camera()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        return x + (col - middle_col) * zoom, y + (row - middle_row) * zoom

    def look_at(self, row, col, *, zoom):
        """Drag a place to the middle of the map, then turn the wheel to this zoom."""
        middle = self.on_screen(*self.camera()[:2])
        self.drag(self.on_screen(row, col), middle)
        self.settle()
        self.zoom_to(zoom)
        self.settle()

    def zoom_to(self, zoom):
        """Turn the wheel over the middle of the map, without waiting for tiles."""
        row, col, now = self.camera()
        self.map.focus()
        self.page.mouse.move(*self.on_screen(row, col))
        self.page.mouse.wheel(0, math.log(now / zoom) / WHEEL_RATE)
        self.page.wait_for_function(
            "zoom => Math.abs(document.querySelector('.rotlab-map').dataset.zoom / zoom - 1) < 0.02", arg=zoom
        )

    def button(self, name, *, exact=True):
        return self.root.get_by_role("button", name=name, exact=exact)

    def choose(self, tool):
        self.button(tool).click()
        self.page.wait_for_selector(f".rotlab-map[data-tool={self.button(tool).get_attribute('data-tool')}]")

    def choose_mode(self, title):
        self.root.get_by_label("Mode").select_option(label=title)
        self.wait_for_answer()

    def submit(self, action, **fields):
        """Fill in the dialog's fields, whose labels have underscores for spaces, and press its button."""
        dialog = self.root.get_by_role("dialog")
        for label, value in fields.items():
            dialog.get_by_label(label.replace("_", " "), exact=True).fill(str(value))
        dialog.get_by_role("button", name=action, exact=True).click()
        self.wait_for_answer()

    def file_menu(self, entry):
        self.button("File").click()
        self.root.get_by_role("dialog").get_by_role("button", name=entry).click()

    def add_class(self, name):
        self.button("Add a class").click()
        self.submit("Add", Class_name=name)

    def class_counts(self):
        return dict(
            self.root.locator(".rotlab-classes [data-label]").evaluate_all(
                "nodes => nodes.map(({ children: [, name, count] }) => [name.innerText, +count.innerText])"
            )
        )

    def chips(self):
        """The row, column, status and class number of the gallery's chips that are in view, in order."""
        chips = self.root.locator(".rotlab-chip").evaluate_all(
            "nodes => nodes.map(node => ({ ...node.dataset }))"
        )
        numbered = (
            {name: value if name == "status" else float(value) for name, value in one.items()}
            for one in chips
        )
        return sorted(numbered, key=lambda chip: chip["number"])

    def chip(self, number):
        return self.root.locator(f".rotlab-chip[data-number='{number:.0f}']")

    def click_at(self, row, col):
        self.page.mouse.click(*self.on_screen(row, col))
        self.wait_for_answer()

    def start_audit(self, quadrats):
        self.root.get_by_role("tab", name="Audit").click()
        self.root.get_by_label("Quadrats").fill(str(quadrats))
        self.button("Start the audit").click()

    def check_quadrat(self, number, objects, *, reach):
        """Correct a quadrat's dots to the (row, col, class number) objects, and give the number of clicks."""
        panel = self.page.wait_for_selector(f".rotlab-audit[data-number='{number}']")
        self.settle()
        ring, dots = (json.loads(panel.get_attribute(f"data-{name}")) for name in ("ring", "dots"))
        missing, clicks = (
            [one for one in objects if shapely.Polygon(ring).contains(shapely.Point(one[:2]))],
            0,
        )
        for dot in dots:
            own = [one for one in missing if one[2] == dot[2] and math.dist(one[:2], dot[:2]) < reach]
            if own:
                missing.remove(min(own, key=lambda one: math.dist(one[:2], dot[:2])))
            else:
                self.click_at(*dot[:2])
                clicks += 1
        for row, col, label in missing:
            self.page.keyboard.press(str(int(label) + 1))
            self.click_at(row, col)
        self.map.press("Enter")
        return clicks + len(missing)

    def estimates(self):
        """The audit's estimate and the ends of its interval, for each line of its result."""
        lines = self.root.locator(".rotlab-estimate")
        lines.first.wait_for()
        texts = lines.evaluate_all(
            "nodes => nodes.map(({ children }) => [...children].map(one => one.innerText))"
        )
        return {name: list(map(int, re.findall(r"\d+", text.replace(",", "")))) for name, text in texts}

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def box_points(self, target):
        """On screen: the tail, nose and right side of a row of `samples.airfield`'s table."""
        cos, sin = math.cos(math.radians(target.angle)), math.sin(math.radians(target.angle))
        offsets = (-target.height / 2, 0), (target.height / 2, 0), (0, target.width / 2)
        return [
            self.on_screen(target.row - ahead * cos - aside * sin, target.col - ahead * sin + aside * cos)
            for ahead, aside in offsets
        ]

    def draw_box(self, target):
        self.choose("Box")
        tail, nose, side = self.box_points(target)
        self.drag(tail, nose)
        self.page.mouse.click(*side)

    def draw_circle(self, row, col, radius):
        self.choose("Circle")
        self.drag(self.on_screen(row, col), self.on_screen(row, col + radius))
