"""What a picture with transparency looks like once it is drawn on a background that is not known."""

import numpy as np
import xarray as xr
from scipy import ndimage

from ..imaging.bands import luminance

# Through a pixel that is less opaque than this, the background shows enough to lower a score.
_OPAQUE = 0.95
# A picture that is mostly fade keeps this share of its shown pixels, the most opaque.
_LEAST_KEPT = 0.25
# An icon is seen against the background beside it, for this share of its longer side.
_SURROUND = 0.1


def as_composited(image: xr.DataArray, opacity: np.ndarray) -> xr.DataArray:
    """The (band, y, x) picture with NaN wherever its look would depend on the background.

    If what is left is of one colour, only its shape can be matched. That is drawn in grey, as a dark icon on
    a light background or the other way round.
    """
    pixels = image.to_numpy()
    shown = (opacity > 0) & np.isfinite(pixels).all(axis=0)
    if not shown.any():
        return image
    peak = float(opacity[shown].max())
    share = np.where(shown, opacity / peak, 0)
    solid = share >= min(_OPAQUE, np.quantile(share[shown], 1 - _LEAST_KEPT))
    colours = pixels[:, solid]
    white = next((full for full in (1, 255, 65535) if max(peak, colours.max()) <= full), peak)
    # Colours that were once multiplied by their alpha come back a step or two off.
    if np.ptp(colours, axis=1).max() > 2 / 255 * white or share.min() == 1:
        return image.copy(data=np.where(solid, pixels, np.nan))
    colour = colours.mean(axis=1)[:, None, None]
    brightness = (luminance(colour) if len(colour) == 3 else colour).mean()
    drawn = white * (share if brightness >= white / 2 else 1 - share)
    near = ndimage.distance_transform_edt(~shown) <= max(_SURROUND * max(shown.shape), 3)
    grey = image[:1].drop_vars(["band", "band_name"], errors="ignore")
    return grey.copy(data=np.where(near, drawn, np.nan)[None])
