"""Generated pictures with known answers, for trying rotlab without any data."""

from .microchip import chip
from .mosaic import airfield
from .orchards import orchard
from .sequences import conveyor, moving_target, parts

__all__ = ["airfield", "chip", "conveyor", "moving_target", "orchard", "parts"]
