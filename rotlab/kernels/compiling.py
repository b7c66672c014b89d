"""The one way in which loops are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from .numba_internals import LEAN_OPTIONS, NOT_FROM_PYTHON, cache_on_disk

# NaN marks nodata, so every shortcut is allowed except assuming that values are finite.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    **LEAN_OPTIONS,
}
# A loop holds code from other kernels, but Numba notices a change only in the file of the loop itself.
_VERSION = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:12]


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use and cache on disk. The GIL is released, since Dask owns the threads."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    cache_on_disk(dispatcher, _VERSION)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A step of a compiled loop, which cannot be called from Python."""
    return numba.njit(forceinline=True, **NOT_FROM_PYTHON, **_OPTIONS)(function)
