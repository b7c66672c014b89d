"""Windows, halos and the Dask graphs that run a function over them."""
