"""Matching by edges: the share of a template's outline that an image shows."""
