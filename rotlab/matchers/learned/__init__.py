"""Learned templates: linear filters on steerable features."""
