"""Find every rotated copy of an object in an image of any size, and run oriented filter banks."""

from .version import __version__ as __version__
lazy from . import banks, plot, samples, widgets
lazy from .basis.maps import correlate
lazy from .basis.rotations import rotation_basis
lazy from .datasets.cutting import write_dataset
lazy from .extension import load_ipython_extension
lazy from .io.images.opening import open_frames, open_image
lazy from .io.tables.reading import read
lazy from .io.writing.results import write
lazy from .learning.teaching import learn
lazy from .manifolds.decomposition import decompose
lazy from .manifolds.distance import manifold_distance
lazy from .manifolds.edges import detect_edges
lazy from .manifolds.fitting import fit_manifold
lazy from .manifolds.reconstruction import reconstruct
lazy from .searching.find import find, search
lazy from .searching.outlines import outlines
lazy from .searching.running import Search
lazy from .survey.counting import count
lazy from .survey.evaluation import Evaluation, evaluate
lazy from .survey.quadrats import sample_quadrats
lazy from .survey.reporting import report
lazy from .templates.region import Region
lazy from .templates.rotations import rotations
lazy from .templates.template import Template
lazy from .tracking.tracker import Tracker, track
lazy from .widgets.viewer import explore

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
    "open_frames",
    "open_image",
    "outlines",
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
