"""`Tracker` and `track`: predict the pose, look there, and decide whether the target is in view."""

import math
from array import array
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..geometry.poses import Pose, one_turn
from ..imaging.bands import matched_bands
from ..imaging.scene import Scene
from ..io.images.image import as_image, view_of
from ..io.images.labels import band_labels
from ..io.images.sequences import each_frame
from ..templates.region import Region
from ..templates.template import Template
from .appearance import Appearance, Comparison
from .nearby import poses_near
from .recovery import Recovery

LEAST_SIDE = 8
FRAME_PIXELS = 1 << 28
# A frame is kept this often, in which to look for look-alikes should the target be lost.
_KEEPING_INTERVAL = 16
# Until the target has moved in this many frames, it may yet be mistaken for the background in its mark.
_FIRST_MOVES = 8


class Sighting(NamedTuple):
    """The target in one frame. Unless it is `found`, its pose is NaN.

    `row` and `col` are its centre, `angle` is in degrees in [0, 360), counter-clockwise as displayed,
    and `size_ratio` is 1 at the region's size. `score` is the mean local correlation with the target's
    appearance: 1 for a perfect match, and lower by about the share that is hidden.
    """

    row: float
    col: float
    angle: float
    size_ratio: float
    score: float
    found: bool


class Tracker:
    """Follows one object, a frame at a time.

    Parameters
    ----------
    first_frame : path or array
        Anything that is an image. Later frames must have its shape, and the caller may reuse their memory.
    region : Region
        The object in the first frame.

    Attributes
    ----------
    latest : Sighting
        The last result of `update`, which at first is the region itself.

    Examples
    --------
    >>> frames, truth = rotlab.samples.moving_target(30)
    >>> region = rotlab.Region(float(truth.row[0]), float(truth.col[0]), 64, 64)
    >>> rotlab.Tracker(frames[0], region).update(frames[1]).found
    True
    """

    def __init__(self, first_frame: Any, region: Region) -> None:
        image = as_image(first_frame)
        if image.size > FRAME_PIXELS:
            raise ValueError(
                f"A frame of shape {image.shape} is past the limit of {FRAME_PIXELS:,} values. Crop it."
            )
        # Cutting refuses a region that is no Region, is outside the frame, or holds nothing to match.
        Template.cut(image, region)
        if min(region.shape) < LEAST_SIDE:
            raise ValueError(
                f"A region of {region.height:g} x {region.width:g} pixels is too small to track. "
                f"Mark at least {LEAST_SIDE} a side."
            )
        self._shape, self._view, self._bands = image.shape, view_of(image), band_labels(image)
        self._pose = region.pose(self._view)
        self._velocity = np.zeros(3)  # rows, columns and degrees a frame
        frame = Scene(image.data, self._view)
        self._appearance = Appearance(frame, region, self._pose)
        self._usual_score, self._usual_misfit = 0.7, 0.0
        self._recovery: Recovery | None = None
        self._number = self._missed = self._sightings = self._moves = 0
        self._keep(frame)
        self.latest = Sighting(region.row, region.col, region.angle or 0.0, 1.0, 1.0, True)

    def update(self, frame: Any) -> Sighting:
        """Find the target in the next frame."""
        image = as_image(frame)
        if image.shape != self._shape:
            raise ValueError(
                f"Frame {self._number + 1} has (bands, rows, columns) {image.shape}, but the first has "
                f"{self._shape}. All frames must agree."
            )
        self._number += 1
        order = matched_bands(self._bands, band_labels(image), ("the first frame", f"frame {self._number}"))
        pixels = Scene(image.data if order is None else image.data[list(order)], self._view)
        fit, score = self._locate(pixels)
        if fit is None:
            self._missed += 1
            self.latest = Sighting(math.nan, math.nan, math.nan, math.nan, score, False)
        else:
            self._follow(pixels, fit)
            row, col = map(float, self._view.to_file(*fit.pose.place))
            self.latest = Sighting(
                row, col, one_turn(float(fit.pose.angle)), float(fit.pose.scale), score, True
            )
        return self.latest

    def _predicted(self, frames: int) -> Pose:
        down, right, turn = (frames * self._velocity).tolist()
        row, col, angle, scale = self._pose
        return Pose(row + down, col + right, angle + turn, scale)

    def _locate(self, frame: Scene) -> tuple[Comparison | None, float]:
        """The target's fit if it is in view, and the best score of anything that could be it."""
        appearance, expected = self._appearance, self._predicted(min(self._missed + 1, 4))
        fits = [appearance.fit(frame, pose) for pose in poses_near(frame, appearance, expected)]
        best = max(fits, key=lambda fit: fit.score - 0.1 * appearance.distance(fit.pose, expected))
        if not self._missed and best.score >= self._bar(best, expected):
            if self._moves < _FIRST_MOVES:
                best = self._foreground(frame, best)
            return best, best.score
        if self._recovery is None:
            kept, pose, number = self._kept
            self._recovery = Recovery(
                appearance, self._pose.scale, kept, pose, self._number - number, self._usual_score / 2
            )
        fits = self._recovery.candidates(frame, fits)
        for fit in fits:
            if fit.score >= self._bar(fit, expected):
                return fit, fit.score
        return None, max((fit.score for fit in fits), default=0.0)

    def _bar(self, fit: Comparison, expected: Pose) -> float:
        """The score at which a fit is believed. A weak one must lie where the motion so far leads."""
        usual, size = self._usual_score, self._appearance.size * fit.pose.scale
        if size < 0.75 * LEAST_SIDE:
            return math.inf
        expected_here = max(0.32 * usual, 0.25)
        # A look-alike is somewhat wrong all over, but a partly hidden target is flawless where it shows.
        is_flawless = fit.misfit < 2 * self._usual_misfit + 0.01
        anywhere = max(0.7 * usual, 0.4, 0 if is_flawless else 2 * usual - 1.17)
        # Among the millions of poses in a frame, a few pixels match something by chance.
        anywhere = max(anywhere, min(11 / min(size, self._appearance.size), 0.93 * usual))
        doubt = 2 * self._appearance.distance(fit.pose, expected) + self._missed / 4
        return expected_here + min(doubt, 1) * (anywhere - expected_here)

    def _foreground(self, frame: Scene, fit: Comparison) -> Comparison:
        """Where the marked pixels move in two ways, the inner ones are the target."""
        other = self._appearance.left_behind(frame, fit)
        if other is not None:
            rival = other.fit(frame, poses_near(frame, other, self._pose)[0])
            moves_apart = other.distance(rival.pose, fit.pose) * other.size > 0.7
            if (
                moves_apart
                and rival.score > max(0.55, 0.8 * fit.score)
                and other.is_further_in(rival.inliers, fit.inliers)
            ):
                self._appearance = other
                return rival
        return fit

    def _follow(self, frame: Scene, fit: Comparison) -> None:
        distance = self._appearance.distance
        turn = (fit.pose.angle - self._pose.angle + 180) % 360 - 180
        change = np.array([fit.pose.row - self._pose.row, fit.pose.col - self._pose.col, turn])
        if self._missed or distance(fit.pose, self._predicted(1)) > 1:
            self._velocity = np.zeros(3)
        else:
            self._velocity += 0.7 * (change - self._velocity)
        self._moves += distance(fit.pose, self._pose) * self._appearance.size > 0.3
        self._pose, self._missed, self._recovery = fit.pose, 0, None
        self._sightings += 1
        rate = max(1 / self._sightings, 0.03)
        self._usual_score += rate * (fit.score - self._usual_score)
        self._usual_misfit += rate * (fit.misfit - self._usual_misfit)
        self._appearance.learn(fit)
        if self._number - self._kept[2] >= _KEEPING_INTERVAL:
            self._keep(frame)

    def _keep(self, frame: Scene) -> None:
        self._kept = Scene(frame.array.copy(), self._view), self._pose, self._number


