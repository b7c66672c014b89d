from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rotlab


@pytest.mark.parametrize(
    ("frames", "mark"), [("frames", "--box 60 60 41 41"), ("frames.tif", "--circle 60 60 20")]
)
def test_the_path_of_a_moving_chip_is_written(command, frames, mark):
    first = Image.new("L", (160, 120), 122)
    first.paste(Image.fromarray(rotlab.samples.chip(41)), (40, 40))
    steps = np.arange(5)
    pages = [
        first.rotate(6 * step, Image.BICUBIC, center=(60.5, 60.5), translate=(3 * step, 0), fillcolor=122)
        for step in steps
    ]
    Path("frames").mkdir()
    for step, page in enumerate(pages):
        page.copy().save(f"frames/{step}.png")  # Pillow would keep the PNG settings for the TIFF
    pages[0].save("frames.tif", save_all=True, append_images=pages[1:])

    assert "5 of 5 frames" in command.succeeds(f"track {frames} {mark} -o path.csv")
    path = pd.read_csv("path.csv")
    assert path.frame.tolist() == steps.tolist()
    np.testing.assert_allclose(path.col, 60 + 3 * steps, atol=0.3)
    np.testing.assert_allclose((path.angle + 180) % 360 - 180, 6 * steps, atol=1)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("-o path.csv", "--circle"),
        ("--circle 9 9 5 --circle 20 20 5 -o path.csv", "one object"),
        ("--circle 9 9 5 -o path.gpkg", ".csv"),
        ("--circle 9 9 5 -o path.csv", "missing"),
    ],
)
def test_mistakes_are_one_line(command, options, complaint):
    assert complaint in command.fails(f"track missing {options}")
