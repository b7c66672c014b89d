"""Parts that are given as drawings: reading SVG and DXF files, and painting what they hold."""
