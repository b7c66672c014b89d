"""The `rotlab` command. Each command is a module with `add_arguments` and `run`.

Modules here import the library lazily, so that help and usage errors are instant.
"""

import atexit
import gc
import io
import os
import re
import signal
import sys
import warnings
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from typing import Any, NoReturn

import rotlab

from . import count, demo, edges, evaluate, find, lab, quadrats, track

COMMANDS = {
    "demo": demo,
    "find": find,
    "quadrats": quadrats,
    "count": count,
    "evaluate": evaluate,
    "edges": edges,
    "track": track,
    "lab": lab,
}
FAILED, MISUSED, INTERRUPTED = 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    if argv is None:
        # The libraries are half a million objects that live to the end, and collecting among them is slow.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    parser = _parser()
    options = parser.parse_args(argv)
    if options.command is None:
        parser.print_help()
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe cannot take every file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    # Being terminated is handled as Ctrl-C is, so that unfinished outputs are removed.
    usual_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
            COMMANDS[options.command].run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        _complain("cancelled")
        return INTERRUPTED
    except BrokenPipeError:  # as in `rotlab find ... | head`; Python's last flush must not fail too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        if options.traceback:
            raise
        if isinstance(error, ValueError | TypeError | OSError):
            _complain(f"error: {error}")
        else:
            _complain(f"error: {type(error).__name__}: {error} (add --traceback for details)")
        return FAILED
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
    return 0


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False, **settings)
        # Otherwise values such as -30:30 and -3.4e38 are taken for options.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> NoReturn:
        _complain(f"error: {message} (see {self.prog} --help)")
        raise SystemExit(MISUSED)


def _parser() -> ArgumentParser:
    parser = _Parser(prog="rotlab", description=rotlab.__doc__, epilog="New here? Run: rotlab demo")
    parser.add_argument("--version", action="version", version=f"rotlab {rotlab.__version__}")
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, module in COMMANDS.items():
        summary, _, examples = (module.__doc__ or "").partition("\n\n")
        command = commands.add_parser(name, help=summary, description=summary, epilog=examples)
        module.add_arguments(command)
        command.add_argument("--traceback", action="store_true", help="show where an error came from")
    return parser


def _complain(message: str) -> None:
    print("rotlab:", *message.splitlines(), file=sys.stderr)
