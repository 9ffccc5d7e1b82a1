"""A family score written in Python, which kernels call when their cache misses."""

import ctypes
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from .._counts.table import Table, dense_counts
from .._jit import Array
from .._jit.intrinsics import Callback
from .family_scores import MAX_SCALE, NONE, Scorer, make_scorer


class OwnScore:
    """A user's function of a family's counts, which is asked about each family once.

    An exception cannot cross a kernel. So it is kept until `scorer` ends, and the search is told
    to stop.
    """

    def __init__(
        self,
        function: Callable[[Array], float],
        table: Table,
        names: Sequence[str],
        stop: Callable[[], None],
    ) -> None:
        self._stop = stop
        self._error: BaseException | None = None
        self._known: dict[tuple[int, ...], float] = {}
        self._lock = threading.Lock()
        self.function = function
        self.table = table
        self.names = names
        self._alone = [self._ask(dense_counts(table, [node]), [node]) for node in range(len(names))]
        if -math.inf in self._alone:
            name = names[self._alone.index(-math.inf)]
            raise ValueError(f"fitness must be finite for a node with no parents, unlike {name!r}.")
        # Searches need sums that are exact, so scores lie on a grid and -inf is merely very low.
        scale = 2.0 ** math.frexp(sum(map(abs, self._alone)) or 1.0)[1]
        self._grid = scale * 2.0**-40
        self._ruled_out = -scale * 2.0**6

    @contextmanager
    def scorer(self, table: Table, n_slots: int) -> Iterator[Scorer]:
        callback = Callback(self._answer)
        address = ctypes.cast(callback, ctypes.c_void_p).value or 0
        try:
            yield make_scorer(table, "likelihood", callback=address, n_slots=n_slots)
        finally:
            if self._error is not None:
                raise self._error from self._error.__cause__

    def _answer(self, family_address: int, child: int, extra: int) -> float:
        try:
            family = ctypes.cast(family_address, ctypes.POINTER(ctypes.c_int32))
            parents = family[1 : family[0] + 1]
            key = (*sorted({*parents, extra} - {NONE}), child)
            with self._lock:  # The score need not be safe for threads.
                if key not in self._known and self._error is None:
                    self._known[key] = self._on_grid(self._score(key))
            return self._known.get(key, 0.0)
        except BaseException as error:
            self._error = error
            self._stop()
            return 0.0

    def _score(self, family: Sequence[int]) -> float:
        alone = self._alone[family[-1]]
        if len(family) == 1:
            return alone
        counts = dense_counts(self.table, family)
        if not self.table.has_gaps[list(family)].any():
            return self._ask(counts, family)
        # As for our own scores: only the gain on the same rows can be compared.
        margin = counts.reshape(-1, counts.shape[-1]).sum(axis=0)
        counted = margin.sum()
        if not counted:
            return -math.inf
        gain = self._ask(counts, family) - self._ask(margin, family[-1:])
        return alone + gain * min(self.table.weights.sum() / counted, MAX_SCALE)

    def _ask(self, counts: Array, family: Sequence[int]) -> float:
        answer = self.function(counts)
        try:
            score = float(answer)
        except (TypeError, ValueError):
            score = math.nan
        if not score < math.inf:
            *parents, child = (self.names[node] for node in family)
            raise ValueError(
                f"fitness must return a number, or -inf to rule a family out. For {child!r} with "
                f"the parents {parents} it returned {answer!r:.80}."
            )
        return score

    def _on_grid(self, score: float) -> float:
        return round(score / self._grid) * self._grid if math.isfinite(score) else self._ruled_out
