"""Following one object through a sequence of frames as it moves, turns and changes size."""

from .tracker import Sighting, Tracker, track

__all__ = ["Sighting", "Tracker", "track"]
