"""All that a search and a template file ask of a kind of model."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, runtime_checkable

import numpy as np

from ..geometry.boxes import Footprint
from ..geometry.poses import Poses
from ..geometry.suppression import Trace
from ..imaging.pyramid import Pyramid
from ..imaging.scene import Scene
from ..tiling.window import Window
from .query import Encoding, Query
from .stencil import Stencil

# A perfect match can score this much under 1.
ROUNDING = 1e-4
# Reads an array of a template file by name, given its dtype and each side's length or range of lengths.
type ArrayReader = Callable[..., np.ndarray]


class Matcher(Protocol):
    """A template prepared for one query. It is picklable, and safe to share between threads."""

    longest_tile: int  # the side, in view pixels, past which a tile would take too much memory
    is_quick_at_high_floors: bool  # whether a search for strong matches costs far less than one for weak

    def reach(self, floor: float) -> int:
        """The halo, in view pixels, that `match` needs round a core."""

    def match(
        self, pyramid: Pyramid, core: Window, floor: Callable[[], float], batch: int | None = None
    ) -> Iterator[Poses]:
        """The poses that score `floor()` or more and belong to `core`, in view pixels.

        The pyramid covers the core and its halo, as far as the image does, and has the template's bands.
        Poses may overlap, but must respect the query. A score allows for what is hidden, and never depends
        on the floor. Poses just outside the core may be given too. The floor may rise after each part that is
        yielded. To gain from that, refine the likeliest `batch` candidates first.
        """


@runtime_checkable
class Tracing(Protocol):
    """A matcher whose poses are `Fits`, with standard errors and the points of `trace` that are there."""

    trace: Trace


class Model(Protocol):
    """How a template is matched and scored, and all that it knows beyond its pixels."""

    @property
    def kind(self) -> str:
        """A word for the user, such as "plain"."""

    @property
    def names(self) -> tuple[str, ...]:
        """The names of its classes, by label; none if it has no classes."""

    @property
    def quality(self) -> float | None:
        """The F1 that it expects on the image that it was made from, if it can tell."""

    @property
    def is_solid(self) -> bool:
        """Whether its objects fill their footprints, so that a small hit cannot lie inside a large one."""

    def footprints(self, stencil: Stencil) -> list[Footprint]:
        """For each label, in the template's pixels."""

    def encoding_of(self, scene: Scene, bounds: Window, bands: int) -> Encoding:
        """How to read an image, judged within `bounds`, for a template of so many bands. Or an error."""

    def matcher(self, stencil: Stencil, query: Query) -> Matcher: ...

    def merit(self, scores: np.ndarray) -> np.ndarray:
        """Scores on the one scale on which the hits of all kinds of model compete.

        It is that of a correlation: 0.8 where a model's verdict turns from background to object, and
        nearly 1 for the marked example itself.
        """

    def score_for(self, merit: float) -> float:
        """The inverse of `merit`, for any merit from -1 to 1."""

    def saved(self) -> tuple[dict[str, Any] | None, dict[str, np.ndarray]]:
        """Its part of a template file: a description for JSON, and named arrays."""


@runtime_checkable
class Outlined(Protocol):
    """A model that can say which pieces of its outline a hit has."""

    def traced(self, chip: Callable[[tuple[int, int]], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The (piece, end, 2) rows and columns of short pieces about its middle, and which are there.

        `chip` gives the hit upright and at the template's size, as (band, y, x) pixels of any shape.
        """
