"""Fill values that nothing declares, such as -9999 or -3.4e38, told from the pixels round them.

A transform or a statistic takes in a whole tile, so one such pixel would drown every other in it.
"""

from typing import NamedTuple

import numpy as np


class _Kind(NamedTuple):
    """Values on one side of zero, of at least this size, and `gap` times as far from it as any other."""

    sign: int
    least: float
    gap: float
    most_pixels: int
    may_be_wide: bool = False  # whether there may be any number of pixels, if they have few exact values


# Bright objects reach far above their background too, so a positive value needs a much wider gap.
_FILL = _Kind(-1, 999, 8, 16, True), _Kind(1, 1e5, 1e5, 16, True), _Kind(1, 9999, 1000, 16)
_SPECKS = _Kind(1, 999, 8, 16), _Kind(1, 16, 16, 4), _Kind(-1, 16, 16, 4)
_FEW_VALUES = 4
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
        extremes = {-1: -float(np.fmin.reduce(band, axis=None)), 1: float(np.fmax.reduce(band, axis=None))}
        for kind in _FILL + _SPECKS * specks:
            if (fill := _fill(band, kind, extremes[kind.sign])) is not None:
                if cleared is pixels:
                    cleared = pixels.astype(np.result_type(pixels.dtype, np.float32))
                cleared[index][fill] = np.nan
    return cleared


def _fill(band: np.ndarray, kind: _Kind, extreme: float) -> np.ndarray | None:
    """The pixels that lie beyond a gap in the band's values, if they look like this kind of fill."""
    if not extreme >= kind.least:
        return None
    # Nearly every band has no gap, which a sample shows at once.
    step = max(int(np.sqrt(band.size / _SAMPLE)), 1)
    sample = kind.sign * band[::step, ::step].astype(float)
    gaps = _beyond_gaps(np.append(sample, extreme), kind)
    if not len(gaps) or len(np.unique(sample[sample >= gaps[-1]])) > kind.most_pixels:
        return None
    values = kind.sign * band.astype(float)
    for least in _beyond_gaps(values, kind):
        fill, rest = values >= least, values[values < least]
        is_few = np.count_nonzero(fill) <= kind.most_pixels
        if not len(rest) or not (
            is_few or (kind.may_be_wide and len(np.unique(values[fill])) <= _FEW_VALUES)
        ):
            continue
        if np.ptp(rest) > 0 or least >= _NO_MEASUREMENT or (is_few and kind.may_be_wide):
            return fill
    return None


def _beyond_gaps(values: np.ndarray, kind: _Kind) -> np.ndarray:
    """The large values that follow a gap, in rising order. Those under 1 count as 1."""
    levels = np.append(1, np.unique(values[(values > 1) & (values < np.inf)]))
    return levels[1:][(levels[1:] >= kind.least) & (levels[1:] / kind.gap >= levels[:-1])]
