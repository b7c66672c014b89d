"""The one way in which loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

# NaN marks nodata, so every shortcut is allowed except assuming that values are finite.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "no_cfunc_wrapper": True,
    # Counting references to arrays slows both the loops and their compilation. So loops cannot
    # make or return arrays, and their callers hand them workspace.
    "_nrt": False,
}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use and cache on disk. The GIL is released, since Dask owns the threads."""
    return numba.njit(cache=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step of a compiled loop, which cannot be called from Python."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
