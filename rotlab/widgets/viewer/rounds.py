"""What a round of teaching changed."""

from typing import NamedTuple

import numpy as np

from .outlines import Outlines, Places
from .work import Work


class Change(NamedTuple):
    """The objects that came to be counted, those that ceased to be, and how many changed class."""

    gained: Outlines
    lost: Outlines
    moved: int
    count_before: int
    work: Work  # as the round left it

    @classmethod
    def between(cls, earlier: Work, work: Work, threshold: float) -> Change:
        before, after = earlier.counted(threshold), work.counted(threshold)
        is_old, is_kept = np.zeros(len(after), bool), np.zeros(len(before), bool)
        moved = 0
        # One for one, so that the gains and losses add up to the change in the count.
        for new, old in zip(*Places(before).pairs_with(after), strict=True):
            if not is_old[new] and not is_kept[old]:
                is_old[new] = is_kept[old] = True
                moved += int(after.label[new] != before.label[old])
        return cls(after[~is_old], before[~is_kept], moved, len(before), work)
