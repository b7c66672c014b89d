"""One raster file, read through GDAL: its bands, alpha, mask, palette and georeferencing."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import rasterio
from dask.base import tokenize
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import RasterioError

from ...imaging.bands import RGB
from ...tiling.window import Window, sample_windows
from .alpha import SMALL_PICTURE, is_drawn_alpha, looks_like_alpha
from .handles import OpenFile
from .idle import keeping_files_open
from .nodata import can_hold, holds_value
from .placement import placement_of
from .reader import unreadable
from .remote import is_served
from .scaling import Scaling

type Bands = int | str | Sequence[int | str] | None
SEQUENTIAL_DRIVERS = ("PNG", "JPEG", "GIF", "BIGGIF")
WIDE_STRIP = 3000  # px: narrower strips are decoded about once a window anyway


class FileSource:
    """The chosen bands of a file. It holds no pixels and pickles to a few hundred bytes.

    `nodata` is as in `open_image`. `self.nodata` is the value still to be looked for in the pixels.
    """

    def __init__(self, file: OpenFile, bands: Bands = None, nodata: float | None = None) -> None:
        self.file = file
        with self.file.handle() as dataset:
            self.driver: str = dataset.driver
            self.block_shape: tuple[int, int] = dataset.block_shapes[0]
            self.georeference = placement_of(dataset, self.file.name)
            self.is_lossy, self._is_striped, self._in_order = _storage(dataset)
            self._size: tuple[int, int] = dataset.shape
            self._types = ["complex64" if name == "complex_int16" else name for name in dataset.dtypes]
            colours, declared, flags = dataset.colorinterp, dataset.nodatavals, dataset.mask_flag_enums
            scales, offsets, names = dataset.scales, dataset.offsets, _band_names(dataset)
            chosen = band_numbers(bands, names, self.file.name)
            self._palette = _palette(dataset, chosen[0]) if colours[chosen[0] - 1].name == "palette" else None
        use_masks = nodata is not False
        # A band that is asked for by name or number is data, whatever its tag.
        spare = [number for number in range(2, len(names) + 1) if bands is None or number not in chosen]
        self.alpha = self._find_alpha(spare, colours)
        self.bands = [number for number in chosen if number != self.alpha]
        self.alpha = self.alpha if use_masks else None
        self._mask_bands = _mask_bands(self.bands, flags) if use_masks else []
        self.scaling = Scaling.of([scales[n - 1] for n in self.bands], [offsets[n - 1] for n in self.bands])
        self.names = [names[n - 1] if names[n - 1] != "alpha" else "" for n in self.bands]
        self._stored_dtype = np.result_type(*(self._types[number - 1] for number in self.bands))

        values = [declared[number - 1] if nodata is None else nodata for number in self.bands]
        values = [None if v is None or v is False or not np.isfinite(v) else v for v in values]
        self.declares_nodata = any(declared[number - 1] is not None for number in self.bands)
        self._gaps_are_nodata = self.alpha is not None or (self.declares_nodata and nodata is None)
        self.nodata = values[0] if len(set(values)) == 1 else None
        self._band_nodata = [] if len(set(values)) == 1 else values
        if len(self.bands) > 1:
            self._palette = None
        if self._palette is not None:
            if nodata is not None:
                self._palette[-1] = 255
            if self.nodata is not None and can_hold(self._stored_dtype, self.nodata):
                self._palette[-1, int(self.nodata)] = 0
            self.nodata, self.scaling = None, None
            self.names = list(RGB) if len(self._palette) == 4 else [""]

    def __dask_tokenize__(self) -> object:
        return self.file.__dask_tokenize__(), tokenize({k: v for k, v in vars(self).items() if k != "file"})

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.bands) if self._palette is None else len(self._palette) - 1, *self._size

    @property
    def dtype(self) -> np.dtype:
        return self._stored_dtype if self._palette is None else self._palette.dtype

    @property
    def has_mask(self) -> bool:
        has_clear_colour = self._palette is not None and not self._palette[-1].all()
        return self._has_mask_layer or has_clear_colour or bool(self._band_nodata)

    @property
    def paths(self) -> list[str]:
        return list(self.file.versions)

    @property
    def _has_mask_layer(self) -> bool:
        return bool(self._mask_bands) or self.alpha is not None

    def is_blank(self, window: Window) -> bool:
        """Whether a sparse GeoTIFF leaves out every block of the window."""
        if self.driver != "GTiff" or not self._gaps_are_nodata:
            return False
        height, width = self.block_shape
        rows = range(window.top // height, (window.bottom - 1) // height + 1)
        cols = range(window.left // width, (window.right - 1) // width + 1)
        self.file.check_unchanged()
        with self.file.handle() as dataset:
            blocks = product(rows, cols, self.bands)
            if any(dataset.get_tag_item(f"BLOCK_OFFSET_{c}_{r}", "TIFF", band) for r, c, band in blocks):
                return False
        # A damaged table of offsets looks like missing blocks too, but reading one of them fails.
        self._decode(Window(window.bottom - 1, window.right - 1, window.bottom, window.right))
        return True

    @keeping_files_open()
    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        self.file.check_unchanged()
        if self._is_striped:
            pixels = self.file.decoded.read(
                window,
                self._decode,
                shape=(len(self.bands) + self._has_mask_layer, *self._size),
                dtype=self._stored_dtype,
                strip_height=self.block_shape[0],
                in_order=self._in_order,
            )
        else:
            pixels = self._decode(window)
        masks = []
        if self._has_mask_layer:
            pixels, masks = pixels[:-1], [pixels[-1] == 0]
        for band, value in zip(pixels, self._band_nodata, strict=False):
            if value is not None and can_hold(band.dtype, value):
                masks.append(holds_value(band[None], value))
        if self._palette is not None:
            colours = self._palette.take(pixels[0], axis=1)
            pixels, masks = colours[:-1], [*masks, colours[-1] == 0] if self.has_mask else []
        return pixels, (masks[0] if len(masks) == 1 else np.logical_or.reduce(masks)) if masks else None

    def opacity(self) -> np.ndarray | None:
        """The whole of the alpha band, or of the palette's, for a file that is small enough to hold."""
        if self.alpha is None and (self._palette is None or self._palette[-1].min() == 255):
            return None
        stored = self._decode(Window.whole(self.shape))
        return stored[-1] if self._palette is None else self._palette[-1].take(stored[0])

    def thumbnail(self, bands: list[int] | None = None) -> np.ndarray | None:
        """A remote file's smallest overview, which costs less to fetch than blocks from all over it."""
        if not is_served(self.file.path) or self._palette is not None:
            return None
        with self.file.handle() as dataset:
            factor = max(dataset.overviews(1), default=1)
            shape = tuple(-(-size // factor) for size in self._size)
            return dataset.read(bands or self.bands, out_shape=shape) if max(shape) <= 1024 else None

    def _decode(self, window: Window) -> np.ndarray:
        """The stored bands, followed by one that is zero where the alpha or the mask hides them."""
        count = len(self.bands)
        pixels = np.zeros((count + self._has_mask_layer, *window.shape), self._stored_dtype)
        span = (window.top, window.bottom), (window.left, window.right)
        wanted = self.bands if self.alpha is None else [*self.bands, self.alpha]
        try:
            with self.file.handle() as dataset:
                shown = self.shown(dataset, window=span)
                if shown is not None and not shown.any():
                    return pixels
                if len({self._types[number - 1] for number in wanted}) == 1:
                    dataset.read(wanted, window=span, out=pixels[: len(wanted)])
                else:
                    for layer, number in zip(pixels, wanted, strict=False):
                        layer[...] = dataset.read(number, window=span)
        except RasterioError as error:
            raise unreadable(self.file.name, window, error) from None
        if shown is not None:
            pixels[-1] = shown if self.alpha is None else shown * pixels[-1]
        return pixels

    def shown(self, dataset: rasterio.DatasetReader, **place: Any) -> np.ndarray | None:
        """Where GDAL's masks hide no band; None if there are no masks."""
        masks = [dataset.read_masks(number, **place) > 0 for number in self._mask_bands]
        return np.logical_and.reduce(masks) if masks else None

    def _find_alpha(self, candidates: list[int], colours: Sequence[ColorInterp]) -> int | None:
        """Tags mislead both ways: GDAL tags any fourth byte band as alpha, and often not a fifth."""
        for number in reversed(candidates):
            is_tagged = colours[number - 1] == ColorInterp.alpha
            if is_tagged and self.driver in ("PNG", "WEBP") and len(colours) == 2:
                return number
            may_be = is_tagged or (number == len(colours) >= 4 and colours[-1] == ColorInterp.undefined)
            if may_be and (
                looks_like_alpha(self._sample(number), is_tagged=is_tagged) or self._is_drawn(number)
            ):
                return number
        return None

    def _is_drawn(self, number: int) -> bool:
        # The tiles of a mosaic are on a map, and opening one must not read them all.
        longest = SMALL_PICTURE if self.georeference is None else SMALL_PICTURE // 8
        if max(self._size) > longest or number > 4 or len(set(self._types)) > 1:
            return False
        try:
            with self.file.handle() as dataset:
                picture = dataset.read(range(1, number + 1))
        except RasterioError:
            return False  # the damage is reported, with its place, when the search reaches it
        return is_drawn_alpha(picture, is_declared=self.driver in ("PNG", "WEBP"))

    def _sample(self, number: int) -> np.ndarray:
        """Values from all over one band; from more places if the first few are empty."""
        parts = [np.zeros(0, self._types[number - 1])]
        try:
            if (thumbnail := self.thumbnail([number])) is not None:
                return thumbnail
            with self.file.handle() as dataset:
                for count in (3, 8):
                    for top, left, bottom, right in sample_windows(self._size, count, 64):
                        parts.append(dataset.read(number, window=((top, bottom), (left, right))).ravel())
                    if any(part.any() for part in parts):
                        break
        except RasterioError:
            pass  # the damage is reported, with its place, when the search reaches it
        return np.concatenate(parts)


def band_numbers(bands: Bands, names: Sequence[str], source: str) -> list[int]:
    """The numbers, from 1, of bands given by number or name; every band for None."""
    if bands is None:
        return list(range(1, len(names) + 1))
    lowered = [name.lower() for name in names]
    numbers = []
    for band in [bands] if isinstance(bands, int | str | np.integer) else bands:
        if isinstance(band, str) and band and band.lower() in lowered:
            numbers.append(lowered.index(band.lower()) + 1)
        elif isinstance(band, int | np.integer) and 1 <= band <= len(names):
            numbers.append(int(band))
        else:
            known = f", or by name: {', '.join(filter(None, names))}" if any(names) else ""
            raise ValueError(
                f"{source} has no band {band!r}. Give bands by number, 1 to {len(names)}{known}."
            )
    if not numbers or len(set(numbers)) < len(numbers):
        raise ValueError(f"bands={bands!r} must name at least one band, and each only once.")
    return numbers


def alpha_band_of(path: str) -> int | None:
    """The number of a file's alpha band, if it has one and can still be opened."""
    try:
        return FileSource(OpenFile(path)).alpha
    except OSError, ValueError:
        return None


def _band_names(dataset: rasterio.DatasetReader) -> list[str]:
    """Empty where a band has none."""
    variable = dataset.tags(1).get("NETCDF_VARNAME", "") if dataset.count == 1 else ""
    return [
        description or (colour.name if colour.name in (*RGB, "alpha") else variable)
        for description, colour in zip(dataset.descriptions, dataset.colorinterp, strict=True)
    ]


def _mask_bands(bands: list[int], flags: Sequence[Sequence[MaskFlags]]) -> list[int]:
    """The bands with masks of their own, which no flag marks, and one that has the dataset's."""
    own = [number for number in bands if not flags[number - 1]]
    sharing = [
        n for n in bands if MaskFlags.per_dataset in flags[n - 1] and MaskFlags.alpha not in flags[n - 1]
    ]
    return own + sharing[:1]


def _storage(dataset: rasterio.DatasetReader) -> tuple[bool, bool, bool]:
    """Whether compression is lossy, whether whole rows must be decoded, and whether only from the top."""
    if dataset.driver == "VRT" and len(dataset.files) > 1:
        try:
            with OpenFile(dataset.files[1]).handle() as first:
                return _storage(first) if first.driver != "VRT" else (False, False, False)
        except OSError:
            pass  # reported when it is read
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    is_lossy = (
        dataset.driver == "JPEG"
        or "JPEG" in structure.get("COMPRESSION", "").replace("JPEG2000", "")
        or structure.get("COMPRESSION_REVERSIBILITY") == "LOSSY"
    )
    in_order = dataset.driver in SEQUENTIAL_DRIVERS
    is_wide = dataset.block_shapes[0][1] >= dataset.width > WIDE_STRIP
    return is_lossy, in_order or is_wide or dataset.driver == "WEBP", in_order


def _palette(dataset: rasterio.DatasetReader, number: int) -> np.ndarray | None:
    """The (channel, index) table, grey or RGB, with alpha last."""
    if dataset.dtypes[number - 1] not in ("uint8", "uint16"):
        return None
    try:
        entries = dataset.colormap(number)
    except ValueError:  # tagged as a palette band, but with no table
        return None
    table = np.zeros((4, np.iinfo(dataset.dtypes[number - 1]).max + 1), np.uint8)
    table[3] = 255
    for index, colour in entries.items():
        table[:, index] = colour
    return table[2:].copy() if (table[:2] == table[2]).all() else table