def track(frames: Any, region: Region) -> xr.Dataset:
    """Follow the object that `region` marks in the first frame through all of them.

    Parameters
    ----------
    frames : array, DataArray, iterable or path
        A (frame, y, x) or (frame, y, x, channel) array, a DataArray with a `frame` or `time` dimension,
        any iterable of images, or the path of a video, a multi-page TIFF or a folder of frames, which are
        taken in natural order (2.png before 10.png). Frames are read one at a time.
    region : Region
        The object in the first frame. Some background in it does no harm.

    Returns
    -------
    xarray.Dataset
        Over `frame`, the first included: `row` and `col` in pixels, `angle` in degrees, `size_ratio`,
        `score` and `found`. Where the target is not found, its pose is NaN.

    Examples
    --------
    >>> frames, truth = rotlab.samples.moving_target(30)
    >>> region = rotlab.Region(float(truth.row[0]), float(truth.col[0]), 64, 64)
    >>> path = rotlab.track(frames[:3], region)
    >>> float(abs(path.row - truth.row).max()) < 0.1
    True
    """
    images, labels = each_frame(frames)
    first = next(images, None)
    if first is None:
        raise ValueError("There are no frames to track in.")
    tracker = Tracker(first, region)
    values = array("d", tracker.latest)
    for image in images:
        values.extend(tracker.update(image))
    table = np.array(values).reshape(-1, len(Sighting._fields))
    columns = {name: ("frame", column) for name, column in zip(Sighting._fields, table.T, strict=True)}
    path = xr.Dataset(columns, {"frame": np.arange(len(table))} | labels)
    return path.assign(found=path["found"].astype(bool))
