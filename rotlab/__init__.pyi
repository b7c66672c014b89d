from . import banks, plot, samples, widgets
from .basis.maps import correlate
from .basis.rotations import rotation_basis, rotations
from .extension import load_ipython_extension
from .io.images.opening import open_image
from .io.tables.reading import read
from .io.writing.results import write
from .learning.teaching import learn
from .manifolds.decomposition import decompose
from .manifolds.edges import detect_edges
from .manifolds.fitting import fit_manifold, manifold_distance
from .manifolds.reconstruction import reconstruct
from .searching.find import find, search
from .searching.running import Search
from .templates.region import Region
from .templates.template import Template
from .tracking.tracker import Tracker, track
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
    "read",
    "reconstruct",
    "rotation_basis",
    "rotations",
    "samples",
    "search",
    "track",
    "widgets",
    "write",
]
