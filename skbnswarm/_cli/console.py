"""What commands say on standard error, which leaves standard output to their results."""

import io
import sys

from numba.core import event
from tqdm import tqdm


def say(message: str) -> None:
    """Print one line, above any progress bar."""
    words = filter(None, map(str.strip, message.splitlines()))
    tqdm.write(" ".join(["skbnswarm:", *words]), file=sys.stderr)


def write_data(text: str) -> None:
    """Print a result that a program will read, so in UTF-8 whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.stdout.write(text)


def shows_progress() -> bool:
    """Progress bars are for a terminal, not for a log."""
    return sys.stderr.isatty()


class _CompilingNotice(event.Listener):
    """numba tells it of each kernel that is not in the cache, or is there but stale."""

    is_due = False

    def on_start(self, _: event.Event) -> None:
        if self.is_due:
            self.is_due = False
            say("compiling for this machine; later runs start sooner")

    def on_end(self, _: event.Event) -> None:
        pass


_NOTICE = _CompilingNotice()
event.register("numba:compile", _NOTICE)


def announce_compiling() -> None:
    """Explain the pause, once, if this process starts to compile from here on."""
    _NOTICE.is_due = True
