from .basis_explorer import BasisExplorer
from .manifold_explorer import ManifoldExplorer
from .viewer import MosaicViewer

__all__ = ["BasisExplorer", "ManifoldExplorer", "MosaicViewer"]
