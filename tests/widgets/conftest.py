import importlib.util
import os

import pytest
from jupyter_browser import ADVICE, find_chromium, running_lab


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """JupyterLab and Chromium. Playwright's event loop would disturb later modules, so each has its own."""
    if find_chromium() is None or importlib.util.find_spec("playwright") is None:
        stop = pytest.fail if os.environ.get("ROTLAB_REQUIRE_BROWSER") == "1" else pytest.skip
        stop(f"{ADVICE} They also need `pip install playwright`.")
    with running_lab(tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def notebook(lab):
    """An empty notebook in the browser. A page error or an outside request fails the test."""
    with lab.notebook() as opened:
        yield opened
        assert opened.errors == []
        assert opened.outside_requests == []
