"""How well and how fast `learn` finds a class of object from one example, on labelled aerial scenes."""

import itertools
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import rasterio

import rotlab

from .harness import best_time, one_core, report
from .labelled import Task, read, tasks

MOSAIC_SIDE, MOSAIC_PIECE = 10_240, 512
# Real ground with no aircraft on it, beside the aerial scenes that have no aircraft labelled.
EMPTY_FILES = (
    "drone_jpeg_striped.tif",
    "cogeo.tif",
    "pix4d_alpha_nodata.tif",
    "OSBS_029.tif",
    "wildfires.tiff",
)
# The sources of these scenes vouch for headings only modulo 180 degrees.
UNSURE_FRONTS = ("ucas_1068", "ucas_316")
PEER_LENGTH, PEER_ANGLES = 48, 72


def ranked(task: Task, template: rotlab.Template) -> pd.DataFrame:
    """The best hits, and every hit at the default threshold if there are more of those."""
    hits = rotlab.find(task.image, template, top=task.top)
    return hits if hits.score.min() < 0.5 else rotlab.find(task.image, template)


def marks(task: Task, template: rotlab.Template, given: int = 1) -> dict[str, float]:
    hits = ranked(task, template)
    return {"AP": task.marks(hits[: task.top], given)["AP"], "F1": task.marks(hits, given)["F1"]}


def one_example(task: Task) -> dict[str, float]:
    return marks(task, rotlab.learn(task.image, [task.region()]))


def corrected(task: Task) -> dict[str, float]:
    """Three examples, and as negatives the three best hits of those that are on no label."""
    examples = [task.region(number) for number in range(3)]
    hits = rotlab.find(task.image, rotlab.learn(task.image, examples), top=task.top)
    # A second hit on a true object is wrong, but nobody would reject the object for it.
    wrong = (
        hit for index, hit in enumerate(hits.itertuples()) if task.claims(hits[index : index + 1])[0] < 0
    )
    height, width = examples[0].height, examples[0].width
    negatives = [
        rotlab.Region(hit.row, hit.col, height * hit.size_ratio, width * hit.size_ratio, hit.angle)
        for hit in itertools.islice(wrong, 3)
    ]
    return marks(task, rotlab.learn(task.image, examples, negatives), given=3)


def sloppy(task: Task) -> dict[str, float]:
    """A circle whose centre is off by 15% of the object's size, and which is 15% too large or too small."""
    region = task.region()
    random = np.random.default_rng(int(region.row))
    length = max(region.height, region.width)
    shift = 0.15 * np.sqrt(region.height * region.width) * np.exp(2j * np.pi * random.random())
    circle = rotlab.Region.circle(
        region.row + shift.imag, region.col + shift.real, length / 2 * random.choice([0.85, 1.15])
    )
    return marks(task, rotlab.learn(task.image, [circle]))


