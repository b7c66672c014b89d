import shlex
from pathlib import Path

import pytest

import rotlab
from rotlab.cli import main


class CommandLine:
    """Runs `rotlab ...` in this process, in an empty folder."""

    def __init__(self, capture):
        self.capture = capture

    def run(self, line):
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return status, *self.capture.readouterr()

    def succeeds(self, line):
        status, printed, complaints = self.run(line)
        assert (status, complaints) == (0, ""), complaints
        return printed

    def fails(self, line):
        """The one line of error of a command that must fail and change no file."""
        before = self.files()
        status, printed, complaints = self.run(line)
        assert status != 0
        assert not printed
        assert len(complaints.splitlines()) == 1
        assert self.files() == before
        return complaints

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def command(tmp_path, tmp_path_factory, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    return CommandLine(capfd)


@pytest.fixture
def airfield(command):
    """The image and truth of scene.tif."""
    image, truth = rotlab.samples.airfield((560, 900))
    rotlab.write(image, "scene.tif")
    return rotlab.open_image("scene.tif"), truth
