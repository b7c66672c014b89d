"""What a fitted manifold makes of a small image: Figures 5 to 7 of Cai, Li and Zheng."""

from __future__ import annotations

from collections.abc import Iterator

import dask.array as da
import numpy as np
import xarray as xr
from scipy import ndimage

from ...display import Stretch, shown_bands
from ...imaging.bands import luminance
from ...kernels.family import family_maximum
from ...manifolds.decomposition import decompose
from ...manifolds.edges import detect_edges
from ...manifolds.hysteresis import linked_edges
from ...manifolds.maximum import unit
from ...manifolds.parameters import parameters_of
from ...manifolds.reconstruction import reconstruct
from .explorer import Preview
from .packing import coloured, hues

CAPTIONS = ("Decomposition", "Edges", "Reconstruction")


def previews(image: xr.DataArray, manifold: xr.Dataset) -> Iterator[Preview]:
    """One preview for each of the `CAPTIONS`, quickest first. Grey filters see the image's luminance."""
    shown = image.to_numpy()[list(shown_bands(image))]
    grey = luminance(shown) if len(shown) == 3 else shown.astype(float)
    is_grey = "band" not in manifold.dims
    parts = decompose(grey[0] if is_grey else image, manifold).compute()
    if parts["strength"].isnull().all():
        raise ValueError("The filters touch nodata all over the image's middle. Pass a part that has data.")
    yield _decomposition(parts, manifold)
    if "angle" in parameters_of(manifold):
        yield Preview(coloured(_edges(parts, manifold), "gray"), "crests of this model's strength")
    else:
        yield Preview(
            coloured(detect_edges(image)["edge"].to_numpy(), "gray"),
            "detect_edges: the bank has no angle",
        )
    if is_grey:
        yield _reconstruction(grey, reconstruct(parts, manifold).to_numpy()[None])
    else:
        yield Preview(np.zeros((1, 1, 4), np.uint8), "needs grey filters")


def _decomposition(parts: xr.Dataset, manifold: xr.Dataset) -> Preview:
    strength = parts["strength"].to_numpy()
    brightness = np.clip(strength / (np.nanpercentile(strength, 99) or 1), 0, 1)
    if "best_angle" not in parts:
        return Preview(coloured(brightness, "gray"), "strength")
    rgba = hues(parts["best_angle"].to_numpy() / manifold["angle"].attrs.get("period", 360))
    rgba[..., :3] = rgba[..., :3] * np.nan_to_num(brightness)[..., None]
    return Preview(rgba, "strength, coloured by angle")


def _edges(parts: xr.Dataset, manifold: xr.Dataset) -> np.ndarray:
    """Suppression and double thresholds on this manifold, where `detect_edges` has its own."""
    # A maximum over offsets is flat across an edge, so only the filters through the centre take part.
    offsets = np.abs(manifold["offset"].to_numpy()) if "offset" in manifold.coords else np.zeros(1)
    centred = manifold.isel(member=offsets == offsets.min()) if offsets.any() else manifold
    strength, member = family_maximum(parts["response"].to_numpy(), unit(centred["weight"].to_numpy()))
    angle = np.radians(centred["angle"].to_numpy())[member]
    pixel, normal = np.indices(strength.shape), np.array([-np.sin(angle), np.cos(angle)])
    ahead, behind = (
        ndimage.map_coordinates(strength, pixel + step, order=1, mode="nearest") for step in (normal, -normal)
    )
    crests = np.where((strength > ahead) & (strength >= behind), 0, np.nan)
    measures = np.array([strength, np.degrees(angle), crests], np.float32)
    return linked_edges(da.from_array(measures, chunks=-1), None, None, hold=True).compute()


def _reconstruction(original: np.ndarray, rebuilt: np.ndarray) -> Preview:
    noise, span = np.sqrt(np.nanmean((rebuilt - original) ** 2)), np.nanmax(original) - np.nanmin(original)
    note = f"PSNR {20 * np.log10(span / noise):.1f} dB" if noise and span else "exact"
    return Preview(Stretch.from_pixels(original, (0,)).rgba(rebuilt), note)
