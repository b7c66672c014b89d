"""Compiled loops on plain arrays. Nothing here knows of Dask, xarray or files."""
