import os
import signal
import subprocess
import sys
import warnings

import pytest

import rotlab
from rotlab.cli import COMMANDS, main
from rotlab.io.writing.atomic import atomic_path


@pytest.mark.parametrize("arguments", [[], *([name] for name in COMMANDS)])
def test_help_imports_nothing_heavy(arguments):
    line = [sys.executable, "-X", "importtime", "-m", "rotlab", *arguments, "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert done.stdout.startswith("usage: rotlab")
    assert "rotlab.cli" in imported
    assert not imported & {"numpy", "tqdm", "shapely", "dask"}


def test_the_version_and_the_commands_are_shown(command):
    assert command.succeeds("--version") == f"rotlab {rotlab.__version__}\n"
    assert all(name in command.succeeds("") for name in COMMANDS)


def test_a_mistyped_command_is_one_line(command):
    assert "invalid choice: 'fnid'" in command.fails("fnid")


def test_an_unforeseen_error_is_one_line_unless_a_traceback_is_wanted(command, monkeypatch):
    def run(_):
        raise RuntimeError("first\nsecond")

    monkeypatch.setattr(COMMANDS["demo"], "run", run)
    assert "RuntimeError: first second" in command.fails("demo")
    with pytest.raises(RuntimeError):
        main(["demo", "--traceback"])


def test_a_warning_is_one_line(command, monkeypatch):
    monkeypatch.setattr(COMMANDS["demo"], "run", lambda _: warnings.warn("careful", stacklevel=1))
    assert command.run("demo") == (0, "", "rotlab: warning: careful\n")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_termination_removes_an_unfinished_output(command, monkeypatch):
    def run(_):
        with atomic_path("half.csv") as temporary:
            temporary.write_text("half")
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(COMMANDS["demo"], "run", run)
    assert command.fails("demo") == "rotlab: cancelled\n"


def test_lab_opens_the_folder(command, monkeypatch):
    monkeypatch.setattr("rotlab.lab.open_lab", lambda *arguments: print(*arguments))
    for line, expected in {
        "": "None []",
        "mine": "mine []",
        "--port 8899": "None ['--port', '8899']",
        "--allow-root mine --ip=::1": "mine ['--allow-root', '--ip=::1']",
        "--no-browser --ServerApp.port 9 mine": "mine ['--no-browser', '--ServerApp.port', '9']",
    }.items():
        assert command.succeeds(f"lab {line}") == f"{expected}\n"
    assert "one folder" in command.fails("lab my tutorials")
    assert "--port" in command.succeeds("lab --help")
