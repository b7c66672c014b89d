"""What the search asks of a prepared template, plain or learned."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import numpy as np

from ..tiling.window import Window
from .pyramid import Pyramid
from .query import Query

if TYPE_CHECKING:
    from .template import Template


class Matcher(Protocol):
    """Picklable, and safe to share between threads."""

    longest_tile: int  # the side, in view pixels, past which a tile would take too much memory

    def reach(self, floor: float) -> int:
        """The halo, in view pixels, that `match` needs round a core."""

    def match(self, pyramid: Pyramid, core: Window, floor: float, top: int | None) -> np.ndarray:
        """The poses that score `floor` or more and belong to `core`, in view pixels.

        The pyramid covers the core and its halo, as far as the image does, and has the template's
        bands. Scales are size ratios. Poses may overlap, but must respect the query. With `top`,
        those that cannot be among the best `top` objects may be left out.
        """


class Model(Protocol):
    """What a learned template knows beyond its pixels."""

    def matcher(self, template: Template, query: Query) -> Matcher: ...
