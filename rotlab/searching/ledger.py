"""What each tile of a search has given so far. It is plain arrays and numbers, and holds all the progress."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..geometry.boxes import Boxes, Footprint
from ..geometry.poses import NO_POSES, Fits, Poses
from ..geometry.suppression import Trace, survivors, unexplained
from ..kernels.suppression import SETTLED
from ..tiling.window import Window

# Merit runs from -1 to 1, so this floor leaves out nothing.
NO_FLOOR = -1.0


class Rivalry(NamedTuple):
    """When two detections are one object. Templates that have a trace, by their number, compete for edges."""

    max_overlap: float
    traces: dict[int, Trace]


@dataclass(frozen=True, eq=False)
class Detections(Fits):
    """Poses that may become hits, with the number of each one's template, its merit and its footprint.

    `group` is the template's number too if its objects are solid, and else -1.
    """

    template: np.ndarray
    group: np.ndarray
    merit: np.ndarray
    height: np.ndarray
    width: np.ndarray
    is_round: np.ndarray

    @classmethod
    def of(
        cls,
        poses: Poses,
        merit: np.ndarray,
        footprints: Sequence[Footprint],
        *,
        template: int,
        is_solid: bool,
    ) -> Detections:
        height, width, is_round = np.array(footprints)[poses.label.astype(int)].T
        unit, numbers = Footprint(1, 1).at(poses), np.full(len(poses), template)
        return cls(
            **vars(poses if isinstance(poses, Fits) else Fits.of_poses(poses)),
            template=numbers,
            group=numbers if is_solid else np.full(len(poses), -1),
            merit=merit,
            height=height * unit.height,
            width=width * unit.width,
            is_round=is_round.astype(bool),
        )

    @property
    def boxes(self) -> Boxes:
        return Boxes(self.row, self.col, self.height, self.width, self.angle, self.is_round)

    def survivors(self, rivalry: Rivalry) -> Detections:
        """One for each object, best first."""
        max_overlap, traces = rivalry
        if not traces:
            return self[survivors(self.boxes, self.merit, max_overlap, self.group)]
        has_trace = np.isin(self.template, list(traces))
        traced = self[has_trace]
        kept = unexplained(
            traced.boxes, traced.merit, max_overlap, traces, traced.template, traced.found_bits
        )
        rivals = Detections.joined([traced[kept].replace(group=SETTLED), self[~has_trace]])
        return rivals[survivors(rivals.boxes, rivals.merit, max_overlap, rivals.group)]


NO_DETECTIONS = Detections.of(NO_POSES, np.empty(0), [Footprint(1, 1)], template=0, is_solid=False)


class Entry(NamedTuple):
    """Every detection in a core that reaches the search's thresholds, and whose merit reaches `floor`."""

    core: Window
    detections: Detections
    floor: float

    def raised(self, floor: float) -> Entry:
        if floor <= self.floor:
            return self
        return Entry(self.core, self.detections[self.detections.merit >= floor], floor)


class Ledger:
    """The latest entry for each of some cores. One thread writes it, and any may read."""

    def __init__(self, cores: list[Window], rivalry: Rivalry) -> None:
        self.cores, self.rivalry = cores, rivalry
        self.entries: dict[Window, Entry] = {}

    def record(self, entry: Entry) -> None:
        self.entries[entry.core] = entry

    def forget_under(self, floor: float) -> None:
        self.entries = {core: entry.raised(floor) for core, entry in self.entries.items()}

    def forget_beyond(self, count: int) -> None:
        """Keep only the first `count` detections, in the order in which their tiles were searched."""
        kept = {}
        for core, entry in self.entries.items():
            kept[core] = entry._replace(detections=entry.detections[:count])
            count -= len(kept[core].detections)
        self.entries = kept

    def incomplete(self, floor: float) -> list[Window]:
        """The cores that may hold a detection of this merit or more which is not in the ledger."""
        return [core for core in self.cores if core not in self.entries or self.entries[core].floor > floor]

    def count(self) -> int:
        return sum(len(entry.detections) for entry in self.entries.values())

    def survivors(self) -> Detections:
        """One detection for each object, best first."""
        parts = [entry.detections for entry in list(self.entries.values())]
        return Detections.joined([NO_DETECTIONS, *parts]).survivors(self.rivalry)
