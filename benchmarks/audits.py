"""How often the interval of `count` holds the truth, and how wide it is beside that of plain quadrats."""

import warnings
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from scipy import stats

import rotlab

from .counting import markable
from .harness import best_time, report
from .labelled import Task, tasks_in

FEWEST_LABELS, EXAMPLES, QUADRATS, DRAWS = 80, 5, 20, 200


def plain_quadrats(task: Task, width: float, height: float, random: np.random.Generator) -> np.ndarray:
    """The (draw, 2) estimates and half-widths of Student's interval, from the same cells with no detector."""
    rows, cols = task.shape
    edges = [
        np.linspace(0, whole, round(whole / side) + 1) for whole, side in ((rows, height), (cols, width))
    ]
    counts = np.histogram2d(task.labels.cy + 0.5, task.labels.cx + 0.5, edges)[0].ravel()
    drawn = np.array([random.choice(counts, QUADRATS, replace=False) for _ in range(DRAWS)])
    error = np.sqrt(drawn.var(axis=1, ddof=1) / QUADRATS * (1 - QUADRATS / len(counts)))
    return len(counts) * np.column_stack([drawn.mean(axis=1), stats.t.ppf(0.975, QUADRATS - 1) * error])


def audited(task: Task) -> dict[str, float]:
    image, true = np.asarray(task.image), len(task.labels)
    hits = rotlab.find(image, rotlab.learn(image, map(task.region, markable(task)[:EXAMPLES])))
    draws = [rotlab.sample_quadrats(image, hits, QUADRATS, seed) for seed in range(DRAWS)]
    counts = pd.concat(rotlab.count(hits, quadrats=quadrats, truth=task.truth) for quadrats in draws)
    left, top, right, bottom = draws[0].geometry[0].bounds
    estimates, half_widths = plain_quadrats(task, right - left, bottom - top, np.random.default_rng(0)).T
    return {
        "objects": true,
        "found": len(hits),
        "% bias": 100 * (counts.estimate.mean() / true - 1),
        "% held": 100 * ((counts.low <= true) & (true <= counts.high)).mean(),
        "% half-width": 100 * (counts.high - counts.low).median() / 2 / true,
        "plain: % held": 100 * (abs(estimates - true) <= half_widths).mean(),
        "plain: % half-width": 100 * np.median(half_widths) / true,
    }


def many_zones() -> dict[str, float]:
    x, y = np.random.default_rng(0).uniform(0, 100_000, (2, 1_000_000))
    hits = geopandas.GeoDataFrame(
        {"template": "tree"}, range(len(x)), geometry=shapely.box(x, y, x + 9, y + 9)
    )
    centres = shapely.points(np.mgrid[500:100_000:1000, 500:100_000:1000].reshape(2, -1).T)
    zones = geopandas.GeoSeries(shapely.buffer(centres, 600))
    return {
        "hits": len(hits),
        "zones": len(zones),
        "seconds": best_time(lambda: rotlab.count(hits, zones), 1),
    }


def run(data: Path) -> None:
    # The constants of the interval were chosen on the first folder, and the second had no say.
    for folder in ("objects", "aerial"):
        tasks = [task for task in tasks_in(data / folder) if len(task.labels) >= FEWEST_LABELS]
        with warnings.catch_warnings(action="ignore"):
            table = pd.DataFrame(
                [{"scene": f"{task.path.stem}: {task.name}", **audited(task)} for task in tasks]
            )
        scenes = table.groupby("scene", as_index=False).mean()
        report(f"Five examples and 20 quadrats, on {folder}/", scenes.to_dict("records"))
        held, widths = scenes["% held"], scenes[["% half-width", "plain: % half-width"]].median()
        report(
            "Over those scenes; widths are medians",
            [{"mean % held": held.mean(), "worst": held.min(), **widths}],
        )
    report("Counting by zone", [many_zones()])
