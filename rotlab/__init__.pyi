from . import banks, plot, samples, widgets
from .extension import load_ipython_extension
from .manifolds.decomposition import decompose
from .manifolds.edges import detect_edges
from .manifolds.fitting import fit_manifold, manifold_distance
from .manifolds.reconstruction import reconstruct
from .matching.basis import rotation_basis, rotations
from .matching.learning import learn
from .matching.maps import correlate
from .matching.region import Region
from .matching.search import Search, find, search
from .matching.template import Template
from .matching.tracking import Tracker, track
from .raster.opening import open_image
from .raster.writing import write
from .widgets.viewer import explore

__version__: str

__all__ = [
    "Region",
    "Search",
    "Template",
    "Tracker",
    "banks",
    "correlate",
    "decompose",
    "detect_edges",
    "explore",
    "find",
    "fit_manifold",
    "learn",
    "load_ipython_extension",
    "manifold_distance",
    "open_image",
    "plot",
    "reconstruct",
    "rotation_basis",
    "rotations",
    "samples",
    "search",
    "track",
    "widgets",
    "write",
]
