"""What every widget has: the theme, visible errors, background work and a picture for saved notebooks."""

import base64
import contextlib
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import jinja2
import PIL.Image
import traitlets
from IPython.display import DisplayHandle, display

from . import assets
from .worker import Worker

_FOLDER = Path(__file__).parent
_STILL = jinja2.Template((_FOLDER / "still.html").read_text(encoding="utf-8"))
# The picture is redrawn once the user has paused for so many seconds.
_PAUSE = 1.5


class ErrorBanner(anywidget.AnyWidget):
    """Shows `text` until it is dismissed. It also brings the theme into the page."""

    _esm = assets.script(_FOLDER / "banner.js")
    _css = assets.styles(_FOLDER / "theme.css")

    text = traitlets.Unicode().tag(sync=True)


class Panel(ipywidgets.VBox):
    """A column of widgets under an error banner. Subclasses call `arrange` and define `picture`."""

    def __init__(self) -> None:
        self._banner = ErrorBanner()
        self._workers: list[Worker] = []
        self._painter = Worker(self.show_error)
        self._stills: list[DisplayHandle] = []
        super().__init__([self._banner])
        self._name = f"rotlab-{self.model_id}"
        self.add_class("rotlab").add_class(self._name)

    def arrange(self, children: Sequence[ipywidgets.Widget]) -> None:
        """Set what the panel shows."""
        self.children = (self._banner, *children)

    def picture(self) -> PIL.Image.Image:
        """A still of the widget, for readers of the notebook who have no kernel."""
        raise NotImplementedError

    def renew_picture(self) -> None:
        """Soon, put a fresh picture in the notebook, so that it is saved as the widget now is."""

        def renew() -> None:
            still = self._still()
            for shown in self._stills:
                shown.update(still, raw=True)

        if self._stills:
            self._painter.submit("picture", renew, delay=_PAUSE)

    def new_worker(self) -> Worker:
        """A background thread whose errors show in the banner, and which stops when the panel closes."""
        self._workers.append(Worker(self.show_error))
        return self._workers[-1]

    def wait(self, timeout: float | None = None) -> bool:
        """Wait for the background work, at most `timeout` seconds a thread, and say whether it is done."""
        return all(worker.wait(timeout) for worker in self._workers)

    @property
    def error(self) -> str:
        """The error on show, or an empty string."""
        return self._banner.text

    def show_error(self, error: Exception) -> None:
        """Put an error in the banner."""
        is_advice = isinstance(error, ValueError | TypeError | OSError)
        self._banner.text = str(error) if is_advice else f"{type(error).__name__}: {error}"

    def clear_error(self) -> None:
        """Hide the banner."""
        self._banner.text = ""

    @contextlib.contextmanager
    def showing_errors(self) -> Iterator[None]:
        """For handlers of the page's messages, whose exceptions would otherwise reach nobody."""
        try:
            yield
        except Exception as error:
            self.show_error(error)

    def close(self) -> None:
        """Stop the background work and remove the widget, with everything in it, from the page."""
        for worker in (*self._workers, self._painter):
            worker.close()
        _close_children(self)
        super().close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def _ipython_display_(self) -> None:
        """The picture is an output of its own, since JupyterLab prefers even a dead widget to it."""
        display(super()._repr_mimebundle_(), raw=True)
        with self.showing_errors():
            self._stills.append(display(self._still(), raw=True, display_id=True))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """For tools that take one output for each object."""
        return super()._repr_mimebundle_(**options) | {"image/png": self._png()}

    def _still(self) -> dict[str, str]:
        png = self._png()
        return {"text/html": _STILL.render(name=self._name, png=png), "image/png": png}

    def _png(self) -> str:
        png = io.BytesIO()
        self.picture().save(png, "png")
        return base64.b64encode(png.getvalue()).decode()


def _close_children(box: ipywidgets.Widget) -> None:
    for child in getattr(box, "children", ()):
        _close_children(child)
        child.close()
