from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from f_parts import assert_found
from PIL import Image
from spoiled_parts import PART, PLATE, spoiled

import rotlab


@pytest.fixture
def poses(command):
    """Of the parts in tray.png, which are darker than that in part.png; part.svg draws it in half pixels."""
    image, poses = spoiled("reversed")
    for name, pixels in {"tray": image, "part": PART}.items():
        Image.fromarray(pixels.round().astype(np.uint8)).save(f"{name}.png")
    Path("part.svg").write_text(f'<svg><g transform="scale(2 -2)">{PLATE.svg(0)}</g></svg>')
    return poses


def test_a_picture_is_matched_by_edges_and_saved(command, poses):
    options = "--match edges --no-polarity --save-template part.rotlab --overlay hits.png"
    printed = command.succeeds(f"find tray.png --template part.png {options} --pixel-size 0.001")
    assert {"row_se", "angle_se", "x_m"} <= set(printed.split())
    command.succeeds("find tray.png --template part.rotlab -o hits.csv")
    assert_found(pd.read_csv("hits.csv"), poses, distance=0.1)
    assert "own way of matching" in command.fails("find tray.png --template part.rotlab --match intensity")


def test_an_example_is_matched_by_edges_without_learning(command, poses):
    box = "--box {} {} 62 54 {}".format(*poses[0])
    command.succeeds(f"find tray.png {box} --match edges --save-template part.rotlab -o hits.csv")
    assert rotlab.Template.load("part.rotlab").model.kind == "edges"
    assert_found(pd.read_csv("hits.csv"), poses, distance=0.1)


def test_a_drawing_is_a_template(command, poses):
    command.succeeds("find tray.png --template part.svg --drawing-pixel 2 -o hits.csv")
    assert_found(pd.read_csv("hits.csv"), poses, distance=0.1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("part.png --no-polarity", "--match edges"),
        ("part.png --unfilled", "SVG or DXF"),
        ("part.svg --match intensity", "by its edges"),
        ("part.svg --drawing-pixel 100", "Give --drawing-pixel"),
    ],
)
def test_options_that_do_not_go_together_are_refused(command, poses, options, message):
    assert message in command.fails(f"find tray.png --template {options}")
