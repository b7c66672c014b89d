"""The scale and offset with which files and arrays pack their values."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from .nodata import working_dtype

SCALING_ATTRIBUTES = ("scale_factor", "add_offset", "scales", "offsets")


@dataclass(frozen=True)
class Scaling:
    """Each band's stored values, times its scale and plus its offset, are the values that they stand for."""

    scales: tuple[float, ...]
    offsets: tuple[float, ...]

    @classmethod
    def of(cls, scales: ArrayLike, offsets: ArrayLike) -> Scaling | None:
        """None if the stored values are the true ones."""
        scales, offsets = np.broadcast_arrays(np.ravel(scales).astype(float), np.ravel(offsets).astype(float))
        if (scales == 1).all() and not offsets.any():
            return None
        return cls(tuple(scales.tolist()), tuple(offsets.tolist()))

    @classmethod
    def declared(cls, image: xr.DataArray, bands: Hashable, has_alpha: bool) -> Scaling | None:
        """From CF's attributes, or rioxarray's lists for all of a file's bands, numbered from 1."""

        def factors(one: str, listed: str, neutral: float) -> np.ndarray:
            values = np.ravel(image.attrs.get(listed, image.attrs.get(one, neutral)))
            if len(values) == 1:
                return values
            if bands in image.coords and image.coords[bands].dtype.kind in "iu":
                values = values[np.ravel(image.coords[bands]) - 1]
            if len(values) != image.sizes.get(bands, 1):
                raise ValueError(f"The image's attribute {listed!r} does not have one value for each band.")
            return values[: len(values) - has_alpha]

        return cls.of(factors("scale_factor", "scales", 1), factors("add_offset", "offsets", 0))

    def dtype(self, stored: np.dtype) -> np.dtype:
        """Double precision if an offset would swallow the steps between values."""
        is_fine = (np.abs(self.offsets) > 1e5 * np.abs(self.scales)).any()
        return np.dtype(float) if is_fine else working_dtype(stored, can_mask=True)

    def applied(self, pixels: Any) -> Any:
        """To NumPy or Dask (band, y, x) pixels."""
        scales, offsets = np.array([self.scales, self.offsets], self.dtype(pixels.dtype))[..., None, None]
        return pixels * scales + offsets
