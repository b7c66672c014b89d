"""Telling transparency from a measurement, such as near-infrared, where no tag can be trusted."""

import numpy as np

SMALL_PICTURE = 1024  # px: a band with no longer side is cheap enough to judge as a whole
_JUDGED_ROWS = 64
_FULL_SCALES = (1, 255, 4095, 32767, 65535)
# Along a row, a measurement turns from rising to falling at a third of its pixels or more. A drawn fade turns
# only once for each stroke.
_MOST_TURNS = 0.12


def looks_like_alpha(sample: np.ndarray, *, is_tagged: bool = False) -> bool:
    """Whether values from all over a band are nearly all clear or opaque."""
    if sample.dtype.kind == "c":
        return False
    shown = sample[sample > 0]
    if not shown.size:
        return is_tagged
    opaque = shown.max()
    # Feathered seams leave many values between, but no measurement is this often at its exact maximum.
    return bool((is_tagged or opaque in _FULL_SCALES) and np.mean(shown == opaque) >= 0.5)


def is_drawn_alpha(picture: np.ndarray, *, is_declared: bool = False) -> bool:
    """Whether the last band of a small (band, y, x) picture is a fade, or the shape of a one-colour icon.

    `is_declared` says that the format has no other use for such a band.
    """
    picture = picture[:, np.unique(np.linspace(0, picture.shape[1] - 1, _JUDGED_ROWS).round().astype(int))]
    if picture.dtype.kind == "c" or not (shown := picture[-1] > 0).any():
        return False
    band, colours = picture[-1].astype(float), picture[:-1, shown]
    peak = band[shown].max()
    is_opaque = is_declared or any(0.9 * full <= peak <= 1.001 * full for full in _FULL_SCALES)
    if is_opaque and (colours == colours[:, :1]).all():
        return True
    steps = np.sign(np.diff(band, axis=1)).ravel()
    is_smooth = np.count_nonzero(np.diff(steps[steps != 0])) <= _MOST_TURNS * shown.sum()
    rim = np.concatenate([band[0], band[-1], band[:, 0], band[:, -1]])
    fades = is_declared or rim.max() <= peak / 3 or np.mean(band[shown] == peak) >= 0.1
    return bool(is_opaque and is_smooth and fades)
