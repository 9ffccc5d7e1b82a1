"""What commands say on standard error, which leaves standard output to their results."""

import sys

from .. import _jit


def say(message: str) -> None:
    """Print one line."""
    print("skbnswarm:", *filter(None, map(str.strip, message.splitlines())), file=sys.stderr)


def shows_progress() -> bool:
    """Progress bars are for a terminal, not for a log."""
    return sys.stderr.isatty()


def announce_compiling() -> None:
    """Explain the pause of a first run. Call it once, after the input has been checked."""
    if _jit.is_cold():
        say("compiling for this machine; later runs start sooner")
