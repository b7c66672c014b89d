"""A detector's part of a template file."""

from typing import Any

import numpy as np

from ... import limits
from ...checks import check_count, check_number
from ...geometry.boxes import Footprint
from ...geometry.poses import Poses
from ...kernels.features import CHANNELS
from ..protocol import ArrayReader
from ..query import scale_intervals
from .appearance import POOLING, TEXTURES, AppearanceFilter, Palette
from .detector import Detector
from .field import Filter, Optics
from .memory import NO_MEMORY, SIGNATURE_SIDE, Memory

MOST_CLASSES = 32
# No learned template has more points or marks than these, or reads further from its centre, in cells.
_MOST_POINTS, _MOST_MARKS, _LONGEST_REACH = 10_000, 10_000, 200
_MARK_FIELDS = ("row", "col", "angle", "scale", "stretch")


def saved_detector(detector: Detector) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Numbers for JSON, and named arrays."""
    optics, memory, appearance = detector.optics, detector.memory, detector.appearance
    description: dict[str, Any] = {
        "footprint": [
            float(detector.footprint.height),
            float(detector.footprint.width),
            bool(detector.footprint.is_round),
        ],
        "cell": float(optics.cell),
        "screen_zero": float(detector.screen.zero),
        "outline_zero": float(detector.outline.zero),
        "threshold": float(detector.threshold),
        "sizes": list(map(float, detector.sizes)),
        "scales": list(map(float, detector.scales)),
        "stretch": float(detector.stretch),
        "colour_share": float(detector.colour_share),
        "gauge": list(map(float, detector.gauge)),
        "appearance": None,
    }
    arrays = {
        "mixing": optics.mixing,
        "means": optics.means,
        "points": detector.outline.points,
        "screen": detector.screen.weights,
        "outline": detector.outline.weights,
    }
    if len(memory.poses):
        description["marks"] = len(memory.poses)
        arrays["marks"] = np.column_stack([getattr(memory.poses, name) for name in _MARK_FIELDS])
        arrays |= {"is_example": memory.is_example, "signatures": memory.signatures}
    if appearance is not None:
        floor = float(appearance.floor) if np.isfinite(appearance.floor) else None
        description["appearance"] = {"ceiling": float(appearance.ceiling), "floor": floor}
        arrays |= {f"palette_{name}": array for name, array in appearance.palette._asdict().items()}
        arrays |= {"rings": appearance.rings, "shading": appearance.shading}
    return description, arrays


def loaded_detector(description: dict[str, Any], read_any: ArrayReader, folder: str, bands: int) -> Detector:
    """The inverse of `saved_detector`, whose arrays are in a folder of the file."""

    def read(name: str, *form: Any) -> np.ndarray:
        array = read_any(folder + name, *form)
        if not np.isfinite(array).all():
            raise ValueError(f"its {name} holds numbers that are not finite")
        return array

    def number(name: str, *bounds: float) -> float:
        return check_number(name, description[name], *bounds)

    points = read("points", np.float32, range(1, _MOST_POINTS + 1), 3)
    if not (1 <= abs(points[:, :2]).max() <= _LONGEST_REACH and points[:, 2].min() >= 0 < points[:, 2].max()):
        raise ValueError("its points are out of range")
    screen, outline = (read(name, np.float32, len(points), CHANNELS) for name in ("screen", "outline"))
    height, width, is_round = description["footprint"]
    height, width = (check_number("footprint", side, 1, limits.TEMPLATE_SIDE) for side in (height, width))
    gauge_scale, gauge_stretch = (check_number("gauge", factor, 0.5, 2) for factor in description["gauge"])
    mixing, means = read("mixing", np.float64, 2, bands), read("means", np.float64, bands)
    return Detector(
        Footprint(height, width, bool(is_round)),
        Optics(number("cell", 0.1, limits.TEMPLATE_SIDE), mixing, means),
        Filter(points, screen, number("screen_zero")),
        Filter(points, outline, number("outline_zero")),
        description["appearance"] and _appearance(description["appearance"], read, bands),
        number("threshold"),
        scale_intervals(slice(*description["sizes"]))[0],
        scale_intervals(slice(*description["scales"]))[0],
        number("stretch", 1, 4),
        number("colour_share", 0, 1),
        _memory(check_count("marks", description["marks"], 1, _MOST_MARKS), read)
        if "marks" in description
        else NO_MEMORY,
        (gauge_scale, gauge_stretch),
    )


def _appearance(description: dict[str, Any], read: ArrayReader, bands: int) -> AppearanceFilter:
    axes = read("palette_axes", np.float64, range(1, bands + 1), bands)
    channels = len(axes) + TEXTURES
    palette = Palette(
        axes,
        read("palette_means", np.float64, bands),
        read("palette_paints", np.float64, range(1, 100), len(axes)),
        read("palette_usual", np.float32, channels),
    )
    rings, shading = (
        read(name, np.float32, channels, len(part))
        for name, part in zip(("rings", "shading"), POOLING, strict=True)
    )
    floor = np.inf if description["floor"] is None else check_number("floor", description["floor"])
    return AppearanceFilter(palette, rings, shading, check_number("ceiling", description["ceiling"]), floor)


def _memory(count: int, read: ArrayReader) -> Memory:
    row, col, angle, scale, stretch = read("marks", np.float64, count, len(_MARK_FIELDS)).T
    if not (scale > 0).all() or not (stretch > 0).all():
        raise ValueError("its marks have no size")
    poses = Poses.at(row, col, angle, scale, stretch=stretch)
    return Memory(
        poses, read("is_example", np.bool_, count), read("signatures", np.float32, count, SIGNATURE_SIDE**2)
    )
