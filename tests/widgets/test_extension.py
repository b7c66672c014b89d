import numpy as np
import PIL.Image
import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from wine import needs_jupyter

from rotlab.lab import open_lab, tutorials


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell()
    shell.run_line_magic("load_ext", "rotlab")
    return shell


def test_the_magic_takes_a_variable_or_a_path(shell):
    shell.user_ns["scan"] = np.eye(40)
    PIL.Image.new("L", (30, 20), 9).save("my scan.png")
    assert shell.run_line_magic("rotlab", "scan").picture().size == (40, 40)
    assert shell.run_line_magic("rotlab", "my scan.png").picture().size == (30, 20)
    viewer = shell.run_line_magic("rotlab", '"my scan.png" --hits "my hits.csv"')
    with pytest.raises(ValueError, match="holds the review"):
        viewer.export("my hits.csv")
    viewer.close()


def test_the_magic_keeps_backslashes_and_quoted_names(shell, monkeypatch):
    monkeypatch.setattr("rotlab.extension.explore", lambda image, hits: (image, hits))
    shell.user_ns["scan"] = np.eye(40)
    for line, expected in {
        r"C:\new\a.tif --hits \\nas\b.csv": (r"C:\new\a.tif", r"\\nas\b.csv"),
        r"'C:\my  maps\a.tif' --hits 'scan'": (r"C:\my  maps\a.tif", "scan"),
        "my  scan -2.tif --hits=my hits.csv": ("my  scan -2.tif", "my hits.csv"),
        "--hits 'my hits.csv' my scan.tif": ("my scan.tif", "my hits.csv"),
        "": (None, None),
        '"scan" --hits Ann\'s.csv': ("scan", "Ann's.csv"),
    }.items():
        assert shell.run_line_magic("rotlab", line) == expected


def test_the_magic_names_what_it_cannot_find(shell):
    with pytest.raises(UsageError, match=r"missing\.tif"):
        shell.run_line_magic("rotlab", "missing.tif")


@needs_jupyter
def test_lab_opens_the_quick_start_and_keeps_edits(tmp_path, monkeypatch):
    launches, folder = [], tmp_path / "rotlab-tutorials"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("jupyterlab.labapp.LabApp.launch_instance", launches.append)
    open_lab(None)
    first, second, *_ = sorted(folder.iterdir())
    assert launches == [[str(folder / "01-quickstart.ipynb"), f"--ServerApp.root_dir={tmp_path}"]]
    first.write_text("my edits")
    second.unlink()
    open_lab(folder)
    assert first.read_text() == "my edits"
    assert second.read_bytes() == tutorials()[1].read_bytes()
    with pytest.raises(NotADirectoryError, match="is a file"):
        open_lab(first)
