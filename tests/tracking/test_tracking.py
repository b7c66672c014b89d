import weakref

import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray as xr
from PIL import Image
from scipy import ndimage

import rotlab
from rotlab.cli import main
from rotlab.kernels.detail import blur, tent
from rotlab.samples.sequences import exposed, paste, texture

SHAPE = (160, 240)
TARGET, OTHER, FLOOR = texture((48, 48), seed=1), texture((48, 48), seed=2), texture(SHAPE, seed=3)
SQUARE = np.ones((48, 48))
REGION = rotlab.Region(80, 60, 48, 48)


def glide(count, speed=3.3, turn=9.0, growth=1.0):
    time = np.arange(count)
    return np.column_stack([80 + 0.2 * speed * time, 60 + speed * time, turn * time, growth**time])


def film(poses, target=TARGET, floor=FLOOR, cover=SQUARE, edit=None):
    """The target is absent where its pose is NaN."""
    random, frames = np.random.default_rng(0), []
    for number, pose in enumerate(poses):
        scene = floor.copy()
        if np.isfinite(pose).all():
            paste(scene, target(number) if callable(target) else target, cover, pose)
        if edit:
            edit(number, scene)
        frames.append(exposed(scene, 3, random))
    return np.array(frames)


def assert_follows(path, poses, pixels=0.1, degrees=0.2):
    np.testing.assert_array_equal(path.found, np.isfinite(poses[:, 0]))
    errors = path[["row", "col", "angle", "size_ratio"]].to_dataarray().to_numpy().T - poses
    assert np.isnan(path.row[~path.found]).all()
    assert np.nanmean(errors[:, 0] ** 2 + errors[:, 1] ** 2) < pixels**2
    assert np.nanmean(((errors[:, 2] + 180) % 360 - 180) ** 2) < degrees**2
    assert np.nanmax(abs(errors[:, 3])) < 0.03


def test_blur_is_a_separable_correlation():
    for shape in (2, 3, 5), (1, 16, 8), (3, 20, 27):
        planes, taps = texture(shape), tent(4)
        expected = ndimage.correlate(planes, np.outer(taps, taps)[None], mode="constant")
        np.testing.assert_allclose(blur(planes, taps), expected, rtol=1e-5)


def test_sample_is_followed_and_found_again_after_the_card():
    frames, truth = rotlab.samples.moving_target(40)
    path = rotlab.track(frames, rotlab.Region(float(truth.row[0]), float(truth.col[0]), 64, 64))
    assert (truth.visible < 0.01).sum() >= 3
    assert not path.found[truth.visible < 0.01].any()
    clear = truth.visible > 0.99
    poses = truth[["row", "col", "angle", "size_ratio"]].to_dataarray().to_numpy().T
    assert_follows(path.isel(frame=clear), poses[clear])


def test_colour_size_and_the_regions_angle():
    poses = glide(16, growth=1.025) + np.array([0, 0, 300, 0])
    frames = film(poses, texture((48, 48, 3), seed=1), texture((*SHAPE, 3), seed=2))
    assert_follows(rotlab.track(frames, rotlab.Region.circle(80, 60, 23, angle=300)), poses)


def test_half_hidden_under_moving_shade():
    poses = glide(14)

    def edit(number, scene):
        if number > 4:
            scene[:, int(poses[number, 1]) :] = 250
        scene *= 0.7 + 0.3 * np.sin(np.arange(SHAPE[1]) / 40 + number / 2)

    assert_follows(rotlab.track(film(poses, edit=edit), REGION), poses, 0.15, 0.3)


def test_slow_change_leaves_no_drift():
    def target(number):
        phase = 1.4 * np.sin(np.pi * min(number / 50, 1))
        return 128 + np.cos(phase) * (TARGET - 128) + np.sin(phase) * (OTHER - 128)

    poses = glide(56, speed=2)
    path = rotlab.track(film(poses, target), REGION)
    assert_follows(path, poses, 0.5, 1.5)
    assert_follows(path.isel(frame=slice(50, None)), poses[50:])


@pytest.mark.parametrize("likeness", [0, 0.85, 1])
def test_returns_elsewhere_and_is_not_confused_with_a_look_alike(likeness):
    floor = FLOOR.copy()
    alike = 128 + likeness * (TARGET - 128) + np.sqrt(1 - likeness**2) * (OTHER - 128)
    paste(floor, alike, SQUARE, (40, 200, 70, 1))
    poses = glide(12)
    poses[5:8], poses[8:] = np.nan, poses[8:] + np.array([30, 60, 140, 0.1])
    assert_follows(rotlab.track(film(poses, floor=floor), REGION), poses)


