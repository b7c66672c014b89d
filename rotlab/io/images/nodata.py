"""Telling data from nodata.

Every rule looks a fixed distance round a pixel, its `reach`, so the answer for a pixel does not depend on the
window that it was read in.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from scipy import ndimage

SATURATED_EXTENT = 128  # px: the longest patch of the dtype's maximum that is still an overexposed object
SATURATED_AREA = 4096  # px: and the largest
COLLAR_RADIUS = 24  # px: black is collar where it can hold a square of this half-width
LOSSY_BLACK = 6  # the most that JPEG leaves in flat black
SMEAR_LEVEL = 48  # the most that it leaves in black beside imagery
SMEAR_WIDTH = 16  # px: one JPEG block with subsampled colour
BLEND_WIDTH = 2  # px: where collar and imagery are mixed


@dataclass(frozen=True)
class NodataRule:
    """Which pixel values mean nodata.

    `value` is the declared one. With `spare_saturated`, small enclosed patches of it are data. `collar` asks
    for wide black areas too, "exact" zeros or "smeared" by lossy compression.
    """

    value: float | None = None
    spare_saturated: bool = False
    collar: Literal["exact", "smeared"] | None = None

    @classmethod
    def declared(cls, value: float | None, dtype: np.dtype) -> NodataRule:
        """The rule for the value that a file or an attribute declares."""
        if value is None or not np.isfinite(value) or not can_hold(dtype, value):
            return cls()
        return cls(value, spare_saturated=dtype.kind in "iu" and value == np.iinfo(dtype).max)

    @property
    def can_mask(self) -> bool:
        return self.value is not None or self.collar is not None

    @property
    def reach(self) -> int:
        collar = 2 * COLLAR_RADIUS + SMEAR_WIDTH + BLEND_WIDTH if self.collar else 0
        return max(collar, SATURATED_EXTENT if self.spare_saturated else 0)

    def missing(self, pixels: np.ndarray, masked: np.ndarray | None = None) -> np.ndarray | None:
        """The (y, x) nodata of (band, y, x) pixels, together with what is already `masked`.

        The block's edges are taken for the image's, so it is right from `reach` pixels inside any other edge.
        """
        missing = masked
        if self.value is not None:
            found = holds_value(pixels, self.value)
            if self.spare_saturated and found.any():
                found = _without_small_patches(found if masked is None else found | masked)
            missing = found if missing is None else missing | found
        if self.collar is not None:
            found = _collar(pixels.max(axis=0), smeared=self.collar == "smeared")
            missing = found if missing is None else missing | found
        return missing


def can_hold(dtype: np.dtype, value: float) -> bool:
    if dtype.kind in "iu":
        return value == int(value) and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
    return dtype.kind in "fc" and abs(value) <= float(np.finfo(dtype).max) * (1 + 1e-6)


def holds_value(pixels: np.ndarray, value: float) -> np.ndarray:
    """Where (band, y, x) pixels are the nodata value.

    One band at 0 or 255 is ordinary in a strong colour, so those need every band. Any other value is no
    measurement, and spoils the pixel from a single band.
    """
    combine = np.logical_and if value in (0, 255) else np.logical_or
    found = _equals(pixels[0], value)
    for band in pixels[1:]:
        combine(found, _equals(band, value), out=found)
    return found


def _equals(band: np.ndarray, value: float) -> np.ndarray:
    """GDAL's test for its mask. A tag holds its value as text, often rounded, so floats need only be close.

    Near the ends of the range the sum overflows, and so -3.40282e+38 stands for float32's minimum.
    """
    if band.dtype.kind != "f" or not value:
        return band == band.dtype.type(value)
    typed, closeness = band.dtype.type(value), 2 * np.finfo(np.float32).eps
    with np.errstate(over="ignore", invalid="ignore"):
        return (band == typed) | (abs(band - typed) < closeness * abs(band + typed))


def working_dtype(dtype: np.dtype, *, can_mask: bool) -> np.dtype:
    """The dtype that pixels are handed on in: real, in native byte order, and floating if NaN is needed."""
    if dtype.kind == "c":
        return np.dtype(np.float32 if dtype.itemsize == 8 else np.float64)
    if can_mask or dtype.kind == "f":
        narrow = dtype.itemsize <= (4 if dtype.kind == "f" else 2)
        return np.dtype(np.float32 if narrow else np.float64)
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")


def with_nan(pixels: np.ndarray, missing: np.ndarray | None, dtype: np.dtype) -> np.ndarray:
    """(band, y, x) pixels as `dtype`, complex ones by magnitude. The input is left unchanged."""
    if pixels.dtype.kind == "c":
        pixels = np.abs(pixels)
    if missing is None or not missing.any():
        return pixels.astype(dtype, copy=False)
    pixels = pixels.astype(dtype)
    np.copyto(pixels, np.nan, where=missing)
    return pixels


def _without_small_patches(found: np.ndarray) -> np.ndarray:
    if found.all():
        return found
    labels, count = ndimage.label(found, np.ones((3, 3)))
    inside = labels[found]
    is_nodata = np.bincount(inside, minlength=count + 1) > SATURATED_AREA
    for positions, size in zip(np.nonzero(found), found.shape, strict=True):
        first, last = np.full(count + 1, size), np.full(count + 1, -1)
        np.minimum.at(first, inside, positions)
        np.maximum.at(last, inside, positions)
        is_nodata |= (first == 0) | (last == size - 1) | (last - first >= SATURATED_EXTENT)
    result = np.zeros_like(found)
    result[found] = is_nodata[inside]
    return result


def _collar(brightest: np.ndarray, *, smeared: bool) -> np.ndarray:
    lit = brightest > (LOSSY_BLACK if smeared else 0)
    if lit.all() or not lit.any():
        return ~lit
    # A morphological opening. Beyond the edge counts as black, which takes in thin strips and wedges.
    margin = COLLAR_RADIUS
    wide = _dilated(~_dilated(np.pad(lit, margin), margin), margin)[margin:-margin, margin:-margin]
    if not wide.any():
        return wide
    # A square cannot enter the notches of a ragged edge, nor JPEG's ringing.
    wide |= _dilated(wide, SMEAR_WIDTH) & (brightest <= (SMEAR_LEVEL if smeared else 0))
    return _dilated(wide, BLEND_WIDTH) if smeared else wide


def _dilated(mask: np.ndarray, radius: int) -> np.ndarray:
    """Dilation by a square in doubling steps: a few vectorised passes, where SciPy's visits each pixel."""
    mask = mask.copy()
    for view in (mask, mask.T):
        done = 0
        while done < radius:
            step = min(done + 1, radius - done)
            view[step:] |= view[:-step]
            view[:-step] |= view[step:]
            done += step
    return mask
