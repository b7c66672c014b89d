"""The IPython extension: `%load_ext rotlab`, then `%rotlab PATH_OR_VARIABLE`."""

import shlex

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments
lazy from IPython.core.interactiveshell import InteractiveShell

lazy from . import explore, samples
lazy from .widgets.viewer import MosaicViewer


@magics_class
class RotlabMagics(Magics):
    @magic_arguments()
    @argument("image", nargs="*", help="a variable, or else a path or URL; by default a generated airfield")
    @argument("--hits", help="a file to resume the review from and save it to, or a variable of hits")
    @line_magic
    def rotlab(self, line: str) -> MosaicViewer:
        """Open an image in the mosaic viewer. `viewer = %rotlab ...` keeps it, for `viewer.hits`."""
        options = self.rotlab.parser.parse_args(_words(line))
        image = self._value_of(" ".join(options.image)) if options.image else samples.airfield()[0]
        try:
            return explore(image, hits=options.hits and self._value_of(options.hits))
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(str(error)) from error

    def _value_of(self, word: str) -> object:
        """The variable of this name, or else the word as a path. In quotes it is always a path."""
        if word[0] == word[-1] and word[0] in "'\"":
            return word[1:-1]
        return self.shell.user_ns.get(word, word)  # type: ignore[union-attr]


def _words(line: str) -> list[str]:
    """With their quotes and backslashes, which IPython's own splitting treats differently on each system."""
    try:
        return shlex.split(line, posix=False)
    except ValueError as error:
        raise UsageError(f"{error} in: {line}") from None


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
    shell.register_magics(RotlabMagics)
