"""The table of hits, and vector files."""
