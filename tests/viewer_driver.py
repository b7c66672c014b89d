"""Working the mosaic viewer with mouse and keyboard, for tests, the benchmark and the animation."""

import math

WHEEL_RATE = 0.003  # as in gestures.js


class ViewerDriver:
    """The one viewer in a `jupyter_browser.Notebook`. Places are rows and columns of the ground view."""

    def __init__(self, notebook, *, settled=True):
        self.page = notebook.page
        self.root = self.page.locator(".rotlab-viewer")
        self.map = self.page.locator(".rotlab-map")
        self.page.wait_for_selector(".rotlab-map[data-zoom]")
        self.root.evaluate("node => node.scrollIntoView({ block: 'center' })")
        if settled:
            self.settle()

    def settle(self):
        """Wait until the map is still and has all of its tiles."""
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        self.page.wait_for_selector(".rotlab-map[data-settled=true]")

    def wait_for_phase(self, phase):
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

    def button(self, name):
        return self.root.locator(".jupyter-button", has_text=name)

    def choose(self, tool):
        self.button(tool).click()
        self.page.wait_for_selector(f".rotlab-map[data-tool={tool.lower()}]")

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
