"""A gigapixel search that is killed at random moments, against one that is not.

The command is watched from outside. What a kill costs is the time since the checkpoint last grew, and then
the time until it grows again, which includes starting Python and searching the first new tile.
"""

import itertools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from .harness import report
from .mosaics import make_mosaic, template

SIDE = 32_768
LONGEST_RUN = 0.25  # the searching before a kill, as a share of an unbroken run, so that every run is killed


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
    checkpoint, runs = Path(f"{broken}.checkpoint"), []
    for signal in itertools.cycle(["kill", "kill", "terminate"]):
        runs.append(
            watched([*command, broken], checkpoint, moments.uniform(0, LONGEST_RUN * seconds), signal)
        )
        if not checkpoint.exists():
            break
    costs = [unsaved + restart for (_, unsaved), (restart, _) in itertools.pairwise(runs)]
    lost, lost_processor = np.max(costs, axis=0) if costs else (0, 0)
    return {
        "case": case,
        "unbroken s": seconds,
        "kills": len(costs),
        "most lost s": lost,
        "most lost processor s": lost_processor,
        "hits": len(unbroken.read_bytes().splitlines()) - 1,
        "same file": broken.read_bytes() == unbroken.read_bytes(),
    }


def watched(
    command: list[Any], checkpoint: Path, seconds: float, signal: str
) -> tuple[np.ndarray, np.ndarray]:
    """Run until so long after the checkpoint first grows. Give the times before that, and after it last does.

    Each is by the clock, and in the command's own processor time, which other work does not stretch.
    """
    start, size, growths, now = time.time(), size_of(checkpoint), [], np.zeros(2)
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            now = np.array([time.time() - start, sum(process.cpu_times()[:2])])
            if (grown := size_of(checkpoint)) > size:
                size, growths = grown, [*growths[:1], now]
            if growths and now[0] > growths[0][0] + seconds:
                getattr(process, signal)()
                break
            time.sleep(0.02)
        else:
            if process.returncode:
                raise RuntimeError(process.stderr.read().decode())
    return (growths[0], now - growths[-1]) if growths else (now, np.zeros(2))


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
