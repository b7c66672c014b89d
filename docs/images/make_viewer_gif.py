"""Record viewer.gif from the real viewer in JupyterLab: python docs/images/make_viewer_gif.py

Each frame is a screenshot, held for a set time, so the animation shows the steps and not their speed.
"""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
from scipy.cluster.vq import kmeans2

import rotlab

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from jupyter_browser import running_lab
from viewer_driver import ViewerDriver

SIZE = 1536, 2048
OPEN = f"import rotlab\nviewer = rotlab.explore(rotlab.samples.airfield({SIZE})[0])\nviewer"
STYLE = ":root { --jp-ui-font-family: Inter, Helvetica, Arial, sans-serif !important; }"
POINTER = np.array([(0, 0), (0, 17), (4.5, 13), (7.5, 20), (10.5, 18.5), (7.5, 12), (13, 12)])
STEP_MS = 40
QUADRATS, SHOWN_QUADRATS = 20, 2


class Recording:
    """Screenshots of the viewer, with the pointer drawn in, since a screenshot has none."""

    def __init__(self, viewer):
        self.viewer, self.page = viewer, viewer.page
        self.box = viewer.root.bounding_box()
        self.corner = np.array([self.box["x"], self.box["y"]])
        self.pointer = self.corner + np.array([420, 330])
        self.frames, self.durations = [], []

    def hold(self, milliseconds):
        self.viewer.settle()
        if self.page.locator(".rotlab-gallery").is_visible():
            self.viewer.wait_for_chips()
        frame = PIL.Image.open(io.BytesIO(self.page.screenshot(clip=self.box))).convert("RGB")
        outline = (POINTER + self.pointer - self.corner).ravel().tolist()
        PIL.ImageDraw.Draw(frame).polygon(outline, fill="white", outline="black")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def glide(self, target, steps=7):
        start = self.pointer
        for share in (1 - np.cos(np.linspace(0, np.pi, steps + 1)[1:])) / 2:
            self.pointer = start + share * (np.array(target) - start)
            self.page.mouse.move(*self.pointer)
            self.hold(STEP_MS)

    def drag(self, start, end, steps):
        self.glide(start)
        self.page.mouse.down()
        self.glide(end, steps)
        self.page.mouse.up()

    def click(self, target):
        self.glide(target)
        self.hold(200)
        self.page.mouse.click(*self.pointer)

    def save(self, path):
        # One palette and no dithering keep unchanged pixels equal, and a GIF stores only the others.
        palette = _palette(self.frames)
        first, *others = (
            frame.quantize(palette=palette, dither=PIL.Image.Dither.NONE) for frame in self.frames
        )
        first.save(path, save_all=True, append_images=others, duration=self.durations, loop=0, optimize=True)


def _palette(frames):
    """Colours chosen by k-means with frequent ones damped, or concrete would crowd out the markers."""
    pixels = np.concatenate([np.asarray(frame).reshape(-1, 3) for frame in frames[::8]])
    codes, counts = np.unique(pixels.astype(np.int32) @ [65536, 256, 1], return_counts=True)
    random, weights = np.random.default_rng(0), counts**0.7
    chosen = random.choice(codes, 30_000, p=weights / weights.sum())
    colours = np.column_stack([chosen >> 16, chosen >> 8 & 255, chosen & 255]).astype(float)
    centres, _ = kmeans2(colours, 254, minit="++", seed=random)
    palette = PIL.Image.new("P", (1, 1))
    palette.putpalette([255, 255, 255, *centres.round().astype(int).ravel().tolist()])
    return palette


def middle(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def record(notebook):
    page, aircraft = notebook.page, rotlab.samples.airfield(SIZE)[1]
    example = aircraft.iloc[7]
    page.emulate_media(reduced_motion="reduce")  # a moving map would change every pixel of every frame
    page.add_style_tag(content=STYLE)
    notebook.run(OPEN)
    viewer = ViewerDriver(notebook)
    viewer.look_at(example.row + 130, example.col - 130, zoom=1)
    viewer.map.blur()
    film = Recording(viewer)
    film.hold(900)

    film.click(middle(viewer.button("Box")))
    tail, nose, side = viewer.box_points(example)
    film.drag(tail, nose, steps=8)
    film.click(side)
    film.hold(400)
    viewer.wait_for_phase("done")
    film.hold(1800)

    film.click(middle(page.locator(".rotlab-whole")))
    page.keyboard.press("Escape")
    page.evaluate("document.activeElement.blur()")
    film.hold(1500)

    doubtful = viewer.chip(0)
    film.click(middle(doubtful))
    film.hold(900)
    film.click(middle(doubtful.locator(".rotlab-accept")))
    viewer.wait_for_phase("done")
    film.hold(1200)

    film.click(middle(viewer.root.get_by_role("tab", name="Audit")))
    film.hold(700)
    film.click(middle(viewer.button("Start the audit")))
    objects = [(one.row, one.col, 0) for one in aircraft.itertuples()]
    for number in range(QUADRATS):
        page.wait_for_selector(f".rotlab-audit[data-number='{number}']")
        if number < SHOWN_QUADRATS:
            film.hold(700)
        viewer.check_quadrat(number, objects, reach=20)
    viewer.estimates()
    viewer.map.blur()
    film.hold(3000)
    return film


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        running_lab(Path(folder)) as lab,
        lab.notebook(width=1140, height=760) as notebook,
    ):
        film = record(notebook)
    film.save(Path(__file__).with_name("viewer.gif"))
