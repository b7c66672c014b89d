"""The default measure of edges: windowed steps, steered in closed form over all bands and several scales."""

import math
from functools import lru_cache

import dask.array as da
import numpy as np
import xarray as xr

from ..imaging.fill import without_fill
from ..kernels import ridges
from ..kernels.correlation import Correlator
from ..kernels.nodata import any_under, continued, missing
from ..kernels.simd import LANES
from ..tiling.maps import map_windows
from ..tiling.window import Window
from .filters import step_edge

# These three were chosen on half of the images of benchmarks/edges.py.
COLOUR_GAIN = 4.0
TEXTURE_DAMPING = 9.0
TEXTURE_SIDE = 21

PIECE = 1024


def steered_measures(image: xr.DataArray, scales: tuple[float, ...]) -> da.Array:
    """The lazy (3, y, x) strength, angle and offset of a (band, y, x) image."""
    # Nodata is filled from as far away again as the filters reach.
    halo = _reach(scales) * (2 if image.dtype.itemsize > 1 else 1)
    return map_windows(
        _measure,
        image.data,
        halo=halo,
        boundary="reflect",
        layers=(3,),
        dtype=np.float32,
        arguments=(scales,),
        chunks=2048,
    )


def _radius(scale: float) -> int:
    return math.ceil(2.5 * scale)


def _margin(scales: tuple[float, ...]) -> int:
    """How far beyond a pixel the responses are needed."""
    return TEXTURE_SIDE // 2 if len(scales) > 1 else 1


def _reach(scales: tuple[float, ...]) -> int:
    return _radius(scales[-1]) + _margin(scales)


@lru_cache(maxsize=8)
def _correlator(scales: tuple[float, ...]) -> Correlator:
    """For each scale, the two kernels of the first-order manifold of windowed steps through the centre.

    Those steps unfold to a circle with coordinates cos(angle) and sin(angle), so the least-squares
    polynomial is known without solving for it.
    """
    angles = np.arange(0, 360, 5.0)
    kernels = []
    for scale in scales:
        steps = step_edge(2 * _radius(scale) + 1, angle=angles, offset=0 * angles, taper=scale)
        rightwards = np.tensordot(np.cos(np.deg2rad(angles)), steps, 1)
        rightwards = np.pad(rightwards / rightwards.clip(0).sum(), _radius(scales[-1]) - _radius(scale))
        kernels += [rightwards, np.rot90(rightwards)]
    return Correlator(np.array(kernels)[:, None])


def _measure(block: np.ndarray, window: Window, scales: tuple[float, ...]) -> np.ndarray:
    """Strength, angle and offset."""
    halo = (block.shape[-1] - window.shape[1]) // 2
    out = np.empty((3, *window.shape), np.float32)
    whole = Window.whole(window.shape)
    for piece in whole.split(PIECE, PIECE):
        pixels, maps = block[:, *piece.grown(halo).slices(whole.grown(halo))], out[:, *piece.slices()]
        needed = piece.grown(_reach(scales)).slices(piece.grown(halo))
        pixels = without_fill(pixels, specks=True)
        flags = missing(pixels)
        if flags is None:
            _measure_piece(pixels[:, *needed], scales, maps)
            continue
        finest = np.abs(_correlator(scales[:1]).kernels).max(axis=(0, 1)) > 0
        unknown = any_under(flags[piece.grown(len(finest) // 2).slices(piece.grown(halo))], finest)
        if not unknown.all():
            filled = continued(pixels - pixels[:, ~flags].mean(axis=1)[:, None, None], ~flags, _reach(scales))
            _measure_piece(np.nan_to_num(filled[:, *needed]), scales, maps)
        np.copyto(maps, np.nan, where=unknown)
    return out


def _measure_piece(pixels: np.ndarray, scales: tuple[float, ...], out: np.ndarray) -> None:
    # The steering takes fourth powers, which float32 holds only for values near 1.
    contrast = float(pixels.max()) - float(pixels.min())
    if contrast == 0:
        out[:2], out[2] = 0, np.nan
        return
    height, width = out.shape[1:]
    margin, has_texture = _margin(scales), len(scales) > 1
    padded_width = width + -width % LANES
    n_planes, stride = 6 if has_texture else 3, padded_width + 2 * margin + -2 * margin % LANES
    planes = np.empty((n_planes, height + 2 * margin, stride), np.float32)
    planes[:, :, width + 2 * margin :] = 0
    for tiles in zip(*(_correlator(scales).tiles(band[None]) for band in pixels), strict=True):
        rows, cols, first = tiles[0]
        size = first[0].size
        responses = np.empty((len(pixels), len(scales), 2, size + -size % LANES), np.float32)
        responses[..., size:] = 0
        for band, (_, _, own) in zip(responses, tiles, strict=True):
            np.multiply(own.reshape(len(scales), 2, size), 1 / contrast, out=band[..., :size])
        steered = np.empty((n_planes, responses.shape[-1]), np.float32)
        ridges.steer(responses, COLOUR_GAIN, steered)
        if len(scales) > 1:
            steered[0] **= 1 / len(scales)
        planes[:, rows, cols] = steered[:, :size].reshape(n_planes, *first.shape[1:])
    texture, maps = (np.empty((3, height, padded_width), np.float32) for _ in range(2))
    if has_texture:
        ridges.box_sums(planes[3:], TEXTURE_SIDE, np.empty(stride, np.float32), texture)
    ridges.crests(planes, margin, texture, has_texture * TEXTURE_DAMPING / TEXTURE_SIDE**2, maps)
    maps[0] *= contrast
    out[:] = maps[:, :, :width]
