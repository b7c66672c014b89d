import importlib.util
import itertools
import weakref
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from f_parts import PART, POSES, assert_found, background
from PIL import Image
from raster_files import UTM, save
from scenes import plant

import rotlab
from rotlab.cli import main

# The part is missing from the second frame.
PLANTED = [POSES[:2], POSES[:0], POSES[1:]]


def frame(poses):
    image = background()
    for pose in poses:
        plant(image, PART, *pose)
    return image.round().astype(np.uint8)


FRAMES = np.stack(list(map(frame, PLANTED)))


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def film(path, frames=FRAMES, codec="ffv1", form="gray", rotation=0, aspect=1):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, width=frames.shape[2], height=frames.shape[1], pix_fmt=form)
        stream.cctx.sample_aspect_ratio = Fraction(aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in frames:
            given = "gray16le" if pixels.dtype == np.uint16 else "gray"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), given)))
        container.mux(stream.encode())
    return path


def folder():
    Path("frames").mkdir()
    for number, pixels in zip((9, 10, 11), FRAMES, strict=True):
        Image.fromarray(pixels).save(f"frames/take{number}.png")
    Path("frames/notes.txt").write_text("not a frame")
    return "frames"


def assert_planted(hits, **bounds):
    assert set(hits.frame) == {0, 2}
    for number in (0, 2):
        assert_found(hits[hits.frame == number], PLANTED[number], **bounds)


def test_every_kind_of_footage_gives_the_hits_of_a_stack():
    expected = rotlab.find(xr.DataArray(FRAMES, dims=("frame", "y", "x")), PART)
    assert_planted(expected)
    of_folder, of_video = rotlab.find(folder(), PART), rotlab.find(film("clip.mkv"), PART)
    for hits in of_folder, of_video, rotlab.find(iter(FRAMES), PART):
        pd.testing.assert_frame_equal(hits[expected.columns], expected)
    assert dict(zip(of_folder.frame, of_folder.file, strict=True)) == {0: "take9.png", 2: "take11.png"}
    np.testing.assert_allclose(of_video.seconds, of_video.frame / 25)


@pytest.mark.parametrize(
    ("name", "frames", "options"),
    [
        ("lossy.mp4", FRAMES, {"codec": "mpeg4", "form": "yuv420p"}),
        ("deep.mkv", FRAMES.astype(np.uint16) + 1000, {"form": "gray16le"}),
        ("phone.mov", np.rot90(FRAMES, 1, (1, 2)), {"codec": "png", "rotation": -90}),
        ("anamorphic.mov", FRAMES.repeat(2, axis=2), {"codec": "png", "aspect": Fraction(1, 2)}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_video_is_read_as_a_player_shows_it(name, frames, options):
    assert_planted(rotlab.find(film(name, frames, **options), PART))


def test_a_video_is_tracked_as_its_frames_are():
    frames = np.stack([frame([[80, 80 + 3 * step, 4 * step]]) for step in range(5)])
    region = rotlab.Region(80, 80, 41, 41)
    xr.testing.assert_allclose(rotlab.track(film("clip.mkv", frames), region), rotlab.track(frames, region))


def test_frames_take_the_options_of_an_image():
    frames = rotlab.open_frames(film("clip.mkv"), pixel_size=0.002)
    np.testing.assert_array_equal([one[0] for one in frames], FRAMES)
    np.testing.assert_allclose(rotlab.find(frames, PART).length_m, 41 * 0.002)


@pytest.mark.parametrize("source", [folder, lambda: film("clip.mkv")])
def test_the_command_marks_the_first_frame_and_searches_all(source, capsys):
    line = f"find {source()} --box 50 60 41 41 --exact -o hits.gpkg --overlay first.png"
    assert main(line.split()) == 0
    assert "3 frames" in capsys.readouterr().err
    assert_planted(rotlab.read("hits.gpkg"))


def test_no_output_replaces_a_frame(capsys):
    assert main(f"find {folder()} --box 50 60 41 41 --overlay frames/take10.png".split()) == 1
    assert "would overwrite" in capsys.readouterr().err


def test_a_camera_is_searched_until_it_is_stopped_and_its_frames_are_not_held():
    held = []

    def camera():
        for number in itertools.count():
            assert sum(reference() is not None for reference in held) <= 4
            if number == 9:
                running.cancel()
            held.append(weakref.ref(copy := FRAMES[0].copy()))
            yield copy

    running = rotlab.Search(camera(), PART)
    running.run()
    assert running.partial_hits.frame.value_counts().to_dict() == dict.fromkeys(range(9), 2)


def test_a_checkpoint_keeps_only_the_frames_that_are_unchanged():
    rotlab.find(folder(), PART, checkpoint="kept")
    Image.fromarray(FRAMES[0]).save("frames/take10.png")
    running = rotlab.search("frames", PART, checkpoint="kept")
    assert running.result().frame.value_counts().to_dict() == {0: 2, 1: 2, 2: 3}
    assert running.resumed_tiles == 2


def test_unrelated_images_are_not_taken_for_frames():
    Image.fromarray(FRAMES[0, :150]).save(f"{folder()}/take12.png")
    with pytest.raises(ValueError, match=r"take12\.png has .*--each") as caught:
        rotlab.find("frames", PART)
    assert_planted(caught.value.partial_hits)
    Path("tiles").mkdir()
    save(Path("tiles/a.tif"), FRAMES[0], **UTM)
    save(Path("tiles/b.tif"), FRAMES[0], **UTM | {"crs": "EPSG:32734"})
    with pytest.raises(ValueError, match=r"b\.tif does not lie where the first does"):
        rotlab.find("tiles", PART)


def test_what_cannot_be_read_is_named(monkeypatch):
    Path("notes.mp4").write_text("not a video")
    with pytest.raises(OSError, match=r"Cannot read .*notes\.mp4"):
        rotlab.find("notes.mp4", PART)
    with pytest.raises(ValueError, match="no frames"):
        rotlab.find(iter([]), PART)
    with pytest.raises(ValueError, match="is a video"):
        rotlab.open_image(film("clip.mkv"))
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(OSError, match="pip install av"):
        rotlab.find("clip.mkv", PART)


@pytest.mark.parametrize("name", ["clip.mkv", "clip.avi", "clip.mov"])
def test_a_video_that_is_cut_short_is_an_error(name):
    whole = Path(film(name, np.tile(FRAMES, (4, 1, 1)), "mpeg4", "yuv420p")).read_bytes()
    Path(name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(OSError, match=rf"Cannot read .*{name}"):
        rotlab.find(name, PART)
