"""The marks that taught a detector, which it honours whenever it meets the very same pixels again."""

from typing import NamedTuple

import numpy as np

from ...geometry.boxes import Boxes, Footprint
from ...geometry.poses import NO_POSES, Poses
from ...imaging.pyramid import Pyramid
from ...kernels.resampling import warp_about
from ...tiling.window import Window

# A mark's signature is its brightness at so many points a side. The same pixels correlate this well.
SIGNATURE_SIDE, _SAME = 8, 0.98
# An example takes the pose of a find in this middle share of its box. A negative refuses all in the second.
_ON_EXAMPLE, _ON_NEGATIVE = 0.5, 0.8
# A marked object is certain, so it gains this much evidence, which lifts it over any other.
CERTAINTY = 0.75


def signatures(pyramid: Pyramid, boxes: Boxes) -> np.ndarray:
    """For each box, a unit vector that depends on its pixels but not on their units. Nodata is their mean."""
    level, steps = (
        pyramid.level(1),
        np.eye(2) * np.sqrt(boxes.height * boxes.width)[:, None, None] / SIGNATURE_SIDE,
    )
    centres = np.column_stack(level.to_level(boxes.row, boxes.col))
    values = warp_about(level.planes, steps, centres, (SIGNATURE_SIDE,) * 2).mean(axis=1, dtype=float)
    values = np.ma.masked_invalid(values.reshape(len(boxes), SIGNATURE_SIDE**2))
    values = (values - values.mean(axis=1, keepdims=True)).filled(0)
    return (values / (np.linalg.norm(values, axis=1, keepdims=True) + 1e-30)).astype(np.float32)


class Memory(NamedTuple):
    """Marks as poses in the image that was learned from, and the signature of each."""

    poses: Poses
    is_example: np.ndarray
    signatures: np.ndarray

    def applied(self, found: Poses, pyramid: Pyramid, window: Window, footprint: Footprint) -> Poses:
        """Poses scored by their margin, less the negatives, and with every example in a window."""
        near = np.flatnonzero(window.holds(self.poses.row, self.poses.col))
        if len(near):
            seen = signatures(pyramid, footprint.at(self.poses[near]))
            near = near[np.vecdot(seen, self.signatures[near]) > _SAME]
        if not len(near):
            return found
        marks, is_example = self.poses[near], self.is_example[near]
        examples, negatives = marks[is_example], marks[~is_example]
        found = found[~footprint.at(negatives).any_covers(found.row, found.col, _ON_NEGATIVE)]
        on_examples = footprint.at(examples).cover(found.row, found.col, _ON_EXAMPLE)
        # The mark itself stands last, at the threshold, so that it is chosen only if nothing on it passes.
        trials = Poses.joined([found, examples.replace(score=0)])
        scores = np.where(np.hstack([on_examples, np.eye(len(examples), dtype=bool)]), trials.score, -np.inf)
        chosen = trials[scores.argmax(axis=1)] if len(examples) else examples
        certain = chosen.replace(score=chosen.score + CERTAINTY)
        return Poses.joined([found[on_examples.sum(axis=0) == 0], certain])


NO_MEMORY = Memory(NO_POSES, np.empty(0, bool), np.empty((0, SIGNATURE_SIDE**2), np.float32))
