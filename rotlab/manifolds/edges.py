"""Edges from the manifold of steps: section 3.3 of Cai, Li and Zheng, with colour and several scales."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..checks import check_number
from ..imaging.fill import without_fill
from ..io.images.image import as_image, image_coordinates
from ..kernels import ridges
from ..kernels.correlation import Correlator
from ..kernels.nodata import any_under, continued, missing
from ..kernels.simd import LANES
from ..tiling.blocks import layer
from ..tiling.maps import map_windows
from ..tiling.window import Window
from .filters import step_edge
from .hysteresis import linked_edges

# These three were chosen on half of the images of benchmarks/edges.py.
COLOUR_GAIN = 4.0
TEXTURE_DAMPING = 9.0
TEXTURE_SIDE = 21

SCALE_LIMITS = (0.5, 32.0)
MAX_SCALES = 4
PIECE = 1024
# Images up to this many pixels are measured once and held. Larger ones are measured again for each pass.
HELD_PIXELS = 2**22
HELD_PIXELS_IN_MEMORY = 2**25


def detect_edges(
    image: Any, *, scales: ArrayLike = (2, 6), low: float | None = None, high: float | None = None
) -> xr.Dataset:
    """Thin, linked edges with their direction and sub-pixel position, lazily.

    Where the finest filter touches nodata there is no edge, and the other maps are NaN.

    Parameters
    ----------
    image : path or array
        A path, or a NumPy, Dask or xarray array. All bands count, so an edge between colours of equal
        brightness is found.
    scales : float or sequence
        The standard deviations, in pixels, of the windows on the step filters. With several, an edge must
        show at all of them, and texture round it counts against it. One is quicker and keeps thin lines.
    low, high : float, optional
        A crest of the strength is an edge if it passes `low` and is joined, through such crests, to one
        that passes `high`. Either follows from the other, and by default both follow from the whole image.

    Returns
    -------
    xarray.Dataset
        - `edge(y, x)`, boolean.
        - `strength`, in the image's units: a lone grey step of height h has a strength near h.
        - `best_angle`, the normal from dark to bright, in degrees counter-clockwise from higher columns.
        - `best_offset`, on crests, the pixels along that normal from the pixel's centre to the edge.

    References
    ----------
    C. Cai, L. Li and C. Zheng (2018), "Image elementary manifold and its application in image analysis",
    section 3.3, with colour and several scales added.

    Examples
    --------
    >>> image = np.zeros((32, 32))
    >>> image[:, 16:] = 1
    >>> int(rotlab.detect_edges(image, scales=2).edge.sum())
    32
    """
    widths = _checked_scales(scales)
    _check_thresholds(low, high)
    image = as_image(image)
    # Nodata is filled from as far away again as the filters reach.
    halo = _reach(widths) * (2 if image.dtype.itemsize > 1 else 1)
    n_pixels = math.prod(image.shape[1:])
    is_in_memory = isinstance(image.data, np.ndarray)
    is_held = n_pixels <= (HELD_PIXELS_IN_MEMORY if is_in_memory else HELD_PIXELS)
    measures = map_windows(
        _measure,
        image.data,
        halo=halo,
        boundary="reflect",
        layers=(3,),
        dtype=np.float32,
        arguments=(widths,),
        chunks=2048,
    )
    names = ("strength", "best_angle", "best_offset")
    maps = {"edge": linked_edges(measures, low, high, hold=is_held)}
    maps |= {name: layer(measures, index) for index, name in enumerate(names)}
    return xr.Dataset({name: (("y", "x"), values) for name, values in maps.items()}, image_coordinates(image))


def _checked_scales(scales: ArrayLike) -> tuple[float, ...]:
    widths = np.unique(np.asarray(scales, dtype=float))
    least, most = SCALE_LIMITS
    if not (1 <= len(widths) <= MAX_SCALES and least <= widths[0] and widths[-1] <= most):
        raise ValueError(
            f"scales must be 1 to {MAX_SCALES} numbers from {least:g} to {most:g}, not {scales!r}."
        )
    return tuple(widths.tolist())


def _check_thresholds(low: float | None, high: float | None) -> None:
    for name, value in {"low": low, "high": high}.items():
        if value is not None:
            check_number(name, value, 0)
    if low is not None and high is not None and low > high:
        raise ValueError(f"low={low} is above high={high}. Swap them.")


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
