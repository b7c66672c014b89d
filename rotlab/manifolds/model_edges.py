"""The crests of any fitted manifold's strength, across the direction of its best filter."""

import dask.array as da
import numpy as np
import xarray as xr

from ..imaging.fill import without_fill
from ..kernels import ridges
from ..kernels.simd import LANES
from ..tiling.maps import map_windows
from ..tiling.window import Window
from .decomposition import band_groups, with_bands_of
from .filters import centred_axis
from .maximum import maximiser_of

# Tiles are anchored at pixel (0, 0), so that not even rounding depends on the image's chunks.
TILE = 1024
# A bank's `angle` is taken for the filters' normal if on average it is within this many degrees of it.
SAME_DIRECTION = 10
# Unlabelled filters count as centred if their edge is within this many pixels of the most central one's.
SAME_OFFSET = 0.4
# It stands in for unknown strengths, relative to the greatest known one, so that no neighbour is a crest.
UNBEATABLE = 1e6


class EdgeModel:
    """A fitted manifold as an edge detector.

    The maximum over a step's offsets is level for as far as they reach, and has no crest. So the strength is
    that of all members, but the crest is found by those whose edge passes nearest to their centre.
    """

    def __init__(self, manifold: xr.Dataset) -> None:
        self.manifold = manifold = _without_mean(manifold)
        normals, offsets = _edge_lines(manifold)
        tolerance = SAME_OFFSET
        self.has_angle = "angle" in manifold.coords and _agree(manifold["angle"].values, normals)
        if self.has_angle and "offset" in manifold.coords:
            offsets, tolerance = manifold["offset"].values, 1e-6
        is_centred = np.abs(offsets) <= np.abs(offsets).min() + tolerance
        self.whole, self.centred = maximiser_of(manifold), maximiser_of(manifold.isel(member=is_centred))
        self.has_offsets = not is_centred.all()
        self.normals, self.offsets = normals[is_centred], offsets[is_centred]

    def measures(self, image: xr.DataArray) -> da.Array:
        """The lazy (3, y, x) strength, angle and offset of a (band, y, x) image."""
        return map_windows(
            _measure,
            with_bands_of(self.manifold, image).data,
            halo=max(self.whole.support.shape) // 2 + 1,
            boundary="reflect",
            layers=(3,),
            dtype=np.float32,
            arguments=(self,),
            chunks=da.core.normalize_chunks(TILE, image.shape[1:]),
        )

    def best(self, responses: np.ndarray) -> np.ndarray:
        """The strength, and then the strength, normal and offset of the best centred member."""
        centred = self.centred.maps(responses)
        member = centred[0].astype(np.intp)
        strength = self.whole.maps(responses)[1] if self.has_offsets else centred[1]
        normal = centred[2 + self.centred.names.index("angle")] if self.has_angle else self.normals[member]
        return np.array([strength, centred[1], normal, self.offsets[member]], np.float32)


def _measure(block: np.ndarray, window: Window, model: EdgeModel) -> np.ndarray:
    """Strength, angle and offset. Each pixel takes them from the band in which it is strongest."""
    around = window.grown(1)
    best = np.full((4, *around.shape), -np.inf, np.float32)
    is_unknown = np.zeros(around.shape, bool)
    for pixels, unknown in band_groups(without_fill(block, specks=True), around, model.whole):
        is_unknown |= False if unknown is None else unknown
        if is_unknown.all():
            return np.full((3, *window.shape), np.nan, np.float32)
        for rows, cols, responses in model.whole.correlator.tiles(pixels):
            own, so_far = model.best(responses), best[:, rows, cols]
            np.maximum(own[0], so_far[0], out=so_far[0])
            np.copyto(so_far[1:], own[1:], where=own[1] > so_far[1])
    right, up = np.cos(np.radians(best[2])), np.sin(np.radians(best[2]))
    # Filters of an even size have their centre half a pixel above and to the left of their pixel.
    above, left = (0.5 * (1 - side % 2) for side in model.whole.support.shape)
    offset = (best[3] + above * up - left * right)[1:-1, 1:-1] + _crests(best[1], right, up, is_unknown)
    measures = np.array([best[0, 1:-1, 1:-1], best[2, 1:-1, 1:-1], offset])
    np.copyto(measures, np.nan, where=is_unknown[1:-1, 1:-1])
    return measures


def _crests(strength: np.ndarray, right: np.ndarray, up: np.ndarray, is_unknown: np.ndarray) -> np.ndarray:
    """The way along the normal to the crest, or NaN away from one, inside a margin of one pixel."""
    height, width = (side - 2 for side in strength.shape)
    padded_width = width + -width % LANES
    relative = np.where(is_unknown, UNBEATABLE, strength / (np.abs(strength[~is_unknown]).max() or 1))
    planes = np.zeros((3, height + 2, padded_width + LANES), np.float32)
    planes[:, :, : width + 2] = relative, right, up
    out = np.empty((3, height, padded_width), np.float32)
    ridges.crests(planes, 1, out, 0.0, out)
    return out[2, :, :width]


def _without_mean(manifold: xr.Dataset) -> xr.Dataset:
    """The paper takes the mean off the image. Taking it off the kernels does that in every window."""
    kernels = manifold["kernel"].values
    support = np.abs(kernels).max(axis=0) > 1e-9
    area = np.maximum(support.sum((-2, -1), keepdims=True), 1)
    means = kernels.sum((-2, -1), keepdims=True) / area
    return manifold.assign(kernel=manifold["kernel"].copy(data=kernels - means * support))


def _edge_lines(manifold: xr.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Each member's normal in degrees, and how far along it its edge lies, measured on the filter itself.

    A bank need not have parameters, and its `angle` may start anywhere or run clockwise.
    """
    filters = np.tensordot(manifold["projection"].values, manifold["kernel"].values, 1)
    filters = filters.reshape(len(filters), -1, *filters.shape[-2:])
    if min(filters.shape[2:]) < 2:
        raise ValueError("Filters of one row or column have no direction. Use at least 2 x 2 pixels.")
    down, right = np.gradient(filters, axis=(2, 3))
    # As complex numbers, opposite gradients have the same square, so both flanks of a line agree.
    gradient, pixels = right - 1j * down, (1, 2, 3)
    normal = np.exp(0.5j * np.angle((gradient**2).sum(pixels)))
    place = centred_axis(filters.shape[3]) - 1j * centred_axis(filters.shape[2])[:, None]
    normal *= np.where(((filters * place).sum(pixels) / normal).real < 0, -1, 1)
    energy = np.abs(gradient) ** 2
    middle = (energy * place).sum(pixels) / np.maximum(energy.sum(pixels), np.finfo(float).tiny)
    return np.angle(normal, deg=True) % 360, (middle / normal).real


def _agree(angles: np.ndarray, normals: np.ndarray) -> bool:
    """Whether they are the same directions. A filter for lines has two normals, so either way will do."""
    return angles.dtype.kind in "iuf" and np.abs((angles - normals + 90) % 180 - 90).mean() < SAME_DIRECTION
