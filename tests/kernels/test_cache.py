"""The cache of compiled loops, on a copy of the package's compiler with two tiny kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rotlab.kernels

STEP = "from .compiling import inlined\n@inlined\ndef step(value): return value + {}\n"
LOOP = "from .compiling import compiled\nfrom .step import step\n@compiled\ndef loop(v): return step(v)\n"


@pytest.fixture
def kernels(tmp_path):
    folder = tmp_path / "kernels"
    folder.mkdir()
    for name in ("__init__.py", "compiling.py", "numba_internals.py"):
        shutil.copy(Path(rotlab.kernels.__file__).with_name(name), folder)
    (folder / "step.py").write_text(STEP.format(1))
    (folder / "loop.py").write_text(LOOP)
    return folder


def run(kernels, before="", **variables):
    """The loop's result, and how often it came from the cache."""
    program = f"from kernels.loop import loop\n{before}\nprint(loop(1), sum(loop.stats.cache_hits.values()))"
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"} | variables
    line = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(line, cwd=kernels.parent, env=environment, text=True).split()


def test_a_new_version_of_one_kernel_renews_the_loops_of_the_others(kernels):
    assert run(kernels) == ["2", "0"]
    assert run(kernels) == ["2", "1"]
    (kernels / "step.py").write_text(STEP.format(2))
    assert run(kernels) == ["3", "0"]
    assert len(list(kernels.glob("__pycache__/*.nbi"))) == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows finds the user's cache folder without the environment")
def test_loops_run_where_no_folder_is_writable(kernels):
    # A file in a folder's place stops root too.
    (kernels / "__pycache__").touch()
    nowhere = str(kernels / "__pycache__" / "home")
    assert run(kernels, HOME=nowhere, XDG_CACHE_HOME=nowhere) == ["2", "0"]


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot limit the size of files")
def test_loops_run_on_a_full_disk(kernels):
    assert run(kernels, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))") == ["2", "0"]
