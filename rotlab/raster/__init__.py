"""Opening, georeferencing and writing."""
