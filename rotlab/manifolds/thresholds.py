"""The two thresholds of an edge detector, from sums that each chunk of a strength map gives."""

from typing import NamedTuple

import numpy as np

from ..tiling.window import Window

type Thresholds = tuple[float, float]
type Totals = tuple[float, float, int, float]

# In an image full of equally strong edges the other rules would pass none, so the strongest caps them.
HIGH_OVER_PEAK = 0.7


class ThresholdRule(NamedTuple):
    """`high` is the greater of two multiples: of the RMS strength, and of its geometric mean.

    The RMS follows the strongest edges, and the geometric mean the noise and texture between them.
    """

    high_over_rms: float
    high_over_geometric_mean: float
    low_over_high: float

    def totals(self, maps: np.ndarray, window: Window) -> Totals:
        """The sum of squares, sum of logarithms, count and peak of a chunk's known strengths."""
        strength = maps[0].ravel()
        if np.isnan(peak := strength.max()):
            strength = strength[~np.isnan(strength)]
            peak = strength.max(initial=0)
        logarithms = 0.0
        if self.high_over_geometric_mean:
            logarithms = np.log(np.maximum(strength, np.finfo(np.float32).tiny)).sum(dtype=float)
        return np.einsum("i,i", strength, strength, dtype=float), logarithms, strength.size, peak

    def automatic(self, totals: list[Totals]) -> Thresholds:
        squares, logarithms, counts, peaks = np.array(totals).T
        count = max(counts.sum(), 1)
        high = max(
            self.high_over_rms * np.sqrt(squares.sum() / count),
            self.high_over_geometric_mean * np.exp(logarithms.sum() / count),
        )
        return self.completed(None, float(min(high, HIGH_OVER_PEAK * peaks.max())))

    def completed(self, low: float | None, high: float | None) -> Thresholds:
        """Both thresholds, given at least one."""
        high = low / self.low_over_high if high is None else high  # type: ignore[operator]
        return high * self.low_over_high if low is None else low, high


# Chosen with the constants of the built-in steps, on half of the images of benchmarks/edges.py.
FOR_OUTLINES = ThresholdRule(1.5, 0, 0.7)
# Chosen on the cameraman, whose tripod is far weaker than his coat, and on steps in noise.
FOR_DETAIL = ThresholdRule(0.5, 2.4, 0.65)
