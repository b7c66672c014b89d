"""Small raster files and scenes for the tests of reading and writing."""

import warnings

import numpy as np
import rasterio
from rasterio import Affine
from scipy import ndimage

UTM = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 500_000, 0, -0.5, 4_000_000)}
TILED = {"tiled": True, "blockxsize": 64, "blockysize": 64}


def save(path, pixels, *, mask=None, colormap=None, colours=None, **profile):
    """Write (y, x) or (band, y, x) pixels through GDAL."""
    pixels = pixels.reshape(-1, *pixels.shape[-2:])
    count, height, width = pixels.shape
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(
            path, "w", count=count, height=height, width=width, dtype=pixels.dtype, **profile
        ) as file:
            if colours:
                file.colorinterp = [rasterio.enums.ColorInterp[name] for name in colours]
            file.write(pixels)
            if mask is not None:
                file.write_mask(mask)
            if colormap:
                file.write_colormap(1, colormap)
    return path


def texture(*shape, seed=0, low=60, high=200):
    """Smooth uint8 clutter that never reaches black or white."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5, axes=(-2, -1))
    return np.interp(noise, (noise.min(), noise.max()), (low, high)).astype(np.uint8)


def wedge(shape, size=120):
    """A collar in the top left corner."""
    rows, cols = np.indices(shape[-2:])
    return rows + cols < size


def reader_of(image):
    return image.data.dask.layers[image.data.name].reader
