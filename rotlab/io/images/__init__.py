"""Every kind of image as one lazy (band, y, x) array whose nodata is NaN."""
