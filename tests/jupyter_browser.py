"""A real JupyterLab on loopback, in a real Chromium, for tests, benchmarks and the README's animation."""

import contextlib
import itertools
import json
import os
import secrets
import shutil
import subprocess
import sys
import time

BASE_URL = "/user/someone/"
PATIENCE = 120  # seconds: a first run compiles the kernels
ADVICE = "These tests need Chromium on PATH. Install it with, for example, `apt-get install chromium`."

_BROWSER_OPTIONS = ["--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-proxy-server"]
_SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},
}
_RUN_CELL = """async (code) => {
    const notebook = jupyterapp.shell.currentWidget.content;
    notebook.model.sharedModel.addCell({ cell_type: "code", source: code });
    notebook.activeCellIndex = notebook.widgets.length - 1;
    const cell = notebook.activeCell;
    await jupyterapp.commands.execute("notebook:run-cell");
    return cell.model.outputs.toJSON();
}"""
_EVALUATE = """async (expression) => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    const user_expressions = { value: `__import__("IPython").display.JSON([${expression}])` };
    const reply = await kernel.requestExecute({ code: "", silent: true, user_expressions }).done;
    return reply.content.user_expressions.value;
}"""


def find_chromium():
    """The path of Chromium or Chrome, or None."""
    return next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)


class Notebook:
    """An open notebook. `page` is Playwright's; `errors` and `outside_requests` should stay empty."""

    def __init__(self, page, origin, folder):
        self.page, self.folder = page, folder
        self.errors, self.outside_requests = [], []
        local = (origin, "data:", "blob:")
        page.on("pageerror", lambda error: self.errors.append(error.stack or str(error)))
        page.on("console", self._note_widget_error)
        page.route(lambda url: not url.startswith(local), self._refuse)

    def open(self, url):
        """Load the page, and wait for the notebook's kernel."""
        self._url = url
        self.page.goto(url)
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def reopen(self):
        """Save, shut the kernel down, and open the notebook again."""
        self.command("docmanager:save")
        self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        self.open(self._url)

    def run(self, code):
        """Run `code` in a new cell, wait for it, and return its outputs as they would be saved."""
        outputs = self.page.evaluate(_RUN_CELL, code)
        for output in outputs:
            if output["output_type"] == "error":
                raise RuntimeError("\n".join(output["traceback"]))
        return outputs

    def evaluate(self, expression):
        """The value in the kernel of a Python expression that JSON can hold."""
        reply = self.page.evaluate(_EVALUATE, expression)
        if reply["status"] != "ok":
            raise RuntimeError(f"{reply['ename']}: {reply['evalue']}")
        return reply["data"]["application/json"][0]

    def command(self, name, **arguments):
        """Run one of JupyterLab's commands."""
        self.page.evaluate(
            "async ([n, a]) => { await jupyterapp.commands.execute(n, a); }", [name, arguments]
        )

    def use_theme(self, theme):
        """Switch to "Light" or "Dark"."""
        self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        self.page.wait_for_selector(f'body[data-jp-theme-name="JupyterLab {theme}"]', state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def _refuse(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()

    def _note_widget_error(self, message):
        # anywidget catches what a widget's module throws, and only logs it.
        if message.type == "error" and "anywidget" in message.text:
            self.errors.append(message.text)


class Lab:
    """A running server and browser. `folder` is the server's root, and each kernel's working folder."""

    def __init__(self, browser, origin, token, folder):
        self.folder = folder
        self._browser, self._origin, self._token = browser, origin, token
        self._numbers = itertools.count()

    @contextlib.contextmanager
    def notebook(self, *, width=1280, height=1000, scale=1, interface="lab"):
        """A new, empty notebook with a kernel of its own, in a window of this size in CSS pixels.

        The `interface` is "lab", or "notebooks" for Notebook 7.
        """
        name = f"notebook{next(self._numbers)}"
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = {"cells": [], "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
        (self.folder / f"{name}.ipynb").write_text(json.dumps(notebook))
        viewport = {"width": width, "height": height}
        with self._browser.new_context(viewport=viewport, device_scale_factor=scale) as context:
            context.set_default_timeout(PATIENCE * 1000)
            page = context.new_page()
            notebook = Notebook(page, self._origin, self.folder)
            route = f"lab/workspaces/{name}/tree" if interface == "lab" else interface
            notebook.open(f"{self._origin}{BASE_URL}{route}/{name}.ipynb?token={self._token}")
            try:
                yield notebook
            finally:
                page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")


@contextlib.contextmanager
def running_lab(folder):
    """Start JupyterLab in an empty `folder`, apart from the user's own settings, and a browser for it."""
    from playwright.sync_api import sync_playwright

    if find_chromium() is None:
        raise FileNotFoundError(ADVICE)
    token = secrets.token_hex(16)
    with (
        _server(folder, token) as origin,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium(), args=_BROWSER_OPTIONS) as browser,
    ):
        yield Lab(browser, origin, token, folder)


@contextlib.contextmanager
def _server(folder, token):
    home = folder / ".jupyter"
    for plugin, settings in _SETTINGS.items():
        path = home / "lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    private = dict.fromkeys(
        ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"], home
    )
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        *("--port", "0"),
        f"--ServerApp.base_url={BASE_URL}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with (home / "server.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "rotlab", "lab", *options],
            cwd=folder,
            env={**os.environ, **private, "JUPYTER_TOKEN": token},
            stdout=log,
            stderr=log,
        )
    try:
        # The server writes this page once it listens, just after the file that names its port.
        deadline = time.monotonic() + PATIENCE
        while not (home / f"jpserver-{server.pid}-open.html").exists():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"JupyterLab did not start:\n{(home / 'server.log').read_text()}")
            time.sleep(0.1)
        yield f"http://127.0.0.1:{json.loads((home / f'jpserver-{server.pid}.json').read_text())['port']}"
    finally:
        server.terminate()
        server.wait()