def opencv_hits(task: Task) -> pd.DataFrame:
    """Masked correlation at 72 angles, on a grey copy reduced until the example is 48 px long."""
    region = task.region()
    zoom = min(PEER_LENGTH / max(region.height, region.width), 1)
    grey = cv2.cvtColor(task.image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    centre = (np.array([region.col, region.row]) + 0.5) * zoom - 0.5
    sides = np.array([region.width, region.height]) * zoom + 2
    reach = int(np.hypot(*sides) / 2) + 1
    steps = np.arange(-reach, reach + 1)
    padded = cv2.copyMakeBorder(grey, *[reach] * 4, cv2.BORDER_REFLECT_101)

    def covers(offsets: np.ndarray, angle: float, share: float) -> np.ndarray:
        offsets = offsets * np.exp(1j * np.radians(angle))
        return np.maximum(abs(offsets.real) / sides[0], abs(offsets.imag) / sides[1]) <= share / 2

    scores, angles = np.full_like(grey, -1), np.zeros_like(grey)
    for angle in np.arange(PEER_ANGLES) * (360 / PEER_ANGLES):
        matrix = cv2.getRotationMatrix2D(centre, angle - region.angle, 1)
        matrix[:, 2] += reach - centre
        kernel = cv2.warpAffine(grey, matrix, (len(steps), len(steps)), flags=cv2.INTER_CUBIC)
        mask = covers(steps + 1j * steps[:, None], angle, 1).astype(np.float32)
        score = cv2.matchTemplate(padded, kernel, cv2.TM_CCOEFF_NORMED, mask=mask)
        wins = (scores < score) & (score < 1.001)
        scores[wins], angles[wins] = score[wins], angle
    rows, cols = np.nonzero(scores == cv2.dilate(scores, np.ones((5, 5))))
    left, kept = np.argsort(-scores[rows, cols]), []
    while len(left) and len(kept) < task.top:
        kept.append(best := left[0])
        offsets = cols[left] - cols[best] + 1j * (rows[left] - rows[best])
        left = left[~covers(offsets, angles[rows[best], cols[best]], 1.4)]
    rows, cols = rows[kept], cols[kept]
    return pd.DataFrame(
        {"row": (rows + 0.5) / zoom - 0.5, "col": (cols + 0.5) / zoom - 0.5, "score": scores[rows, cols]}
    )


def opencv(task: Task) -> dict[str, float]:
    return {"AP": task.marks(opencv_hits(task))["AP"]}


def accuracy(every: list[Task], ways: dict[str, Callable[[Task], dict[str, float]]]) -> None:
    rows = [{"way": name, "kind": task.kind, **way(task)} for task in every for name, way in ways.items()]
    means = pd.DataFrame(rows).groupby(["kind", "way"], sort=False).mean().reset_index()
    report("Mean average precision, and F1 at the default threshold", means.to_dict("records"))


def carried(every: list[Task]) -> None:
    """Each scene's aircraft template on the next scene from the same source."""
    rows = []
    for source in ("airbus", "nwpu", "ucas"):
        scenes = [task for task in every[::2] if task.name == "plane" and task.path.name.startswith(source)]
        for home, away in itertools.pairwise([*scenes, *scenes[:1]]):
            # The scenes have no georeferencing, so the ratio of their median aircraft stands in for it.
            ratio = (
                away.labels[["height", "width"]].max(axis=1).median()
                / home.labels[["height", "width"]].max(axis=1).median()
            )
            image = cv2.resize(
                home.image,
                None,
                fx=ratio,
                fy=ratio,
                interpolation=cv2.INTER_AREA if ratio < 1 else cv2.INTER_CUBIC,
            )
            mark = home.region()
            centre = (np.array([mark.row, mark.col]) + 0.5) * ratio - 0.5
            template = rotlab.learn(
                image, [rotlab.Region(*centre, mark.height * ratio, mark.width * ratio, mark.angle)]
            )
            rows.append({"source": source, **marks(away, template, given=0)})
    report(
        "A template carried to another scene",
        pd.DataFrame(rows).groupby("source").mean().reset_index().to_dict("records"),
    )


def headings(every: list[Task]) -> None:
    errors = []
    for task in every:
        if task.name == "plane" and task.path.name.startswith("ucas"):
            hits = rotlab.find(task.image, rotlab.learn(task.image, [task.region()]))
            claimed = task.claims(hits)
            turns = (hits.angle.to_numpy() - task.labels.angle_deg.to_numpy()[claimed])[claimed > 0]
            period = 180 if task.path.stem in UNSURE_FRONTS else 360
            errors += list(abs((turns + period / 2) % period - period / 2))
    median, high = np.percentile(errors, [50, 90])
    row = {
        "aircraft": len(errors),
        "median": median,
        "90th percentile": high,
        "share over 20": np.mean(np.array(errors) > 20),
    }
    report("Heading error on the ucas aircraft, in degrees", [row])


def empty_ground(data: Path) -> np.ndarray:
    """105 megapixels of pieces of real ground, each at its own place, angle and magnification."""
    tables = sorted((data / "aerial").glob("*.csv"))
    bare = [table.stem for table in tables if not pd.read_csv(table)["class"].str.contains("plane").any()]
    sources = [
        read(path)
        for path in sorted((data / "aerial").iterdir())
        if path.stem in bare and path.suffix != ".csv"
    ]
    for name in EMPTY_FILES:
        with rasterio.open(data / "geotiff" / name) as file:
            sources.append(np.dstack(file.read([1, 2, 3])))
    random, mosaic = np.random.default_rng(0), np.empty((MOSAIC_SIDE, MOSAIC_SIDE, 3), np.uint8)
    for top, left in itertools.product(range(0, MOSAIC_SIDE, MOSAIC_PIECE), repeat=2):
        source = sources[random.integers(len(sources))]
        centre = random.uniform(0.2, 0.8, 2) * source.shape[1::-1]
        matrix = cv2.getRotationMatrix2D(centre, random.uniform(0, 360), 2 ** random.uniform(-0.7, 0.7))
        matrix[:, 2] += MOSAIC_PIECE / 2 - centre
        piece = cv2.warpAffine(source, matrix, (MOSAIC_PIECE, MOSAIC_PIECE), borderMode=cv2.BORDER_REFLECT)
        mosaic[top : top + MOSAIC_PIECE, left : left + MOSAIC_PIECE] = piece
    return mosaic


def mostly_empty(data: Path, scenes: list[Task]) -> None:
    ground, rows = empty_ground(data), []
    for task in scenes:
        height, width = task.image.shape[:2]
        mosaic = np.pad(ground, ((0, 0), (width, 0), (0, 0)), mode="wrap")
        mosaic[:height, :width] = task.image
        hits = rotlab.find(mosaic, rotlab.learn(mosaic, [task.region()]))
        outside = ((hits.row >= height) | (hits.col >= width)).sum()
        rows.append({
            "scene": task.path.stem,
            "F1 alone": one_example(task)["F1"],
            "F1 in the mosaic": task.marks(hits)["F1"],
            "false hits per 100 Mpx": outside * 1e8 / (mosaic[..., 0].size - height * width),
        })  # fmt: skip
    report("One aircraft scene in the corner of a mosaic of empty ground", rows)


def speed(scenes: list[Task]) -> None:
    rows = []
    with one_core():
        for task in scenes:
            image, examples = task.image, [task.region()]
            learning = best_time(lambda: rotlab.learn(image, examples), 3)  # noqa: B023
            both = best_time(lambda: rotlab.find(image, rotlab.learn(image, examples)), 3)  # noqa: B023
            peer = best_time(lambda: opencv_hits(task), 1)  # noqa: B023
            rows.append(
                {
                    "scene": task.path.stem,
                    "learn s": learning,
                    "learn and find s": both,
                    "OpenCV s": peer,
                    "times faster": peer / both,
                }
            )
    report("2560 x 2560 scenes on one core", rows)


def run(data: Path) -> None:
    every = tasks(data)
    aircraft = [task for task in every[::2] if task.name == "plane"]
    ways = {
        "one example": one_example,
        "three and three rejected": corrected,
        "sloppy circle": sloppy,
        "OpenCV": opencv,
    }
    accuracy(every, ways)
    carried(every)
    headings(every)
    mostly_empty(data, aircraft[::2])
    speed([task for task in aircraft if task.image.shape[:2] == (2560, 2560)])
