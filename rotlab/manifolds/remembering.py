"""Remembering results by the content of arrays, which their owner may change between calls."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, wraps
from typing import Any

import numpy as np
import xarray as xr


@dataclass(frozen=True)
class _Content:
    digest: bytes
    unread: list[Any] = field(compare=False)  # Emptied on use, so that the cache holds no argument.


def remembered[Result](function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Keep the last few results of a function of one array or Dataset."""
    cached = lru_cache(maxsize=16)(lambda content: function(content.unread.pop()))

    @wraps(function)
    def look_up(argument: np.ndarray | xr.Dataset) -> Result:
        return cached(_Content(_digest(argument), [argument]))

    return look_up


def _digest(argument: np.ndarray | xr.Dataset) -> bytes:
    digest = hashlib.sha256()
    arrays = argument.variables if isinstance(argument, xr.Dataset) else {"": argument}
    for name, array in arrays.items():
        digest.update(repr((name, array.shape, array.dtype.str, getattr(array, "attrs", None))).encode())
        digest.update(np.asarray(array).tobytes())
    return digest.digest()
