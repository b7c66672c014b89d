"""How the viewer searches: its modes and the options of `find`."""

from pathlib import Path
from typing import Any, NamedTuple

from ...checks import check_number
from ...matchers.query import Angles, scale_intervals
from ...templates.template import Template
from .outlines import USUAL_OVERLAP

# The one search goes so far under the mode's threshold, so that the slider needs no other.
_DEPTH = 0.3


class Mode(NamedTuple):
    title: str
    purpose: str
    threshold: float


MODES = {
    "similar": Mode("Similar", "Learn the kind of object, and improve with each verdict", 0.5),
    "exact": Mode("Exact", "Find copies of the example", 0.8),
    "edges": Mode("Edges", "Find the example's outline, in any lighting and if partly hidden", 0.6),
    "loaded": Mode("Loaded", "Search with the template that was loaded, as it is", 0.5),
}
# The `template` of the viewer's own hits, until their class has a name.
OWN_NAMES = {mode: f"viewer-{mode}" for mode in MODES}
OPTIONS = ("max_overlap", "min_visible", "angles", "scales", "polarity")


class Loaded(NamedTuple):
    """A template from a file, and the number of the class for each of its names."""

    path: Path
    template: Template
    labels: tuple[int, ...]


def read_template(path: Path) -> Template:
    """A saved template, or a picture of the object."""
    return Template.load(path) if path.suffix.lower() == ".rotlab" else Template(path)


class Settings(NamedTuple):
    """`angles` and `scales` are the ends of a range. None stands for the template's own."""

    mode: str = "similar"
    max_overlap: float = USUAL_OVERLAP
    min_visible: float = 0.7
    angles: tuple[float, float] | None = None
    scales: tuple[float, float] | None = None
    polarity: bool = True  # of edges: whether their light side must be the example's
    loaded: Loaded | None = None

    @property
    def threshold(self) -> float:
        """Where the slider starts."""
        if self.mode == "loaded" and self.loaded is not None:
            return self.loaded.template.threshold
        return MODES[self.mode].threshold

    @property
    def modes(self) -> list[str]:
        """Those that can be chosen."""
        return [mode for mode in MODES if mode != "loaded" or self.loaded]

    @property
    def scale(self) -> tuple[Any, ...]:
        """Scores can be compared for as long as this is unchanged."""
        return self.mode, self.loaded

    @property
    def floor(self) -> float:
        return round(max(self.threshold - _DEPTH, min(self.threshold, 0.05)), 2)

    @property
    def options(self) -> dict[str, Any]:
        """As `find` takes them."""
        ranges = {name: (ends := getattr(self, name)) and slice(*ends) for name in ("angles", "scales")}
        return {"max_overlap": self.max_overlap, "min_visible": self.min_visible, **ranges}

    def changed(self, **changes: Any) -> Settings:
        """A checked copy. A range is a slice, a pair or None."""
        if unknown := set(changes) - set(self._fields):
            raise TypeError(f"There is no option {min(unknown)!r}. The options are {', '.join(OPTIONS)}.")
        for name in {"angles", "scales"} & set(changes):
            changes[name] = _ends(name, changes[name])
        for name in {"max_overlap", "min_visible"} & set(changes):
            changes[name] = check_number(name, changes[name], 0, 1)
        if not isinstance(changes.get("polarity", True), bool):
            raise TypeError(f"polarity must be True or False, not {changes['polarity']!r}.")
        settings = self._replace(**changes)
        if settings.mode not in settings.modes:
            raise ValueError(f"mode must be {' or '.join(map(repr, settings.modes))}, not {settings.mode!r}.")
        Angles.of(settings.options["angles"])
        if settings.scales:
            scale_intervals(settings.options["scales"])
        return settings


def _ends(name: str, given: Any) -> tuple[float, float] | None:
    if given is None:
        return None
    ends = (given.start, given.stop) if isinstance(given, slice) else given
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise TypeError(f"{name} must be slice(low, high) or None, not {given!r}.")
    return check_number(name, ends[0]), check_number(name, ends[1])
