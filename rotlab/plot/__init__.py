"""Matplotlib figures for reports. Each function returns a Figure: show it in a notebook, or `savefig` it."""

from .circulant import eigenvectors, inner_products
from .galleries import filters, maps
from .models import basis, manifold
from .overlay import hits
from .surfaces import manifold_distance, taylor

__all__ = [
    "basis",
    "eigenvectors",
    "filters",
    "hits",
    "inner_products",
    "manifold",
    "manifold_distance",
    "maps",
    "taylor",
]
