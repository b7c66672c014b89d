"""How right the counts of `learn` are on many kinds of object, by how much the user marks."""

import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import rotlab

from .harness import report
from .labelled import Task, tasks_in

# These kinds had no say in any constant of rotlab/learning/settings.py.
HELD_OUT = ("building-spacenet", "car-nwpu", "marina-pier", "seabird", "seed", "storage-tank-airbus")
DEPOTS = ("dota_P0003", "dota_P0004", "dota_P0005", "dota_P1888")
ROUNDS, CORRECTIONS, IN_PATCH = 4, 5, 15


def counted(task: Task, hits: pd.DataFrame) -> dict[str, float]:
    ratio = len(hits) / len(task.labels)
    return {
        "F1": task.marks(hits, 0)["F1"],
        "count error": abs(ratio - 1),
        "off by 2x": not 0.5 <= ratio <= 2,
    }


def markable(task: Task) -> np.ndarray:
    """The first label, and then in random order those within a factor of two of its size."""
    lengths = task.labels[["height", "width"]].max(axis=1).to_numpy()
    others = np.flatnonzero((abs(np.log2(lengths / lengths[0])) < 1) & (lengths >= 6))[1:]
    return np.append(0, np.random.default_rng(1).permutation(others))


def found(task: Task, examples, negatives=(), **options) -> pd.DataFrame:
    return rotlab.find(task.image, rotlab.learn(task.image, map(task.region, examples), negatives, **options))


def one(task: Task) -> dict[str, float]:
    template = rotlab.learn(task.image, [task.region()])
    ranking = task.marks(rotlab.find(task.image, template, top=task.top))["AP"]
    return {"AP": ranking, **counted(task, rotlab.find(task.image, template))}


def several(count: int, task: Task) -> dict[str, float]:
    return counted(task, found(task, markable(task)[:count]))


def reviewed(task: Task) -> dict[str, float]:
    """Each round corrects some of the mistakes, drawn at random from the false hits and the misses alike."""
    random, examples, negatives = np.random.default_rng(1), [0], []
    hits = found(task, examples)
    history = [counted(task, hits)]
    for _ in range(ROUNDS):
        false = hits[~task.on_labels(hits).any(axis=1)].itertuples()
        mistakes = [
            *(rotlab.Region(hit.row, hit.col, hit.height, hit.width, hit.angle) for hit in false),
            *np.setdiff1d(markable(task), [*task.claims(hits), *examples]),
        ]
        for number in random.permutation(len(mistakes))[:CORRECTIONS]:
            (negatives if isinstance(mistakes[number], rotlab.Region) else examples).append(mistakes[number])
        hits = found(task, examples, negatives)
        history.append(counted(task, hits))
    return {**history[-1], "a round cost 0.1": min(np.diff([step["F1"] for step in history])) < -0.1}


def with_patch(task: Task) -> dict[str, float]:
    centres = task.labels[["cy", "cx"]].to_numpy()
    reach = abs(centres - centres[0]).max(axis=1)
    side = np.sort(reach)[IN_PATCH - 1 : IN_PATCH + 1].sum()
    patch = rotlab.Region(*centres[0], side, side)
    return counted(task, found(task, np.flatnonzero(reach <= side / 2), complete=patch))


# Each way of marking, and the fewest labels that a scene needs for it.
WAYS = {
    "one": (one, 0),
    "three": (partial(several, 3), 20),
    "ten": (partial(several, 10), 20),
    "review": (reviewed, 40),
    "complete": (with_patch, 40),
}


def counts(every: list[Task]) -> Iterator[dict[str, float]]:
    for name, (way, fewest) in WAYS.items():
        chosen = [task for task in (every if way is one else every[::2]) if len(task.labels) >= fewest]
        kinds = pd.DataFrame([{"kind": task.name, **way(task)} for task in chosen]).groupby("kind").mean()
        is_held_out = kinds.index.isin(HELD_OUT)
        for group, part in {
            "all": kinds,
            "tuned": kinds[~is_held_out],
            "held out": kinds[is_held_out],
        }.items():
            yield {"marks": name, "kinds": group, **part.mean(), "count error": part["count error"].median()}


def measured(task: Task) -> dict[str, float]:
    hits = found(task, [0])
    claimed = task.claims(hits)
    seen, true = (
        np.sort(table[["height", "width"]].to_numpy(), axis=1)
        for table in (hits[claimed >= 0], task.labels.iloc[claimed[claimed >= 0]])
    )
    width, length = np.median(abs(seen / true - 1), axis=0)
    on = task.on_labels(hits)
    twice = (np.bincount(on.argmax(axis=1)[on.any(axis=1)]) > 1).sum() / len(task.labels)
    return {"length error": length, "width error": width, "counted twice": twice}


def classes(depot: list[Task]) -> dict[str, float]:
    image = depot[0].image
    template = rotlab.learn(image, {task.name: list(map(task.region, markable(task)[:3])) for task in depot})
    hits = rotlab.find(image, template)
    return {task.name: counted(task, hits[hits.template == task.name])["F1"] for task in depot}


def run(data: Path) -> None:
    objects, aerial = tasks_in(data / "objects"), tasks_in(data / "aerial")[::2]
    vehicles = [task for task in aerial if task.name.endswith("vehicle")]
    oriented = [task for task in [*objects[::2], *vehicles] if task.labels.angle_deg.any()]
    with warnings.catch_warnings(action="ignore"):
        report("Means over the kinds of object, but for the count error, a median", list(counts(objects)))
        sizes = pd.DataFrame([{"kind": task.name, **measured(task)} for task in oriented])
        kinds = sizes.groupby("kind").mean()
        kinds.loc["median"] = kinds.median()
        report("Hits on oriented labels, from one example", kinds.reset_index().to_dict("records"))
        rows = [
            {"scene": name, **classes([one for one in vehicles if one.path.stem == name])} for name in DEPOTS
        ]
        report("F1 of two classes in one template, from three marks each", rows)
