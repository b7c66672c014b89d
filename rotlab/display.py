"""From an image of any size and range of values to pixels for a screen."""

import io
import math
from typing import Any, NamedTuple

import dask
import numpy as np
import PIL.Image

from .imaging.bands import RGB
from .imaging.fill import without_fill
from .io.images.image import as_image
from .io.images.labels import band_names
from .kernels.blocks import block_sums
from .tiling.sources import chunk_windows, read_window
from .tiling.window import Window, sample_windows

PERCENTILES = (0.5, 99.7)
SAMPLE_PIXELS = 2**18


class Stretch(NamedTuple):
    """Which bands to show (one as grey, or three as red, green and blue) and their black and white values."""

    bands: tuple[int, ...]
    low: tuple[float, ...]
    high: tuple[float, ...]

    @classmethod
    def of(
        cls, image: Any, bands: tuple[int, ...] | None = None, percentiles: tuple[float, float] | None = None
    ) -> Stretch:
        """A contrast stretch, from a bounded sample of anything that `as_image` takes."""
        image = as_image(image)
        if image.shape[1] * image.shape[2] <= 4 * SAMPLE_PIXELS:
            windows = [Window.whole(image.shape)]
        else:
            windows = sample_windows(image.shape, 8, 64)
        sample = np.hstack([read_window(image.data, window).reshape(len(image), -1) for window in windows])
        return cls.from_pixels(sample, bands or shown_bands(image), percentiles)

    @classmethod
    def from_pixels(
        cls, pixels: np.ndarray, bands: tuple[int, ...], percentiles: tuple[float, float] | None = None
    ) -> Stretch:
        """The stretch for some of the bands of (band, ...) pixels in memory."""
        flat = without_fill(pixels.reshape(len(pixels), 1, -1))[:, 0]
        values = flat[list(bands), :: flat.shape[1] // (4 * SAMPLE_PIXELS + 1) | 1]
        values = values.compress(np.isfinite(values).all(axis=0), axis=1).astype(float)
        if not values.size:
            return cls(bands, (0.0,) * len(bands), (1.0,) * len(bands))
        low, high = np.percentile(values, percentiles or PERCENTILES, axis=1)
        # A few specks on a plain background are the whole picture, though the percentiles miss them.
        for index in np.flatnonzero(low == high):
            every = flat[bands[index]][np.isfinite(flat[bands[index]])]
            low[index], high[index] = every.min(), every.max()
        if len(bands) == 3 and values.min() >= 0 and values.max() <= 255:
            # A photograph keeps its colour balance, and one that is well exposed stays as it is.
            is_well_exposed = percentiles is None and high.max() - low.min() > 128
            limits = (0, 255) if is_well_exposed else (low.min(), high.max())
            low, high = np.full(3, limits[0], float), np.full(3, limits[1], float)
        margin = np.where(low == high, np.maximum(abs(low), 1), 0)
        return cls(bands, tuple((low - margin).tolist()), tuple((high + margin).tolist()))

    def rgba(self, pixels: np.ndarray) -> np.ndarray:
        """(y, x, 4) uint8 for (band, y, x) pixels that have all of the image's bands. Nodata is clear."""
        valid = np.logical_and.reduce([np.isfinite(pixels[band]) for band in self.bands])
        colours = []
        for band, low, high in zip(*self, strict=True):
            plane = np.subtract(pixels[band], low, where=valid, out=np.zeros(valid.shape), dtype=float)
            plane *= 255 / (high - low)
            plane += 0.5
            colours.append(np.clip(plane, 0, 255, out=plane).astype(np.uint8))
        return np.dstack([*colours * (3 // len(colours)), valid * np.uint8(255)])


class Preview(NamedTuple):
    """A reduced picture. Its pixel (i, j) is the mean of the `step` x `step` block (i, j) of the image."""

    rgba: np.ndarray
    step: int
    stretch: Stretch


def encoded(picture: PIL.Image.Image) -> bytes:
    """An RGBA picture as a JPEG, which is far quicker, or as a PNG if part of it is clear."""
    file = io.BytesIO()
    if picture.getchannel("A").getextrema()[0] == 255:
        picture.convert("RGB").save(file, "jpeg", quality=93, subsampling=0)
    else:
        picture.save(file, "png", compress_level=1)
    return file.getvalue()


def shown_bands(image: Any) -> tuple[int, ...]:
    """The bands named red, green and blue; else the first three; else the first."""
    names = [name.lower() for name in band_names(as_image(image))]
    if set(RGB) <= set(names):
        return tuple(names.index(colour) for colour in RGB)
    return (0, 1, 2) if len(names) >= 3 else (0,)


def preview(image: Any, *, largest: int = 2048) -> Preview:
    """The whole image, contrast-stretched and at most `largest` pixels a side. It reads every pixel once."""
    image = as_image(image)
    step = math.ceil(max(image.shape[1:]) / largest)
    bands = shown_bands(image)
    means = reduced(image, step, bands=bands) if step > 1 else image.to_numpy()[list(bands)]
    stretch = Stretch.from_pixels(means, tuple(range(len(bands))))
    return Preview(stretch.rgba(means), step, stretch._replace(bands=bands))


def reduced(image: Any, step: int, *, bands: tuple[int, ...] | None = None) -> np.ndarray:
    """(band, y, x) means of the valid pixels in `step` x `step` blocks, NaN where there are none.

    Chunks are reduced one by one, so memory does not grow with the image.
    """
    array = as_image(image).data
    chosen = list(range(len(array)) if bands is None else bands)
    if isinstance(array, np.ndarray):
        windows = Window.whole(array.shape).split(1024, 1024)
        parts: Any = (_valid_sums(array[:, *window.slices()], chosen, window, step) for window in windows)
    else:
        chunks = array.rechunk({0: -1}).to_delayed()[0]
        summing = dask.delayed(_valid_sums)
        places = chunk_windows(array.chunks).items()
        parts = dask.compute(*(summing(chunks[index], chosen, window, step) for index, window in places))
    sums = np.zeros((len(chosen), *(math.ceil(side / step) for side in array.shape[1:])))
    counts = np.zeros(sums.shape[1:])
    for blocks, part_sums, part_counts in parts:
        sums[:, *blocks.slices()] += part_sums
        counts[blocks.slices()] += part_counts
    sums /= np.where(counts > 0, counts, np.nan)
    return sums


def _valid_sums(
    pixels: np.ndarray, bands: list[int], window: Window, step: int
) -> tuple[Window, np.ndarray, np.ndarray]:
    """The blocks that a chunk touches, and its sum and count of valid pixels in each."""
    pixels = without_fill(pixels)
    valid = np.logical_and.reduce([np.isfinite(pixels[band]) for band in bands])
    sums = np.stack([block_sums(np.where(valid, pixels[band], 0), step, window[:2]) for band in bands])
    top, left = window.top // step, window.left // step
    blocks = Window(top, left, top + sums.shape[1], left + sums.shape[2])
    return blocks, sums, block_sums(valid, step, window[:2])
