"""Edge templates on real parts: planted under six kinds of spoiling, and in their own scenes."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

import rotlab

from .harness import one_core, report
from .industrial import SCENES
from .scenes import grey, misses
from .spoiling import CONDITIONS, HELD_OUT_PARTS, TUNING_PARTS, part, spoiled

# The constants were chosen on seeds under this one.
_FIRST_SEED, _SCENES_EACH = 1000, 2
# A hit within so many pixels is the planted part. It may still have taken it for another of its turns.
_SAME_PART, _SAME_TURN = 5, 5
_CROSSES = np.array([[293, 222], [293, 545], [300, 868], [300, 1190]])


def _trials(template: rotlab.Template, image: np.ndarray, poses: np.ndarray) -> tuple[pd.DataFrame, int]:
    """A row for each planted part, and the number of hits that are none of them."""
    hits = rotlab.find(image, template)
    if hits.empty:
        return pd.DataFrame({"found": np.zeros(len(poses), bool), "upright": False}), 0
    distances = np.hypot(hits.row.to_numpy() - poses[:, :1], hits.col.to_numpy() - poses[:, 1:2])
    nearest, is_found = hits.iloc[distances.argmin(axis=1)], distances.min(axis=1) < _SAME_PART
    errors = nearest[["row", "col", "angle"]].to_numpy() - poses
    errors[:, 2] = (errors[:, 2] + 180) % 360 - 180
    trials = {
        "found": is_found,
        "upright": is_found & (abs(errors[:, 2]) < _SAME_TURN),
        "px": np.hypot(errors[:, 0], errors[:, 1]),
        "degrees": errors[:, 2],
        "held": (abs(errors) <= 2 * nearest[["row_se", "col_se", "angle_se"]].to_numpy()).mean(axis=1),
    }
    return pd.DataFrame(trials), len(hits) - is_found.sum()


def _summary(trials: pd.DataFrame) -> dict:
    upright = trials[trials.upright]
    return {
        "planted": len(trials),
        "found": trials.found.sum(),
        "wrong turn": trials.found.sum() - len(upright),
        "false": round(trials.false.sum()),
        "RMS px": np.sqrt((upright.px**2).mean()),
        "RMS degrees": np.sqrt((upright.degrees**2).mean()),
        "% within 2 SE": 100 * upright.held.mean(),
        "plain finds": round(trials.plain.sum()),
    }


def planted_parts(data: Path, title: str, names: list[str]) -> None:
    tables = []
    for seed, (name, condition, _) in enumerate(product(names, CONDITIONS, range(_SCENES_EACH)), _FIRST_SEED):
        pixels = part(data, name)
        image, poses = spoiled(data, pixels, condition, seed)
        trials, false = _trials(
            rotlab.Template(pixels, match="edges", polarity=condition != "reversed"), image, poses
        )
        plain = rotlab.find(image, rotlab.Template(pixels))[["row", "col", "angle"]].to_numpy()
        plain_finds = misses(plain, poses)[0] < _SAME_PART
        tables.append(
            trials.assign(part=name, condition=condition, false=false / len(trials), plain=plain_finds)
        )
    trials = pd.concat(tables)
    for by in ("condition", "part"):
        rows = [{by: name} | _summary(group) for name, group in trials.groupby(by, sort=False)]
        report(f"{title}, at the default threshold", [*rows, {by: "all"} | _summary(trials)])


def real_scenes(folder: Path) -> None:
    rows = []

    def add(scene: str, right: int | None, hits: pd.DataFrame) -> None:
        rows.append({"scene": scene, "right": right, "found": len(hits), "lowest score": hits.score.min()})

    for number in (3, 4, 8, 9):
        template = rotlab.Template(folder / f"Dst{number}.bmp", match="edges")
        add(f"Src{number}", SCENES[number][0], rotlab.find(folder / f"Src{number}.bmp", template))
    shapes = folder / "shapes"
    cross = rotlab.Template(shapes / "cross.png", match="edges", polarity=False)
    best = rotlab.find(shapes / "crosses.png", cross, top=5)
    distances = np.hypot(best.row.to_numpy() - _CROSSES[:, :1], best.col.to_numpy() - _CROSSES[:, 1:])
    add("crosses among the best four", 4, best[:4][distances.min(axis=0)[:4] < 10])
    add("the fifth best", None, best[4:])
    casting = rotlab.Template(part(folder.parent, "casting"), match="edges")
    add("casting_turned", 1, rotlab.find(grey(shapes / "casting_turned.png"), casting))
    circle = rotlab.Template.from_outline(shapely.Point(0, 0).buffer(30, 64))
    add(
        "drawn_circles, radius 9 to 51",
        7,
        rotlab.find(shapes / "drawn_circles.jpg", circle, scales=slice(0.3, 1.7)),
    )
    add("rings, radius 12 to 75", None, rotlab.find(shapes / "rings.png", circle, scales=slice(0.4, 2.5)))
    report("Real scenes, at the defaults", rows)


def run(data: Path) -> None:
    with one_core():
        real_scenes(data / "industrial")
        planted_parts(data, "Parts that were held out", list(HELD_OUT_PARTS))
        planted_parts(data, "Parts that the constants were chosen on, with other seeds", list(TUNING_PARTS))
