"""Expectation maximisation: the one loop, and what it needs of a likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._counts.table import Table, take_rows
from .._jit import Array
from .._nodes.conditional import Conditional
from .._search.progress import Progress

TOLERANCE = 1e-6  # An iteration that gains less, in nats per row, is the last.
MAX_ITERATIONS = 200
LEAST_START = 1e-3  # EM could never move one of a given network's zeros.


@dataclass(frozen=True)
class Estimate:
    """Parameters, with what an E step says of them. Each likelihood has its own form for both."""

    parameters: Any
    objective: float  # -inf if time ran out, and then the statistics are the known values'
    statistics: Any


class Fitted(NamedTuple):
    """By node: its family's expected counts, and any conditional that is not made from them."""

    counts: dict[int, Array]
    conditionals: dict[int, Conditional]


class Likelihood(ABC):
    """EM's objective: the log-likelihood of the known values, plus a Dirichlet prior's log."""

    progress: Progress
    n_rows: float
    least_gain = 0.0  # Below this, in nats per row, an iteration is not worth its time.
    share_skipped: float  # of the unknown values, which were too costly to sum out

    @abstractmethod
    def first_guess(self) -> Any:
        """Parameters from the known values, with no zero, from which EM could not move."""

    @abstractmethod
    def start_from(self, given: Mapping[int, Conditional]) -> Any:
        """Parameters in which these nodes are nearly as given."""

    @abstractmethod
    def expect(self, parameters: Any) -> Estimate:
        """The E step."""

    @abstractmethod
    def maximise(self, estimate: Estimate) -> Any:
        """The M step."""

    def iterate(self, estimate: Estimate) -> Estimate:
        return self.expect(self.maximise(estimate))

    @abstractmethod
    def search_latent(
        self, latent: Sequence[int], search: str, rng: np.random.Generator
    ) -> Estimate:
        """The best of many local optima."""

    @abstractmethod
    def fitted(self, estimate: Estimate | None) -> Fitted:
        """The nodes that follow from an estimate, or from the known values alone."""

    @abstractmethod
    def fill_in(self, estimate: Estimate, rng: np.random.Generator) -> Table:
        """The rows with their gaps drawn from the posterior. A weight of 3 gets three draws."""


def ascend(likelihood: Likelihood, start: Any, tolerance: float = TOLERANCE) -> Iterator[Estimate]:
    """The start, and then each iteration's estimate. None is worse than the one before."""
    least_gain = max(tolerance, likelihood.least_gain) * likelihood.n_rows
    current = likelihood.expect(start)
    yield current
    for _ in range(MAX_ITERATIONS):
        following = likelihood.iterate(current)
        if not following.objective > current.objective:
            return
        yield following
        if following.objective - current.objective < least_gain:
            return
        current = following


def converge(likelihood: Likelihood, start: Any, tolerance: float = TOLERANCE) -> Estimate:
    """The last estimate of `ascend`."""
    return max(ascend(likelihood, start, tolerance), key=lambda estimate: estimate.objective)


def recorded(estimates: Iterable[Estimate], progress: Progress) -> Estimate:
    """The last estimate that the budget allows, with each one's objective in the history."""
    for estimate in estimates:
        progress.record(estimate.objective)
        if not progress.running():
            break
    return estimate


def row_per_draw(table: Table) -> Table:
    """Each row in as many copies as leave it a weight of at most 1."""
    copies = np.ceil(table.weights).astype(np.int64)
    rows = np.repeat(np.arange(len(copies)), copies)
    return take_rows(table, rows, (table.weights / copies)[rows])
