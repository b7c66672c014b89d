"""Jupyter widgets: the mosaic viewer, a live explorer for each of the two methods, and a track's player."""

lazy from .basis_explorer import BasisExplorer
lazy from .manifold_explorer import ManifoldExplorer
lazy from .player import TrackPlayer
lazy from .viewer import MosaicViewer

__all__ = ["BasisExplorer", "ManifoldExplorer", "MosaicViewer", "TrackPlayer"]
