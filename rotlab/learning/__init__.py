"""Learning a whole class of object from a few marked examples."""

from .teaching import learn

__all__ = ["learn"]