def test_a_target_turning_on_the_spot_is_told_from_the_background_in_its_mark():
    poses, disc = glide(12, speed=0.1), rotlab.Region.circle(0, 0, 23).mask
    path = rotlab.track(film(poses, TARGET[1:, 1:], cover=disc), rotlab.Region(80, 60, 60, 60))
    assert_follows(path, poses, 0.2, 0.5)


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (0.05, 30000)])
def test_blank_frames_and_nodata_at_any_contrast(gain, offset):
    poses = glide(8)
    frames = (film(poses) * gain + offset).astype(np.float32)
    frames[:, 70:74, 50:90] = np.nan
    frames[3], frames[4], poses[3:5] = np.nan, 0, np.nan
    path = rotlab.track(frames, REGION)
    assert_follows(path, poses)
    assert (path.score[3:5] == 0).all()


def test_every_kind_of_sequence_gives_one_path(tmp_path):
    frames = film(glide(11))
    expected = rotlab.track(frames, REGION)
    pictures = [Image.fromarray(frame) for frame in frames]
    (folder := tmp_path / "frames").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"take{number}.png")
    (folder / "notes.txt").write_text("not a frame")
    pictures[0].save(tmp_path / "all.tif", save_all=True, append_images=pictures[1:], compression="tiff_lzw")
    lazy = xr.DataArray(frames, {"time": np.arange(11) / 25}, ("time", "y", "x")).chunk(time=1)
    for source in (
        iter(frames),
        folder,
        str(tmp_path / "all.tif"),
        lazy.data,
        lazy.transpose("y", "x", "time"),
    ):
        path = rotlab.track(source, REGION)
        xr.testing.assert_allclose(path.reset_coords(drop=True), expected)
    np.testing.assert_array_equal(path.time, lazy.time)

    for source in folder, tmp_path / "all.tif":
        output = tmp_path / f"{source.stem}.csv"
        main(["track", str(source), "--box", "80", "60", "48", "48", "-o", str(output)])
        pd.testing.assert_frame_equal(pd.read_csv(output), expected.to_dataframe().reset_index())


def test_frames_are_not_held_and_their_memory_may_be_reused():
    frames, held = film(glide(6)), []
    buffer = frames[0].copy()
    tracker = rotlab.Tracker(buffer, REGION)
    for frame in frames[1:]:
        buffer[:] = frame
        sighting = tracker.update(buffer)
    assert sighting.col == rotlab.track(frames, REGION).col[-1]

    def camera():
        for frame in frames:
            held.append(weakref.ref(copy := frame.copy()))
            assert sum(reference() is not None for reference in held) <= 3
            yield copy

    assert rotlab.track(camera(), REGION).found.all()


def test_bad_input_is_named(tmp_path):
    frames = film(glide(6))
    tifffile.imwrite(tmp_path / "one.tif", frames[0])
    tifffile.imwrite(cut := tmp_path / "cut.tif", frames)
    cut.write_bytes(cut.read_bytes()[:100_000])
    (tmp_path / "text.tif").write_text("not a picture")
    (tmp_path / "empty").mkdir()
    for source, region, error, words in [
        ([], REGION, ValueError, "no frames"),
        (frames[0], REGION, ValueError, r"\(160, 240\)"),
        (7, REGION, TypeError, "not int"),
        ([frames[0], frames[1, :100]], REGION, ValueError, "Frame 1"),
        (frames, (80, 60, 48, 48), TypeError, "Region"),
        (frames, rotlab.Region(500, 60, 48, 48), ValueError, "outside"),
        (frames, rotlab.Region(80, 60, 4, 48), ValueError, "too small"),
        (frames * 0, REGION, ValueError, "constant"),
        (tmp_path / "missing", REGION, FileNotFoundError, "missing"),
        (tmp_path / "empty", REGION, ValueError, "no frames"),
        (tmp_path / "one.tif", REGION, ValueError, "several pages"),
        (tmp_path / "text.tif", REGION, OSError, "text.tif"),
        (cut, REGION, OSError, "cut.tif"),
    ]:
        with pytest.raises(error, match=words):
            rotlab.track(source, region)


def test_conveyor_parts_lie_where_the_table_says():
    frames, placed = rotlab.samples.conveyor(1)
    hits = rotlab.find(frames, {name: rotlab.Template(part) for name, part in rotlab.samples.parts().items()})
    assert len(hits) == len(placed) == 12
    for part in placed.itertuples():
        distances = np.hypot(hits.row - part.row, hits.col - part.col)
        assert distances.min() < 0.2
        assert hits.template[distances.idxmin()] == part.template
