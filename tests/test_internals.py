"""What rotlab takes from other libraries. A test's name says which private interface an upgrade broke."""

import ast
import importlib.metadata
import re
import sys
import threading
import tomllib
from pathlib import Path

import dask.array as da
import dask.threaded
import numpy as np
import pytest
import rioxarray
import xarray as xr
from dask.task_spec import GraphNode

ROOT = Path(__file__).parents[1]


@pytest.fixture
def store(tmp_path):
    xr.Dataset({"a": (("y", "x"), np.ones((4, 4)))}).to_zarr(tmp_path / "a.zarr", consolidated=False)
    return tmp_path / "a.zarr"


def test_dask_convert_legacy_graph():
    from rotlab.tiling.dask_internals import tasks_of

    tasks = tasks_of(da.from_array(np.ones(4), 2) + 1)
    assert len(tasks) >= 2 and all(isinstance(task, GraphNode) for task in tasks.values())


def test_dask_array_meta():
    from rotlab.tiling.dask_internals import empty_chunk

    assert isinstance(empty_chunk(da.ma.masked_less(da.ones(4), 0)), np.ma.MaskedArray)


def test_dask_threaded_pools():
    from rotlab.tiling.dask_internals import forget_thread_pools

    def worker(**options):
        return dask.threaded.get({"thread": (threading.current_thread,)}, "thread", **options)

    before = worker(num_workers=1)
    assert worker(num_workers=1) is before and worker() and dask.threaded.default_pool is not None
    forget_thread_pools()
    assert worker(num_workers=1) is not before and dask.threaded.default_pool is None


def test_xarray_variable_in_memory(store):
    from rotlab.io.xarray_internals import is_unread

    array = xr.open_dataset(store, engine="zarr", consolidated=False)["a"]
    assert is_unread(array) and not is_unread(array.chunk()) and not is_unread(array.compute())


def test_xarray_zarr_array_wrapper(store):
    from rotlab.io.xarray_internals import backing_paths

    assert backing_paths(xr.open_dataset(store, engine="zarr", consolidated=False)["a"].variable) == [
        str(store)
    ]


def test_xarray_file_manager_args(tmp_path):
    import rotlab
    from rotlab.io.xarray_internals import backing_paths

    path = rotlab.write(rotlab.samples.airfield(32)[0], tmp_path / "a.tif")
    assert backing_paths(rioxarray.open_rasterio(path).variable) == [str(path)]


def test_numba_nrt_and_wrapper_options():
    import numba

    from rotlab.kernels.numba_internals import LEAN_OPTIONS, NOT_FROM_PYTHON

    first = numba.njit(**LEAN_OPTIONS, **NOT_FROM_PYTHON)(lambda values: values[0])
    assert numba.njit(**LEAN_OPTIONS)(lambda values: first(values))(np.array([7])) == 7
    with pytest.raises(Exception, match="NRT"):
        numba.njit(**LEAN_OPTIONS)(lambda: np.zeros(3)[0])()


def test_numba_codegen_cpu_features():
    from rotlab.kernels.numba_internals import cpu_features

    assert re.fullmatch(r"([+-][\w.-]+,?)*", cpu_features())


def test_numba_cgutils_get_or_insert_function():
    from llvmlite import ir

    from rotlab.kernels.numba_internals import declared_function

    module, kind = ir.Module(), ir.FunctionType(ir.FloatType(), [])
    assert declared_function(module, kind, "f") is declared_function(module, kind, "f")


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    requirements = ["rotlab", *project["dependencies"], *extras["cluster"], *extras["video"]]
    declared = {re.match(r"[\w-]+", line)[0] for line in requirements}
    imported = {
        name.partition(".")[0]
        for path in (ROOT / "rotlab").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and not node.level)
        for name in (
            [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        )
    }
    providers = importlib.metadata.packages_distributions()
    assert not {
        name
        for name in imported - sys.stdlib_module_names
        if not declared & {provider.lower().replace("_", "-") for provider in providers.get(name, [name])}
    }
