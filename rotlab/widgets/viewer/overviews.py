"""Reduced pixels straight from a file's own overviews. They are for display only, never for a search."""

from dataclasses import dataclass

import numpy as np
from rasterio.enums import ColorInterp

from ...io.images.files import FileSource
from ...io.images.reader import Reader
from ...tiling.sources import Array, reader_of
from ...tiling.window import Window


@dataclass(frozen=True)
class Overviews:
    """The overviews of one file, the finest of which is reduced by `least_factor`."""

    reader: Reader
    source: FileSource
    least_factor: int

    @classmethod
    def of(cls, array: Array) -> Overviews | None:
        """None unless the array is one whole file, unchanged, and the file has overviews."""
        reader = reader_of(array)
        if not isinstance(reader, Reader) or not isinstance(reader.source, FileSource):
            return None
        with reader.source.file.handle() as dataset:
            factors = dataset.overviews(reader.source.bands[0])
            if not factors or ColorInterp.palette in dataset.colorinterp:
                return None
        return cls(reader, reader.source, min(factors))

    def read(self, window: Window, factor: int) -> np.ndarray:
        """The (band, y, x) pixels of a window inside the image, reduced by `factor`, with nodata as NaN."""
        place = {
            "window": ((window.top, window.bottom), (window.left, window.right)),
            "out_shape": tuple(-(-side // factor) for side in window.shape),
        }
        self.source.file.check_unchanged()
        with self.source.file.handle() as dataset:
            pixels = np.stack([dataset.read(band, **place) for band in self.source.bands])
            if self.source.alpha is not None:
                masked = dataset.read(self.source.alpha, **place) == 0
            else:
                masked = None if (shown := self.source.shown(dataset, **place)) is None else ~shown
        return self.reader.values(pixels, self.reader.rule.missing(pixels, masked))
