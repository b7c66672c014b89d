"""Earlier versions of the `.rotlab` file, rewritten as the present one while they are read."""

from typing import Any

import numpy as np

from ..matchers.learned.units import Levels
from ..matchers.protocol import ArrayReader
from ..matchers.stencil import Stencil


def from_version_1(
    description: dict[str, Any], read: ArrayReader, pixels: np.ndarray, mask: np.ndarray
) -> tuple[dict[str, Any], ArrayReader]:
    """A learned model of version 1 is one class that has an outline and nothing else."""
    model = description["model"]
    if model is None:
        return description, read
    only_class = {
        "footprint": Stencil.of(pixels, mask).footprint,
        "cell": model["cell"],
        "screen_zero": model["screen_zero"],
        "outline_zero": model["judge_zero"],  # which includes the threshold
        "threshold": 0,
        "sizes": model["sizes"],
        "scales": description["scales"],
        "stretch": 1,
        "colour_share": 0,
        "gauge": [1, 1],
        "appearance": None,
    }
    # The example's own pixels are all that is left of the scene. Turning it may overshoot a byte's range.
    levels = Levels.of_values(pixels.mean(axis=0)[mask], bool(16 < pixels[:, mask].max() < 300))

    def read_renamed(name: str, *form: Any) -> np.ndarray:
        return read(name.removeprefix("0/").replace("outline", "judge"), *form)

    model = {"names": [], "levels": levels._asdict(), "quality": None, "classes": [only_class]}
    return description | {"model": model}, read_renamed
