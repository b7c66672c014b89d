"""Adjoining tiles as one image."""

from collections.abc import Sequence

import numpy as np

from ...imaging.bands import matched_bands
from ...tiling.window import Window
from .files import FileSource
from .nodata import can_hold, holds_value

GRID_TOLERANCE = 0.1  # px
_UNRELATED = "To search unrelated images one by one, use rotlab find with --each."


class MosaicSource:
    """Tiles on one pixel grid. Gaps are nodata; where tiles overlap, the first that has data shows."""

    def __init__(self, tiles: Sequence[FileSource]) -> None:
        first = tiles[0]
        corners = np.array([_corner(tile, first) for tile in tiles])
        top, left = corners.min(axis=0).tolist()
        corners -= (top, left)
        assert first.georeference is not None
        self.tiles = list(tiles)
        self._orders = {tile: _band_order(tile, first) for tile in tiles}
        self.georeference = first.georeference.sliced(top, 1, left, 1)
        self._bounds = np.hstack([corners, corners + [tile.shape[1:] for tile in tiles]])
        rows, cols = self._bounds[:, 2:].max(axis=0).tolist()
        self.shape = first.shape[0], rows, cols
        # Tiles that are packed alike are unpacked together, once their nodata is known.
        self._scaling_differs = len({tile.scaling for tile in tiles}) > 1 or (
            first.scaling is not None and any(self._orders.values())
        )
        self.scaling = None if self._scaling_differs else first.scaling
        self.dtype = np.result_type(
            *{self._unpacked(tile, np.empty((tile.shape[0], 0, 0), tile.dtype)).dtype for tile in tiles}
        )
        self.bands, self.names = first.bands, first.names
        self.block_shape = first.block_shape
        self.is_lossy = any(tile.is_lossy for tile in tiles)
        self.declares_nodata = any(tile.declares_nodata or tile.has_mask for tile in tiles)
        # One shared value is judged on the whole mosaic, so that a seam does not cut an overexposed patch.
        self._nodata_differs = len({tile.nodata for tile in tiles}) > 1 or self._scaling_differs
        self.nodata = None if self._nodata_differs else first.nodata
        self.has_mask = self._nodata_differs or any(tile.has_mask for tile in tiles) or not self._is_covered()

    def __dask_tokenize__(self) -> object:
        return [tile.__dask_tokenize__() for tile in self.tiles]

    @property
    def paths(self) -> list[str]:
        return [path for tile in self.tiles for path in tile.paths]

    def thumbnail(self) -> None:
        return None

    def is_blank(self, window: Window) -> bool:
        return all(tile.is_blank(inside) for tile, inside, _ in self._pieces(window))

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        pieces = self._pieces(window)
        if len(pieces) == 1 and pieces[0][1].shape == window.shape and not self._nodata_differs:
            pixels, masked = pieces[0][0].read(pieces[0][1])
            return self._unpacked(pieces[0][0], pixels).astype(self.dtype, copy=False), masked
        result = np.zeros((self.shape[0], *window.shape), self.dtype)
        # 0 for no pixel yet, 1 for a fill value that another tile's data may replace, 2 for data.
        worth = np.zeros(window.shape, np.uint8)
        for tile, inside, place in pieces:
            pixels, masked = tile.read(inside)
            offered = np.full(inside.shape, 2, np.uint8)
            fill = tile.nodata if tile.nodata is not None and can_hold(tile.dtype, tile.nodata) else None
            if fill is not None or (tile.dtype.kind == "u" and not tile.has_mask):
                offered[holds_value(pixels, fill or 0)] = (
                    0 if self._nodata_differs and fill is not None else 1
                )
            if tile.dtype.kind in "fc":
                offered[~np.isfinite(pixels).all(axis=0) & (offered > 0)] = 1
            if masked is not None:
                offered[masked] = 0
            better = offered > worth[place]
            np.copyto(result[:, *place], self._unpacked(tile, pixels), where=True if better.all() else better)
            np.maximum(worth[place], offered, out=worth[place])
        return result, worth == 0 if self.has_mask else None

    def _unpacked(self, tile: FileSource, pixels: np.ndarray) -> np.ndarray:
        """A tile's pixels in the units and the order of bands that all share."""
        if self._scaling_differs and tile.scaling:
            pixels = tile.scaling.applied(pixels)
        return pixels[list(order)] if (order := self._orders[tile]) else pixels

    def _pieces(self, window: Window) -> list[tuple[FileSource, Window, tuple[slice, slice]]]:
        """Each tile that meets the window, the part of it that does, and where that lies in the window."""
        meets = (self._bounds[:, :2] < window[2:]).all(axis=1) & (self._bounds[:, 2:] > window[:2]).all(
            axis=1
        )
        pieces = []
        for index in np.flatnonzero(meets):
            bounds = Window(*self._bounds[index].tolist())
            part = window.clipped(bounds)
            rows, cols = part.slices(bounds)
            inside = Window(rows.start, cols.start, rows.stop, cols.stop)
            pieces.append((self.tiles[index], inside, part.slices(window)))
        return pieces

    def _is_covered(self) -> bool:
        rows, cols = np.unique(self._bounds[:, ::2]), np.unique(self._bounds[:, 1::2])
        covered = np.zeros((len(rows) - 1, len(cols) - 1), bool)
        for bounds in self._bounds:
            covered[slice(*rows.searchsorted(bounds[::2])), slice(*cols.searchsorted(bounds[1::2]))] = True
        return bool(covered.all())


def _band_order(tile: FileSource, first: FileSource) -> tuple[int, ...] | None:
    return matched_bands(first.names, tile.names, owners=(first.file.name, tile.file.name))


def _corner(tile: FileSource, first: FileSource) -> tuple[int, int]:
    """Where a tile's first pixel lies on the first tile's grid."""
    pair = f"{tile.file.name} and {first.file.name}"
    resample = f"Resample them to one grid first, as gdalwarp does. {_UNRELATED}"
    if tile.georeference is None or first.georeference is None or tile.georeference.points:
        raise ValueError(
            f"{tile.file.name} has no geotransform, so it has no place in a mosaic. {_UNRELATED}"
        )
    if tile.shape[0] != first.shape[0]:
        raise ValueError(f"{pair} have {tile.shape[0]} and {first.shape[0]} bands. Choose some with bands=.")
    same_text = tile.georeference.crs_text == first.georeference.crs_text
    if not same_text and tile.georeference.crs != first.georeference.crs:
        raise ValueError(f"{pair} have different CRSs. {resample}")
    own = np.array([[0, tile.shape[1], 0], [0, 0, tile.shape[2]]])
    shifts = np.array(first.georeference.to_pixels(*tile.georeference.to_map(*own))) - own
    if np.ptp(shifts, axis=1).max() > GRID_TOLERANCE:
        raise ValueError(f"{pair} have different pixel sizes or orientations. {resample}")
    corner = shifts[:, 0].round()
    if (error := np.abs(shifts[:, 0] - corner).max()) > GRID_TOLERANCE:
        raise ValueError(f"The pixel grids of {pair} are offset by {error:.2f} px. {resample}")
    return int(corner[0]), int(corner[1])
