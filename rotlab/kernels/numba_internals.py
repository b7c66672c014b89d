"""Every use of Numba that its documentation does not promise. tests/test_internals.py tries each."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import config
from numba.core import caching, cgutils, codegen

# Counting references to arrays slows both the loops and their compilation. Without it loops cannot make or
# return arrays, so their callers hand them workspace. No loop is called from C.
LEAN_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
# For a function that only other compiled functions call.
NOT_FROM_PYTHON = {"no_cpython_wrapper": True}


class _VersionedCache(caching.FunctionCache):
    """Numba's cache of a function, in files that are named after a version."""

    def __init__(self, function: Callable[..., Any], version: str) -> None:
        super().__init__(function)
        self._version = version
        name, stamp = f"{self._impl.filename_base}.{version}", self._impl.locator.get_source_stamp()
        self._cache_file = caching.IndexDataCacheFile(self.cache_path, name, stamp)

    def load_overload(self, *arguments: Any) -> Any:
        # Numba would first spend half a second on importing its compiler, which finished code does not need.
        with suppress(OSError):
            return self._load_overload(*arguments)

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):  # on a full disk the code still runs
            for path in Path(self.cache_path).glob("*.nb[ci]"):
                if self._version not in path.name:
                    path.unlink(missing_ok=True)
            super().save_overload(*arguments)


def cache_on_disk(dispatcher: Any, version: str) -> None:
    """As `cache=True`, but only code of this version is loaded, and no folder need be writable."""
    with suppress(RuntimeError):  # Numba found no folder
        dispatcher._cache = _VersionedCache(dispatcher.py_func, version)


def cpu_features() -> str:
    """LLVM's list of the features that Numba compiles for, such as "+avx2,-avx512f"."""
    return codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES


def declared_function(module: Any, kind: Any, name: str) -> Any:
    """An LLVM function, which is declared in the module if it is not there yet."""
    return cgutils.get_or_insert_function(module, kind, name)
