"""Jupyter widgets: the mosaic viewer and a live explorer for each of the two methods."""

lazy from .basis_explorer import BasisExplorer
lazy from .manifold_explorer import ManifoldExplorer
lazy from .viewer import MosaicViewer

__all__ = ["BasisExplorer", "ManifoldExplorer", "MosaicViewer"]
