"""Matplotlib figures for reports. Each function returns a Figure: show it in a notebook, or `savefig` it."""

from .models import basis, manifold
from .overlay import hits

__all__ = ["basis", "hits", "manifold"]
