"""Marks for the tests that Wine, and not Windows, keeps from running."""

import ctypes
import sys

import pytest

IS_WINE = sys.platform == "win32" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")


def _fault(reason):
    return pytest.mark.skipif(IS_WINE, reason=reason)


needs_cluster = _fault("dask.distributed waits for ever for Windows' coarse clock, and Wine's is fine")
needs_symbolic_links = _fault("Wine 8 reports a symbolic link as made, but makes none")
needs_jupyter = _fault("Wine 8 lacks bcryptprimitives.dll, which Jupyter's rpds-py loads")
