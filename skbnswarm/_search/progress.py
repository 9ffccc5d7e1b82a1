"""When a search stops, and the record of how it went."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._jit.pauses import seconds_compiling

History = list[tuple[int, float, int, float]]  # iteration, fitness, evaluations, seconds
_SLICE = 0.05  # Seconds that a kernel should run before Python looks for Ctrl-C again.


class CancelledError(Exception):
    """The fit that this thread works for has been interrupted."""


@dataclass(frozen=True)
class Budget:
    """Times are by the wall clock, which other processes and machines share."""

    max_iter: int = 1
    n_iter_no_change: int | None = None
    started: float = field(default_factory=time.time)
    deadline: float = math.inf
    tolerance: float = 0.0  # Gains count once they add up to this share of the fitness.
    cancelled: list[bool] = field(default_factory=list)  # filled to stop the fit's other threads


class Progress:
    """A search calls `record` for its start, then once per iteration while `running`."""

    def __init__(self, budget: Budget, on_iteration: Callable[[], object] | None = None) -> None:
        self.budget = budget
        self.n_evaluations = 0
        self.history: History = []
        self._on_iteration = on_iteration
        self._best = -math.inf
        self._n_idle = 0
        self._sizes: dict[str, int] = {}

    def record(self, fitness: float) -> None:
        """Close an iteration."""
        self._n_idle += 1
        if fitness - self.budget.tolerance * abs(fitness) > self._best:
            self._best = fitness
            self._n_idle = 0
        seconds = time.time() - self.budget.started
        self.history.append((len(self.history), float(fitness), self.n_evaluations, seconds))
        if self._on_iteration is not None and len(self.history) > 1:
            self._on_iteration()

    def limit(self, **changes: Any) -> None:
        """Change when this search stops. Others that share its budget are not affected."""
        self.budget = replace(self.budget, **changes)

    def running(self) -> bool:
        """Whether to start another iteration."""
        patient = self._n_idle < (self.budget.n_iter_no_change or math.inf)
        return len(self.history) <= self.budget.max_iter and patient and self.in_time()

    def in_time(self) -> bool:
        """Whether time is left, not counting compiling. It raises if the fit was interrupted."""
        if self.budget.cancelled:
            raise CancelledError
        overdue = time.time() - self.budget.deadline
        return overdue < 0 or overdue < seconds_compiling(self.budget.started)

    def cancel(self) -> None:
        """Make the fit's other threads stop."""
        self.budget.cancelled.append(True)

    def run_in_batches(self, items: range, work: Callable[..., None], *arguments: object) -> None:
        """Call ``work(*arguments, start, stop)`` on `batches` of the items."""
        for batch in self.batches(len(items), work.__name__):
            work(*arguments, items.start + batch.start, items.start + batch.stop)

    def batches(self, n_items: int, job: str = "") -> Iterator[range]:
        """Cut a job into ranges that each take a moment, until it is done or time is up.

        The sizes follow the clock, so a result must not depend on them.
        """
        start = 0
        while start < n_items and self.in_time():
            size = self._sizes.get(job, 1)
            began = time.perf_counter()
            yield range(start, min(start + size, n_items))
            pace = _SLICE / max(time.perf_counter() - began, 1e-9)
            if start + size <= n_items or pace < 1:
                self._sizes[job] = max(1, int(size * min(pace, 8)))
            start += size


@dataclass(frozen=True)
class Run:
    """What the searches of one fit share."""

    budget: Budget
    rngs: list[np.random.Generator]  # one per network
    bar: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self.budget, self.rngs)  # The bar stays in this process.

    def progress(self, share_of_time: float = 1.0) -> Progress:
        """For one search, which must end by this share of the time allowed."""
        started = self.budget.started
        deadline = self.budget.deadline
        budget = replace(self.budget, deadline=started + share_of_time * (deadline - started))
        return Progress(budget, None if self.bar is None else self.bar.update)
