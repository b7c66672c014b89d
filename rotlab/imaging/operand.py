"""The pixels that a map's kernels are correlated with, and the results that nodata spoils."""

from typing import NamedTuple

import numpy as np

from ..kernels.nodata import touched
from .fill import without_fill


class Operand(NamedTuple):
    """Correlating (band, y, x) `pixels` gives a chunk of a map. `unknown` is None if all of that is valid."""

    pixels: np.ndarray
    unknown: np.ndarray | None

    @classmethod
    def of(cls, block: np.ndarray, shape: tuple[int, int], support: np.ndarray) -> Operand:
        """For a chunk of `shape`, from its pixels and their halo, and the (dy, dx) mask of the kernels.

        A result belongs to the pixel under index `size // 2` of the kernel, as in `match_template`.
        """
        (height, width), halo = support.shape, (block.shape[1] - shape[0]) // 2
        top, left = halo - height // 2, halo - width // 2
        pixels = block[:, top : top + shape[0] + height - 1, left : left + shape[1] + width - 1]
        pixels = without_fill(pixels)
        return cls(pixels, touched(pixels, support))

    def blank(self, results: np.ndarray) -> np.ndarray:
        """Put NaN into (..., y, x) results wherever they are unknown."""
        if self.unknown is not None:
            np.copyto(results, np.nan, where=self.unknown)
        return results
