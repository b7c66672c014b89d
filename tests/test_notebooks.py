import sys
from pathlib import Path

import pytest
from wine import IS_WINE, needs_jupyter

if not IS_WINE:
    import nbformat
    from nbclient import NotebookClient

pytestmark = needs_jupyter
NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
# Binder allows 2 GB, which the kernel shares with the server. `getrusage` would count pytest's peak too.
CHECK_MEMORY = """
with open("/proc/self/status") as status:
    peak_kilobytes = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
assert peak_kilobytes < 1_700_000, peak_kilobytes
"""


def run(notebook, folder):
    """Every output of a notebook. A cell that raises fails the test."""
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(outputs):
    return [output for output in outputs if "image/png" in output.get("data", {})]


def test_the_quick_start_comes_first():
    assert NOTEBOOKS[0].name == "01-quickstart.ipynb"


@each_notebook
def test_no_outputs_are_stored(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@each_notebook
def test_it_runs_in_an_empty_folder_and_binders_memory_with_pictures_but_no_warnings(
    path, tmp_path, monkeypatch
):
    for name in ("DASK_NUM_WORKERS", "OPENBLAS_NUM_THREADS"):  # as binder/start does
        monkeypatch.setenv(name, "1")
    notebook = nbformat.read(path, as_version=4)
    if sys.platform == "linux":
        notebook.cells.append(nbformat.v4.new_code_cell(CHECK_MEMORY))
    outputs = run(notebook, tmp_path)
    assert pictures(outputs)
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]


def test_a_figure_shows_once_with_or_without_pyplot(tmp_path):
    draw = "import rotlab\nrotlab.plot.hits(*rotlab.samples.airfield(300))"
    sources = [draw, "import matplotlib.pyplot as plt\nplt.close(plt.figure())", draw]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    run(notebook, tmp_path)
    assert [len(pictures(cell.outputs)) for cell in notebook.cells] == [1, 0, 1]
