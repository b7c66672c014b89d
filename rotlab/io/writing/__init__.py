"""Outputs that appear whole, and never in place of an input."""
