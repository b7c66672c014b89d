"""Which tiles to search, and down to what merit, so that `top=N` gives the first N hits without it.

Whether a detection survives suppression depends only on better ones. So once every tile is complete down to
the merit of the Nth survivor, those N are final. Any floor is a guess until then, because a strong hit that
is yet to come can suppress many weaker ones. Guesses only save work: a tile whose floor proves too high is
searched again.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..tiling.window import Window
from .cores import sample_cores
from .ledger import NO_DETECTIONS, NO_FLOOR, Detections, Entry, Ledger, Rivalry
from .plan import Plan

# Matches under this merit abound in any image, so that refining them all takes far longer than a search.
_CLUTTER = 0.5
# Up to this many pixels, trying these floors first costs less than screening the image finely once.
_QUICK_LOOK_PIXELS, _QUICK_LOOKS = 1 << 26, (0.8, 0.55)
# Floors stay this far under the merit that they come from, which has been rounded.
_SLACK = 1e-4
# Floors rise after this many tiles, and then whenever their number has doubled, or grown by the second.
_FIRST_ROUND, _LONGEST_ROUND = 4, 256


class Demand(NamedTuple):
    """What a tile is asked for: all that reaches `floor`, or with a `depth` only its best so many objects."""

    floor: float = NO_FLOOR
    depth: int | None = None


class Round(NamedTuple):
    """Cores to search into a ledger. A mere look does not count as progress."""

    ledger: Ledger
    cores: list[Window]
    demand: Demand
    is_look: bool = False


class RisingFloor:
    """The detections in one tile, and the merit that its demand still wants, given those so far."""

    def __init__(self, demand: Demand, rivalry: Rivalry) -> None:
        self.merit, self._depth, self._rivalry = demand.floor, demand.depth, rivalry
        self.batch = demand.depth and 2 * demand.depth + 4
        self._parts = [NO_DETECTIONS]

    def add(self, detections: Detections) -> None:
        self._parts.append(detections)
        if self._depth and len(detections):
            kept = Detections.joined(self._parts).survivors(self._rivalry)
            self.merit = max(self.merit, _merit_of(kept, self._depth) - _SLACK)

    def entry(self, core: Window) -> Entry:
        return Entry(core, Detections.joined(self._parts), NO_FLOOR).raised(self.merit)


def highest_floor(plan: Plan) -> float:
    """The floor that sets the size of the tiles. Higher ones screen coarser levels, with wider halos."""
    return _QUICK_LOOKS[0] if _reaches_into_clutter(plan) else NO_FLOOR


def rounds(plan: Plan, ledger: Ledger) -> Iterator[Round]:
    """The work that completes a ledger. Each round must be done before the next is asked for.

    Rounds do not depend on the number of workers, so that this cannot change a result.
    """
    if plan.top is None:
        yield Round(ledger, ledger.incomplete(NO_FLOOR), Demand())
        return
    if _reaches_into_clutter(plan) and all(target.matcher.is_quick_at_high_floors for target in plan.targets):
        area = sum(math.prod(core.shape) for core in ledger.cores)
        for floor in _QUICK_LOOKS if area <= _QUICK_LOOK_PIXELS else ():
            yield from _down_to(floor, plan, plan.top, ledger, is_look=True)
        if _is_settled(plan.top, ledger):
            return
        sample = Ledger(sample_cores(plan), plan.rivalry)
        # What so many of the sample's objects reach, twice `top` of the whole area's very likely reach too.
        rank = int(3 + 2 * plan.top * sum(math.prod(core.shape) for core in sample.cores) / area)
        yield Round(sample, sample.cores, Demand(depth=rank), is_look=True)
        estimate = min(_merit_of(sample.survivors(), rank), _CLUTTER)
        for floor in (estimate, estimate - 0.1):
            yield from _down_to(max(floor, NO_FLOOR), plan, plan.top, ledger)
    yield from _down_to(NO_FLOOR, plan, plan.top, ledger)


def _down_to(floor: float, plan: Plan, top: int, ledger: Ledger, *, is_look: bool = False) -> Iterator[Round]:
    """Complete the ledger down to its `top`-th survivor, or to `floor` if that is higher."""
    # A few objects to spare make it rare that a tile must be searched again. The very best needs none.
    depth, narrows_tiles = top if top == 1 else top + 2 + top // 16, _reaches_into_clutter(plan)
    while cores := ledger.incomplete(max(floor, _merit_of(ledger.survivors(), top))):
        done = 0
        while part := cores[done : done + min(max(done, _FIRST_ROUND), _LONGEST_ROUND)]:
            wanted = _merit_of(ledger.survivors(), depth) - _SLACK
            ledger.forget_under(wanted)
            yield Round(
                ledger, part, Demand(max(floor, wanted), depth) if narrows_tiles else Demand(), is_look
            )
            done += len(part)
        depth *= 4


def _reaches_into_clutter(plan: Plan) -> bool:
    """Whether `top` has much work to save. If not, tiles are searched exactly as they are without it."""
    return plan.top is not None and any(
        target.threshold < target.model.score_for(_CLUTTER) for target in plan.targets
    )


def _is_settled(top: int, ledger: Ledger) -> bool:
    return not ledger.incomplete(_merit_of(ledger.survivors(), top))


def _merit_of(survivors: Detections, rank: int) -> float:
    """The merit of the survivor at a rank from 1, or no floor if there are fewer."""
    return float(survivors.merit[rank - 1]) if len(survivors) >= rank else NO_FLOOR
