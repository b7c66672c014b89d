"""Every use of Numba that its documentation does not promise. tests/test_internals.py tries each."""

from typing import Any

from numba import config
from numba.core import cgutils, codegen

# Counting references to arrays slows both the loops and their compilation. Without it loops cannot make or
# return arrays, so their callers hand them workspace. No loop is called from C.
LEAN_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
# For a function that only other compiled functions call.
NOT_FROM_PYTHON = {"no_cpython_wrapper": True}


def cpu_features() -> str:
    """LLVM's list of the features that Numba compiles for, such as "+avx2,-avx512f"."""
    return codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES


def declared_function(module: Any, kind: Any, name: str) -> Any:
    """An LLVM function, which is declared in the module if it is not there yet."""
    return cgutils.get_or_insert_function(module, kind, name)
