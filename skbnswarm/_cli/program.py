"""Parse the command line, run a command, and turn its failure into one line."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from .._version import __version__
from . import compare, effect, export, fit, forecast, learn, predict, query, score
from .console import say

# A command's help is the first line of its module's docstring.
COMMANDS = {
    "compare": compare,
    "fit": fit,
    "predict": predict,
    "score": score,
    "export": export,
    "learn": learn,
    "query": query,
    "effect": effect,
    "forecast": forecast,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"error: {message} (see {self.prog} --help)")
        raise SystemExit(2)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = _Parser(prog="skbnswarm", description="Bayesian networks learned by swarm search.")
    parser.add_argument("--version", action="version", version=f"skbnswarm {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        about = (module.__doc__ or "").partition("\n")[0]
        module.add_arguments(commands.add_parser(name, help=about, description=about))
    args = parser.parse_args(argv)

    if isinstance(sys.stdout, io.TextIOWrapper):  # A console may lack the letters of a name.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = partial(_show_warning, set())
            COMMANDS[args.command].run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # As under `| head`. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        return 1
    except (ValueError, ImportError, MemoryError) as error:
        say(f"error: {str(error) or type(error).__name__}")
        return 1
    return 0


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """As one line, and only once, though every fold may raise it."""
    line = str(message).strip().partition("\n")[0]
    # Each fold would complain of the same column with other counts and examples.
    about_column = re.match(r"""Column (['"]).*?\1 \w+""", line)
    topic = about_column[0] if about_column else line
    if topic not in shown:
        shown.add(topic)
        say(f"warning: {line}")
