"""`find` and `search`: from options to tiles, and from each tile's poses to the table of hits."""
