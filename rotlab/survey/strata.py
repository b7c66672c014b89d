"""Which cells of a grid to draw from, and how often: more where a detector is likely to be wrong."""

import numpy as np
from scipy import ndimage

# Quadrats in each stratum. With 2 the variance was too uncertain, and with 10 unlike cells were mixed.
_PER_STRATUM = 4
# The mistakes expected in any cell, against one for each hit in it and for each in the average cell next to
# it, as a share of the mean cell's hits. Intervals were as narrow from 0.15 to 1.
_ANYWHERE = 0.5


def strata_of(
    hits: np.ndarray, doubts: np.ndarray, is_ground: np.ndarray, n: int
) -> list[tuple[np.ndarray, int]]:
    """The flat indices of each stratum's cells, and how many to draw of them, `n` in all.

    The grids hold each cell's hits, the sum of their doubts, and whether it was searched. Cells are ranked by
    how crowded they are, and cut into strata whose expected errors are equal, which is Neyman's allocation.
    """
    cells = np.flatnonzero(is_ground)
    nearby = ndimage.uniform_filter(hits.astype(float), 3, mode="nearest").clip(0).ravel()[cells].round(9)
    own, doubts = hits.ravel()[cells], doubts.ravel()[cells]
    order = np.argsort(own + nearby, kind="stable")
    variances = doubts * own.sum() / max(doubts.sum(), 1e-12) + nearby + _ANYWHERE * (own.mean() or 1)
    draws = np.array([len(part) for part in np.array_split(np.arange(n), max(n // _PER_STRATUM, 1))])
    errors, drawn = np.sqrt(variances[order]).cumsum(), draws.cumsum()
    # A stratum needs at least as many cells as are drawn from it.
    spare = np.searchsorted(errors, errors[-1] * drawn / n) + 1 - drawn
    ends = drawn + np.maximum.accumulate(spare.clip(0, len(cells) - n))
    return list(zip(np.split(cells[order], ends[:-1]), draws.tolist(), strict=True))
