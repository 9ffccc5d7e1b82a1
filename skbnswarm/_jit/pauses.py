"""How long this process has spent compiling or loading kernels, which no search should pay for."""

import threading
import time

from numba.core import event


class _Pauses(event.Listener):
    """The times at which some thread held numba's lock, or waited for it."""

    def __init__(self) -> None:
        self.spans: list[tuple[float, float]] = []
        self._n_waiting = 0
        self._began = 0.0
        self._lock = threading.Lock()

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            if not self._n_waiting:
                self._began = time.time()
            self._n_waiting += 1

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            self._n_waiting = max(self._n_waiting - 1, 0)
            if not self._n_waiting and self._began:
                self.spans.append((self._began, time.time()))


_PAUSES = _Pauses()
event.register("numba:compiler_lock", _PAUSES)


def seconds_compiling(since: float) -> float:
    """Since this time by the wall clock."""
    return sum(end - max(start, since) for start, end in _PAUSES.spans if end > since)
