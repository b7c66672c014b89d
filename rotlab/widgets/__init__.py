"""Jupyter widgets: the mosaic viewer and a live explorer for each of the two methods."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
