"""Fill Numba's cache by running every tutorial, so that nobody waits for the compiler in a session."""

import os
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

import rotlab

# Widgets compile in the background, which would end with the kernel.
WAIT_FOR_WIDGETS = """
import gc
from rotlab.widgets.panel import Panel

for panel in [thing for thing in gc.get_objects() if issubclass(type(thing), Panel)]:
    panel.wait()
"""

# The cache records each source's time, of which a container image keeps only the whole seconds.
for source in Path(rotlab.__file__).parent.rglob("*.py"):
    os.utime(source, (int(source.stat().st_mtime),) * 2)

for path in sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb")):
    print("Running", path.name, flush=True)
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(WAIT_FOR_WIDGETS))
    with tempfile.TemporaryDirectory() as folder:
        NotebookClient(notebook, timeout=900, resources={"metadata": {"path": folder}}).execute()
