import contextlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import disc, errors, texture

import rotlab

# Learned from one aircraft of `rotlab.samples.airfield(1024)`. Keep it, and add one for each version.
VERSION_1 = Path(__file__).parents[1] / "released" / "aircraft_version_1.rotlab"


def altered(tmp_path, description=None, source=VERSION_1, **arrays):
    with zipfile.ZipFile(source) as original, zipfile.ZipFile(tmp_path / "altered.rotlab", "w") as target:
        for name in original.namelist():
            content = original.read(name)
            if name == "template.json":
                content = json.dumps(json.loads(content) | (description or {}))
            elif name[:-4] in arrays:
                np.save(buffer := io.BytesIO(), arrays[name[:-4]](np.load(io.BytesIO(content))))
                content = buffer.getvalue()
            target.writestr(name, content)
    return tmp_path / "altered.rotlab"


def test_a_plain_template_comes_back_the_same(tmp_path):
    pixels = texture((2, 21, 21))
    pixels[:, 10, 3] = np.nan
    options = {
        "resolution": 0.3,
        "bands": ("red", "<b>"),
        "has_front": False,
        "threshold": 0.7,
        "scales": (0.9, 1.2),
    }
    template = rotlab.Template.from_planes(pixels, disc(21), **options)
    template.save(tmp_path / "part.rotlab")
    loaded = rotlab.Template.load(tmp_path / "part.rotlab")
    assert {name: getattr(loaded, name) for name in options} == options
    assert loaded.model.kind == "plain"
    np.testing.assert_array_equal(loaded.pixels, template.pixels)
    np.testing.assert_array_equal(loaded.mask, template.mask)


def test_a_learned_template_comes_back_the_same(tmp_path):
    image = texture((150, 150), grain=2)
    template = rotlab.learn(image, [rotlab.Region(70, 80, 30, 24, angle=30)])
    template.save(tmp_path / "first.rotlab")
    loaded = rotlab.Template.load(tmp_path / "first.rotlab")
    assert rotlab.find(image, loaded, top=10).equals(rotlab.find(image, template, top=10))
    loaded.save(tmp_path / "second.rotlab")
    assert (tmp_path / "first.rotlab").read_bytes() == (tmp_path / "second.rotlab").read_bytes()


def test_version_1_still_finds_aircraft_on_another_airfield():
    template = rotlab.Template.load(VERSION_1)
    assert template.resolution == pytest.approx(0.5, rel=0.01)
    assert template.bands == ("red", "green", "blue")
    image, truth = rotlab.samples.airfield(1024, seed=1)
    hits = rotlab.find(image, template)
    distances, turns = errors(hits, truth[["row", "col", "angle"]].to_numpy())
    assert ((distances < 8) & (turns < 10)).sum() >= 0.8 * max(len(truth), len(hits))


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError("disk full")

    (path := tmp_path / "kept.rotlab").write_bytes(b"old")
    monkeypatch.setattr(np.lib.format, "write_array", fail)
    with pytest.raises(OSError, match="disk full"):
        rotlab.Template(texture((9, 9))).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_wrong_names(tmp_path):
    with pytest.raises(ValueError, match=r"end in \.rotlab"):
        rotlab.Template(texture((9, 9))).save(tmp_path / "mosaic.tif")
    with pytest.raises(FileNotFoundError, match="absent"):
        rotlab.Template.load(tmp_path / "absent.rotlab")


def test_a_newer_version_asks_for_an_upgrade(tmp_path):
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        rotlab.Template.load(altered(tmp_path, {"version": 3}))


@pytest.mark.parametrize(
    "changes",
    [
        {"description": {"format": "other"}},
        {"description": {"bands": ["red"]}},
        {"description": {"scales": [2, 1]}},
        {"description": {"resolution": -1}},
        {"description": {"model": {}}},
        {"judge": lambda weights: weights[:-1]},
        {"judge": lambda weights: weights * np.nan},
        {"points": lambda points: points * 1e6},
        {"pixels": lambda pixels: pixels.astype(object)},
        {"mask": lambda mask: mask & False},
    ],
)
def test_wrong_contents_are_refused(tmp_path, changes):
    with pytest.raises(ValueError, match=r"altered\.rotlab is damaged"):
        rotlab.Template.load(altered(tmp_path, **changes))


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_or_corrupt_file_never_loads_wrongly(tmp_path, place, is_cut):
    content = bytearray(VERSION_1.read_bytes())
    at = int(place * len(content))
    content[at] ^= 0x55
    (path := tmp_path / "broken.rotlab").write_bytes(content[:at] if is_cut else content)
    # Some bytes of an archive, such as its dates, mean nothing.
    with contextlib.suppress(ValueError):
        loaded, intact = rotlab.Template.load(path), rotlab.Template.load(VERSION_1)
        assert not is_cut
        np.testing.assert_array_equal(loaded.pixels, intact.pixels)
        np.testing.assert_array_equal(
            loaded.model.detectors[0].outline.weights, intact.model.detectors[0].outline.weights
        )


@pytest.mark.parametrize("name", ["0/outline", "0/marks", "0/signatures", "0/points"])
def test_wrong_contents_of_version_2_are_refused(tmp_path, name):
    image, aircraft = rotlab.samples.airfield(512)
    one = aircraft.iloc[0]
    rotlab.learn(image, [rotlab.Region(one.row, one.col, one.height, one.width)]).save(tmp_path / "2.rotlab")
    rotlab.Template.load(altered(tmp_path, source=tmp_path / "2.rotlab"))
    for spoil in (lambda array: array[:-1], lambda array: array * np.nan):
        with pytest.raises(ValueError, match=r"altered\.rotlab is damaged"):
            rotlab.Template.load(altered(tmp_path, source=tmp_path / "2.rotlab", **{name: spoil}))
