"""The picture of an object, and what is known about it."""

from __future__ import annotations

import math
import os
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from ..checks import check_count, check_number
from ..kernels.resampling import turning, warp_about
from ..raster.ground import Ground
from ..raster.image import as_image, band_names
from ..tiling.window import Window
from . import limits
from .matcher import Matcher, Model
from .query import Query
from .region import Region
from .stencil import Stencil
from .view import read_view, single_precision

_KEPT_MATCHERS = 4


class Template:
    """An upright object: (band, dy, dx) `pixels`, and the boolean `mask` of those that count.

    `pixels` is anything that is an image, a path included; its nodata is masked out. A
    georeferenced one brings its `resolution`, in ground metres a pixel. `threshold` and `scales`
    are the defaults of a search. A template from `learn` also has a `model`, which does the
    scoring. Templates do not change, so each keeps its preparation from one search to the next.
    """

    def __init__(
        self,
        pixels: Any,
        mask: np.typing.ArrayLike | None = None,
        *,
        resolution: float | None = None,
        bands: tuple[str, ...] | None = None,
        has_front: bool = True,
        threshold: float = 0.8,
        scales: tuple[float, float] = (1.0, 1.0),
        model: Model | None = None,
    ) -> None:
        image = as_image(pixels)
        ground = Ground.of(image)
        _check_size(ground.shape, len(image))
        planes, _ = read_view(image.data, ground, Window.whole(ground.shape))
        counts = np.isfinite(planes).all(axis=0)
        if mask is not None:
            mask = np.asarray(mask)
            if mask.shape != ground.file_shape:
                raise ValueError(
                    f"The mask's shape is {mask.shape}, but the template's is {ground.file_shape}."
                )
            counts &= read_view((mask > 0)[None], ground, Window.whole(ground.shape))[0][0] > 0.5
        if not counts.any():
            raise ValueError("The template's mask is empty, or all of its pixels under the mask are nodata.")
        if model is None and all(_is_constant(plane[counts]) for plane in planes):
            under = "" if counts.all() else " under its mask"
            raise ValueError(f"The template is constant{under}, so it has nothing to match.")
        self.pixels, self.mask = np.array(single_precision(planes)), counts
        self.pixels.flags.writeable = self.mask.flags.writeable = False
        self.resolution = (
            ground.resolution if resolution is None else check_number("resolution", resolution, 1e-12)
        )
        self.bands = band_names(image) if bands is None else tuple(bands)
        self.has_front, self.model = has_front, model
        self.threshold = check_number("threshold", threshold, -1, 1)
        self.scales = float(scales[0]), float(scales[1])
        self._matchers: dict[Query, Matcher] = {}

    @classmethod
    def from_planes(cls, planes: np.ndarray, mask: np.ndarray | None = None, **options: Any) -> Template:
        """A template from pixels that are known to be (band, dy, dx)."""
        return cls(xr.DataArray(planes, dims=("band", "y", "x")), mask, **options)

    @classmethod
    def cut(cls, image: Any, region: Region) -> Template:
        """The region of an image turned upright, so that the example itself is found at `region.angle`."""
        if not isinstance(region, Region):
            raise TypeError(f"A template is cut by a rotlab.Region, not by {region!r}.")
        image = as_image(image)
        ground = Ground.of(image)
        _check_size(region.shape, len(image))
        if not Window.whole(ground.file_shape).holds(np.array(region.row), np.array(region.col)):
            raise ValueError(
                f"The region's centre (row {region.row:g}, column {region.col:g}) is outside the image, "
                f"which has {ground.file_shape[0]} rows and {ground.file_shape[1]} columns."
            )
        centre = ground.to_view(region.row, region.col)
        pixels, window = read_view(
            image.data, ground, Window.around(*centre, math.hypot(*region.shape) / 2 + 2)
        )
        upright = warp_about(
            single_precision(pixels),
            turning(region.angle or 0),
            np.subtract(centre, window[:2]),
            region.shape,
        )
        return cls.from_planes(
            upright,
            region.mask,
            resolution=ground.resolution,
            bands=band_names(image),
            has_front=region.has_front,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one versioned `.rotlab` file, atomically."""
        from .template_file import save_template

        save_template(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Template:
        """Read a file that `save` wrote."""
        from .template_file import load_template

        return load_template(path)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.mask.shape

    @cached_property
    def stencil(self) -> Stencil:
        return Stencil.of(self.pixels, self.mask)

    @cached_property
    def footprint(self) -> tuple[float, float, bool]:
        """Height and width of a hit at size ratio 1, in the template's pixels, and whether it is round."""
        return self.stencil.footprint

    @cached_property
    def symmetry(self) -> int:
        """The n for which a hit's angle holds modulo 360 / n: 1 without symmetry, 0 for a ring."""
        from .symmetry import rotational_symmetry

        return rotational_symmetry(self.stencil)

    def zoom(self, ground: Ground) -> float:
        """View pixels for each of the template's, at its own ground size."""
        if self.resolution is None or ground.resolution is None:
            return 1.0
        ratio = self.resolution / ground.resolution
        # Map projections stretch by this much from place to place, and it is not worth a resampling.
        return 1.0 if abs(ratio - 1) < 0.005 else ratio

    def matcher(self, query: Query) -> Matcher:
        """The template prepared for a search."""
        matcher = self._matchers.get(query)
        if matcher is None:
            from .cascade import PlainMatcher

            matcher = (
                PlainMatcher(self.stencil, query) if self.model is None else self.model.matcher(self, query)
            )
            self._matchers = dict([*self._matchers.items(), (query, matcher)][-_KEPT_MATCHERS:])
        return matcher

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_matchers": {}}

    def __repr__(self) -> str:
        kind = "plain" if self.model is None else "learned"
        ground = "" if self.resolution is None else f", {self.resolution:.3g} m a pixel"
        return f"<Template: {kind}, {self.shape[0]} x {self.shape[1]} px, bands {self.bands}{ground}>"

    def _repr_html_(self) -> str:
        from .pictures import template_html

        return template_html(self)


def _is_constant(values: np.ndarray) -> bool:
    """Turning a flat area leaves rounding in it, which is nothing to match either."""
    low, high = float(values.min()), float(values.max())
    return high - low <= (1e-6 * abs(high) if values.dtype == np.float32 else 0)


def _check_size(shape: tuple[int, int], bands: int) -> None:
    if max(shape) > limits.TEMPLATE_SIDE:
        raise ValueError(
            f"A template of {shape[0]} x {shape[1]} pixels is past the limit of {limits.TEMPLATE_SIDE} "
            "a side. Mark a smaller part, or reduce the image."
        )
    check_count("A template's number of bands", bands, 1, limits.TEMPLATE_BANDS)
