"""The cascade's first stage: every pixel and angle of one level, with floors from a rehearsal."""

import numpy as np

from ...geometry.poses import NO_POSES, Poses
from ...geometry.suppression import distinct
from ...imaging.pyramid import Level
from ...kernels.nodata import by_count, continued, missing
from ...tiling.sources import padded
from ...tiling.window import Window
from .reduction import Reduced
from .rehearsal import Fidelity, Rehearsal
from .steering import Steering

# A peak in the core may show this many pixels outside it. What two tiles both find is suppressed as one.
OVERLAP = 2
# A peak whose neighbour is higher by this much lies on a flank; by less, perhaps on a level ridge.
_FLANK = 0.02
# A smooth template's copies show this height anywhere between pixels. Noise tilts its ridges further.
_SMOOTH_HEIGHT, _SMOOTH_FLANK = 0.88, 0.2
# A screen is steady if every copy shows this height, of which harsh background leaves this share.
_STEADY_HEIGHT, _STEADY_SHARE = 0.5, 0.8
# In a template of fewer pixels than these, if it is steady and if not, noise can turn a peak into a flank.
_FEW_STEADY_PIXELS, _FEW_PIXELS = 50, 300
# Sampling between pixels averages white noise down to this share, so the exact score sees less of it than a
# screen at full size does. Such a screen also allows for so many of its pixels to be lost altogether.
_SAMPLED_NOISE, _LOST_PIXELS = 0.65, 4.5
# A copy is scored at a square of so many pixels: the four round it, their neighbours, and the middle's.
_REHEARSED_SIDE = 5


