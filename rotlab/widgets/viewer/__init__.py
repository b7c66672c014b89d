"""The mosaic viewer. Its Python holds the review and reads pixels; the modules in `page` draw."""

from .viewer import MosaicViewer, explore

__all__ = ["MosaicViewer", "explore"]
