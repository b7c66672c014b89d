"""Generated pictures with known answers, for trying rotlab without any data."""

from .microchip import chip
from .mosaic import airfield

__all__ = ["airfield", "chip"]
