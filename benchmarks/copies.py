"""How many planted copies `find` loses: exact ones at right angles, and noisy ones at any pose."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tests import copies

from .harness import one_core, report

# The constants of the search were chosen on lower seeds.
EXACT_SEEDS, NOISY_SEEDS = range(100_000, 120_000), range(100_000, 102_000)


def real_scenes(data: Path) -> list[np.ndarray]:
    paths = [path for path in sorted((data / "aerial").iterdir()) if path.suffix in (".png", ".jpg")]
    return [np.array(Image.open(path).convert("RGB")) for path in paths]


def counts(
    make: Callable[..., copies.Case], seeds: range, scenes: list[np.ndarray], least: float | None = None
) -> Iterator[dict]:
    for seed in seeds:
        case = make(seed, scenes)
        if len(case.poses):
            side = max(case.template.shape)
            yield {
                "kind": case.kind,
                "side": next(f"to {most:3} px" for most in (9, 24, 64, 200) if side <= most),
                "cases": 1,
                "copies": len(case.poses),
                "lost": copies.lost(case, least).sum(),
            }


def summarise(title: str, table: pd.DataFrame) -> None:
    for key in ("kind", "side"):
        sums = table.groupby(key).sum(numeric_only=True)
        sums.loc["all"] = sums.sum()
        sums["% returned"] = [f"{share:.2f}" for share in 100 - 100 * sums.lost / sums.copies]
        report(f"{title}, by {key}", sums.reset_index().to_dict("records"))


def run(data: Path) -> None:
    scenes = real_scenes(data)
    with one_core():
        summarise(
            "Exact copies", pd.DataFrame(counts(copies.exact_copies, EXACT_SEEDS, scenes, copies.PERFECT))
        )
        summarise("Noisy copies", pd.DataFrame(counts(copies.noisy_copies, NOISY_SEEDS, scenes)))
