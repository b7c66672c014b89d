"""The IPython extension: `%load_ext rotlab`, then `%rotlab PATH_OR_VARIABLE`."""

import inspect
import re
from typing import Any

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_magic, magics_class

lazy from .widgets.viewer import MosaicViewer, explore

# Paths may hold spaces, dashes and backslashes, which a parser of command lines would take apart.
_HITS_FIRST = re.compile(r"""--hits[\s=]+(?P<hits>"[^"]*"|'[^']*'|\S+)\s*(?P<image>.*)""")
_HITS_LAST = re.compile(r"(?P<image>.*?)(\s+--hits[\s=]+(?P<hits>.+))?")


@magics_class
class RotlabMagics(Magics):
    @line_magic
    def rotlab(self, line: str) -> MosaicViewer | None:
        """Open an image in the mosaic viewer. `viewer = %rotlab ...` keeps it, for `viewer.hits`.

        %rotlab [IMAGE] [--hits HITS]

        IMAGE   a variable, or else a path or URL; without one, the viewer offers files and samples
        HITS    a file to resume the review from and save it to, or a variable of hits

        In quotes, either is always a path.
        """
        line = line.strip()
        if {"-h", "--help"} & set(line.split()):
            print(inspect.getdoc(RotlabMagics.rotlab))
            return None
        if line.split()[-1:] == ["--hits"]:
            raise UsageError("--hits needs a file or a variable after it.")
        parts = _HITS_FIRST.fullmatch(line) or _HITS_LAST.fullmatch(line)
        assert parts is not None
        try:
            return explore(self._value_of(parts["image"]), hits=self._value_of(parts["hits"]))
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(str(error)) from error

    def _value_of(self, text: str | None) -> Any:
        """The variable of this name, or else the text as a path."""
        if not text:
            return None
        if text[0] == text[-1] and text[0] in "'\"":
            return text[1:-1]
        return self.shell.user_ns.get(text, text)  # type: ignore[union-attr]


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Register `%rotlab`. IPython calls this on `%load_ext rotlab`.

    Parameters
    ----------
    shell : IPython.InteractiveShell
        The shell that gains the magic.

    Examples
    --------
    >>> from IPython import InteractiveShell
    >>> rotlab.load_ipython_extension(shell := InteractiveShell())
    >>> "rotlab" in shell.magics_manager.magics["line"]
    True
    """

    def allow_loading_again() -> None:
        """Loading twice does no harm, but IPython would protest each time that the cell is rerun."""
        shell.extension_manager.loaded.discard("rotlab")  # type: ignore[union-attr]
        shell.events.unregister("post_execute", allow_loading_again)

    shell.register_magics(RotlabMagics)
    shell.events.register("post_execute", allow_loading_again)
