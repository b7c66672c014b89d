"""What a fitted manifold makes of a small image: Figures 5 to 7 of Cai, Li and Zheng."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from ...display import Stretch, shown_bands
from ...imaging.bands import luminance
from ...manifolds.decomposition import decompose
from ...manifolds.edges import detect_edges
from ...manifolds.reconstruction import reconstruct
from .explorer import Preview
from .packing import coloured, hues

CAPTIONS = ("Decomposition", "Edges", "Reconstruction")


def previews(image: xr.DataArray, manifold: xr.Dataset) -> Iterator[Preview]:
    """One preview for each of the `CAPTIONS`, quickest first. Nodata is clear in all of them."""
    # Grey filters decompose and rebuild the luminance, to keep the previews quick.
    shown = image.to_numpy()[list(shown_bands(image))]
    grey = luminance(shown) if len(shown) == 3 else shown.astype(float)
    is_grey = "band" not in manifold.dims
    parts = decompose(grey[0] if is_grey else image, manifold).compute()
    if parts["strength"].isnull().all():
        raise ValueError("The filters touch nodata all over the image's middle. Pass a part that has data.")
    yield _decomposition(parts, manifold)
    edges = detect_edges(image, manifold=manifold).compute()
    marked = edges["edge"].where(edges["strength"].notnull())
    yield Preview(coloured(marked.to_numpy(), "gray"), "crests of this model's strength")
    if is_grey:
        yield _reconstruction(grey, reconstruct(parts, manifold).to_numpy()[None])
    else:
        yield Preview(coloured(np.full((1, 1), 0.5), "gray"), "needs grey filters")


def _decomposition(parts: xr.Dataset, manifold: xr.Dataset) -> Preview:
    strength = parts["strength"].to_numpy()
    brightness = np.clip(strength / (np.nanpercentile(strength, 99) or 1), 0, 1)
    if "best_angle" not in parts:
        return Preview(coloured(brightness, "gray"), "strength")
    rgba = hues(parts["best_angle"].to_numpy() / manifold["angle"].attrs.get("period", 360))
    rgba[..., :3] = rgba[..., :3] * np.nan_to_num(brightness)[..., None]
    rgba[np.isnan(strength)] = 0
    return Preview(rgba, "strength, coloured by angle")


def _reconstruction(original: np.ndarray, rebuilt: np.ndarray) -> Preview:
    noise, span = np.sqrt(np.nanmean((rebuilt - original) ** 2)), np.nanmax(original) - np.nanmin(original)
    note = f"PSNR {20 * np.log10(span / noise):.1f} dB" if noise and span else "exact"
    return Preview(Stretch.from_pixels(original, (0,)).rgba(rebuilt), note)
