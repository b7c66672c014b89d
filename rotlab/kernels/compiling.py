"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

from .numba_internals import LEAN_OPTIONS, NOT_FROM_PYTHON

# NaN marks nodata, so every shortcut is allowed except assuming that values are finite.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    **LEAN_OPTIONS,
}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use and cache on disk. The GIL is released, since Dask owns the threads."""
    return numba.njit(cache=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step of a compiled loop, which cannot be called from Python."""
    return numba.njit(forceinline=True, **NOT_FROM_PYTHON, **_OPTIONS)(function)
