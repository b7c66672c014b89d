"""Which images a template's bands can be matched on."""

import numpy as np

# ITU-R BT.601, as JPEG, Pillow and OpenCV use, so that a template which they made grey is an exact copy.
_LUMINANCE = (0.299, 0.587, 0.114)


def luminance(pixels: np.ndarray) -> np.ndarray:
    """The (1, y, x) luminance of (3, y, x) pixels."""
    dtype = np.result_type(pixels.dtype, np.float32)
    grey = np.multiply(pixels[0], _LUMINANCE[0], dtype=dtype)
    for band in (1, 2):
        grey += np.multiply(pixels[band], _LUMINANCE[band], dtype=dtype)
    return grey[None]


def check_bands(template_bands: int, image_bands: int) -> None:
    if template_bands != image_bands and (template_bands, image_bands) != (1, 3):
        raise ValueError(
            f"The template has {template_bands} band{'s' * (template_bands > 1)} and the image has "
            f"{image_bands}. They must agree, unless a grey template is used on RGB: choose bands with "
            "open_image(bands=)."
        )
