from . import banks, plot, samples, widgets
from .basis.maps import correlate
from .basis.rotations import rotation_basis
from .datasets.cutting import write_dataset
from .extension import load_ipython_extension
from .io.images.opening import open_image
from .io.tables.reading import read
from .io.writing.results import write
from .learning.teaching import learn
from .manifolds.decomposition import decompose
from .manifolds.distance import manifold_distance
from .manifolds.edges import detect_edges
from .manifolds.fitting import fit_manifold
from .manifolds.reconstruction import reconstruct
from .searching.find import find, search
from .searching.running import Search
from .survey.counting import count
from .survey.evaluation import Evaluation, evaluate
from .survey.quadrats import sample_quadrats
from .survey.reporting import report
from .templates.region import Region
from .templates.rotations import rotations
from .templates.template import Template
from .tracking.tracker import Tracker, track
from .widgets.viewer import explore

__version__: str

__all__ = [
    "Evaluation",
    "Region",
    "Search",
    "Template",
    "Tracker",
    "banks",
    "correlate",
    "count",
    "decompose",
    "detect_edges",
    "evaluate",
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
    "report",
    "rotation_basis",
    "rotations",
    "sample_quadrats",
    "samples",
    "search",
    "track",
    "widgets",
    "write",
    "write_dataset",
]
