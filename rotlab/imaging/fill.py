"""Fill values that nothing declares, such as -9999 or -3.4e38, told from the pixels round them.

A transform or a statistic takes in a whole tile, so one such pixel would drown every other in it.
"""

from __future__ import annotations

import numpy as np

# A fill value is at least this large, and so many times as far from zero as any measurement on its side.
# Bright objects reach far above their background too, so a positive one needs a much wider gap.
_LEAST_FILL = 999
_NEGATIVE_GAP, _POSITIVE_GAP = 8, 1e5
# Fill is a few exact values, or else a few stray pixels.
_FEW_VALUES, _FEW_PIXELS = 4, 16
# In a picture of one flat shape on a flat background, neither is fill, unless it is beyond all measurement.
_NO_MEASUREMENT = 1e30
_SAMPLE = 1024


def without_fill(pixels: np.ndarray, *, specks: bool = False) -> np.ndarray:
    """(band, y, x) pixels with NaN for undeclared fill. They are copied only if they hold any.

    With `specks`, a few hot pixels count too. Those harm a statistic, but may be what a template looks for.
    """
    if pixels.dtype.itemsize == 1 or not pixels.size or (pixels.dtype.kind == "u" and not specks):
        return pixels
    cleared = pixels
    for index, band in enumerate(pixels):
        lowest, highest = float(np.fmin.reduce(band, axis=None)), float(np.fmax.reduce(band, axis=None))
        sides = [(-1, -lowest, _NEGATIVE_GAP, True), (1, highest, _POSITIVE_GAP, True)]
        for sign, extreme, gap, may_be_wide in sides + [(1, highest, _NEGATIVE_GAP, False)] * specks:
            if (
                extreme >= max(_LEAST_FILL, gap)
                and (fill := _fill(band, sign, extreme, gap, may_be_wide)) is not None
            ):
                if cleared is pixels:
                    cleared = pixels.astype(np.result_type(pixels.dtype, np.float32))
                cleared[index][fill] = np.nan
    return cleared


def _fill(band: np.ndarray, sign: int, extreme: float, gap: float, may_be_wide: bool) -> np.ndarray | None:
    """The pixels on one side of zero that lie beyond a gap in the band's values, if they look like fill."""
    step = max(int(np.sqrt(band.size / _SAMPLE)), 1)
    # Nearly every band has no gap, which a sample shows at once.
    if not len(_beyond_gaps(np.append(sign * band[::step, ::step].astype(float), extreme), gap)):
        return None
    values = sign * band.astype(float)
    for least in _beyond_gaps(values, gap):
        fill = values >= least
        rest = values[values < least]
        is_few = np.count_nonzero(fill) <= _FEW_PIXELS
        if not len(rest) or not (is_few or (may_be_wide and len(np.unique(values[fill])) <= _FEW_VALUES)):
            continue
        if np.ptp(rest) > 0 or least >= _NO_MEASUREMENT or (is_few and may_be_wide):
            return fill
    return None


def _beyond_gaps(values: np.ndarray, gap: float) -> np.ndarray:
    """The large values that are `gap` times the next lower one, or `gap` itself, in rising order."""
    levels = np.append(1, np.unique(values[(values > 1) & (values < np.inf)]))
    return levels[1:][(levels[1:] >= _LEAST_FILL) & (levels[1:] / gap >= levels[:-1])]