class Screen:
    """Finds the rough poses at which a reduced template could be.

    `height` is the least that a rehearsed copy shows at a pixel.
    """

    def __init__(self, reduced: Reduced, steering: Steering, rehearsal: Rehearsal) -> None:
        self.reduced, self.steering, self.rehearsal, self.radius = reduced, steering, rehearsal, reduced.reach
        self.height, summit = self._rehearse()
        self.resists_background = self.height.harsh >= _STEADY_SHARE * self.height.blank
        self.is_steady = self.resists_background and self.height.harsh >= _STEADY_HEIGHT
        if reduced.area < (_FEW_STEADY_PIXELS if self.is_steady else _FEW_PIXELS):
            self._flank, self._spacing, self._summit_share = np.inf, 0.5, 1.0
        else:
            self._flank = _SMOOTH_FLANK if self.height.blank > _SMOOTH_HEIGHT else _FLANK
            self._spacing = 1.5
            # The floor allows for a peak midway between pixels. One that is seen not to lie so loses that.
            self._summit_share = float(np.divide(self.height, summit).max())
        # Made-up pixels stand in for hidden ones, and can only lower a true object's score. This is
        # the share of the floor that is waived for each number of them.
        shares = np.linspace(0, 1, (2 * self.radius + 1) ** 2 + 1, dtype=np.float32)
        self._allowances = np.where(shares > 0.75, -np.inf, np.minimum(0.7 * shares, 0.2))

    def _rehearse(self) -> tuple[Fidelity, Fidelity]:
        """What the copies show at the best pixel beside them, and the summits that are estimated there."""
        steering, planes, truth = self.steering, self.rehearsal.planes, self.rehearsal.poses
        first = (planes.shape[2] - _REHEARSED_SIDE) // 2
        under = slice(first - self.radius, first + _REHEARSED_SIDE + self.radius)
        moments = steering.score.direct_moments(planes[..., under, under])
        rows, cols = (abs(first + np.arange(_REHEARSED_SIDE) - at[:, None]) < 1 for at in truth.places.T)
        is_near = rows[:, :, None] & cols[:, None]
        is_aligned = _turns(steering.angles[:, None], truth.angle)[..., None, None] <= steering.step
        scores = steering.score.scores(moments, steering.tables).reshape(-1, *is_near.shape)
        heights = scores.max(axis=(0, 2, 3), where=is_near & is_aligned, initial=0)
        # A peak between two sampled angles stands higher than either.
        floors = np.where(is_near, heights[:, None, None] - 0.1, np.inf).reshape(-1, _REHEARSED_SIDE)
        peaks, summits = steering.poses(steering.peaks(moments, floors, 1, _FLANK))
        copies = peaks.row.astype(int) // _REHEARSED_SIDE
        is_own = _turns(peaks.angle, truth.angle[copies]) <= 1.5 * steering.step
        np.maximum.at(heights, copies[is_own], peaks.score[is_own])
        height = Fidelity.of(heights)
        np.maximum.at(heights, copies[is_own], summits[is_own])
        return height, Fidelity.of(heights)

    def floor(self, threshold: float) -> float:
        """The least that a peak of the exact score at `threshold` shows here."""
        if self.reduced.factor > 1:
            return self.height.floor(threshold, self.reduced.kept)
        floor = self.height.floor(threshold, self.reduced.kept * _SAMPLED_NOISE)
        return floor - _LOST_PIXELS / self.reduced.area

    def candidates(self, level: Level, core: Window, threshold: float, dtype: np.dtype) -> Poses:
        """Poses in a level of `dtype` pixels, best first, each scored by the highest floor that it passes."""
        whole = Window.whole(level.planes.shape)
        own = level.share(core).grown(OVERLAP).clipped(whole)
        # One more pixel all round tells whether a pixel on the edge is a peak.
        scanned = own.grown(1).clipped(whole)
        block, hidden = (None, None) if own.is_empty else self._filled(level.planes, scanned, dtype)
        if block is None:
            return NO_POSES
        floor = self.floor(threshold)
        span = max(abs(floor), 1e-3)
        if hidden is None:
            floors = np.full(scanned.shape, floor, np.float32)
        else:
            floors = by_count(hidden, 2 * self.radius + 1, floor - span * self._allowances)
        peaks, hopes = self._peaks(block, floors, dtype)
        kept = distinct(peaks, distance=self._spacing, turn=1.5 * self.steering.step, slope=self._flank)
        # A pose whose floor was lowered for hidden pixels is raised by as much.
        raised = hopes / (1 - (floor - floors[peaks.row.astype(int), peaks.col.astype(int)]) / span)
        poses = peaks.replace(row=peaks.row + scanned.top, col=peaks.col + scanned.left, score=raised)[kept]
        return poses[own.holds(poses.row, poses.col)].best_first()

    def _filled(
        self, planes: np.ndarray, scanned: Window, dtype: np.dtype
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The pixels under the kernels, made up beyond the border and on nodata, and which those are.

        The first is None if none is real, and the second if all are.
        """
        window = scanned.grown(self.radius)
        inside = window.clipped(Window.whole(planes.shape))
        block = planes[:, *inside.slices()]
        gaps = missing(block) if dtype.kind == "f" else None
        if gaps is None and inside == window:
            return block, None
        hidden = np.ones(window.shape, bool)
        hidden[inside.slices(window)] = False if gaps is None else gaps
        if gaps is not None:
            if gaps.all():
                return None, hidden
            block = continued(block, ~gaps, self.radius + 1)
        return padded(block, inside, window, "edge"), hidden

    def _peaks(self, block: np.ndarray, floors: np.ndarray, dtype: np.dtype) -> tuple[Poses, np.ndarray]:
        """The peaks that reach their floors, and what each might show at the worst place between pixels."""
        # Eight bits cannot hold contrast too faint for float32.
        tolerance, found = 0 if dtype.itemsize == 1 else 1e-5, []
        for rows, cols, moments in self.steering.score.moments(block, tolerance):
            found.append(self.steering.peaks(moments, floors[rows, cols], self._summit_share, self._flank))
            found[-1][:, :2] += rows.start, cols.start
        peaks, summits = self.steering.poses(np.concatenate(found))
        return peaks, np.minimum(peaks.score, summits * self._summit_share)


def _turns(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Degrees between angles, the short way round."""
    return abs((first - second + 180) % 360 - 180)
