import re
import subprocess
import sys
from pathlib import Path

import geopandas
from PIL import Image

import rotlab


def test_the_demo_finds_the_aircraft_and_gives_a_command_that_does_too(command):
    printed = command.succeeds("demo 'R&D 1' --size 900")
    found, true, false = map(
        int, re.search(r"Found (\d+) of (\d+) aircraft, with (\d+) false", printed).groups()
    )
    truth = rotlab.samples.airfield(900)[1]
    hits = geopandas.read_file("R&D 1/demo-hits.gpkg")
    assert true == len(truth)
    assert (found, found + false) == (hits.centroid.within(truth.union_all()).sum(), len(hits))
    assert found >= 0.9 * true
    assert false <= 1
    assert Image.open("R&D 1/demo-hits.png").width >= 900

    line = printed.splitlines()[-1].strip()
    subprocess.run(f'"{sys.executable}" -m {line}', shell=True, check=True)
    assert len(geopandas.read_file("hits.gpkg")) == len(hits)


def test_a_demo_too_small_for_an_aircraft_writes_nothing(command):
    status, _, complaint = command.run("demo --size 20")
    assert (status, list(Path().iterdir())) == (1, [])
    assert "--size 20" in complaint
