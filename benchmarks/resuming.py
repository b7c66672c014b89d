"""A gigapixel search that is killed at random moments, against one that is not.

The command is watched from outside. What a kill costs is the time since the checkpoint last grew, and then
the time until it grows again, which includes starting Python and searching the first new tile.
"""

from __future__ import annotations

import itertools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from .harness import report
from .mosaics import make_mosaic, template

SIDE = 32_768
LONGEST_RUN = 3  # seconds of searching before a kill


def run(data: Path, side: int = SIDE) -> None:
    from distributed import LocalCluster

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _, mosaic = (make_mosaic(data, folder, length) for length in (4096, side))
        template().save(folder / "object.rotlab")
        rows = [
            broken_and_unbroken(folder, "plain", [mosaic]),
            broken_and_unbroken(folder, "top", [mosaic, "--top", "200"]),
            broken_and_unbroken(folder, "each", [folder, "--each"]),
        ]
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
            rows.append(
                broken_and_unbroken(folder, "cluster", [mosaic, "--scheduler", cluster.scheduler_address])
            )
    report(
        f"Killing a search of {side**2 / 1e9:.2f} gigapixels (target: the same hits, at most 10 s lost)", rows
    )


def broken_and_unbroken(folder: Path, case: str, arguments: list[Any]) -> dict[str, Any]:
    unbroken, broken = (folder / f"{case}-{name}.csv" for name in ("unbroken", "broken"))
    command = [
        sys.executable,
        "-m",
        "rotlab",
        "find",
        *arguments,
        "--template",
        folder / "object.rotlab",
        "-o",
    ]
    start = time.time()
    subprocess.run([*command, unbroken], check=True, stdout=subprocess.DEVNULL)
    seconds, moments = time.time() - start, random.Random(case)
    checkpoint, costs, unsaved = Path(f"{broken}.checkpoint"), [], None
    for signal in itertools.cycle(["kill", "kill", "terminate"]):
        start, before = time.time(), size_of(checkpoint)
        with subprocess.Popen(
            [*command, broken], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as process:
            while size_of(checkpoint) <= before and process.poll() is None:
                time.sleep(0.01)
            costs += [] if unsaved is None else [unsaved + time.time() - start]
            try:
                process.wait(moments.uniform(0, LONGEST_RUN))
            except subprocess.TimeoutExpired:
                getattr(process, signal)()
            killed, complaints = time.time(), process.communicate()[1]
        if not checkpoint.exists():
            break
        if process.returncode == 1 and complaints:
            raise RuntimeError(complaints.decode())
        unsaved = max(killed - checkpoint.stat().st_mtime, 0)
    return {
        "case": case,
        "unbroken s": seconds,
        "kills": len(costs),
        "most lost s": max(costs, default=0),
        "hits": len(unbroken.read_bytes().splitlines()) - 1,
        "same file": broken.read_bytes() == unbroken.read_bytes(),
    }


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
